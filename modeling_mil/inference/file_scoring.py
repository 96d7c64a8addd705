"""Scoring many bags, on one process or several, in their order."""

import heapq
import logging
import random
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice, repeat
from pathlib import Path

from tqdm import tqdm

from ..atomic import staged
from ..data.bag_store import BagStore
from ..data.languages import Languages
from ..errors import InputError
from ..hub.files import TINY_STARTER
from ..model.prediction import Prediction
from ..model.scoring import BATCH_SIZE, MOST_TEXTS, batches
from ..notes import hides_progress
from ..records import Bag
from .cache import Cache
from .distributed import Processes
from .journal import Journal
from .loading import load
from .reflagging import at_share, for_share
from .scorer import Scorer
from .screen import Screen
from .summary import Summary
from .writers import Writer

logger = logging.getLogger(__name__)
LARGE_FILE = 200_000  # messages, from which the screen is suggested
LARGEST_SAMPLE = 16_000  # messages that the screen is fitted on
SMALLEST_SAMPLE = 1000
QUICK_BATCH_SECONDS = 0.5
BATCHES_AHEAD = 2


@dataclass
class FileScorer:
    """Scores a file's bags, and counts what it flags in `summary`."""

    scorer: Scorer
    processes: Processes
    batch_size: int = BATCH_SIZE
    highlights: bool = False
    flag_share: float | None = None
    screen: Screen | None = None
    summary: Summary = field(default_factory=Summary)

    def add_screen(self, bags: BagStore, recall: float) -> None:
        """Score a sample in full, and fit the screen to it. The sample also settles `flag_share`."""
        if self.processes.count > 1:
            raise InputError(
                "--screen runs in one process, which uses every core. Run it without `accelerate launch`."
            )
        if not (sample := _drawn(bags)):
            logger.info("The file is too small to fit a screen, so every message is scored in full.")
            return
        if not self.scorer.scores_texts_alone:
            logger.warning(
                "Every message is scored in full. The screen needs the head score_max or score_noisy_or."
            )
            return
        tiny = load(TINY_STARTER, "onnx")
        if tiny.files.encoder_digest == self.scorer.files.encoder_digest:
            logger.info("This model is as fast as the screen would be, so every message is scored in full.")
            return
        logger.info("Scoring a sample of %s messages in full, to fit the screen.", f"{len(sample):,}")
        policy = self.scorer.policy
        texts = list(dict.fromkeys(policy.shown_of(bag)[0] for bag in sample))
        self.screen = Screen(self.scorer, tiny, texts, self.highlights, recall)
        self.batch_size = MOST_TEXTS
        if self.flag_share is not None:
            policy = for_share(
                self.scorer.through(self.screen.sample).predict(sample), policy, self.flag_share
            )
            self.scorer = self.scorer.with_policy(policy)
            self.flag_share = None
        self.screen.fit(policy)

    def suggest_screen(self, bags: BagStore) -> None:
        """Tell the user of --screen, if the file is large."""
        if bags.messages >= LARGE_FILE and self.scorer.scores_texts_alone:
            logger.info("This file is large. --screen scores it faster, and loses about 2% of the flags.")

    def predictions(self, bags: BagStore | Sequence[Bag], skip: int = 0) -> Iterator[Prediction]:
        """Yield a prediction for each bag after the first `skip`. Every process yields them all."""
        left = batches(islice(bags, skip, None), self.batch_size)
        if self.screen:
            scored = self._screened(left, self.screen)
        elif self.processes.count > 1:
            scored = self._in_turns(left)
        else:
            scored = self._overlapped(left)
        languages = Languages(self.scorer.settings.languages)
        with tqdm(total=len(bags), initial=skip, unit=" conversations", disable=hides_progress()) as progress:
            for predictions in scored:
                yield from predictions
                progress.update(len(predictions))
                languages.sample([message["text"] for bag in predictions for message in bag["instances"]])
        languages.warn()
        if self.screen:
            self.screen.monitor.report()

    def stream(self, bags: BagStore, take: Callable[[Iterable[Prediction]], None]) -> None:
        """Hand the predictions to `take`, in the main process."""
        with tempfile.TemporaryDirectory() as scratch:
            predictions: Iterable[Prediction] = self.predictions(bags)
            if self.flag_share is not None:
                journal = Journal(Path(scratch, "scores"), "")
                predictions = self._flagged(journal.continued_by(predictions), journal)
            predictions = self.summary.counting(predictions)
            if self.processes.is_main:
                take(predictions)
            else:
                _exhaust(predictions)

    def write(self, bags: BagStore, output: Path, writer: Writer) -> None:
        """Write the predictions to `output`, which gets its name once it is whole.

        After a kill, the same call goes on from its journal.
        """
        recall = self.screen and self.screen.monitor.recall
        run = (bags.fingerprint, self.scorer, self.scorer.policy, self.highlights, recall)
        journal = Journal(output, repr(run)) if self.processes.is_main else None
        done = self.processes.joined([journal.done if journal else 0])[0]
        if done:
            logger.info("Going on after the %s conversations that an earlier run scored.", f"{done:,}")
        if journal is None:
            _exhaust(self.predictions(bags, done))
            return
        start = self._replay(bags, journal)
        new = islice(self.predictions(bags, start), done - start, None)
        with closing(journal.continued_by(new)) as predictions, staged(output) as draft:
            writer(self.summary.counting(self._flagged(predictions, journal)), draft)
        journal.path.unlink()
        logger.info("Wrote %s.", output)

    def _flagged(self, predictions: Iterable[Prediction], journal: Journal) -> Iterable[Prediction]:
        """Apply `flag_share`. No flag is known then until every score is in the journal."""
        if self.flag_share is None:
            return predictions
        _exhaust(predictions)
        return at_share(journal, self.scorer.policy, self.flag_share)

    def _overlapped(self, left: Iterator[list[Bag]]) -> Iterator[list[Prediction]]:
        """Score batches ahead in other threads, so that no core waits while this one reads and writes.

        A slow model is scored here. It would gain nothing, and Ctrl-C would have to wait for its batches.
        """
        scorer = self._cached()
        started = time.monotonic()
        first = self._scored(scorer, next(left, []))
        is_quick = time.monotonic() - started < QUICK_BATCH_SECONDS
        yield first
        if not is_quick or scorer.batches_at_once == 1:
            yield from (self._scored(scorer, batch) for batch in left)
            return
        ahead: deque[Future[list[Prediction]]] = deque()
        with ThreadPoolExecutor(BATCHES_AHEAD) as pool:
            for batch in left:
                ahead.append(pool.submit(self._scored, scorer, batch))
                if len(ahead) > BATCHES_AHEAD:
                    yield ahead.popleft().result()
            yield from (future.result() for future in ahead)

    def _in_turns(self, left: Iterator[list[Bag]]) -> Iterator[list[Prediction]]:
        """Give each process one batch of each turn, and join their predictions."""
        scorer = self._cached()
        while turn := list(islice(left, self.processes.count)):
            batch = turn[self.processes.index] if self.processes.index < len(turn) else []
            yield self.processes.joined(self._scored(scorer, batch))

    def _screened(self, left: Iterator[list[Bag]], screen: Screen) -> Iterator[list[Prediction]]:
        """Score one batch at a time, since each may loosen the screen for the next."""
        scorer = self._cached()
        for batch in left:
            predictions = self._scored(scorer, batch)
            cut = screen.monitor.cut
            screen.see(predictions)
            if screen.monitor.cut != cut:
                scorer = self._cached()
            yield predictions

    def _scored(self, scorer: Scorer, batch: list[Bag]) -> list[Prediction]:
        return scorer.predict(batch, self.batch_size, highlights=self.highlights)

    def _cached(self) -> Scorer:
        """Give the scorer behind an empty cache, as is needed again once the screen is loosened."""
        if not self.scorer.scores_texts_alone:
            return self.scorer
        return self.scorer.through(Cache(self.screen or self.scorer))

    def _replay(self, bags: BagStore, journal: Journal) -> int:
        """Give the bag at which scoring resumes. A screen first sees the batches of the earlier run."""
        if not (self.screen and journal.done):
            return journal.done
        start = 0
        earlier = iter(journal)
        for batch in batches(bags, self.batch_size):
            if start + len(batch) > journal.done:
                break
            self.screen.see(list(islice(earlier, len(batch))))
            start += len(batch)
        return start


def _exhaust(predictions: Iterable[Prediction]) -> None:
    deque(predictions, maxlen=0)


def _drawn(bags: BagStore) -> list[Bag]:
    """Draw up to a third of the messages at random, each as a bag of its own. A small file gives none."""
    size = min(bags.messages // 3, LARGEST_SAMPLE)
    rng = random.Random(0)
    drawn = (
        (rng.random(), bag["id"], text, author)
        for bag in bags
        for text, author in zip(bag["texts"], bag.get("instance_authors") or repeat(None), strict=False)
    )
    chosen = heapq.nsmallest(size, drawn, lambda entry: entry[0]) if size >= SMALLEST_SAMPLE else []
    return [
        {"id": bag_id, "texts": [text], "instance_authors": [author]} for _, bag_id, text, author in chosen
    ]
