// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// Shared by the page's scripts. Users' text only ever reaches the page as textContent.
const byId = (id) => document.getElementById(id);
const STORED = "modeling-mil ";

function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function button(text, className, onclick) {
  return Object.assign(make("button", className, text), { type: "button", onclick });
}

function show(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

async function posted(address, body, keepalive = false) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(address, { method: "POST", headers, body: JSON.stringify(body), keepalive });
  const content = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(content.error.message), { status: reply.status });
  return content;
}

// A browser may refuse its storage.
function orElse(otherwise, action) {
  try {
    return action() ?? otherwise;
  } catch {
    return otherwise;
  }
}

const recalled = (name, otherwise) => orElse(otherwise, () => JSON.parse(localStorage.getItem(STORED + name)));
const remembered = (name, value) => orElse(false, () => localStorage.setItem(STORED + name, JSON.stringify(value)) ?? true);
const storedNames = () => orElse([], () => Object.keys(localStorage).filter((key) => key.startsWith(STORED))).map((key) => key.slice(STORED.length));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const waits = (message) => message.marked && (message.label === null || Boolean(message.is_reopened));
const isSevere = (message) => message.flagged && (message.category_flags ?? []).includes("severe");
const isBy = (message, author) => author !== "" && String(message.author ?? "").toLowerCase() === author.toLowerCase();

// An author or an id must match whole, so that user_1 is not user_10.
function isFound(message, query) {
  const isNamed = isBy(message, query) || String(message.id ?? "").toLowerCase() === query;
  return query !== "" && (isNamed || message.text.toLowerCase().includes(query));
}

// What a flagged message is, and any reason for its flag beside its score.
function tagsOf(message) {
  const reasons = (message.flagged_by ?? []).filter((reason) => reason !== "score");
  const names = reasons.map((reason) => reason.replace(/^category:/, "").replace(/^phrase:(.*)/s, "phrase “$1”"));
  return [...new Set([...(message.category_flags ?? []), ...names])];
}
