// A lead's overview. It asks the server for its figures again and again.
const REFRESH_MILLISECONDS = 10000;
const folder = location.pathname.replace(/\/overview\/?$/, "");
let share = 0;

function duration(seconds) {
  if (seconds === null) return "–";
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? counted(Math.round(seconds / 3600), "hour") : counted(Math.round(seconds / 86400), "day");
}

function drawTiles({ audit, work }) {
  const oldest = work.oldest_open === null ? "Nothing waits." : `The oldest has waited ${duration(work.oldest_open)}.`;
  const wait = tile("Wait", duration(work.median_wait), "The median, to a decision.");
  byId("tiles").replaceChildren(...auditTiles(audit), tile("Open conversations", whole(work.open), oldest), wait);
}

function drawSample(figures) {
  share = figures.share;
  const drawing = share ? `Sampling is on, at ${share === 1 ? "every message" : `1 in ${whole(1 / share)}`}.` : "Sampling is off.";
  byId("sample").textContent = `${drawing} So far ${whole(figures.labelled)} of ${counted(figures.sampled, "sampled message")} are labelled.`;
  byId("sampling").textContent = share ? "Stop sampling" : "Start sampling";
  byId("share").hidden = share > 0;
}

function adviceOf({ audit, note }) {
  if (!audit) return note || "Once some of the sample is labelled, the threshold to use stands here.";
  const { threshold, there } = audit.goal;
  if (threshold === null) return "No threshold reaches that on these labels. Label more, or teach the model.";
  const { precision, recall } = there;
  return `Use --threshold ${threshold}. There about ${percent(precision.estimate)} of the flags are right, and ${percent(recall.estimate)} of the abuse is flagged.`;
}

function drawTraffic({ days, traffic }) {
  const labels = days.map((day) => day.slice(5));
  const counts = { beginAtZero: true, ticks: { precision: 0 } };
  const totals = ["messages", "flags"].map((name, place) => line(name, traffic[name], COLOURS[place], { borderWidth: 0 }));
  drawChart("traffic", "bar", { labels, datasets: totals }, { y: counts });
  const categories = Object.keys(traffic).filter((name) => name.startsWith("category:"));
  const datasets = categories.map((name, place) => line(name.replace("category:", ""), traffic[name], COLOURS[place % COLOURS.length], { pointRadius: 2 }));
  drawChart("categories", "line", { labels, datasets }, { y: counts });
}

function drawTeam({ decisions }) {
  const today = new Date().toISOString().slice(0, 10);
  const rows = [...Map.groupBy(decisions, (own) => own.reviewer)].map(([reviewer, days]) => {
    const sum = (name, own = days) => own.reduce((total, day) => total + day[name], 0);
    const ofToday = sum("count", days.filter((own) => own.day === today));
    return [reviewer, whole(ofToday), whole(sum("count")), percent(sum("confirmed") / sum("count"))];
  });
  fillTable("team", ["reviewer", "today", "in all", "confirmed"], rows);
}

function draw(figures) {
  byId("figures").hidden = false;
  byId("curves").hidden = !figures.audit;
  show("notice", figures.audit?.warnings.join(" ") ?? "");
  drawTiles(figures);
  drawSample(figures);
  byId("advice").textContent = adviceOf(figures);
  byId("decided").textContent = `This line teaches the model from the team's ${counted(figures.work.confirmed + figures.work.dismissed, "decision")}:`;
  byId("adapt").textContent = figures.adapt;
  drawTraffic(figures);
  if (figures.audit) drawThresholds(figures.audit);
  drawTeam(figures.work);
}

function fail(error) {
  if (error.status === 401) location.assign(folder);
  if (error.status === 403) byId("figures").hidden = true;
  show("notice", error.status ? error.message : "The service can't be reached, so these figures may be old.");
}

function refresh() {
  return posted(`${folder}/overview`, { precision: Number(byId("precision").value) }).then(draw, fail);
}

byId("precision").onchange = refresh;
byId("sampling").onclick = () => posted(`${folder}/sampling`, { share: share ? 0 : Number(byId("share").value) }).then(refresh, fail);
setInterval(() => document.hidden || refresh(), REFRESH_MILLISECONDS);
refresh();
