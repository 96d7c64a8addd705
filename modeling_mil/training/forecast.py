"""Roughly how long a run will take."""

import time
from collections.abc import Sequence

from ..model.modeling import BertForMultiInstanceClassification
from ..records import Bag
from .recipe import Recipe
from .shape import DataShape

TIMED_TEXTS = 32


def expected_seconds(
    model: BertForMultiInstanceClassification, bags: Sequence[Bag], shape: DataShape, recipe: Recipe
) -> float:
    """Estimate one process's seconds from the time to score a few texts.

    Training on a text costs about four times that.
    """
    indices = recipe.epoch_bags(shape).of_epoch(0).tolist()
    epochs = recipe.max_steps * recipe.bags_per_step / len(indices) if recipe.max_steps > 0 else recipe.epochs
    timed = [bags[index]["texts"][-1][:2000] for index in indices[:TIMED_TEXTS]]
    model.predict([timed[:1]])  # the first call is slow
    start = time.perf_counter()
    model.predict([timed])
    per_character = (time.perf_counter() - start) / max(sum(map(len, set(timed))), 1)

    costs = shape.costs_of_top(recipe.top_instances)
    each_epoch = 4 * sum(costs[index] for index in indices)
    if recipe.top_instances:
        each_epoch += sum(map(len, {text for index in indices for text in bags[index]["texts"]}))
    validations = 1 if recipe.validates_once else epochs
    return per_character * (epochs * each_epoch + validations * shape.validation_cost)
