"""From the rows of one or more draws to one sample whose weights add up to the traffic."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from ..data.decisions import Name
from ..model.correction import Array
from ..records import Decision

SUSPICIOUS = 0.02  # a p-value under which the unlabelled rows are taken to differ from the others
FEWEST_IN_ORDER = 30  # labels before the first gap, for a sample to be cut there


def pooled(entries: Iterable[Decision]) -> list[Decision]:
    """Give each sampled message once, with a weight that counts each traffic once.

    A row that stands twice counts once. Draws of the same traffic are averaged, each by its size.
    """
    rows: dict[tuple[Name, object], Decision] = {}
    for entry in (entry for entry in entries if "weight" in entry):
        key = (Name.of(entry), _draw_of(entry) or entry["weight"])
        if entry["label"] is not None or key not in rows:
            rows[key] = entry
    draw_sizes = Counter(map(_draw_of, rows.values()))
    traffic_sizes = Counter(map(_traffic_of, rows.values()))
    messages: dict[Name, Decision] = {}
    for (name, _), entry in rows.items():
        weight = entry["weight"] * draw_sizes[_draw_of(entry)] / traffic_sizes[_traffic_of(entry)]
        earlier = messages.get(name)
        kept = earlier if earlier and entry["label"] is None else entry
        messages[name] = {**kept, "weight": weight + (earlier["weight"] if earlier else 0)}
    return list(messages.values())


def are_one_traffic(samples: Sequence[Sequence[Decision]]) -> bool:
    """Say whether these are different draws of the same traffic, which are to be pooled and not compared."""
    traffics = {_traffic_of(entry) for sample in samples for entry in sample}
    draws = [frozenset(map(_draw_of, sample)) for sample in samples]
    return len(traffics) == 1 and len(set(draws)) == len(samples)


class Usable(NamedTuple):
    """The labels that figures may rest on."""

    rows: Array  # a mask
    weights: Array  # of those rows, raised to stand for the others too
    note: str | None = None


def usable_labels(rows: Sequence[Decision], scores: Array, flags: Array) -> Usable:
    """Take all labels if the gaps fall at random. If not, take each draw up to its first gap, or nothing."""
    is_labelled = np.array([row["label"] is not None for row in rows], bool)
    weights = np.array([row["weight"] for row in rows], float)
    gaps = int((~is_labelled).sum())
    if gaps in (0, len(rows)) or mannwhitneyu(scores[is_labelled], scores[~is_labelled]).pvalue >= SUSPICIOUS:
        return Usable(is_labelled, _raised(weights, is_labelled, flags))
    side = "higher" if np.median(scores[~is_labelled]) > np.median(scores[is_labelled]) else "lower"
    note = f"The {gaps} unlabelled rows are not missing at random: they score {side} than the labelled ones."
    in_order = _before_the_first_gap(rows)
    if in_order.sum() < FEWEST_IN_ORDER:
        return Usable(np.zeros(len(rows), bool), np.zeros(0), note)
    note += f" So only the {in_order.sum()} labels before the first gap are used. Label the other rows too."
    return Usable(in_order, _raised(weights, in_order, flags), note)


def _before_the_first_gap(rows: Sequence[Decision]) -> Array:
    """A draw is in random order, so its start is a sample too."""
    draws = defaultdict(list)
    for place, row in enumerate(rows):
        draws[_draw_of(row)].append((row["drawing"]["order"] if "drawing" in row else place, place))
    chosen = np.zeros(len(rows), bool)
    for draw in draws.values():
        for _, place in sorted(draw):
            if rows[place]["label"] is None:
                break
            chosen[place] = True
    return chosen


def _raised(weights: Array, used: Array, flags: Array) -> Array:
    """Let the used rows stand in for the others on their side of the threshold."""
    weights = weights.copy()
    for side in (flags, ~flags):
        weights[side] *= weights[side].sum() / (weights[side & used].sum() or 1)
    return weights[used]


def _draw_of(entry: Decision) -> str:
    return entry["drawing"]["draw"] if "drawing" in entry else ""


def _traffic_of(entry: Decision) -> str:
    return entry["drawing"]["traffic"] if "drawing" in entry else ""
