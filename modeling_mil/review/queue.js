// Moving through the queue and deciding. The source is the page's own data, or the server.
const CARDS_AT_ONCE = 30;
const CARDS_WATCHED = 100;
const DOUBLE_TAP_MILLISECONDS = 250;
const FROM_THE_TOP = [1e9, 0];
const CLAIM_MILLISECONDS = 60000;
const FILTERS = ["view", "state", "category", "author", "search"].filter(byId);
const CONTROLS = [...FILTERS, "threshold"].filter(byId);
const FILTERS_NAME = `${STORED}filters ${location.pathname}`;

const undos = [];
let listing = { bags: [], after: null };
let totals = null;
let requests = 0;
let drawn = 0;
let current = null;
let claimed = {};
let lastTap = -Infinity;
const source = openSource({ redraw, repaint, merge, inView, clear, dropUnwatched });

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
  orElse(null, () => sessionStorage.setItem(FILTERS_NAME, JSON.stringify(CONTROLS.map((id) => byId(id).value))));
  byId("category").disabled = filters().view === "sample"; // it would give the flags away
  const page = await source.list(filters(), null);
  if (request !== requests) return;
  clear();
  listing = { ...page, bags: adopt(page.bags) };
  const { messages, flagged, confirmed } = page.by_author ?? {};
  show("author-counts", page.by_author ? `${filters().author} wrote ${counted(messages, "message")}: ${flagged} flagged, and ${confirmed} confirmed.` : "");
  drawUpTo(CARDS_AT_ONCE);
  const first = stops().find(waits);
  if (first) moveTo(first, { scroll: false, passOver: true });
  repaint(page.totals);
}

function clear() {
  listing = { bags: [], after: null };
  byId("queue").replaceChildren();
  current = null;
  claimed = {};
  drawn = 0;
}

// After an erasure, the cards that get no news from the server go. They are listed again when they are reached.
function dropUnwatched(numbers) {
  const dropped = listing.bags.filter((bag) => !numbers.includes(bag.number));
  if (!dropped.length) return;
  for (const bag of dropped) bag.card?.remove();
  listing.bags = listing.bags.filter((bag) => numbers.includes(bag.number));
  listing.after = FROM_THE_TOP;
  drawn = listing.bags.filter((bag) => bag.card).length;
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

// News from the server. A new severe card comes next, and others go last.
// The message under the cursor stays where it is on the screen.
function merge(bags, holders, newTotals) {
  const top = current?.row?.getBoundingClientRect().top;
  const content = (bag) => JSON.stringify([bag.id, bag.reports, bag.instances.map((own) => [own.number, own.text, own.marked, own.reports])]);
  for (const bag of bags) {
    const place = listing.bags.findIndex((known) => known.number === bag.number);
    const old = listing.bags[place];
    if (!old) insert(adopt([bag])[0]);
    if (!old || content(old) === content(bag)) continue;
    [listing.bags[place]] = adopt([bag]);
    old.card?.replaceWith(drawCard(bag, filters(), actions));
    if (current?.bag !== old) continue;
    current = bag.instances.find((own) => own.number === current.number) ?? null;
    current?.row?.classList.add("current");
  }
  for (const bag of listing.bags) bag.claimed_by = holders[bag.conversation];
  drawUpTo(Math.max(drawn, CARDS_AT_ONCE));
  repaint(newTotals);
  if (current?.row && top !== undefined) window.scrollBy(0, current.row.getBoundingClientRect().top - top);
}

function insert(bag) {
  const place = listing.bags.indexOf(current?.bag) + 1;
  if (!bag.instances.some((message) => waits(message) && isSevere(message))) {
    listing.bags.push(bag);
    return;
  }
  listing.bags.splice(place, 0, bag);
  const card = drawCard(bag, filters(), actions);
  if (place) current.bag.card.after(card);
  else byId("queue").prepend(card);
  drawn += 1;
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
  const waiting = current ? [] : listing.bags.filter((bag) => bag.instances.some((own) => waits(own) && isInView(own)));
  const held = waiting.length ? "What is left is with other reviewers." : "The queue is done: nothing here waits for a decision.";
  show("done", current || !listing.bags.length ? "" : waiting.some((bag) => !bag.claimed_by) ? "More is waiting. Press j." : held);
}

// Under an author's filter, keys and buttons act only on that author's messages.
function isInView(message) {
  return !filters().author || isBy(message, filters().author);
}

function stops() {
  const { author, view } = filters();
  const isOurs = (message) => (author && view !== "sample" ? isBy(message, author) : message.marked);
  const isStop = (message) => message === current || (isOurs(message) && !message.bag.claimed_by);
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
  if (message.bag.claimed_by) claimed = {};
  message.bag.instances.forEach(source.update);
  paintCard(message.bag);
  if (passOver && current === message && (message.bag.claimed_by || (waited && message.isAnothers))) moveOn();
}

// To a severe message that waits, or to the next one that waits, or to an earlier one. With none, the cursor is put away.
function moveOn() {
  const all = stops();
  const place = all.indexOf(current);
  const waiting = [...all.slice(place + 1), ...all.slice(0, Math.max(place, 0))].filter(waits);
  const next = waiting.find(isSevere) ?? waiting[0];
  if (next) {
    moveTo(next, { passOver: true });
    return;
  }
  current?.row?.classList.remove("current");
  current = null;
  claimed = {};
  source.claim(null);
  repaint();
}

function step(by) {
  const all = stops();
  if (current) moveTo(all[all.indexOf(current) + by], { passOver: by > 0 });
  else if (by > 0 && all.some(waits)) moveOn();
  else moveTo(all.at(by > 0 ? 0 : -1));
}

function refusalOf(message, overrules) {
  if (message.erased) return "That message was erased.";
  if (message.is_context) return "That message is only context. Decide the one that was sampled.";
  if (!isInView(message)) return `That message is not by ${filters().author}.`;
  if (overrules) return "";
  if (message.isAnothers) return `${message.by} has decided that message, so it stays as it is.`;
  return message.bag.claimed_by ? `${message.bag.claimed_by} is reviewing that conversation.` : "";
}

function decide(message, label, overrules = false) {
  const refusal = refusalOf(message, overrules);
  show("notice", refusal);
  if (!refusal) {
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
  if (event.target.matches?.("select, input:not([type=checkbox], [type=range])")) {
    if (event.key === "Escape" && event.target.type === "search" && event.target.value) {
      event.target.value = "";
      redraw();
    }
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
for (const [place, id] of CONTROLS.entries()) {
  Object.assign(byId(id), { value: earlierFilters[place] ?? byId(id).value, oninput: redraw });
}
// After a choice with the mouse, the keys go back to the messages.
for (const select of document.querySelectorAll("select")) {
  select.onpointerdown = () => select.addEventListener("change", () => select.blur(), { once: true });
}
Object.assign(byId("blur"), { checked: recalled("blur", false), onchange: applyBlur });
byId("undo").onclick = undo;
byId("more").onclick = () => listMore().then(() => drawUpTo(drawn + CARDS_AT_ONCE));
applyBlur();
redraw();
