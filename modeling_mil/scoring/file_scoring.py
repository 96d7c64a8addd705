"""Scoring many bags, on one process or several, in their order."""

import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tqdm import tqdm

from ..atomic import staged
from ..data.languages import Languages
from ..data.store import BagStore
from ..model.prediction import Prediction
from ..model.scoring import BATCH_SIZE, batches
from ..notes import is_quiet
from ..records import Bag
from .journal import Journal
from .processes import Processes
from .reflagging import at_share
from .scorer import Scorer
from .writers import Writer

logger = logging.getLogger(__name__)


@dataclass
class FileScorer:
    scorer: Scorer
    processes: Processes
    batch_size: int = BATCH_SIZE
    highlights: bool = False
    flag_share: float | None = None

    def predictions(self, bags: BagStore | Sequence[Bag], skip: int = 0) -> Iterator[Prediction]:
        """Processes take batches in turn, and each of them yields every prediction."""
        left = batches(islice(bags, skip, None), self.batch_size)
        languages = Languages()
        with tqdm(total=len(bags), initial=skip, unit=" conversations", disable=is_quiet()) as progress:
            while turn := list(islice(left, self.processes.count)):
                own = turn[self.processes.index] if self.processes.index < len(turn) else []
                yield from self.processes.joined(
                    self.scorer.predict(own, self.batch_size, highlights=self.highlights)
                )
                progress.update(sum(map(len, turn)))
                languages.sample([text for batch in turn for bag in batch for text in bag["texts"]])
        languages.warn()

    def stream(self, bags: BagStore, take: Callable[[Iterable[Prediction]], None]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            predictions: Iterable[Prediction] = self.predictions(bags)
            if self.flag_share is not None:  # no flag is known until every score is
                (journal := Journal(Path(scratch, "scores"), "")).extend(predictions)
                predictions = at_share(journal, self.flag_share)
            take(predictions) if self.processes.is_main else deque(predictions, maxlen=0)

    def write(self, bags: BagStore, output: Path, writer: Writer) -> None:
        """The output gets its name once it is whole. After a kill, the same call goes on."""
        run = (bags.fingerprint, self.scorer, self.scorer.settings, self.highlights)
        journal = Journal(output, repr(run)) if self.processes.is_main else None
        done = self.processes.joined([journal.done if journal else 0])[0]
        if done:
            logger.info("Going on after the %s conversations that an earlier run scored.", f"{done:,}")
        if journal is None:
            deque(self.predictions(bags, done), maxlen=0)
            return
        journal.extend(self.predictions(bags, done))
        with staged(output) as draft:
            writer(at_share(journal, self.flag_share), draft)
        journal.path.unlink()
        logger.info("Wrote %s.", output)
