"""The claims of Liu et al. 2022 as comparisons, and a verdict on each."""

from typing import NamedTuple

from .cells import Cell, Key, difference

MUTUAL = "mutual_attention"
EMBEDDING = ["embedding_max", "embedding_mean", "embedding_attention"]
SCORE = ["score_max", "score_mean", "score_attention"]
LEVELS = ("bag_f1", "instance_f1")


class Comparison(NamedTuple):
    """The mean of the `higher` methods should lie above that of the `lower` ones."""

    metric: str
    higher: list[str]
    lower: list[str]
    # Where it is not the test set's own training split.
    higher_trained_on: str | None = None
    lower_trained_on: str | None = None


CLAIMS = {
    "Hybrid fusion is best at both levels": [
        Comparison(level, [MUTUAL], [other]) for level in LEVELS for other in ["text", *EMBEDDING, *SCORE]
    ],
    "Embedding fusion suits bags, and score fusion suits instances": [
        Comparison("bag_f1", EMBEDDING, SCORE),
        Comparison("instance_f1", SCORE, EMBEDDING),
    ],
    "Mean pooling is poor": [
        Comparison(level, ["embedding_max", "score_max"], ["embedding_mean", "score_mean"])
        for level in LEVELS
    ],
    "Mutual attention cuts disagreement": [Comparison("disagreement", ["loss_attention"], [MUTUAL])],
    "λ below 0.5 hurts": [Comparison("bag_f1", [MUTUAL], [f"{MUTUAL} lam=0.2", f"{MUTUAL} lam=0.4"])],
}
TRANSFER_CLAIM = "Training on model-labelled threads beats transfer"
TRANSFER = [Comparison(level, [MUTUAL], [MUTUAL], "toxichat_relabelled", "olid_bags") for level in LEVELS]


def verdict(
    comparisons: list[Comparison], cells: dict[Key, Cell], recipe: str, dataset: str, reading: str = "paper"
) -> str | None:
    """None while a run that it needs is missing."""
    intervals = []
    for metric, higher, lower, higher_on, lower_on in comparisons:
        sides = [
            [Key(recipe, trained_on or dataset, dataset, method) for method in methods]
            for methods, trained_on in ((higher, higher_on), (lower, lower_on))
        ]
        if not all(key in cells for side in sides for key in side):
            return None
        intervals.append(
            difference([cells[k] for k in sides[0]], [cells[k] for k in sides[1]], metric, reading)
        )
    if any(high < 0 for _, high in intervals):
        return "does not hold"
    return "holds" if all(low > 0 for low, _ in intervals) else "too close to tell"
