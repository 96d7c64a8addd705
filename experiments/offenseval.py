"""The figures and claims of Lim and Tayyar Madabushi 2020, beside ours."""

from modeling_mil.model.configuration import DEFAULT_FUSION

from .claims import LEVELS, Comparison, verdict
from .tables import NO_VERDICT, TITLES, Cells, markdown

A, B = "olid a", "olid b"
ENCODER = "score_max"  # on a bag of one, a plain classifier
READINGS = {"at_half": "at 0.5", "paper": "tuned"}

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
CLAIMS = {
    "TF-IDF boosts the encoder": (A, f"{ENCODER} tfidf", ENCODER),
    "A cost of 10 helps the SNN": (A, "snn weight=10", "snn"),
    "A cost of 50 helps the encoder": (A, f"{ENCODER} weight=50", ENCODER),
    "A cost of 100 helps the ensemble": (A, f"{ENCODER} tfidf weight=100", f"{ENCODER} tfidf"),
    "More training data helps": (A, f"{ENCODER} tfidf", f"{ENCODER} tfidf samples=1300"),
    "Noun counts help to find targets": (B, f"{ENCODER} noun_counts", ENCODER),
    "Costs help more than noun counts": (B, f"{ENCODER} weight=0.25", f"{ENCODER} noun_counts"),
}
# Ours, not theirs: the two papers' methods together, on bags.
ON_BAGS = [Comparison(level, [f"{DEFAULT_FUSION} tfidf"], [DEFAULT_FUSION]) for level in LEVELS]


def figures_table(cells: Cells) -> str:
    rows = [
        [
            key.recipe,
            key.tested_on[-1].upper(),
            f"`{key.method}`",
            len(cell.tests),
            THEIRS.get((key.tested_on, key.method), ""),
            *(cell.shown("instance_f1", "counted_once", reading) for reading in READINGS),
            cell.shown("instance_auc", "counted_once"),
        ]
        for key, cell in sorted(cells.items())
        if key.tested_on in (A, B)
    ]
    return markdown(["recipe", "sub-task", "method", "seeds", "theirs", *READINGS.values(), "AUC"], rows)


def claims_table(cells: Cells) -> str:
    recipes = sorted({key.recipe for key in cells})
    rows = []
    for claim, (task, better, worse) in CLAIMS.items():
        comparisons = [Comparison("instance_f1", [better], [worse])]
        verdicts = [
            f"**{found}** {word}, with {recipe}"
            for recipe in recipes
            for reading, word in READINGS.items()
            if (found := verdict(comparisons, cells, recipe, task, reading))
        ]
        rows.append([claim, "; ".join(verdicts) or NO_VERDICT])
    on_bags = [
        f"**{found}** on {title}, with {recipe}"
        for recipe in recipes
        for dataset, title in TITLES.items()
        if (found := verdict(ON_BAGS, cells, recipe, dataset))
    ]
    rows.append(["TF-IDF helps the default head on bags (our question)", "; ".join(on_bags) or NO_VERDICT])
    return markdown(["claim", "verdict"], rows)
