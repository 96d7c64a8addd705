// Moving through the queue and deciding. The source is the page's own data, or the server.
const CARDS_AT_ONCE = 30;
const DOUBLE_TAP_MILLISECONDS = 600;
const CLAIM_MILLISECONDS = 60000;
const CATEGORIES = ["insult", "threat", "hate", "profanity", "sexual"];

const source = openSource(redraw);
const undos = [];
let listing = { bags: [], more: false };
let requests = 0;
let drawn = 0;
let current = null;
let claimed = {};
let lastTap = -Infinity;

const filters = () => ({
  state: byId("state").value,
  category: byId("category").value,
  author: byId("author").value.trim(),
  search: byId("search").value.trim().toLowerCase(),
});

const actions = {
  pick: (message) => moveTo(message),
  showAuthor(author) {
    byId("author").value = author;
    redraw();
  },
  // The next message's buttons take the place of this one's, and a second tap would land on them.
  decide(message, label, event) {
    if (event.detail && event.timeStamp - lastTap < DOUBLE_TAP_MILLISECONDS) return;
    lastTap = event.timeStamp;
    decide(message, label);
  },
};

async function listed(last) {
  const page = await source.list(filters(), last);
  for (const bag of page.bags) for (const message of bag.instances) message.bag = bag;
  return page;
}

async function redraw() {
  const request = ++requests;
  const page = await listed();
  if (request !== requests) return;
  listing = page;
  byId("empty").hidden = page.bags.length > 0 || !page.totals;
  byId("queue").replaceChildren();
  current = null;
  drawn = 0;
  drawUpTo(CARDS_AT_ONCE);
  if (page.totals) showTotals(page.totals);
  const all = stops();
  moveTo(all.find(waits) ?? all[0], { scroll: false, passOver: true });
}

async function listMore() {
  const own = listing;
  if (!own.more) return;
  own.more = false;
  const page = await listed(own.bags.at(-1));
  own.bags.push(...page.bags);
  own.more = page.more;
  drawUpTo(drawn);
}

function drawUpTo(count) {
  const bags = listing.bags.slice(drawn, count);
  byId("queue").append(...bags.map((bag) => drawCard(bag, filters().search, actions)));
  drawn += bags.length;
  byId("more").hidden = drawn >= listing.bags.length && !listing.more;
}

function showTotals({ open, confirmed, dismissed, agreed }) {
  const shown = `${listing.bags.length.toLocaleString("en")}${listing.more ? "+" : ""}`;
  const agreement = confirmed + dismissed ? ` · reviewers agree with the model ${Math.round((100 * agreed) / (confirmed + dismissed))}% of the time` : "";
  byId("counts").textContent = `${shown} shown · ${confirmed} confirmed · ${dismissed} dismissed`;
  byId("progress").textContent = `${open.toLocaleString("en")} left to decide${agreement}`;
}

function stops() {
  const isStop = (message) => message === current || (message.marked && !message.bag.claimed_by);
  return listing.bags.flatMap((bag) => bag.instances.filter(isStop));
}

// With `passOver`, it goes on if another reviewer turns out to have been there first.
async function moveTo(message, { scroll = true, passOver = false } = {}) {
  const place = listing.bags.indexOf(message?.bag);
  if (place < 0) return;
  current?.row?.classList.remove("current");
  current = message;
  drawUpTo(place + 2);
  message.row?.classList.add("current");
  if (scroll) message.row?.scrollIntoView({ block: "nearest" });
  if (place + 5 > listing.bags.length) listMore();
  if (claimed.bag === message.bag && Date.now() - claimed.at < CLAIM_MILLISECONDS) return;
  claimed = { bag: message.bag, at: Date.now() };
  const waited = waits(message);
  await source.claim(message.bag);
  paintCard(message.bag);
  const isTaken = message.bag.claimed_by || (waited && !waits(message) && !message.isOwn);
  if (passOver && isTaken && current === message) step(1);
}

function step(by) {
  const all = stops();
  moveTo(all[all.indexOf(current) + by], { passOver: by > 0 });
}

function decide(message, label) {
  const before = { label: message.label, by: message.by };
  message.label = label;
  undos.push({ message, before, tellSource: source.decide(message, showTotals) });
  byId("undo").hidden = false;
  paint(message);
  moveTo(message);
  step(1);
}

// Nothing is decided unseen.
function decideInView(label) {
  const box = current?.row?.getBoundingClientRect();
  if (!box) return;
  if (box.bottom > 0 && box.top < window.innerHeight) decide(current, label);
  else current.row.scrollIntoView({ block: "center" });
}

function undo() {
  const { message, before, tellSource } = undos.pop() ?? {};
  if (!message) return;
  Object.assign(message, before);
  tellSource();
  byId("undo").hidden = !undos.length;
  paint(message);
  moveTo(message);
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  c: () => decideInView(1),
  d: () => decideInView(0),
  u: undo,
  r: () => current?.row?.classList.toggle("revealed"),
  "/": () => byId("search").focus(),
};

document.onkeydown = (event) => {
  if (event.target.matches?.("select, input:not([type=checkbox], [type=range])")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.target.form)) event.target.blur();
  } else if (Object.hasOwn(KEYS, event.key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    if (!(event.repeat && "cd".includes(event.key))) KEYS[event.key]();
  }
};

function applyBlur() {
  document.body.classList.toggle("blurred", byId("blur").checked);
  remembered("blur", byId("blur").checked);
}

byId("category").append(...CATEGORIES.map((name) => make("option", "", name)));
for (const id of ["search", "state", "category", "author"]) byId(id).oninput = redraw;
Object.assign(byId("blur"), { checked: recalled("blur", false), onchange: applyBlur });
byId("undo").onclick = undo;
byId("more").onclick = () => listMore().then(() => drawUpTo(drawn + CARDS_AT_ONCE));
applyBlur();
redraw();
