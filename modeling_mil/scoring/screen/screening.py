"""The screen as a back end. All that it does follows from the input, so a resumed run does the same."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ...model.correction import Array, products
from ...model.flags import Policy
from ...model.linear import LinearBackend, Pass, Windows
from ...model.prediction import Prediction, TextScores
from ...model.scoring import logits_of, probabilities
from ...model.settings import SEVERE
from .exits import fit_exit
from .layers import Layers
from .watch import Watch, is_audited

logger = logging.getLogger(__name__)
# A sample with fewer flags makes up the number from messages that are near the threshold, in logits.
FEWEST_FLAGS, NEAR = 200, -1.0


@dataclass
class Screen:
    backend: LinearBackend
    layers: Layers
    watch: Watch

    def read_sample(self, texts: list[str], highlights: bool) -> None:
        """In full, keeping what each exit would see."""
        windows = self.backend.windows_of(texts)
        shape = (len(self.layers.exits), len(windows.distinct), 2 * self.backend.weight.shape[1])
        self.features = np.empty(shape, np.float16)

        def keep(depth: int, indices: Array, features: Array) -> Array:
            self.features[depth, indices] = features
            return np.ones(len(indices), bool)

        passes = self.layers.passes(list(windows.distinct), keep)
        readings = list(self.backend.readings(windows, passes, highlights))
        self.sample = dict(zip(texts, self.backend.text_scores(texts, readings), strict=True))
        self.rows = [windows.distinct[reading.window] for reading in readings]
        self.logits = np.array([reading.logits for reading in readings])

    def fit(self, policy: Policy) -> None:
        """Each of the policy's thresholds counts, and so does that of `severe`."""
        settings, self.policy = self.backend.settings, policy
        self.threshold = min(own.threshold or settings.instance_threshold for own in policy.parts)
        self.least = {
            name: min(own if name == SEVERE else 1, *(part.categories.get(name, 1) for part in policy.parts))
            for name, own in settings.category_thresholds.items()
        }
        each = self.logits - logits_of([self.threshold, *self.least.values()])
        margins, column = each.max(1), settings.severe_column
        flags = margins >= min(np.clip(np.sort(margins)[-FEWEST_FLAGS:][0], NEAR, 0), margins.max())
        grave = margins > np.inf if column is None else each[:, 1 + column] >= 0
        loss = (1 - self.watch.recall) / len(self.features)
        fitted = [fit_exit(own[self.rows], margins, flags, grave, loss) for own in self.features]
        self.exits, guesses = zip(*fitted, strict=True)
        self.watch.leads_of_sample = (np.transpose(guesses) - [own.cut for own in self.exits]).min(1)
        del self.features
        passed = np.mean(self.watch.leads_of_sample >= 0)
        logger.info("The screen is fitted. It lets %.0f%% of the messages through all layers.", 100 * passed)

    def score_texts(self, texts: list[str], highlights: bool) -> list[TextScores]:
        new = [text for text in texts if text not in self.sample]
        windows, guesses, passes = self._screened(new)
        is_read = np.zeros(len(guesses), bool)
        is_read[[index for own in passes for index in own.indices]] = True
        read = list(compress(new, windows.highest(is_read)))
        readings = list(self.backend.readings(windows, passes, highlights))
        scored = dict(zip(read, self.backend.text_scores(read, readings), strict=True))
        guessed = np.minimum(windows.highest(guesses[:, 0]), -1e-3) + logits_of([self.threshold])
        categories = dict.fromkeys(self.least, 0.0) or None
        for text, score in zip(new, probabilities(guessed).tolist(), strict=True):
            scored.setdefault(text, TextScores(score, categories, [] if highlights else None, screened=True))
        return [scored.get(text) or self.sample[text] for text in texts]

    def see(self, predictions: Sequence[Prediction]) -> None:
        """Mark and count a batch's messages. It reads only the records, which a resumed run has too."""
        flagged: dict[str, None] = {}
        for bag in predictions:
            for message in bag["instances"]:
                self.watch.messages += 1
                self.watch.screened += message.setdefault("screened", False)
                if any(not reason.startswith("phrase:") for reason in message.get("flagged_by", ())):
                    flagged[self.policy.of(bag["id"]).shown(message["text"])] = None
        # Any other flagged message must have passed every exit.
        audited = [text for text in flagged if is_audited(text) and text not in self.sample]
        windows, guesses, _ = self._screened(audited)
        self.watch.see(windows.highest(guesses[:, 1]), len(flagged))

    def _screened(self, texts: list[str]) -> tuple[Windows, Array, list[Pass]]:
        """With each window's last guess, and its least lead over the exits' cuts."""
        windows = self.backend.windows_of(texts)
        audited = windows.rows_of(np.array([*map(is_audited, texts)]))
        guesses = np.full((len(audited), 2), np.inf)

        def gate(depth: int, indices: Array, features: Array) -> Array:
            guesses[indices, 0] = own = products(features, self.exits[depth].weight) + self.exits[depth].bias
            guesses[indices, 1] = lead = np.minimum(guesses[indices, 1], own - self.exits[depth].cut)
            return (lead >= self.watch.cut) | audited[indices]

        return windows, guesses, list(self.layers.passes(list(windows.distinct), gate))
