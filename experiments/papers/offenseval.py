"""The figures and claims of Lim and Tayyar Madabushi 2020, beside ours."""

from typing import Any

import numpy as np

from modeling_mil.model.settings import DEFAULT_FUSION

from .claims import LEVELS, Claim, Comparison
from .tables import READINGS, Cells, markdown

A = "olid a"
B = "olid b"
ENCODER = "score_max"  # on a bag of one, a plain classifier

# Their macro F1 on OLID's test set, from Tables 3, 4 and 6.
THEIRS = {
    (A, "snn"): 0.7329,
    (A, ENCODER): 0.7378,
    (A, f"{ENCODER} tfidf"): 0.7819,
    (A, "snn weight=10"): 0.7523,
    (A, f"{ENCODER} weight=50"): 0.8085,
    (A, f"{ENCODER} tfidf weight=100"): 0.8128,
    (B, ENCODER): 0.7115,
    (B, f"{ENCODER} weight=0.25"): 0.7561,
    (B, f"{ENCODER} noun_counts"): 0.7321,
    (B, f"{ENCODER} noun_counts weight=0.25"): 0.7485,
}

# Each claim's sub-task, the method that should be better, and the one that should be worse.
PAIRS = {
    "TF-IDF boosts the encoder": (A, f"{ENCODER} tfidf", ENCODER),
    "A cost of 10 helps the SNN": (A, "snn weight=10", "snn"),
    "A cost of 50 helps the encoder": (A, f"{ENCODER} weight=50", ENCODER),
    "A cost of 100 helps the ensemble": (A, f"{ENCODER} tfidf weight=100", f"{ENCODER} tfidf"),
    "More training data helps": (A, f"{ENCODER} tfidf", f"{ENCODER} tfidf samples=1300"),
    "Noun counts help to find targets": (B, f"{ENCODER} noun_counts", ENCODER),
    "Costs help more than noun counts": (B, f"{ENCODER} weight=0.25", f"{ENCODER} noun_counts"),
}
CLAIMS = [
    *(
        Claim(words, [Comparison("instance_f1", [better], [worse])], (task,), tuple(READINGS))
        for words, (task, better, worse) in PAIRS.items()
    ),
    Claim(
        "TF-IDF helps the default head on bags (our question)",
        [Comparison(level, [f"{DEFAULT_FUSION} tfidf"], [DEFAULT_FUSION]) for level in LEVELS],
    ),
]


def figures_table(cells: Cells) -> str:
    """Set their figures for both sub-tasks beside ours."""
    rows = [
        [
            key.recipe,
            key.tested_on[-1].upper(),
            f"`{key.method}`",
            len(cell.tests),
            THEIRS.get((key.tested_on, key.method), ""),
            *(cell.shown("instance_f1", "counted_once", reading) for reading in READINGS),
            "{:.3f} to {:.3f}".format(*np.percentile(cell.resamples("instance_f1", "at_half"), [2.5, 97.5])),
            cell.shown("instance_auc", "counted_once"),
        ]
        for key, cell in sorted(cells.items())
        if key.tested_on in (A, B)
    ]
    header = ["recipe", "sub-task", "method", "seeds", "theirs", *READINGS.values(), "interval at 0.5", "AUC"]
    return markdown(header, rows)


def search_table(results: list[dict[str, Any]]) -> str:
    """Validation's figures for sub-task B on MiniLM, by learning rate and cost."""
    rows = [
        [
            result["settings"]["learning_rate"],
            result["settings"].get("positive_weight") or "1",
            *(f"{result['validation'][name]:.3f}" for name in ("instance_f1", "instance_auc")),
        ]
        for result in results
        if (result["dataset"], result["seed"]) == (B, 42)
        and result["recipe"] in ("targets-search", "offenseval-minilm")
        and not result["settings"].get("corpus_features")
    ]
    return markdown(["learning rate", "cost of a targeted tweet", "macro F1", "AUC"], sorted(rows))
