"""The screen as a back end. All that it does follows from the input, so a resumed run does the same."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash

from ...model.bag_input import encodable
from ...model.correction import Array
from ...model.flags import Policy
from ...model.linear import LinearBackend
from ...model.prediction import Prediction, TextScores
from ...model.scoring import logits_of, probabilities
from ...model.settings import SEVERE
from .exits import Exit
from .layers import Gate, Layers
from .watch import AUDIT, Watch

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

        readings = list(
            self.backend.readings(windows, self.layers.passes(list(windows.distinct), keep), highlights)
        )
        self.sample = dict(zip(texts, self.backend.text_scores(texts, readings), strict=True))
        self.rows = [windows.distinct[reading.window] for reading in readings]
        self.logits = np.array([reading.logits for reading in readings])

    def fit(self, policy: Policy) -> None:
        """Each of the policy's thresholds counts, and so does that of `severe`."""
        settings, self.policy = self.backend.settings, policy
        self.threshold = min(own.threshold or settings.instance_threshold for own in policy.parts)
        self.least = {
            name: min(
                [own if name == SEVERE else 1, *(part.categories.get(name, 1) for part in policy.parts)]
            )
            for name, own in settings.category_thresholds.items()
        }
        each = self.logits - logits_of([self.threshold, *self.least.values()])
        margins, column = each.max(1), settings.severe_column
        flags = margins >= min(np.clip(np.sort(margins)[-FEWEST_FLAGS:][0], NEAR, 0), margins.max())
        grave = margins > np.inf if column is None else each[:, 1 + column] >= 0
        loss = (1 - self.watch.recall) / len(self.features)
        fitted = [Exit.fit(own[self.rows], margins, flags, grave, loss) for own in self.features]
        self.exits = [own for own, _ in fitted]
        self.watch.leads_of_sample = np.min([guesses - own.cut for own, guesses in fitted], axis=0)
        del self.features
        passed = np.mean(self.watch.leads_of_sample >= 0)
        logger.info("The screen is fitted. It lets %.0f%% of the messages through all layers.", 100 * passed)

    def score_texts(self, texts: list[str], highlights: bool) -> list[TextScores]:
        new = [text for text in texts if text not in self.sample]
        chances = np.array([xxhash.xxh3_64_intdigest(encodable(text).encode()) / 2**64 for text in new])
        windows, audited = self.backend.windows_of(new), chances < AUDIT
        guesses, gate = self._gate(windows.rows_of(audited), self.watch.cut)
        passes = list(self.layers.passes(list(windows.distinct), gate))
        is_read = np.zeros(len(guesses), bool)
        is_read[[index for own in passes for index in own.indices]] = True
        read = [text for text, own in zip(new, windows.highest(is_read), strict=True) if own]
        readings = self.backend.readings(windows, passes, highlights)
        scored = dict(zip(read, self.backend.text_scores(read, list(readings)), strict=True))
        guessed = probabilities(
            np.minimum(windows.highest(guesses[:, 0]), -1e-3) + logits_of([self.threshold])
        )
        categories = dict.fromkeys(self.least, 0.0) or None
        for text, score in zip(new, guessed.tolist(), strict=True):
            scored.setdefault(text, TextScores(score, categories, [] if highlights else None, screened=True))
        return [scored.get(text) or self.sample[text] for text in texts]

    def see(self, predictions: Sequence[Prediction]) -> None:
        """Mark and count a batch's messages. It reads only the records, which a resumed run has too."""
        flagged: dict[str, None] = {}
        for bag in predictions:
            for message in bag["instances"]:
                self.watch.count(message.setdefault("screened", False))
                if any(not reason.startswith("phrase:") for reason in message.get("flagged_by", ())):
                    flagged[self.policy.of(bag["id"]).shown(message["text"])] = None
        windows = self.backend.windows_of([text for text in flagged if text not in self.sample])
        guesses, gate = self._gate(np.zeros(len(windows.distinct), bool), -np.inf, through=False)
        list(self.layers.passes(list(windows.distinct), gate))
        self.watch.see(windows.highest(guesses[:, 1]), len(flagged))

    def _gate(self, audited: Array, cut: float, through: bool = True) -> tuple[Array, Gate]:
        """The gate fills in each window's last guess, and its least lead over the exits' cuts."""
        guesses = np.full((len(audited), 2), np.inf)

        def gate(depth: int, indices: Array, features: Array) -> Array:
            guesses[indices, 0] = own = self.exits[depth].guess(features)
            guesses[indices, 1] = lead = np.minimum(guesses[indices, 1], own - self.exits[depth].cut)
            return ((lead >= cut) | audited[indices]) & (through or depth + 1 < len(self.exits))

        return guesses, gate
