// biome-ignore-all lint/correctness/noUnusedVariables: the page joins its scripts into one
// The charts and figures that the overview, the audit and the evaluation share. They are drawn by Chart.js.
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const COLOURS = darkScheme.matches
  ? ["#8fb1ff", "#ffa585", "#7fd6b0", "#d9a6f2", "#f2d479", "#ff8a95", "#a0a8b3"]
  : ["#2456c4", "#c4501d", "#1b8562", "#8a43b0", "#a67c00", "#b00020", "#5f6670"];
const TABLE_THRESHOLDS = [0.5, 0.6, 0.7, 0.8, 0.86, 0.9, 0.94, 0.96, 0.98, 0.99];
const percent = (share, places = 0) => `${(100 * share).toFixed(places)}%`;
const whole = (count) => Math.round(count).toLocaleString("en");
const axis = (text, more) => ({ type: "linear", title: { display: true, text }, ...more });
const shareAxis = (text) => axis(text, { min: 0, max: 1, ticks: { callback: (value) => percent(value) } });

darkScheme.onchange = () => location.reload();
Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: darkScheme.matches ? "#a0a8b3" : "#5f6670" });
Chart.defaults.borderColor = darkScheme.matches ? "#363b43" : "#e6e7e4";
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.elements.point.radius = 0;
Chart.defaults.interaction = { mode: "nearest", axis: "x", intersect: false };
Object.assign(Chart.defaults.plugins.legend.labels, { boxWidth: 12, filter: (item) => item.text });
Chart.defaults.plugins.tooltip.filter = (item) => item.dataset.label;

function drawChart(id, type, data, scales) {
  Chart.getChart(id)?.destroy();
  return new Chart(id, { type, data, options: { scales } });
}

function line(label, data, colour, more) {
  return { label, data, borderColor: colour, backgroundColor: colour, borderWidth: 2, ...more };
}

function tile(title, value, note) {
  const panel = make("section", "panel");
  panel.append(make("h2", "", title), make("strong", "", value), make("span", "quiet", note));
  return panel;
}

function auditTiles(report) {
  return ["Prevalence", "Precision", "Recall"].map((title) => {
    const { estimate = null, low, high } = report?.[title.toLowerCase()] ?? {};
    if (estimate === null) return tile(title, "–", "It needs more labels on the sample.");
    const places = Number(high < 0.2);
    return tile(title, percent(estimate, places), `${percent(low, places)} to ${percent(high, places)}`);
  });
}

function fillTable(id, heads, rows, words = 1) {
  const drawRow = (tag) => (cells) => {
    const row = make("tr", "");
    row.append(...cells.map((cell, place) => make(tag, place < words ? "" : "number", cell)));
    return row;
  };
  byId(id).replaceChildren(drawRow("th")(heads), ...rows.map(drawRow("td")));
}

// Each curve has its 95% interval as a band.
function drawThresholds(report) {
  const points = (value) => report.curve.map((own) => ({ x: own.threshold, y: value(own) }));
  const datasets = ["precision", "recall"].flatMap((name, place) => {
    const band = { borderWidth: 0, backgroundColor: `${COLOURS[place]}28` };
    return [
      line(name, points((own) => own[name]), COLOURS[place]),
      line("", points((own) => own[`${name}_interval`][0]), COLOURS[place], band),
      line("", points((own) => own[`${name}_interval`][1]), COLOURS[place], { ...band, fill: "-1" }),
    ];
  });
  const today = [0, 1].map((y) => ({ x: report.threshold, y }));
  if (report.threshold) datasets.push(line("today's threshold", today, COLOURS.at(-1), { borderDash: [5, 4], borderWidth: 1 }));
  drawChart("thresholds", "line", { datasets }, { x: axis("threshold", { min: 0.1, max: 1 }), y: shareAxis("") });

  const load = (own) => whole(report.days ? own.flags_a_day : 1000 * own.flagged_share);
  const rows = report.curve.filter((own) => TABLE_THRESHOLDS.includes(own.threshold));
  fillTable(
    "threshold-table",
    ["threshold", "precision", "recall", report.days ? "flags a day" : "flags in 1,000 messages"],
    rows.map((own) => [own.threshold, percent(own.precision), percent(own.recall), load(own)]),
  );
}
