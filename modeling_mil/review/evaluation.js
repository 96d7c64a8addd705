const { curves, names } = JSON.parse(byId("data").textContent);
for (const [title, models] of Object.entries(curves)) {
  const datasets = Object.entries(models).map(([role, points]) => {
    const isBaseline = role === "baseline";
    return line(names[role], points.map(([x, y]) => ({ x, y })), COLOURS[Number(isBaseline)], { borderDash: isBaseline ? [5, 4] : [] });
  });
  drawChart(title, "line", { datasets }, { x: shareAxis("recall"), y: shareAxis("precision") });
}
