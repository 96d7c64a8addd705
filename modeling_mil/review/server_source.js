// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// The shared queue. A decision waits in an outbox, which outlasts a reload, until the server has saved it.
function openSource(redraw) {
  const RETRY_MILLISECONDS = 5000;
  let reviewer = null;
  let outbox = [];
  let isSending = false;
  let showTotals = () => {};

  async function call(route, body) {
    const headers = { "Content-Type": "application/json" };
    const address = `${location.pathname.replace(/\/$/, "")}/${route}`;
    const reply = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) });
    const content = await reply.json();
    if (reply.status === 401) {
      byId("sign-in").hidden = false;
      byId("signed-in").hidden = true;
      byId("reviewer").focus();
    }
    if (!reply.ok) throw Object.assign(new Error(content.error.message), { status: reply.status });
    return content;
  }

  async function send(entry) {
    if (entry) outbox.push(entry);
    remembered(`outbox ${reviewer}`, outbox);
    if (isSending || !outbox.length) return;
    isSending = true;
    try {
      while (outbox.length) {
        showTotals(await call("decide", outbox[0]));
        outbox.shift();
        remembered(`outbox ${reviewer}`, outbox);
      }
      warn("");
    } catch (error) {
      warn(`Not saved (${error.message}). Decisions kept here to try again: ${outbox.length}.`);
      setTimeout(send, RETRY_MILLISECONDS);
    }
    isSending = false;
    byId("retry").hidden = !outbox.length;
  }

  byId("sign-in").onsubmit = async (event) => {
    event.preventDefault();
    try {
      await call("sign-in", { name: byId("reviewer").value.trim(), key: byId("key").value });
      byId("key").value = byId("refusal").textContent = "";
      byId("sign-in").hidden = true;
      document.activeElement.blur();
      redraw();
    } catch (error) {
      byId("refusal").textContent = error.message;
    }
  };
  byId("sign-out").onclick = () => call("sign-out", {}).then(() => location.reload());
  byId("retry").onclick = () => send();
  window.onbeforeunload = (event) => {
    if (outbox.length) event.preventDefault();
  };
  const token = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

  return {
    async list(filters, last) {
      try {
        const page = await call("conversations", { ...filters, after: last?.number });
        if (reviewer !== page.reviewer) outbox = recalled(`outbox ${page.reviewer}`, []);
        reviewer = byId("me").textContent = page.reviewer;
        byId("signed-in").hidden = false;
        if (outbox.length) send();
        else warn("");
        return page;
      } catch (error) {
        if (error.status !== 401) warn(`The queue could not be read (${error.message}). Reload to try again.`);
        return { bags: [], more: false };
      }
    },
    // It brings the conversation up to date, but for what still waits to be saved.
    async claim(bag) {
      const now = await call("claim", { number: bag.number }).catch(() => null);
      if (!now) return;
      bag.claimed_by = now.claimed_by;
      for (const [place, message] of bag.instances.entries()) {
        if (!message.isOwn) Object.assign(message, { label: now.instances[place].label, by: now.instances[place].by });
      }
    },
    decide(message, show) {
      const entry = { token: token(), message: message.number, label: message.label };
      Object.assign(message, { by: reviewer, isOwn: true });
      showTotals = show;
      send(entry);
      return () => send({ token: token(), message: message.number, undoes: entry.token });
    },
  };
}
