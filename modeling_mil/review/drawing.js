// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// Conversations as cards. `actions` has what a click does: decide, overrule, pick, and show an author.
const LONGEST_UNFOLDED = 7;
const LONG_TEXT = { characters: 500, lines: 6 };
const EXCERPT = { before: 80, after: 200 }; // characters
const RIGHT_TO_LEFT = /^[^\p{L}]*[\p{Script=Arabic}\p{Script=Hebrew}]/u;

function localTime(time) {
  const number = /^\d{9,19}(\.\d+)?$/.test(time) ? Number(time) : null;
  if (number === null && !/^\d{4}-\d\d-\d\dT/.test(time)) return time;
  let milliseconds = number === null ? Date.parse(time) : number * 1000;
  while (milliseconds > 1e14) milliseconds /= 1000;
  return Number.isNaN(milliseconds) ? time : new Date(milliseconds).toLocaleString();
}

// Highlights count characters, where a string's own indices count UTF-16 units. Lower case may be longer still.
function drawText(message, query, excerpt) {
  const characters = Array.from(message.text);
  const kinds = characters.map(() => "");
  // A clear message can have a word that stands out, and marking it would only distract.
  for (const { start, end } of ((message.flagged || message.marked) && message.highlights) || []) kinds.fill("why", start, end);
  const lowered = message.text.toLowerCase();
  const places = query ? characters.flatMap((character, place) => Array(character.toLowerCase().length).fill(place)) : [];
  for (let at = query ? lowered.indexOf(query) : -1; at >= 0; at = lowered.indexOf(query, at + query.length)) {
    kinds.fill("hit", places[at], places[at + query.length - 1] + 1);
  }
  const text = make("bdi", "text");
  if (RIGHT_TO_LEFT.test(message.text.slice(0, 200).replace(/^RT |[@#]\S+|https?:\S+/g, ""))) text.dir = "rtl";
  const [first, last] = excerpt ?? [0, characters.length];
  if (first > 0) text.append("… ");
  for (let start = first, end = first + 1; start < last; start = end++) {
    while (end < last && kinds[end] === kinds[start]) end++;
    const part = characters.slice(start, end).join("");
    text.append(kinds[start] ? make("mark", kinds[start], part) : part);
  }
  if (last < characters.length) text.append(" …");
  return text;
}

// Of a long message, the stretch around what was searched for, or else around its first marked words.
function excerptOf(message, query) {
  const characters = Array.from(message.text);
  if (characters.length <= LONG_TEXT.characters && message.text.split("\n").length <= LONG_TEXT.lines) return null;
  const hit = query ? message.text.toLowerCase().indexOf(query) : -1;
  const centre = hit < 0 ? (message.highlights?.[0]?.start ?? 0) : Array.from(message.text.slice(0, hit)).length;
  const before = characters.slice(Math.max(centre - EXCERPT.before, 0), centre).join("").split("\n").slice(-2).join("\n");
  const after = characters.slice(centre, centre + EXCERPT.after).join("").split("\n").slice(0, 3).join("\n");
  return [centre - Array.from(before).length, centre + Array.from(after).length];
}

function drawMessage(message, { search, author }, actions) {
  const row = make("div", "message");
  row.classList.toggle("flagged", message.flagged);
  row.classList.toggle("severe", isSevere(message));
  row.classList.toggle("context", Boolean(message.is_context));
  const about = make("div", "about");
  if (message.author) {
    const own = button("", "author", () => actions.showAuthor(message.author));
    own.append(make("bdi", isBy(message, search) || isBy(message, author) ? "hit" : "", message.author));
    about.append(own);
  }
  if (message.time) about.append(make("bdi", "time", localTime(message.time)));
  if (message.version > 1) about.append(make("span", "", "edited"));
  if (search && String(message.id).toLowerCase() === search) about.append(make("bdi", "hit", message.id));
  if (message.flagged || message.marked) about.append(...tagsOf(message).map((name) => make("span", "category", name)));
  if (message.reports) about.append(make("span", "", `${counted(message.reports, "report")}${message.is_guess ? " on the conversation; this message is our guess" : ""}`));
  const tools = make("div", "tools");
  tools.append(
    make("span", "status"),
    make("span", "score", message.score === null || message.context ? "" : message.score.toFixed(2)),
    button("Confirm", "decides", (event) => actions.decide(message, 1, event)),
    button("Dismiss", "decides", (event) => actions.decide(message, 0, event)),
    button("Overrule", "overrules", () => actions.overrule(message)),
  );
  const excerpt = message.start === undefined ? excerptOf(message, search) : null;
  const text = drawText(message, search, excerpt);
  text.onclick = () => {
    actions.pick(message);
    row.classList.add("revealed");
  };
  row.append(about, text, tools);
  if (excerpt) {
    const opener = button("Show more", "rest", () => {
      text.replaceChildren(...drawText(message, search, null).childNodes);
      opener.remove();
    });
    row.append(opener);
  }
  message.row = row;
  paint(message);
  return row;
}

function paint(message) {
  if (!message?.row) return;
  const marked = { report: message.is_guess ? "Our guess" : "Reported", sample: "Is this abuse?" }[message.bag.kind] ?? "Highest";
  const undecided = isSevere(message) ? "⚠ Severe" : message.flagged ? "⚑ Flagged" : message.marked ? marked : "";
  const decided = `${message.label ? "✓ Confirmed" : "✕ Dismissed"}${message.by ? ` by ${message.by}` : ""}`;
  const again = message.is_reopened ? ", and reported since" : "";
  message.row.querySelector(".status").textContent = message.label === null ? undecided : decided + again;
  message.row.dataset.decision = message.is_reopened ? "" : (message.label ?? "");
  message.row.classList.toggle("anothers", Boolean(message.isAnothers));
}

function paintCard(bag) {
  if (!bag.card) return;
  bag.card.querySelector(".claim").textContent = bag.claimed_by ? `${bag.claimed_by} is reviewing this` : "";
  bag.instances.forEach(paint);
}

function verdictOf(bag) {
  if (bag.kind === "sample") return "Sample";
  const reasons = Object.entries(bag.reports ?? {});
  const named = reasons.filter(([reason]) => reason).map(([reason]) => reason);
  const reports = counted(reasons.reduce((sum, [, count]) => sum + count, 0), "report");
  if (reasons.length) return named.length ? `${reports}: ${named.join(", ")}` : reports;
  if (!bag.flagged && bag.instances.some((message) => message.erased)) return "Erased";
  return `${bag.flagged ? "⚑ Flagged" : "Clear"} ${bag.score?.toFixed(2) ?? ""}`;
}

function drawCard(bag, filters, actions) {
  const card = make("article", bag.instances[0].start === undefined ? "card" : "card document");
  card.classList.toggle("grave", bag.instances.some(isSevere));
  const header = make("header", "spread");
  const name = make("bdi", filters.search && bag.id.toLowerCase().includes(filters.search) ? "name hit" : "name", bag.id);
  const isRaised = bag.flagged || bag.kind === "report";
  header.append(name, make("span", "claim quiet"), make("span", isRaised ? "badge raised" : "badge", verdictOf(bag)));
  card.append(header);
  const matters = (message) =>
    message && (message.marked || message.label !== null || isFound(message, filters.search) || isBy(message, filters.author));
  const draw = (message) => drawMessage(message, filters, actions);
  let folded = [];
  const fold = () => {
    const hidden = folded;
    const opener = button(`Show ${hidden.length} more`, "fold", () => {
      for (const message of hidden) message.isUnfolded = true;
      opener.replaceWith(...hidden.map(draw));
    });
    if (hidden.length) card.append(opener);
    folded = [];
  };
  bag.instances.forEach((message, place, all) => {
    message.row = null;
    if (all.length <= LONGEST_UNFOLDED || message.isUnfolded || [all[place - 1], message, all[place + 1]].some(matters)) {
      fold();
      card.append(draw(message));
    } else {
      folded.push(message);
    }
  });
  fold();
  const openers = [...card.querySelectorAll(".fold")];
  if (openers.length > 1) {
    const all = button("Show the whole conversation", "fold", () => {
      for (const opener of openers.filter((own) => own.isConnected)) opener.click();
      all.remove();
    });
    header.after(all);
  }
  bag.card = card;
  paintCard(bag);
  return card;
}
