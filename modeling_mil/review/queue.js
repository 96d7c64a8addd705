// Moving through the queue and deciding. The source is the page's own data, or the server.
const CARDS_AT_ONCE = 30;
const CARDS_WATCHED = 100;
const DOUBLE_TAP_MILLISECONDS = 250;
const CLAIM_MILLISECONDS = 60000;
const FILTERS = ["view", "state", "category", "author", "search"].filter(byId);
const FILTERS_NAME = `${STORED}filters ${location.pathname}`;

const undos = [];
let listing = { bags: [], after: null };
let totals = null;
let requests = 0;
let drawn = 0;
let current = null;
let claimed = {};
let lastTap = -Infinity;
const source = openSource({ redraw, repaint, merge, inView });

function filters() {
  const own = Object.fromEntries(FILTERS.map((id) => [id, byId(id).value.trim()]));
  return { ...own, search: own.search.toLowerCase() };
}

const actions = {
  pick: (message) => moveTo(message),
  overrule: (message) => decide(message, 1 - message.label, true),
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

function adopt(bags) {
  for (const bag of bags) {
    bag.card = null;
    for (const message of bag.instances) source.update(Object.assign(message, { bag, row: null }));
  }
  return bags;
}

async function redraw() {
  const request = ++requests;
  orElse(null, () => sessionStorage.setItem(FILTERS_NAME, JSON.stringify(FILTERS.map((id) => byId(id).value))));
  const page = await source.list(filters(), null);
  if (request !== requests) return;
  listing = { ...page, bags: adopt(page.bags) };
  byId("queue").replaceChildren();
  current = null;
  drawn = 0;
  drawUpTo(CARDS_AT_ONCE);
  const first = stops().find(waits);
  if (first) moveTo(first, { scroll: false, passOver: true });
  repaint(page.totals);
}

async function listMore() {
  const own = listing;
  const after = own.after;
  if (!after) return;
  own.after = null;
  const page = await source.list(filters(), after);
  own.bags.push(...adopt(page.bags.filter((bag) => !own.bags.some((known) => known.number === bag.number))));
  own.after = page.after;
  drawUpTo(drawn);
}

function drawUpTo(count) {
  const bags = listing.bags.slice(drawn, count);
  byId("queue").append(...bags.map((bag) => drawCard(bag, filters(), actions)));
  drawn += bags.length;
  byId("more").hidden = drawn >= listing.bags.length && !listing.after;
}

function inView() {
  const own = listing;
  const start = Math.max(own.bags.indexOf(current?.bag) - CARDS_WATCHED / 2, 0);
  const numbers = own.bags.slice(start, start + CARDS_WATCHED).map((bag) => bag.number);
  return { filters: filters(), numbers, isCurrent: () => own === listing };
}

// News from the server. New cards go last, and the message under the cursor stays where it is on the screen.
function merge(bags, holders, newTotals) {
  const top = current?.row?.getBoundingClientRect().top;
  const content = (bag) => JSON.stringify([bag.id, bag.reports, bag.instances.map((own) => [own.number, own.text, own.marked])]);
  for (const bag of bags) {
    const place = listing.bags.findIndex((known) => known.number === bag.number);
    const old = listing.bags[place];
    if (!old) listing.bags.push(...adopt([bag]));
    if (!old || content(old) === content(bag)) continue;
    [listing.bags[place]] = adopt([bag]);
    old.card?.replaceWith(drawCard(bag, filters(), actions));
    if (current?.bag !== old) continue;
    current = bag.instances.find((own) => own.number === current.number) ?? null;
    current?.row?.classList.add("current");
  }
  for (const bag of listing.bags) bag.claimed_by = holders[bag.number];
  drawUpTo(Math.max(drawn, CARDS_AT_ONCE));
  repaint(newTotals);
  if (current?.row && top !== undefined) window.scrollBy(0, current.row.getBoundingClientRect().top - top);
}

function repaint(newTotals) {
  for (const bag of listing.bags) bag.instances.forEach(source.update);
  listing.bags.slice(0, drawn).forEach(paintCard);
  totals = newTotals ?? totals;
  byId("empty").hidden = listing.bags.length > 0 || !totals;
  if (!totals) return;
  const { confirmed, dismissed, agreed, open_samples } = totals;
  const isSample = filters().view === "sample";
  const shown = `${listing.bags.length.toLocaleString("en")}${listing.after ? "+" : ""}`;
  const share = Math.round((100 * agreed) / (confirmed + dismissed));
  const agreement = confirmed + dismissed && !isSample ? ` · reviewers agree with the model ${share}% of the time` : "";
  const left = isSample ? counted(open_samples, "sampled message") : counted(totals.open, "conversation");
  byId("counts").textContent = `${shown} shown · ${confirmed} confirmed · ${dismissed} dismissed`;
  byId("progress").textContent = `${left} left to decide${agreement}`;
  if (open_samples !== undefined) byId("view").lastElementChild.textContent = `the sample (${open_samples} to decide)`;
  const waiting = current ? [] : listing.bags.filter((bag) => bag.instances.some(waits));
  const held = waiting.length ? "What is left is with other reviewers." : "The queue is done: nothing here waits for a decision.";
  show("done", current || !listing.bags.length ? "" : waiting.some((bag) => !bag.claimed_by) ? "More is waiting. Press j." : held);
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
  show("done", "");
  drawUpTo(place + 2);
  message.row?.classList.add("current");
  if (scroll) message.row?.scrollIntoView({ block: "nearest" });
  if (place + 5 > listing.bags.length) listMore();
  if (claimed.bag === message.bag && Date.now() - claimed.at < CLAIM_MILLISECONDS) return;
  claimed = { bag: message.bag, at: Date.now() };
  const waited = waits(message);
  await source.claim(message.bag);
  message.bag.instances.forEach(source.update);
  paintCard(message.bag);
  if (passOver && current === message && (message.bag.claimed_by || (waited && message.isAnothers))) moveOn();
}

// To the next message that waits, or else to an earlier one. With none, the cursor is put away.
function moveOn() {
  const all = stops();
  const place = all.indexOf(current);
  const next = [...all.slice(place + 1), ...all.slice(0, Math.max(place, 0))].find(waits);
  if (next) {
    moveTo(next, { passOver: true });
    return;
  }
  current?.row?.classList.remove("current");
  current = null;
  repaint();
}

function step(by) {
  const all = stops();
  if (current) moveTo(all[all.indexOf(current) + by], { passOver: by > 0 });
  else if (by > 0 && all.some(waits)) moveOn();
  else moveTo(all.at(by > 0 ? 0 : -1));
}

function decide(message, label, overrules = false) {
  const isRefused = message.erased || (message.isAnothers && !overrules);
  show("notice", message.erased ? "That message was erased." : isRefused ? `${message.by} has decided that message, so it stays as it is.` : "");
  if (!isRefused) {
    undos.push({ message, inSource: source.decide(message, label, overrules) });
    byId("undo").hidden = false;
  }
  moveTo(message);
  moveOn();
}

// Nothing is decided unseen. With no cursor, a key only finds a message that waits.
function decideInView(label) {
  const box = current?.row?.getBoundingClientRect();
  if (!box) moveOn();
  else if (box.bottom > 0 && box.top < window.innerHeight) decide(current, label);
  else current.row.scrollIntoView({ block: "center" });
}

function undo() {
  const { message, inSource } = undos.pop() ?? {};
  if (!message) return;
  inSource();
  byId("undo").hidden = !undos.length;
  const isIt = (own) => own === message || (own.number !== undefined && own.number === message.number);
  moveTo(listing.bags.flatMap((bag) => bag.instances).find(isIt));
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
  // On a layout with other letters, a key counts by its place.
  const key = /^[ -~]$/.test(event.key) ? event.key.toLowerCase() : (event.code ?? "").replace("Key", "").toLowerCase();
  if (event.target.matches?.("input:not([type=checkbox], [type=range])")) {
    if (event.key === "Escape" || (event.key === "Enter" && !event.target.form)) event.target.blur();
  } else if (Object.hasOwn(KEYS, key) && !(event.ctrlKey || event.metaKey || event.altKey)) {
    event.preventDefault();
    if (!(event.repeat && "cd".includes(key))) KEYS[key]();
  }
};

function applyBlur() {
  document.body.classList.toggle("blurred", byId("blur").checked);
  remembered("blur", byId("blur").checked);
}

const earlierFilters = orElse([], () => JSON.parse(sessionStorage.getItem(FILTERS_NAME)));
for (const [place, id] of FILTERS.entries()) {
  Object.assign(byId(id), { value: earlierFilters[place] ?? byId(id).value, oninput: redraw });
}
Object.assign(byId("blur"), { checked: recalled("blur", false), onchange: applyBlur });
byId("undo").onclick = undo;
byId("more").onclick = () => listMore().then(() => drawUpTo(drawn + CARDS_AT_ONCE));
applyBlur();
redraw();
