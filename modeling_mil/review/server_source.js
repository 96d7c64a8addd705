// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// The shared queue. A decision waits in an outbox, which outlasts a reload, until the server has saved it.
function openSource(page) {
  const LOOKING_MILLISECONDS = 2000;
  const states = new Map(); // each message's decision, by its number: the server's, or ours that is on its way
  const unstored = new Map(); // the outbox, if the browser keeps nothing
  let reviewer = null;
  let revision = -1;
  let isSending = false;
  let isLooking = false;

  async function call(route, body) {
    const headers = { "Content-Type": "application/json" };
    const address = `${location.pathname.replace(/\/$/, "")}/${route}`;
    const reply = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) });
    const content = await reply.json();
    if (reply.status === 401 && byId("sign-in").hidden) {
      byId("sign-in").hidden = false;
      byId("signed-in").hidden = true;
      byId("reviewer").focus();
    }
    if (!reply.ok) throw Object.assign(new Error(content.error.message), { status: reply.status });
    return content;
  }

  // Each entry has a name of its own, so that two tabs don't overwrite each other's.
  function outbox() {
    const stored = storedNames().filter((name) => name.startsWith("outbox ")).map((name) => recalled(name, {}));
    return [...stored, ...unstored.values()].filter((own) => own.reviewer === reviewer).sort((a, b) => a.at - b.at || a.changes - b.changes);
  }

  function post(entry) {
    const own = { ...entry, reviewer, at: Date.now(), token: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    if (!remembered(`outbox ${own.token}`, own)) unstored.set(own.token, own);
  }

  // Release 0.2 kept one list for each reviewer.
  function takeOverEarlierOutbox() {
    const seen = new Map();
    for (const { message, label } of recalled(`outbox ${reviewer}`, [])) {
      post({ message, label, changes: seen.get(message) ?? 0 });
      seen.set(message, (seen.get(message) ?? 0) + 1);
    }
    orElse(null, () => localStorage.removeItem(`${STORED}outbox ${reviewer}`));
  }

  async function send() {
    if (isSending) return;
    isSending = true;
    try {
      for (let [entry] = outbox(); entry; [entry] = outbox()) {
        await call("decide", entry).then(page.repaint, (error) => refused(entry, error));
        unstored.delete(entry.token);
        orElse(null, () => localStorage.removeItem(`${STORED}outbox ${entry.token}`));
      }
      show("unsaved", "");
    } catch (error) {
      show("unsaved", `Not saved (${error.message}). Decisions kept here to try again: ${outbox().length}.`);
    }
    isSending = false;
    byId("retry").hidden = !outbox().length;
  }

  function refused(entry, error) {
    if (![404, 409].includes(error.status)) throw error;
    show("notice", `One of your decisions was not saved: ${error.message}.`);
    states.delete(entry.message);
    revision = -1;
    look();
  }

  function take(bags) {
    for (const { number, label, by, changes } of bags.flatMap((bag) => bag.instances)) {
      if (changes >= (states.get(number)?.changes ?? 0)) states.set(number, { label, by, changes });
    }
    return bags;
  }

  async function look() {
    if (isLooking || !reviewer || !byId("sign-in").hidden) return;
    isLooking = true;
    const [asked, seen] = [page.inView(), revision];
    const found = await call("changes", { ...asked.filters, numbers: asked.numbers, revision }).catch(() => null);
    isLooking = false;
    if (found && asked.isCurrent()) {
      if (seen === revision) revision = found.totals.revision;
      page.merge(take(found.bags), found.holders, found.totals);
    }
    send();
  }

  async function showFigures() {
    const { oldest_open, median_wait, decisions } = await call("figures", {});
    const span = (seconds) => (seconds < 7200 ? counted(Math.round(seconds / 60), "minute") : counted(Math.round(seconds / 3600), "hour"));
    const lines = [
      oldest_open === null ? "Nothing is open." : `The oldest open conversation has waited ${span(oldest_open)}.`,
      median_wait === null ? "Nothing is decided yet." : `Half of the latest decisions came within ${span(median_wait)}.`,
      ...decisions.map(({ day, reviewer, count }) => `${day}: ${reviewer}, ${counted(count, "decision")}`),
    ];
    byId("figures").replaceChildren(...lines.map((line) => make("p", "quiet", line)));
  }

  byId("sign-in").onsubmit = async (event) => {
    event.preventDefault();
    try {
      await call("sign-in", { name: byId("reviewer").value.trim(), key: byId("key").value });
      byId("key").value = byId("refusal").textContent = "";
      byId("sign-in").hidden = true;
      document.activeElement.blur();
      page.redraw();
    } catch (error) {
      byId("refusal").textContent = error.message;
    }
  };
  byId("sign-out").onclick = () => call("sign-out", {}).then(() => location.reload());
  byId("retry").onclick = send;
  byId("team").ontoggle = () => byId("team").open && showFigures();
  window.onbeforeunload = (event) => {
    if (outbox().length) event.preventDefault();
  };
  setInterval(look, LOOKING_MILLISECONDS);

  return {
    async list(filters, after) {
      try {
        const found = await call("conversations", { ...filters, after });
        reviewer = byId("me").textContent = found.reviewer;
        revision = after ? revision : found.totals.revision;
        byId("signed-in").hidden = false;
        byId("team").hidden = !found.is_lead;
        document.body.classList.toggle("leading", found.is_lead);
        take(found.bags);
        takeOverEarlierOutbox();
        send();
        return found;
      } catch (error) {
        if (error.status !== 401) show("unsaved", `The queue could not be read (${error.message}). Reload to try again.`);
        return { bags: [], after: null };
      }
    },
    update(message) {
      Object.assign(message, states.get(message.number));
      message.isAnothers = message.label !== null && message.by !== reviewer;
    },
    async claim(bag) {
      const now = await call("claim", { number: bag.number }).catch(() => null);
      if (now) bag.claimed_by = take([now])[0].claimed_by;
    },
    // It gives the way to undo the decision. Each says how many changes of the message the reviewer has seen.
    decide(message, label, overrules = false) {
      const { number, label: labelBefore, by: byBefore } = message;
      const change = (entry, state) => {
        const { changes } = states.get(number) ?? message;
        post({ message: number, changes, ...entry });
        states.set(number, { ...state, changes: changes + 1 });
        page.repaint();
        send();
      };
      change({ label, overrules }, { label, by: reviewer });
      return () => change({}, { label: labelBefore, by: byBefore });
    },
  };
}
