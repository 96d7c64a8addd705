// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// The shared queue. A decision waits in an outbox, which outlasts a reload, until the server has saved it.
function openSource(page) {
  const LOOKING_MILLISECONDS = 2000;
  const states = new Map(); // each message's decision, by its number: the server's, or ours that is on its way
  const unstored = new Map(); // the outbox, if the browser keeps nothing
  let reviewer = null;
  let revision = -1;
  let erasures = 0;
  let turn = Promise.resolve();
  let isLooking = false;
  const folder = location.pathname.replace(/\/$/, "");

  async function call(route, body) {
    try {
      return await posted(`${folder}/${route}`, body);
    } catch (error) {
      if (error.status === 401 && byId("sign-in").hidden) askToSignIn();
      throw error;
    }
  }

  // Whoever is no longer signed in keeps no message on the screen.
  function askToSignIn() {
    byId("sign-in").hidden = false;
    byId("signed-in").hidden = true;
    document.body.classList.add("signed-out");
    page.clear();
    byId("reviewer").focus();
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

  // Decisions and claims go in turn, so that a conversation is held until its decisions are saved.
  function inTurn(action) {
    const result = turn.then(action);
    turn = result.catch(() => null);
    return result;
  }

  async function sendOutbox(until) {
    try {
      for (const entry of outbox().filter((own) => own.at <= until)) {
        await call("decide", entry).then(page.repaint, (error) => refused(entry, error));
        unstored.delete(entry.token);
        orElse(null, () => localStorage.removeItem(`${STORED}outbox ${entry.token}`));
      }
      show("unsaved", "");
    } catch (error) {
      show("unsaved", `Not saved (${error.message}). Decisions kept here to try again: ${outbox().length}.`);
    }
    byId("retry").hidden = byId("unsaved").hidden;
  }

  function send() {
    const until = Date.now();
    return inTurn(() => sendOutbox(until));
  }

  function refused(entry, error) {
    if (![404, 409].includes(error.status)) throw error;
    show("notice", `One of your decisions was not saved: ${error.message}.`);
    states.delete(entry.message);
    revision = -1;
    look();
  }

  function take(bags) {
    for (const { number, label, by, changes, is_reopened } of bags.flatMap((bag) => bag.instances)) {
      if (changes >= (states.get(number)?.changes ?? 0)) states.set(number, { label, by, changes, is_reopened });
    }
    return bags;
  }

  async function look() {
    if (isLooking || !reviewer || !byId("sign-in").hidden) return;
    isLooking = true;
    const [asked, seen] = [page.inView(), revision];
    const found = await call("changes", { ...asked.filters, numbers: asked.numbers, revision }).catch(() => null);
    if (found && found.totals.erasures !== erasures) {
      page.dropUnwatched(asked.numbers);
      erasures = found.totals.erasures;
    }
    if (found && asked.isCurrent()) {
      if (seen === revision) revision = found.totals.revision;
      page.merge(take(found.bags), found.holders, found.totals);
    }
    await send();
    isLooking = false;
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
  byId("overview").href = `${folder}/overview`;
  window.onpagehide = () => reviewer && posted(`${folder}/claim`, { number: null }, true).catch(() => null);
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
        byId("overview").hidden = !found.is_lead;
        erasures = after ? erasures : found.totals.erasures;
        document.body.classList.remove("signed-out");
        document.body.classList.toggle("leading", found.is_lead);
        take(found.bags);
        send();
        return found;
      } catch (error) {
        if (error.status !== 401) show("unsaved", `The queue could not be read (${error.message}). Reload to try again.`);
        return { bags: [], after: null };
      }
    },
    update(message) {
      Object.assign(message, states.get(message.number));
      message.isAnothers = message.label !== null && message.by !== reviewer && !message.is_reopened;
    },
    async claim(bag) {
      const now = await inTurn(() => call("claim", { number: bag?.number ?? null })).catch(() => null);
      if (now) bag.claimed_by = take([now])[0].claimed_by;
    },
    // It gives the way to undo the decision. Each says how many changes of the message the reviewer has seen.
    decide(message, label, overrules = false) {
      const { number, label: labelBefore, by: byBefore, is_reopened } = message;
      const change = (entry, state) => {
        const { changes } = states.get(number) ?? message;
        post({ message: number, changes, ...entry });
        states.set(number, { ...state, changes: changes + 1 });
        page.repaint();
        send();
      };
      change({ label, overrules }, { label, by: reviewer, is_reopened: false });
      return () => change({}, { label: labelBefore, by: byBefore, is_reopened });
    },
  };
}
