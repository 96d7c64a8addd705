"""The screen as a back end. All that it does follows from the input, so a resumed run does the same."""

import heapq
import logging
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from ...model.bag_input import encodable
from ...model.correction import Array
from ...model.prediction import BagScores, Prediction, TextScores
from ...model.scoring import MOST_TEXTS, each_once, logits_of, probabilities
from ...model.settings import Settings
from ...records import Bag
from ..remembering import Remembering
from .guessing import Guesser
from .watch import AUDIT, NO_SCREEN, Watch

logger = logging.getLogger(__name__)
LARGEST_SAMPLE, SMALLEST_SAMPLE = 16_000, 1000  # messages
# A sample with fewer flags makes up the number from messages that are near the threshold, in logits.
FEWEST_FLAGS, NEAR = 100, -1.0
Sample = dict[str, TextScores]


def draw_sample(bags: Iterable[Bag], messages: int) -> list[str]:
    """Up to a third of the messages, at random, so a text may come several times. None of a small file."""
    size, chance = min(messages // 3, LARGEST_SAMPLE), random.Random(0)
    drawn = ((chance.random(), text) for bag in bags for text in bag["texts"])
    return [text for _, text in heapq.nsmallest(size, drawn)] if size >= SMALLEST_SAMPLE else []


def score_sample(full: Remembering, texts: list[str], highlights: bool) -> Sample:
    distinct, sample = list(dict.fromkeys(texts)), Sample()
    for start in range(0, len(distinct), MOST_TEXTS):
        some = distinct[start : start + MOST_TEXTS]
        sample.update(zip(some, full.score_texts(some, highlights), strict=True))
    return sample


@dataclass
class Screen:
    full: Remembering
    settings: Settings
    sample: Sample
    guesser: Guesser
    guesses_of_sample: Array
    watch: Watch
    messages: int = 0
    screened: int = 0

    @classmethod
    def fit(cls, full: Remembering, sample: Sample, settings: Settings, recall: float) -> "Screen":
        texts = list(sample)
        guesser = Guesser(full.backend, float(logits_of([settings.instance_threshold])[0]))
        logits = logits_of([own.score for own in sample.values()]) - guesser.threshold
        guesses = guesser.fit(texts, logits)
        is_flagged = logits >= min(np.clip(np.sort(logits)[-FEWEST_FLAGS:][0], NEAR, 0), logits.max())
        watch = Watch.for_recall(recall, guesses, is_flagged, np.array([len(text) + 1 for text in texts]))
        logger.info(
            "The screen is fitted, on %s distinct messages. To keep %g%% of the flags, it passes "
            "%.0f%% of the text.",
            f"{len(texts):,}",
            100 * recall,
            100 * watch.passed,
        )
        return cls(full, settings, sample, guesser, guesses, watch)

    def scores(self, bags: list[list[str]], highlights: bool) -> list[BagScores]:
        scored = each_once(bags, lambda texts: self._score_texts(texts, highlights))
        return [*map(self.full.backend.bag_scores, scored)]

    def see(self, predictions: Sequence[Prediction]) -> None:
        """Mark and count a batch's messages. It reads only the records, which a resumed run has too."""
        messages = [message for bag in predictions for message in bag["instances"]]
        read = {own["text"]: own["score"] for own in messages if not own.setdefault("screened", False)}
        self.messages += len(messages)
        self.screened += sum(message["screened"] for message in messages)
        flagged = [text for text, score in read.items() if score >= self.settings.instance_threshold]
        guesses = np.where([text in self.sample for text in flagged], np.inf, self.guesser.guess(flagged))
        passed = sum(len(text) for text in read if text not in self.sample)
        everything = sum(map(len, {message["text"] for message in messages}))
        self.watch.see(guesses, passed / max(everything, 1), self.guesses_of_sample)

    def report(self) -> None:
        if not self.screened:
            return
        recall, low, high = self.watch.measured()
        logger.log(
            logging.WARNING if high < self.watch.recall else logging.INFO,
            "The screen spared the encoder %s of %s messages. By a check of %g%% of those, the run found "
            "%.1f%% of a full run's flags (95%% interval: %.1f%% to %.1f%%).",
            f"{self.screened:,}",
            f"{self.messages:,}",
            *(100 * share for share in (AUDIT, recall, low, high)),
        )

    def _score_texts(self, texts: list[str], highlights: bool) -> list[TextScores]:
        new = [text for text in texts if text not in self.sample]
        scored = {} if self.watch.cut == NO_SCREEN else self._screened_out(new, highlights)
        passed = [text for text in new if text not in scored]
        scored.update(zip(passed, self.full.score_texts(passed, highlights), strict=True))
        return [scored.get(text) or self.sample[text] for text in texts]

    def _screened_out(self, texts: list[str], highlights: bool) -> Sample:
        guesses = self.guesser.guess(texts)
        draws = np.random.default_rng(xxhash.xxh3_64_intdigest(encodable("".join(texts)).encode())).random(
            len(texts)
        )
        highest = np.nextafter(self.settings.instance_threshold, 0)
        scores = np.minimum(probabilities(guesses + self.guesser.threshold), highest).tolist()
        categories = dict.fromkeys(self.settings.category_thresholds, 0.0) or None
        return {
            texts[place]: TextScores(scores[place], categories, [] if highlights else None, screened=True)
            for place in np.flatnonzero((guesses < self.watch.cut) & (draws >= AUDIT)).tolist()
        }
