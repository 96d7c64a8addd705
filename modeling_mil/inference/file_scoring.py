"""Scoring many bags, on one process or several, in their order."""

import heapq
import logging
import random
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat
from pathlib import Path

from tqdm import tqdm

from ..atomic import staged
from ..data.languages import Languages
from ..data.store import BagStore
from ..errors import InputError
from ..hub.finding import TINY_STARTER
from ..model.prediction import Prediction
from ..model.scoring import BATCH_SIZE, MOST_TEXTS, batches
from ..notes import hides_progress
from ..records import Bag
from .cache import Cache
from .journal import Journal
from .loading import load
from .processes import Processes
from .reflagging import at_share, for_share
from .scorer import Scorer
from .screen import Screen
from .summary import Summary
from .writers import Writer

logger = logging.getLogger(__name__)
LARGE_FILE = 200_000  # messages, from which the screen is suggested
LARGEST_SAMPLE, SMALLEST_SAMPLE = 16_000, 1000  # messages that the screen is fitted on


@dataclass
class FileScorer:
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
        if bags.messages >= LARGE_FILE and self.scorer.scores_texts_alone:
            logger.info("This file is large. --screen scores it faster, and loses about 2% of the flags.")

    def predictions(self, bags: BagStore | Sequence[Bag], skip: int = 0) -> Iterator[Prediction]:
        """Processes take batches in turn, and each of them yields every prediction."""
        left = batches(islice(bags, skip, None), self.batch_size)
        scorer = self._cached()
        languages = Languages(scorer.settings.languages)
        with tqdm(total=len(bags), initial=skip, unit=" conversations", disable=hides_progress()) as progress:
            while turn := list(islice(left, self.processes.count)):
                own = turn[self.processes.index] if self.processes.index < len(turn) else []
                predictions = self.processes.joined(
                    scorer.predict(own, self.batch_size, highlights=self.highlights)
                )
                if self.screen:
                    cut = self.screen.monitor.cut
                    self.screen.see(predictions)
                    scorer = scorer if cut == self.screen.monitor.cut else self._cached()
                yield from predictions
                progress.update(len(predictions))
                languages.sample([text for batch in turn for bag in batch for text in bag["texts"]])
        languages.warn()
        if self.screen:
            self.screen.monitor.report()

    def stream(self, bags: BagStore, take: Callable[[Iterable[Prediction]], None]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            predictions: Iterable[Prediction] = self.predictions(bags)
            if self.flag_share is not None:  # no flag is known until every score is
                (journal := Journal(Path(scratch, "scores"), "")).extend(predictions)
                predictions = at_share(journal, self.scorer.policy, self.flag_share)
            predictions = self.summary.counting(predictions)
            take(predictions) if self.processes.is_main else deque(predictions, maxlen=0)

    def write(self, bags: BagStore, output: Path, writer: Writer) -> None:
        """The output gets its name once it is whole. After a kill, the same call goes on."""
        recall = self.screen and self.screen.monitor.recall
        run = (bags.fingerprint, self.scorer, self.scorer.policy, self.highlights, recall)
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
            writer(self.summary.counting(at_share(journal, self.scorer.policy, self.flag_share)), draft)
        journal.path.unlink()
        logger.info("Wrote %s.", output)

    def _cached(self) -> Scorer:
        """Give the scorer behind an empty cache, as is needed again once the screen is loosened."""
        if not self.scorer.scores_texts_alone:
            return self.scorer
        return self.scorer.through(Cache(self.screen or self.scorer))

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


def _drawn(bags: BagStore) -> list[Bag]:
    """Up to a third of the messages at random, each as a bag of its own. None of a small file."""
    size, chance = min(bags.messages // 3, LARGEST_SAMPLE), random.Random(0)
    drawn = (
        (chance.random(), bag["id"], text, author)
        for bag in bags
        for text, author in zip(bag["texts"], bag.get("instance_authors") or repeat(None), strict=False)
    )
    chosen = heapq.nsmallest(size, drawn, lambda own: own[0]) if size >= SMALLEST_SAMPLE else []
    return [
        {"id": bag_id, "texts": [text], "instance_authors": [author]} for _, bag_id, text, author in chosen
    ]
