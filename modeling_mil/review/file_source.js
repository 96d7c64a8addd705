// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// The page as one file. Its decisions stay in this browser, in one history for all such pages.
function openSource(page) {
  const data = JSON.parse(byId("data").textContent);
  const nameOf = (...parts) => JSON.stringify(parts);
  let history = recalled("decisions", null) ?? fromEarlierRelease();
  let standing;

  // The first release kept a history for each page.
  function fromEarlierRelease() {
    const pages = storedNames().filter((name) => /^[0-9a-f]{16}$/.test(name));
    return pages.flatMap((name) => recalled(name, [])).sort(byTime);
  }

  function byTime(first, second) {
    return (first.decided_at ?? "").localeCompare(second.decided_at ?? "");
  }

  function apply(bags = data.bags) {
    const entries = [...data.earlier.map((line) => JSON.parse(line)), ...history].sort(byTime);
    standing = new Map(entries.map((entry) => [nameOf(entry.bag_key ?? entry.bag_id, entry.instance_key, entry.text_hash), entry]));
    byId("download").disabled = standing.size === 0;
    for (const bag of bags) for (const message of bag.instances) message.label = labelOf(bag, message);
  }

  // A decision of format 1 has other keys, and no hash of its text.
  function labelOf(bag, message) {
    message.given ??= { label: message.label };
    const oldKey = bag.key === bag.id ? bag.id : `first:${bag.instances[0].old_key}`;
    const names = [nameOf(bag.key, message.key, message.text_hash), nameOf(oldKey, message.old_key, null)];
    return (names.map((name) => standing.get(name)).find(Boolean) ?? message.given).label;
  }

  function keep(key) {
    if (!remembered("decisions", history)) show("unsaved", "This browser keeps nothing. Download your decisions before you leave.");
    apply(data.bags.filter((bag) => bag.key === key));
    page.repaint(totals());
  }

  function passes(bag, { state, category, author, search }) {
    const has = (test) => bag.instances.some(test);
    const isOfCategory = (message) => !category || (message.flagged && tagsOf(message).includes(category));
    return (
      (author !== "" || bag.score >= byId("threshold").valueAsNumber) &&
      (state === "all" || (state === "open") === has(waits)) &&
      has((message) => isOfCategory(message) && (!author || isBy(message, author))) &&
      (bag.id.toLowerCase().includes(search) || has((message) => isFound(message, search)))
    );
  }

  function totals() {
    const decided = data.bags.flatMap((bag) => bag.instances.filter((message) => message.label !== null));
    const confirmed = decided.filter((message) => message.label).length;
    const agreed = decided.filter((message) => Boolean(message.label) === message.flagged).length;
    const open = data.bags.filter((bag) => bag.flagged && bag.instances.some(waits)).length;
    return { open, confirmed, dismissed: decided.length - confirmed, agreed };
  }

  const tallest = Math.log1p(Math.max(1, ...data.histogram));
  for (const height of data.histogram) {
    const bar = Object.assign(make("span", ""), { title: `${height} conversations` });
    bar.style.height = `${(100 * Math.log1p(height)) / tallest}%`;
    byId("histogram").append(bar);
  }
  const lowestFlagged = data.bags.reduce((lowest, bag) => (bag.flagged ? Math.min(lowest, bag.score) : lowest), 2);
  byId("threshold").value = lowestFlagged > 1 ? 0 : Math.floor(100 * lowestFlagged) / 100;
  byId("threshold").oninput = page.redraw;
  byId("download").onclick = () => {
    const lines = [...standing.values()].map((entry) => `${JSON.stringify(entry)}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
    Object.assign(make("a", ""), { href, download: "decisions.jsonl" }).click();
  };
  // Another tab decided something.
  window.onstorage = (event) => {
    if (event.key !== `${STORED}decisions`) return;
    history = recalled("decisions", []);
    apply();
    page.repaint(totals());
  };
  apply();

  return {
    async list(filters) {
      const threshold = byId("threshold").valueAsNumber;
      byId("threshold-value").textContent = threshold.toFixed(2);
      [...byId("histogram").children].forEach((bar, bin, bars) => {
        bar.classList.toggle("passing", (bin + 1) / bars.length > threshold);
      });
      return { bags: data.bags.filter((bag) => passes(bag, filters)), after: null, totals: totals() };
    },
    update() {},
    async claim() {},
    // It gives the way to undo the decision.
    decide(message, label) {
      const { id, key } = message.bag;
      const entry = { format_version: data.formatVersion, bag_id: id, instance_key: message.key, text_hash: message.text_hash, label };
      history.push(Object.assign(entry, key === id ? {} : { bag_key: key }, { decided_at: new Date().toISOString() }));
      keep(key);
      return () => {
        history = history.filter((other) => nameOf(other) !== nameOf(entry));
        keep(key);
      };
    },
  };
}
