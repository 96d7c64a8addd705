"""Scoring many bags, on one process or several, in their order."""

import heapq
import logging
import random
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from ..atomic import staged
from ..data.languages import Languages
from ..data.store import BagStore
from ..errors import InputError
from ..model.prediction import Prediction
from ..model.scoring import BATCH_SIZE, MOST_TEXTS, batches
from ..notes import hides_progress
from ..records import Bag
from .findings import Findings
from .journal import Journal
from .processes import Processes
from .reflagging import at_share, for_share
from .remembering import Remembering
from .scorer import Scorer
from .writers import Writer

if TYPE_CHECKING:
    from .screen.screening import Screen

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
    screen: "Screen | None" = None
    findings: Findings = field(default_factory=Findings)

    def add_screen(self, bags: BagStore, recall: float) -> None:
        """Score a sample in full, and fit the screen to it. The sample also settles `flag_share`."""
        from .screen.screening import Layers, Screen, Watch  # ONNX and SciPy are slow to import

        if self.processes.count > 1:
            raise InputError(
                "--screen runs in one process, which uses every core. Run it without `accelerate launch`."
            )
        linear, onnx, policy = self.scorer.linear, self.scorer.onnx, self.scorer.policy
        if not (sample := _drawn(bags)):
            logger.info("The file is too small to fit a screen, so every message is scored in full.")
            return
        if not (linear and onnx and onnx.file and (layers := Layers(onnx.file, onnx.threads)).exits):
            logger.warning(
                "Every message is scored in full. The screen needs --backend onnx, the head score_max or "
                "score_noisy_or, and an encoder of several layers."
            )
            return
        logger.info("Scoring a sample of %s messages in full, to fit the screen.", f"{len(sample):,}")
        self.screen, self.batch_size = Screen(linear, layers, Watch(recall)), MOST_TEXTS
        texts = dict.fromkeys(policy.of(bag["id"]).shown(bag["texts"][0]) for bag in sample)
        self.screen.read_sample(list(texts), self.highlights)
        if self.flag_share is not None:
            scored = self.screen.sample
            known = Remembering(linear, lambda own, _: [scored[text] for text in own])
            policy = for_share(replace(self.scorer, backend=known).predict(sample), policy, self.flag_share)
            self.scorer, self.flag_share = replace(self.scorer, policy=policy), None
        self.screen.fit(policy)

    def suggest_screen(self, bags: BagStore) -> None:
        if bags.messages >= LARGE_FILE and self.scorer.onnx:
            logger.info("This file is large. --screen scores it faster, and loses about 2% of the flags.")

    def predictions(self, bags: BagStore | Sequence[Bag], skip: int = 0) -> Iterator[Prediction]:
        """Processes take batches in turn, and each of them yields every prediction."""
        left, scorer = batches(islice(bags, skip, None), self.batch_size), self._remembering()
        languages = Languages(scorer.settings.languages)
        with tqdm(total=len(bags), initial=skip, unit=" conversations", disable=hides_progress()) as progress:
            while turn := list(islice(left, self.processes.count)):
                own = turn[self.processes.index] if self.processes.index < len(turn) else []
                predictions = self.processes.joined(
                    scorer.predict(own, self.batch_size, highlights=self.highlights)
                )
                if self.screen:
                    cut = self.screen.watch.cut
                    self.screen.see(predictions)
                    scorer = scorer if cut == self.screen.watch.cut else self._remembering()
                yield from predictions
                progress.update(len(predictions))
                languages.sample([text for batch in turn for bag in batch for text in bag["texts"]])
        languages.warn()
        if self.screen:
            self.screen.watch.report()

    def stream(self, bags: BagStore, take: Callable[[Iterable[Prediction]], None]) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            predictions: Iterable[Prediction] = self.predictions(bags)
            if self.flag_share is not None:  # no flag is known until every score is
                (journal := Journal(Path(scratch, "scores"), "")).extend(predictions)
                predictions = at_share(journal, self.scorer.policy, self.flag_share)
            predictions = self.findings.counting(predictions)
            take(predictions) if self.processes.is_main else deque(predictions, maxlen=0)

    def write(self, bags: BagStore, output: Path, writer: Writer) -> None:
        """The output gets its name once it is whole. After a kill, the same call goes on."""
        recall = self.screen and self.screen.watch.recall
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
            writer(self.findings.counting(at_share(journal, self.scorer.policy, self.flag_share)), draft)
        journal.path.unlink()
        logger.info("Wrote %s.", output)

    def _remembering(self) -> Scorer:
        """With an empty memory, as is needed again once the screen is loosened."""
        if not (linear := self.scorer.linear):
            return self.scorer
        return replace(
            self.scorer, backend=Remembering(linear, self.screen.score_texts if self.screen else None)
        )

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
