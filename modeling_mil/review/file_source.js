// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// The page as one file. Its decisions stay in this browser, in one history for all such pages.
function openSource(redraw) {
  const data = JSON.parse(byId("data").textContent);
  const nameOf = (...parts) => JSON.stringify(parts);
  let history = recalled("decisions", null) ?? fromEarlierRelease();
  let standing;

  // The first release kept a history for each page.
  function fromEarlierRelease() {
    try {
      const pages = Object.keys(localStorage).filter((key) => /^modeling-mil [0-9a-f]{16}$/.test(key));
      return pages.flatMap((key) => recalled(key.split(" ")[1], [])).sort((a, b) => a.decided_at.localeCompare(b.decided_at));
    } catch {
      return [];
    }
  }

  function apply() {
    standing = new Map(history.map((entry) => [nameOf(entry.bag_key ?? entry.bag_id, entry.instance_key), entry]));
    byId("download").disabled = standing.size === 0;
  }

  function labelOf(bag, message) {
    message.given ??= { label: message.label };
    return (standing.get(nameOf(bag.key, message.key)) ?? standing.get(nameOf(bag.id, message.key)) ?? message.given).label;
  }

  function keep() {
    if (!remembered("decisions", history)) warn("This browser keeps nothing. Download your decisions before you leave.");
    apply();
  }

  function passes(bag, { state, category, author, search }) {
    const has = (test) => bag.instances.some(test);
    return (
      bag.score >= byId("threshold").valueAsNumber &&
      (state === "all" || (state === "open") === has(waits)) &&
      (!category || has((message) => message.flagged && message.category_flags?.includes(category))) &&
      (!author || has((message) => message.author === author)) &&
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
  byId("threshold").value = Math.floor(100 * (data.bags.findLast((bag) => bag.flagged)?.score ?? 0)) / 100;
  byId("threshold").oninput = redraw;
  byId("download").onclick = () => {
    const lines = [...standing.values()].map((entry) => `${JSON.stringify(entry)}\n`);
    const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
    Object.assign(make("a", ""), { href, download: "decisions.jsonl" }).click();
  };
  // Another tab decided something.
  window.onstorage = (event) => {
    if (event.key !== "modeling-mil decisions") return;
    history = recalled("decisions", []);
    apply();
    redraw();
  };
  apply();

  return {
    async list(filters) {
      for (const bag of data.bags) for (const message of bag.instances) message.label = labelOf(bag, message);
      const threshold = byId("threshold").valueAsNumber;
      byId("threshold-value").textContent = threshold.toFixed(2);
      [...byId("histogram").children].forEach((bar, bin, bars) => {
        bar.classList.toggle("passing", (bin + 1) / bars.length > threshold);
      });
      return { bags: data.bags.filter((bag) => passes(bag, filters)), more: false, totals: totals() };
    },
    async claim() {},
    // It gives the way to undo the decision.
    decide(message, showTotals) {
      const { id, key } = message.bag;
      const entry = { format_version: data.formatVersion, bag_id: id, instance_key: message.key, label: message.label };
      history.push(Object.assign(entry, key === id ? {} : { bag_key: key }, { decided_at: new Date().toISOString() }));
      keep();
      showTotals(totals());
      return () => {
        history = history.filter((other) => nameOf(other) !== nameOf(entry));
        keep();
        showTotals(totals());
      };
    },
  };
}
