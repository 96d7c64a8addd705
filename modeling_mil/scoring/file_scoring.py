"""Scoring many bags, on one process or several, in their order."""

import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from ..atomic import staged
from ..cores import following_free_cores
from ..data.languages import Languages
from ..data.store import BagStore
from ..errors import InputError
from ..model.flags import message_record
from ..model.linear import LinearBackend
from ..model.prediction import Prediction
from ..model.scoring import BATCH_SIZE, MOST_TEXTS, batches
from ..notes import is_quiet
from ..records import Bag
from .by_message import by_message
from .journal import Journal
from .processes import Processes
from .reflagging import at_share, threshold_for_share
from .remembering import Remembering
from .scorer import Scorer
from .writers import Writer

if TYPE_CHECKING:
    from .screen.screening import Screen

logger = logging.getLogger(__name__)
LARGE_FILE = 200_000  # messages, from which the screen is suggested


@dataclass
class FileScorer:
    scorer: Scorer
    processes: Processes
    batch_size: int = BATCH_SIZE
    highlights: bool = False
    flag_share: float | None = None
    screen: "Screen | None" = None

    def add_screen(self, bags: BagStore, recall: float) -> None:
        """Score a sample in full, and fit the screen to it. The sample also settles `flag_share`."""
        from .screen.screening import Screen, draw_sample, score_sample  # SciPy is slow to import

        if not (backend := by_message(self.scorer.backend)):
            raise InputError(
                "--screen needs a model that scores each message by itself, and a conversation from those "
                f"scores. The head {self.scorer.settings.fusion} does not. Leave out --screen."
            )
        if self.processes.count > 1:
            raise InputError(
                "--screen runs in one process, which uses every core. Run it without `accelerate launch`."
            )
        if not (texts := draw_sample(bags, bags.messages)):
            logger.info("The file is too small to fit a screen, so every message is scored in full.")
            return
        full = Remembering(backend)
        logger.info("Scoring a sample of %s messages in full, to fit the screen.", f"{len(texts):,}")
        sample, settings = score_sample(full, texts, self.highlights), self.scorer.settings
        if self.flag_share is not None:
            scores = np.array([message_record(settings, text, sample[text])["score"] for text in texts])
            settings = settings.at_threshold(threshold_for_share(scores, self.flag_share))
            self.flag_share = None
        self.screen = Screen.fit(full, sample, settings, recall)
        self.scorer, self.batch_size = replace(self.scorer, settings=settings), MOST_TEXTS

    def suggest_screen(self, bags: BagStore) -> None:
        if bags.messages >= LARGE_FILE and isinstance(self.scorer.backend, LinearBackend):
            logger.info("This file is large. --screen may score it faster, and loses about 2% of the flags.")

    def predictions(self, bags: BagStore | Sequence[Bag], skip: int = 0) -> Iterator[Prediction]:
        """Processes take batches in turn, and each of them yields every prediction."""
        left, languages = batches(islice(bags, skip, None), self.batch_size), Languages()
        backend = self.scorer.backend
        scorer = replace(
            self.scorer,
            backend=self.screen or (Remembering(backend) if isinstance(backend, LinearBackend) else backend),
        )
        with (
            tqdm(total=len(bags), initial=skip, unit=" conversations", disable=is_quiet()) as progress,
            following_free_cores() as follow_free_cores,
        ):
            while turn := list(islice(left, self.processes.count)):
                follow_free_cores()
                own = turn[self.processes.index] if self.processes.index < len(turn) else []
                predictions = self.processes.joined(
                    scorer.predict(own, self.batch_size, highlights=self.highlights)
                )
                if self.screen:
                    self.screen.see(predictions)
                yield from predictions
                progress.update(len(predictions))
                languages.sample([text for batch in turn for bag in batch for text in bag["texts"]])
        languages.warn()
        if self.screen:
            self.screen.report()

    def stream(self, bags: BagStore, take: Callable[[Iterable[Prediction]], None]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            predictions: Iterable[Prediction] = self.predictions(bags)
            if self.flag_share is not None:  # no flag is known until every score is
                (journal := Journal(Path(scratch, "scores"), "")).extend(predictions)
                predictions = at_share(journal, self.flag_share)
            take(predictions) if self.processes.is_main else deque(predictions, maxlen=0)

    def write(self, bags: BagStore, output: Path, writer: Writer) -> None:
        """The output gets its name once it is whole. After a kill, the same call goes on."""
        recall = self.screen and self.screen.watch.recall
        run = (bags.fingerprint, self.scorer, self.scorer.settings, self.highlights, recall)
        journal = Journal(output, repr(run)) if self.processes.is_main else None
        done = self.processes.joined([journal.done if journal else 0])[0]
        if done:
            logger.info("Going on after the %s conversations that an earlier run scored.", f"{done:,}")
        if journal is None:
            deque(self.predictions(bags, done), maxlen=0)
            return
        start = self._replay(bags, journal)
        journal.extend(islice(self.predictions(bags, start), done - start, None))
        with staged(output) as draft:
            writer(at_share(journal, self.flag_share), draft)
        journal.path.unlink()
        logger.info("Wrote %s.", output)

    def _replay(self, bags: BagStore, journal: Journal) -> int:
        """Where scoring goes on. A screen first sees the whole batches that an earlier run scored."""
        if not (self.screen and journal.done):
            return journal.done
        start, earlier = 0, iter(journal)
        for batch in batches(bags, self.batch_size):
            if start + len(batch) > journal.done:
                break
            self.screen.see(list(islice(earlier, len(batch))))
            start += len(batch)
        return start
