"""Adding what was learned to a head: one more step of correction, or more categories."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..model.correction import Correction, Words
from ..model.linear import LinearHead


class Category(NamedTuple):
    """A category that is to be added to a head."""

    logit: Correction  # its weights on a text's vector and on its tokens, and its bias
    threshold: float
    is_reason: bool = True  # it was learned from users' reasons for their reports


def with_step(head: LinearHead, step: Correction) -> LinearHead:
    """Give the head with one more correction, which is applied after any that it has."""
    joined = Correction.one_after_another([head.correction, step] if head.correction else [step])
    tensors = dict(head.tensors) | {f"correction.{name}": table for name, table in joined._asdict().items()}
    if not head.correction:  # the correction is one more column of the vector, with a weight of 1
        tensors["classifier.weight"] = np.pad(
            tensors["classifier.weight"], [(0, 0), (0, 1)], constant_values=1
        )
    return LinearHead(head.settings, tensors)


def with_categories(head: LinearHead, new: Mapping[str, Category]) -> LinearHead:
    """Give the head with these categories too. One that it had under the same name is replaced."""
    settings = head.settings
    no_words = Words(np.zeros(0, np.int64), np.zeros((0, len(settings.category_thresholds)), np.float32))
    words = head.reason_words or no_words
    # Each category's weights on the vector, its bias, and its weights on the tokens.
    rows = {
        name: (
            head.weight[1 + column],
            head.bias[1 + column],
            Words(words.terms, words.term_weights[:, [column]]),
        )
        for column, name in enumerate(settings.category_thresholds)
    }
    rows |= {
        name: (category.logit.weight[0], category.logit.bias[0], category.logit.words)
        for name, category in new.items()
    }
    weights, biases, columns = zip(*(rows[name] for name in sorted(rows)), strict=True)
    tensors = dict(head.tensors)
    tensors["categories.weight"] = np.array(weights, np.float32)
    tensors["categories.bias"] = np.array(biases, np.float32)
    reasons = sorted({*settings.reasons, *(name for name, category in new.items() if category.is_reason)})
    if reasons:
        joined = Words.side_by_side(columns)
        tensors |= {f"reason_words.{name}": table for name, table in joined._asdict().items()}
    thresholds = settings.category_thresholds | {name: category.threshold for name, category in new.items()}
    return LinearHead(
        replace(settings, category_thresholds=dict(sorted(thresholds.items())), reasons=reasons), tensors
    )
