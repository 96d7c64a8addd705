const report = JSON.parse(byId("data").textContent);
byId("tiles").append(...auditTiles(report));
drawThresholds(report);
