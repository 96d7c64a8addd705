// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// The page as one file. Its decisions stay in this browser, in one history for all such pages.
function openSource(page) {
  const data = JSON.parse(byId("data").textContent);
  const nameOf = (entry) => entry.identity?.split("@")[0] ?? [entry.bag_key ?? entry.bag_id, entry.instance_key, entry.text_hash].join("\n");
  const seenIn = (entry) => entry.identity?.split("@")[1];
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
    standing = new Map(entries.map((entry) => [entry.identity ?? nameOf(entry), entry]));
    byId("download").disabled = standing.size === 0;
    const byName = new Map();
    for (const entry of entries) byName.set(nameOf(entry), [entry, ...(byName.get(nameOf(entry)) ?? [])]);
    for (const bag of bags) for (const message of bag.instances) message.label = labelOf(bag, message, byName);
  }

  // The page is handed each message's names, and its conversation's states. It computes neither.
  function labelOf(bag, message, byName) {
    message.given ??= { label: message.label };
    const holds = (entry) => !seenIn(entry) || bag.states.includes(seenIn(entry));
    return (message.names.flatMap((name) => byName.get(name) ?? []).find(holds) ?? message.given).label;
  }

  function keep(message) {
    if (!remembered("decisions", history)) show("unsaved", "This browser keeps nothing. Download your decisions before you leave.");
    apply(data.bags.filter((bag) => bag.instances.some((other) => other.names[0] === message.names[0])));
    page.repaint(totals());
  }

  function passes(bag, { state, category, author, search }) {
    const has = (test) => bag.instances.some(test);
    const isOfCategory = (message) => !category || (message.flagged && tagsOf(message).includes(category));
    return (
      (author !== "" || search !== "" || bag.score >= byId("threshold").valueAsNumber) &&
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

  function countBy(author) {
    const own = data.bags.flatMap((bag) => bag.instances.filter((message) => isBy(message, author)));
    const count = (test) => own.filter(test).length;
    return { messages: own.length, flagged: count((message) => message.flagged), confirmed: count((message) => message.label === 1) };
  }

  const tallest = Math.log1p(Math.max(1, ...data.histogram));
  for (const height of data.histogram) {
    const bar = Object.assign(make("span", ""), { title: `${height} conversations` });
    bar.style.height = `${(100 * Math.log1p(height)) / tallest}%`;
    byId("histogram").append(bar);
  }
  const lowestFlagged = data.bags.reduce((lowest, bag) => (bag.flagged ? Math.min(lowest, bag.score) : lowest), 2);
  byId("threshold").value = lowestFlagged > 1 ? 0 : Math.floor(100 * lowestFlagged) / 100;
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
      const bags = data.bags.filter((bag) => passes(bag, filters));
      return { bags, after: null, totals: totals(), by_author: filters.author ? countBy(filters.author) : null };
    },
    update() {},
    async claim() {},
    // It gives the way to undo the decision.
    decide(message, label) {
      const { id, key } = message.bag;
      const entry = { format_version: data.formatVersion, bag_id: id, instance_key: message.key, identity: message.identity, text_hash: message.text_hash, label };
      history.push(Object.assign(entry, key === id ? {} : { bag_key: key }, { decided_at: new Date().toISOString() }));
      keep(message);
      return () => {
        history = history.filter((other) => JSON.stringify(other) !== JSON.stringify(entry));
        keep(message);
      };
    },
  };
}
