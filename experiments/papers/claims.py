"""Claims as comparisons, the verdict on one, and those of Liu et al. 2022."""

from typing import NamedTuple

from .cells import Cell, Key, difference

MUTUAL = "mutual_attention"
EMBEDDING = ["embedding_max", "embedding_mean", "embedding_attention"]
SCORE = ["score_max", "score_mean", "score_attention"]
MAX = ["embedding_max", "score_max"]
MEAN = ["embedding_mean", "score_mean"]
LEVELS = ("bag_f1", "instance_f1")


class Comparison(NamedTuple):
    """The mean of the `higher` methods should lie above that of the `lower` ones."""

    metric: str
    higher: list[str]
    lower: list[str]
    # Where it is not the test set's own training split.
    higher_trained_on: str | None = None
    lower_trained_on: str | None = None


class Claim(NamedTuple):
    """A paper's claim, and the comparisons that must all favour it."""

    words: str
    comparisons: list[Comparison]
    datasets: tuple[str, ...] = ("olid_bags", "toxichat", "minor")
    readings: tuple[str, ...] = ("paper",)


class Finding(NamedTuple):
    """One comparison's 95% interval."""

    comparison: Comparison
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """Judge by which side of zero the interval lies on."""
        if self.high < 0:
            return "does not hold"
        return "holds" if self.low > 0 else "too close to tell"


CLAIMS = [
    Claim(
        "Hybrid fusion is best at both levels",
        [Comparison(level, [MUTUAL], [other]) for level in LEVELS for other in ["text", *EMBEDDING, *SCORE]],
    ),
    Claim(
        "Mutual attention beats loss attention",
        [Comparison(level, [MUTUAL], ["loss_attention"]) for level in LEVELS],
        datasets=("olid_bags",),
    ),
    Claim("B2I helps", [Comparison(level, [MUTUAL], [f"{MUTUAL} b2i=False"]) for level in LEVELS]),
    Claim(
        "Embedding fusion suits bags, and score fusion suits instances",
        [Comparison("bag_f1", EMBEDDING, SCORE), Comparison("instance_f1", SCORE, EMBEDDING)],
    ),
    Claim("Mean pooling is poor", [Comparison(level, MAX, MEAN) for level in LEVELS]),
    Claim("Mutual attention cuts disagreement", [Comparison("disagreement", ["loss_attention"], [MUTUAL])]),
    Claim("λ below 0.5 hurts", [Comparison("bag_f1", [MUTUAL], [f"{MUTUAL} lam=0.2", f"{MUTUAL} lam=0.4"])]),
    Claim(
        "Training on model-labelled threads beats transfer",
        [Comparison(level, [MUTUAL], [MUTUAL], "toxichat_relabelled", "olid_bags") for level in LEVELS],
        datasets=("toxichat",),
    ),
]


def weakest_finding(
    comparisons: list[Comparison], cells: dict[Key, Cell], recipe: str, dataset: str, reading: str = "paper"
) -> Finding | None:
    """The one that decides a claim, which needs them all. None while a run is missing."""
    findings = []
    for comparison in comparisons:
        metric, higher, lower, higher_on, lower_on = comparison
        sides = [
            [Key(recipe, trained_on or dataset, dataset, method) for method in methods]
            for methods, trained_on in ((higher, higher_on), (lower, lower_on))
        ]
        if not all(key in cells for side in sides for key in side):
            return None
        first, second = ([cells[key] for key in side] for side in sides)
        findings.append(Finding(comparison, *difference(first, second, metric, reading)))
    return min(findings, key=lambda finding: (min(finding.high, 0), finding.low))
