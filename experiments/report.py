"""Fill the generated parts of docs/results.md and the README from the result files."""

import json
import re
from pathlib import Path

from . import claims, headlines, live_tables, offenseval, tables
from .cells import gather, read_results
from .default_recipe import recipe_table, tricks_table
from .few_bags import few_bags_table
from .lambda_plot import Curves, draw_curves, lambda_curves
from .stress import Aucs, draw_stress, stress_aucs, stress_table
from .tricks import RESULTS as TRICKS

HEADS_PLOT = "heads.png"
LAMBDA_PLOT = "lambda.png"
STRESS_PLOT = "stress.png"
PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled_page(page: str, results_dir: Path) -> str:
    results = read_results(results_dir)
    cells = gather(results)
    parts = {
        "main": "\n\n".join(tables.main_table(cells, dataset) for dataset in tables.TITLES),
        "ablation": tables.ablation_table(cells),
        "transfer": tables.transfer_table(cells),
        "lambda": _lambda_part(lambda_curves(cells)),
        "claims": tables.claims_table(cells, claims.CLAIMS),
        "offenseval": offenseval.figures_table(cells),
        "offenseval_claims": tables.claims_table(cells, offenseval.CLAIMS),
        "recipe": recipe_table(results),
        "tricks": tricks_table(json.loads(TRICKS.read_bytes())),
        "targets_search": offenseval.search_table(results),
        "long_bags": tables.search_table(results, "long-bags"),
        "stress": _stress_part(stress_aucs(results)),
        "few_bags": few_bags_table(cells),
        "runs": tables.runs_table(results),
        "liu": headlines.liu_table(cells),
        **{name: table() for name, table in live_tables.PARTS.items()},
    }
    return PART.sub(lambda part: f"{part[1]}{parts[part[2]]}\n{part[3]}", page)


def fill_page(page: Path, results_dir: Path) -> None:
    page.write_text(filled_page(page.read_text(encoding="utf-8"), results_dir), encoding="utf-8")


def write_report(page: Path, results_dir: Path) -> None:
    fill_page(page, results_dir)
    results = read_results(results_dir)
    headlines.draw_heads(gather(results), page.with_name(HEADS_PLOT))
    if curves := lambda_curves(gather(results)):
        draw_curves(curves, page.with_name(LAMBDA_PLOT))
    if aucs := stress_aucs(results):
        draw_stress(aucs, page.with_name(STRESS_PLOT))


def _lambda_part(curves: Curves) -> str:
    rows = [
        [recipe, tables.TITLES.get(dataset, dataset), lam, cell.shown("bag_f1"), cell.shown("instance_f1")]
        for (recipe, dataset), curve in curves.items()
        for lam, cell in curve.items()
    ]
    table = tables.markdown(["recipe", "dataset", "λ", "bag F1", "instance F1"], rows)
    return table + f"\n\n![F1 against λ]({LAMBDA_PLOT})" * bool(rows)


def _stress_part(aucs: Aucs) -> str:
    return stress_table(aucs) + f"\n\n![AUC against reports]({STRESS_PLOT})" * bool(aucs)
