// Users' text only ever reaches the page through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const CARDS_AT_ONCE = 30;
const LONGEST_UNFOLDED = 7;
const STORE = `modeling-mil ${data.pageId}`;

for (const bag of data.bags) {
  const top = bag.instances.reduce((a, b) => (b.score > a.score ? b : a));
  for (const message of bag.instances) {
    message.bag = bag;
    message.marked = message.flagged || message === top;
    message.name = JSON.stringify([bag.id, message.key]);
  }
}

// Every decision in order, so that undo can go back through them.
let history = [];
let decisions = new Map();
let shown = [];
let drawn = 0;
let current = null;

function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function button(text, className, onclick) {
  return Object.assign(make("button", className, text), { type: "button", onclick });
}

function remember() {
  decisions = new Map(history.map((entry) => [JSON.stringify([entry.bag_id, entry.instance_key]), entry]));
  try {
    localStorage.setItem(STORE, JSON.stringify(history));
  } catch {
    byId("unsaved").hidden = false;
  }
}

function recall() {
  try {
    history = JSON.parse(localStorage.getItem(STORE)) ?? [];
  } catch {
    history = [];
  }
  remember();
}

function drawMessage(message) {
  const row = make("div", `message${message.flagged ? " flagged" : ""}`);
  const about = make("div", "about");
  about.append(...[message.author, message.time].filter(Boolean).map((text) => make("bdi", "", text)));
  const tools = make("div", "tools");
  tools.append(
    make("span", "status"),
    button("Confirm", "", () => decide(message, 1)),
    button("Dismiss", "", () => decide(message, 0)),
  );
  const text = make("bdi", "text", message.text);
  text.onclick = () => {
    moveTo(message);
    row.classList.add("revealed");
  };
  row.append(about, text, tools);
  message.row = row;
  paint(message);
  return row;
}

function paint(message) {
  if (!message?.row) return;
  const label = decisions.get(message.name)?.label;
  const undecided = message.flagged ? "⚑ Flagged" : message.marked ? "Highest" : "";
  const word = label === undefined ? undecided : label ? "✓ Confirmed" : "✕ Dismissed";
  message.row.querySelector(".status").textContent = `${word} ${message.score.toFixed(2)}`;
  message.row.dataset.decision = label ?? "";
  message.row.classList.toggle("current", message === current);
}

function drawCard(bag) {
  const card = make("article", bag.instances[0].start === undefined ? "card" : "card document");
  const header = make("header", "spread");
  const verdict = `${bag.flagged ? "⚑ Flagged" : "Clear"} ${bag.score.toFixed(2)}`;
  header.append(make("bdi", "name", bag.id), make("span", bag.flagged ? "badge raised" : "badge", verdict));
  card.append(header);
  const matters = (message) => message && (message.marked || message.found || decisions.has(message.name));
  let folded = [];
  const fold = () => {
    const hidden = folded;
    const opener = button(`Show ${hidden.length} more`, "fold", () => opener.replaceWith(...hidden.map(drawMessage)));
    if (hidden.length) card.append(opener);
    folded = [];
  };
  bag.instances.forEach((message, place, all) => {
    message.row = null;
    if (all.length <= LONGEST_UNFOLDED || [all[place - 1], message, all[place + 1]].some(matters)) {
      fold();
      card.append(drawMessage(message));
    } else {
      folded.push(message);
    }
  });
  fold();
  return card;
}

function drawUpTo(count) {
  byId("queue").append(...shown.slice(drawn, count).map(drawCard));
  drawn = Math.max(drawn, count);
  byId("more").hidden = drawn >= shown.length;
}

function matches(bag, query) {
  for (const message of bag.instances) {
    message.found = query !== "" && `${message.text}\n${message.author ?? ""}`.toLowerCase().includes(query);
  }
  return bag.id.toLowerCase().includes(query) || bag.instances.some((message) => message.found);
}

const stops = () => shown.flatMap((bag) => bag.instances.filter((message) => message.marked || message === current));

function filter() {
  const threshold = byId("threshold").valueAsNumber;
  const query = byId("search").value.trim().toLowerCase();
  shown = data.bags.filter((bag) => bag.score >= threshold && matches(bag, query));
  byId("threshold-value").textContent = threshold.toFixed(2);
  [...byId("histogram").children].forEach((bar, bin, bars) => {
    bar.classList.toggle("passing", (bin + 1) / bars.length > threshold);
  });
  byId("empty").hidden = shown.length > 0;
  byId("queue").replaceChildren();
  current = null;
  drawn = 0;
  drawUpTo(CARDS_AT_ONCE);
  const all = stops();
  moveTo(all.find((message) => !decisions.has(message.name)) ?? all[0], false);
  count();
}

function count() {
  const confirmed = [...decisions.values()].filter((entry) => entry.label).length;
  byId("counts").textContent =
    `${shown.length.toLocaleString("en")} shown · ${confirmed} confirmed · ${decisions.size - confirmed} dismissed`;
  byId("download").disabled = decisions.size === 0;
}

function moveTo(message, scroll = true) {
  const place = shown.indexOf(message?.bag);
  if (place < 0) return;
  const before = current;
  current = message;
  drawUpTo(place + 2);
  paint(before);
  paint(current);
  if (scroll) current.row?.scrollIntoView({ block: "nearest" });
}

function step(by) {
  const all = stops();
  moveTo(all[all.indexOf(current) + by]);
}

function decide(message, label) {
  if (!message) return;
  history.push({
    format_version: data.formatVersion,
    bag_id: message.bag.id,
    instance_key: message.key,
    label,
    decided_at: new Date().toISOString(),
  });
  remember();
  moveTo(message);
  step(1);
  count();
}

function undo() {
  const entry = history.pop();
  if (!entry) return;
  remember();
  const message = data.bags
    .filter((bag) => bag.id === entry.bag_id)
    .flatMap((bag) => bag.instances)
    .find((other) => other.key === entry.instance_key);
  moveTo(message);
  count();
}

function download() {
  const lines = [...decisions.values()].map((entry) => `${JSON.stringify(entry)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  Object.assign(make("a", ""), { href, download: "decisions.jsonl" }).click();
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  c: () => decide(current, 1),
  d: () => decide(current, 0),
  u: undo,
  r: () => current?.row?.classList.toggle("revealed"),
  "/": () => byId("search").focus(),
};

document.onkeydown = (event) => {
  if (event.target === byId("search")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    KEYS[event.key]();
  }
};

const tallest = Math.log1p(Math.max(1, ...data.histogram));
for (const height of data.histogram) {
  const bar = Object.assign(make("span", ""), { title: `${height} conversations` });
  bar.style.height = `${(100 * Math.log1p(height)) / tallest}%`;
  byId("histogram").append(bar);
}
byId("threshold").value = Math.floor(100 * (data.bags.findLast((bag) => bag.flagged)?.score ?? 0)) / 100;
byId("threshold").oninput = filter;
byId("search").oninput = filter;
byId("blur").onchange = () => document.body.classList.toggle("blurred", byId("blur").checked);
byId("download").onclick = download;
byId("more").onclick = () => drawUpTo(drawn + CARDS_AT_ONCE);
// Another tab of this page decided something.
window.onstorage = (event) => {
  if (event.key !== STORE) return;
  recall();
  filter();
};
recall();
filter();
