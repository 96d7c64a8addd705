"""Fill the generated parts of docs/results.md and the README from the result files."""

import json
import re
from collections.abc import Callable
from pathlib import Path

from .loop import tables as loop_tables
from .papers import claims, headlines, offenseval, tables
from .papers.cells import gather, read_results
from .papers.default_recipe import recipe_table, tricks_table
from .papers.lambda_plot import Curves, draw_curves, lambda_curves
from .papers.stress import Aucs, draw_stress, stress_aucs, stress_table
from .papers.tricks import RESULTS as TRICKS

HEADS_PLOT = "heads.png"
LAMBDA_PLOT = "lambda.png"
STRESS_PLOT = "stress.png"
PART = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def filled_page(page: str, results_dir: Path) -> str:
    """Give a page's text with each of its generated parts made anew."""
    results = read_results(results_dir)
    cells = gather(results)
    parts: dict[str, Callable[[], str]] = {
        "main": lambda: "\n\n".join(tables.main_table(cells, dataset) for dataset in tables.TITLES),
        "ablation": lambda: tables.ablation_table(cells),
        "transfer": lambda: tables.transfer_table(cells),
        "lambda": lambda: _lambda_part(lambda_curves(cells)),
        "claims": lambda: tables.claims_table(cells, claims.CLAIMS),
        "offenseval": lambda: offenseval.figures_table(cells),
        "offenseval_claims": lambda: tables.claims_table(cells, offenseval.CLAIMS),
        "recipe": lambda: recipe_table(results),
        "tricks": lambda: tricks_table(json.loads(TRICKS.read_bytes())),
        "targets_search": lambda: offenseval.search_table(results),
        "long_bags": lambda: tables.search_table(results, "long-bags"),
        "stress": lambda: _stress_part(stress_aucs(results)),
        "runs": lambda: tables.runs_table(results),
        "liu": lambda: headlines.liu_table(cells),
        **loop_tables.PARTS,
    }

    def filled(part: re.Match[str]) -> str:
        opening, name, closing = part.groups()
        return f"{opening}{parts[name]()}\n{closing}"

    return PART.sub(filled, page)


def fill_page(page: Path, results_dir: Path) -> None:
    """Rewrite the generated parts of a page's file."""
    page.write_text(filled_page(page.read_text(encoding="utf-8"), results_dir), encoding="utf-8")


def write_report(page: Path, results_dir: Path) -> None:
    """Rewrite the page of results, and draw its pictures."""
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
    return f"{table}\n\n![F1 against λ]({LAMBDA_PLOT})" if rows else table


def _stress_part(aucs: Aucs) -> str:
    table = stress_table(aucs)
    return f"{table}\n\n![AUC against reports]({STRESS_PLOT})" if aucs else table
