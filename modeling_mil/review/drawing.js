// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// Conversations as cards. `actions` has what a click does: decide, pick, and show an author.
const LONGEST_UNFOLDED = 7;
const LONG_TEXT = { characters: 500, lines: 6 };

function localTime(time) {
  const number = /^\d{9,19}(\.\d+)?$/.test(time) ? Number(time) : null;
  if (number === null && !/^\d{4}-\d\d-\d\dT/.test(time)) return time;
  let milliseconds = number === null ? Date.parse(time) : number * 1000;
  while (milliseconds > 1e14) milliseconds /= 1000;
  return Number.isNaN(milliseconds) ? time : new Date(milliseconds).toLocaleString();
}

// Highlights count characters, where a string's own indices count UTF-16 units.
function drawText(message, query) {
  const characters = Array.from(message.text);
  const kinds = characters.map(() => "");
  for (const { start, end } of message.highlights ?? []) kinds.fill("why", start, end);
  const lowered = message.text.toLowerCase();
  for (let at = query ? lowered.indexOf(query) : -1; at >= 0; at = lowered.indexOf(query, at + query.length)) {
    const start = Array.from(lowered.slice(0, at)).length;
    kinds.fill("hit", start, start + Array.from(query).length);
  }
  const text = make("bdi", "text");
  for (let start = 0, end = 1; start < characters.length; start = end++) {
    while (end < characters.length && kinds[end] === kinds[start]) end++;
    const part = characters.slice(start, end).join("");
    text.append(kinds[start] ? make("mark", kinds[start], part) : part);
  }
  return text;
}

function drawMessage(message, query, actions) {
  const row = make("div", `message${message.flagged ? " flagged" : ""}`);
  const about = make("div", "about");
  const named = (name) => make("bdi", String(name).toLowerCase() === query ? "hit" : "", name);
  if (message.author) {
    const author = button("", "author", () => actions.showAuthor(message.author));
    author.append(named(message.author));
    about.append(author);
  }
  if (message.time) about.append(make("bdi", "time", localTime(message.time)));
  if (query && String(message.id).toLowerCase() === query) about.append(named(message.id));
  if (message.flagged) about.append(...(message.category_flags ?? []).map((name) => make("span", "category", name)));
  const tools = make("div", "tools");
  tools.append(
    make("span", "status"),
    button("Confirm", "", (event) => actions.decide(message, 1, event)),
    button("Dismiss", "", (event) => actions.decide(message, 0, event)),
  );
  const text = drawText(message, query);
  text.onclick = () => {
    actions.pick(message);
    row.classList.add("revealed");
  };
  row.append(about, text, tools);
  const isLong = message.text.length > LONG_TEXT.characters || message.text.split("\n").length > LONG_TEXT.lines;
  if (isLong && !isFound(message, query)) {
    row.classList.add("cut");
    row.append(button("Show more", "rest", () => row.classList.remove("cut")));
  }
  message.row = row;
  paint(message);
  return row;
}

function paint(message) {
  if (!message?.row) return;
  const undecided = message.flagged ? "⚑ Flagged" : message.marked ? "Highest" : "";
  const decided = `${message.label ? "✓ Confirmed" : "✕ Dismissed"}${message.by ? ` by ${message.by}` : ""}`;
  message.row.querySelector(".status").textContent = `${message.label === null ? undecided : decided} ${message.score.toFixed(2)}`;
  message.row.dataset.decision = message.label ?? "";
}

function paintCard(bag) {
  bag.card.querySelector(".claim").textContent = bag.claimed_by ? `${bag.claimed_by} is reviewing this` : "";
  bag.instances.forEach(paint);
}

function drawCard(bag, query, actions) {
  const card = make("article", bag.instances[0].start === undefined ? "card" : "card document");
  const header = make("header", "spread");
  const verdict = `${bag.flagged ? "⚑ Flagged" : "Clear"} ${bag.score.toFixed(2)}`;
  const name = make("bdi", query && bag.id.toLowerCase().includes(query) ? "name hit" : "name", bag.id);
  header.append(name, make("span", "claim quiet"), make("span", bag.flagged ? "badge raised" : "badge", verdict));
  card.append(header);
  const matters = (message) => message && (message.marked || message.label !== null || isFound(message, query));
  const draw = (message) => drawMessage(message, query, actions);
  let folded = [];
  const fold = () => {
    const hidden = folded;
    const opener = button(`Show ${hidden.length} more`, "fold", () => opener.replaceWith(...hidden.map(draw)));
    if (hidden.length) card.append(opener);
    folded = [];
  };
  bag.instances.forEach((message, place, all) => {
    message.row = null;
    if (all.length <= LONGEST_UNFOLDED || [all[place - 1], message, all[place + 1]].some(matters)) {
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
