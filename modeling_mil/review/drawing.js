// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// Conversations as cards. `actions` has what a click does: decide, overrule, pick, and show an author.
const LONGEST_UNFOLDED = 7;
const LONG_TEXT = { characters: 500, lines: 6 };
const IN_VIEW = { characters: 100, lines: 3 }; // of a long text that is cut, on a phone too
const RIGHT_TO_LEFT = /^[^\p{L}]*[\p{Script=Arabic}\p{Script=Hebrew}]/u;

function localTime(time) {
  const number = /^\d{9,19}(\.\d+)?$/.test(time) ? Number(time) : null;
  if (number === null && !/^\d{4}-\d\d-\d\dT/.test(time)) return time;
  let milliseconds = number === null ? Date.parse(time) : number * 1000;
  while (milliseconds > 1e14) milliseconds /= 1000;
  return Number.isNaN(milliseconds) ? time : new Date(milliseconds).toLocaleString();
}

// Highlights count characters, where a string's own indices count UTF-16 units. Lower case may be longer still.
function drawText(message, query) {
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
  if (RIGHT_TO_LEFT.test(message.text.slice(0, 200).replace(/[@#]\S+/g, ""))) text.dir = "rtl";
  for (let start = 0, end = 1; start < characters.length; start = end++) {
    while (end < characters.length && kinds[end] === kinds[start]) end++;
    const part = characters.slice(start, end).join("");
    text.append(kinds[start] ? make("mark", kinds[start], part) : part);
  }
  return text;
}

function mayBeCut(message, query) {
  const isOver = (text, most) => text.length > most.characters || text.split("\n").length > most.lines;
  const upToHighlights = message.text.slice(0, message.marked ? (message.highlights?.at(-1)?.end ?? 0) : 0);
  return isOver(message.text, LONG_TEXT) && !isOver(upToHighlights, IN_VIEW) && !isFound(message, query);
}

function drawMessage(message, { search, author }, actions) {
  const row = make("div", `message${message.flagged ? " flagged" : ""}`);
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
  const tools = make("div", "tools");
  tools.append(
    make("span", "status"),
    button("Confirm", "decides", (event) => actions.decide(message, 1, event)),
    button("Dismiss", "decides", (event) => actions.decide(message, 0, event)),
    button("Overrule", "overrules", () => actions.overrule(message)),
  );
  const text = drawText(message, search);
  text.onclick = () => {
    actions.pick(message);
    row.classList.add("revealed");
  };
  row.append(about, text, tools);
  if (mayBeCut(message, search)) {
    row.classList.add("cut");
    row.append(button("Show more", "rest", () => row.classList.remove("cut")));
  }
  message.row = row;
  paint(message);
  return row;
}

function paint(message) {
  if (!message?.row) return;
  const marked = { report: "Reported", sample: "Is this abuse?" }[message.bag.kind] ?? "Highest";
  const undecided = message.flagged ? "⚑ Flagged" : message.marked ? marked : "";
  const decided = `${message.label ? "✓ Confirmed" : "✕ Dismissed"}${message.by ? ` by ${message.by}` : ""}`;
  const score = message.score === null || message.context ? "" : ` ${message.score.toFixed(2)}`;
  message.row.querySelector(".status").textContent = `${message.label === null ? undecided : decided}${score}`;
  message.row.dataset.decision = message.label ?? "";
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
  return `${bag.flagged ? "⚑ Flagged" : "Clear"} ${bag.score?.toFixed(2) ?? ""}`;
}

function drawCard(bag, filters, actions) {
  const card = make("article", bag.instances[0].start === undefined ? "card" : "card document");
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
  bag.card = card;
  paintCard(bag);
  return card;
}
