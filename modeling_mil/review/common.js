// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// Shared by the page's scripts. Users' text only ever reaches the page as textContent.
const byId = (id) => document.getElementById(id);

function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function button(text, className, onclick) {
  return Object.assign(make("button", className, text), { type: "button", onclick });
}

function warn(text) {
  Object.assign(byId("unsaved"), { textContent: text, hidden: !text });
}

function recalled(name, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(`modeling-mil ${name}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}

function remembered(name, value) {
  try {
    localStorage.setItem(`modeling-mil ${name}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

const waits = (message) => message.marked && message.label === null;

// An author or an id must match whole, so that user_1 is not user_10.
function isFound(message, query) {
  const isNamed = [message.author, message.id].some((name) => String(name ?? "").toLowerCase() === query);
  return query !== "" && (isNamed || message.text.toLowerCase().includes(query));
}
