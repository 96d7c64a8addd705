"""A look at the training data before any time is spent on it."""

from collections import Counter
from statistics import median

from sklearn.metrics import roc_auc_score

from ..errors import InputError
from ..records import Bag

TELLING_SIZE_AUC = 0.75
REMOVAL_MARKS = ("[removed]", "[deleted]")
# A trace is in this share of one class, and this many times rarer in the other.
TRACE_SHARE = 0.2
TRACE_RATIO = 10
TRACE_BAGS = 10
NOTICE_START = 40  # characters; notices often end in a name or a link


def check_labels(bags: list[Bag], name: str) -> None:
    """Refuse training data that lacks labels, or has only one class."""
    if not bags:
        raise InputError(f"{name} holds no messages. Give another export.")
    if unlabelled := [bag["id"] for bag in bags if bag.get("label") is None]:
        raise InputError(
            f"{name}: {len(unlabelled)} of {len(bags)} conversations have no label, such as "
            f"{unlabelled[0]!r}. Give each a `label` of 0 or 1, or use --label_column, --labels_file "
            "or --positive_ids."
        )
    if len({bag["label"] for bag in bags}) < 2:
        word = "offensive" if bags[0]["label"] else "clear"
        raise InputError(
            f"{name}: the labels are all of one class ({word}). Add conversations of the other class: "
            "both offensive and clear ones are needed."
        )


def summary(bags: list[Bag]) -> str:
    """Describe the bags' number, labels and sizes in one line."""
    sizes = [len(bag["texts"]) for bag in bags]
    offensive = sum(bag["label"] or 0 for bag in bags)
    return (
        f"{len(bags):,} conversations, {offensive:,} of them offensive ({offensive / len(bags):.1%}); "
        f"{sum(sizes):,} messages, {min(sizes)} to {max(sizes):,} a conversation (median {median(sizes):g})"
    )


def warnings(train: list[Bag], validation: list[Bag]) -> list[str]:
    """List what would flatter the validation figures, or give the label away."""
    return [*_shared_bags(train, validation), *_telling_size(train), *_traces(train)]


def _shared_bags(train: list[Bag], validation: list[Bag]) -> list[str]:
    seen = {tuple(sorted(bag["texts"])) for bag in train}
    shared = [bag["id"] for bag in validation if tuple(sorted(bag["texts"])) in seen]
    if not shared:
        return []
    return [
        f"{len(shared)} validation conversations, such as {shared[0]!r}, are duplicates of training "
        "ones. That flatters the validation figures."
    ]


def _telling_size(bags: list[Bag]) -> list[str]:
    auc = roc_auc_score([bag["label"] for bag in bags], [len(bag["texts"]) for bag in bags])
    if max(auc, 1 - auc) < TELLING_SIZE_AUC:
        return []
    return [
        f"Size alone predicts the label (AUC {max(auc, 1 - auc):.2f}): offensive conversations are "
        f"{'longer' if auc > 0.5 else 'shorter'}. Export clear ones of like sizes."
    ]


def _traces(bags: list[Bag]) -> list[str]:
    totals = Counter(bag["label"] for bag in bags)
    counts: list[Counter[tuple[str, str]]] = [Counter(), Counter()]
    for bag in bags:
        marks = {("text", text.strip()[:NOTICE_START]) for text in bag["texts"] if text.strip()}
        marks |= {("author", author) for author in bag.get("instance_authors") or [] if author}
        counts[bag["label"] or 0].update(marks)
    found = []
    for label, word in enumerate(("clear", "offensive")):
        for (kind, mark), count in counts[label].most_common():
            share = count / totals[label]
            other = counts[1 - label][kind, mark] / totals[1 - label]
            common = share >= TRACE_SHARE and count >= TRACE_BAGS and share >= TRACE_RATIO * other
            if common or (label and mark in REMOVAL_MARKS and share > 2 * other):
                found.append(
                    f"The {kind} {mark!r} is in {share:.0%} of {word} conversations and {other:.0%} of the "
                    f"others. If it is a moderator's trace, leave it out with --exclude_{kind}."
                )
    return found[:5]
