"""Requests that arrive together share a batch, which is scored off the event loop.

Work is counted in tokens. Small requests have a lane of their own, so a huge one holds up none of them.
In the other lane, requests take turns, a slice at a time.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ..inference.cache import KnownScores
from ..inference.scorer import Scorer
from ..model.prediction import Prediction
from .errors import REQUEST_TEXTS, REQUEST_TOKENS, TEXT_CHARACTERS, RequestError

SMALL_REQUEST = 256
SMALL_ROOM = 8192
LARGE_ROOM = REQUEST_TOKENS + 16_384
TURN = 1024  # tokens of a batch, or of a slice
SMALL_BATCHES = 2  # at once. One alone would leave a core to the event loop, which needs half of it.
TEXT_COST = 2  # beside its tokens
# Counting tokens costs a third of what the tiny starter does, so in a modest request ASCII is only estimated.
ESTIMATED = 8192  # characters
CHARACTERS_IN_A_TOKEN = 3
UNCOUNTED = SMALL_REQUEST  # so few other characters are never worth a trip to the counting thread
MOST_UNCOUNTED = 8  # large requests that wait to be counted


@dataclass
class Job:
    """One request's conversations, as they wait to be scored."""

    scorer: Scorer  # it stays with its model through a reload
    bags: list[dict[str, Any]]
    highlights: bool
    costs: dict[str, int]  # of each text that is still to be scored
    done: "asyncio.Future[list[Prediction]]"
    scored: KnownScores = field(default_factory=KnownScores)

    def __post_init__(self) -> None:
        self.cost = sum(self.costs.values())


class Lane:
    """A line of jobs with threads of its own. `room` is the most tokens that may wait in it."""

    def __init__(self, room: int, batches: int, observe: Callable[[list[Prediction]], None]) -> None:
        self.room = room
        self.batches = batches
        self.observe = observe
        self.jobs: deque[Job] = deque()
        self.threads = ThreadPoolExecutor(batches)
        self.workers: list[asyncio.Task[None]] = []

    def add(self, job: Job) -> None:
        """Take a job, or refuse it if the lane is full."""
        if job.cost > self.room:
            raise _busy()
        self.room -= job.cost
        job.done.add_done_callback(lambda _: self._free(job))
        self.jobs.append(job)
        self.workers = [worker for worker in self.workers if not worker.done()]
        if len(self.workers) < min(self.batches, job.scorer.batches_at_once):
            self.workers.append(asyncio.create_task(self._work()))

    def _free(self, job: Job) -> None:
        self.room += job.cost

    async def _work(self) -> None:
        while batch := self._next_batch():
            try:
                answers = await asyncio.get_running_loop().run_in_executor(self.threads, self._score, batch)
            except Exception as error:
                answers = [error] * len(batch)
            for job, answer in zip(batch, answers, strict=True):
                if job.done.cancelled():
                    continue
                if answer is None:
                    self.jobs.append(job)
                elif isinstance(answer, Exception):
                    job.done.set_exception(answer)
                else:
                    job.done.set_result(answer)

    def _next_batch(self) -> list[Job]:
        """Take jobs for one model until a batch is full. A job whose client has hung up is dropped."""
        batch: list[Job] = []
        cost = 0
        while self.jobs:
            job = self.jobs[0]
            if batch and (cost + job.cost > TURN or job.scorer is not batch[0].scorer):
                break
            self.jobs.popleft()
            if not job.done.cancelled():
                batch.append(job)
                cost += job.cost
        return batch

    def _score(self, batch: list[Job]) -> list[Any]:
        """Give each job's predictions. A large job scores a slice, and gets None until it has them all."""
        first = batch[0]
        scorer = batch[0].scorer
        if first.cost > TURN and scorer.scores_texts_alone:
            texts = []
            cost = 0
            while first.costs and cost < TURN:
                text, tokens = first.costs.popitem()
                texts.append(text)
                cost += tokens
            first.scored.add(texts, scorer.score_texts(texts, first.highlights))
            if first.costs:
                return [None]
            scorer = scorer.through(first.scored)
        bags = [bag for job in batch for bag in job.bags]
        predictions = scorer.predict(bags, len(bags), highlights=any(job.highlights for job in batch))
        self.observe(predictions)
        left = iter(predictions)
        answers = [[next(left) for _ in job.bags] for job in batch]
        for job, answer in zip(batch, answers, strict=True):
            if not job.highlights:  # another job of the batch may have asked for them
                for message in (message for bag in answer for message in bag["instances"]):
                    message.pop("highlights", None)
        return answers


class Batcher:
    """Counts each request's tokens, and puts it into the lane for its size."""

    def __init__(self, observe: Callable[[list[Prediction]], None]) -> None:
        self.small = Lane(SMALL_ROOM, SMALL_BATCHES, observe)
        self.large = Lane(LARGE_ROOM, 1, observe)
        self.counters = (ThreadPoolExecutor(1), ThreadPoolExecutor(1))
        self.uncounted = 0

    async def predict(
        self, scorer: Scorer, bags: list[dict[str, Any]], highlights: bool = False
    ) -> list[Prediction]:
        """Score the bags in the next batch that has room.

        The bags are records that have been checked, so that one request can't fail another's batch.
        """
        sizes = [len(text) for bag in bags for text in bag["texts"]]
        if len(sizes) > REQUEST_TEXTS or max(sizes) > TEXT_CHARACTERS:
            raise RequestError(
                400,
                f"A request holds up to {REQUEST_TEXTS:,} texts, each of up to {TEXT_CHARACTERS:,} "
                "characters.",
            )
        job = Job(
            scorer,
            bags,
            highlights,
            await self._costs(scorer, bags, sum(sizes)),
            asyncio.get_running_loop().create_future(),
        )
        (self.small if job.cost <= SMALL_REQUEST else self.large).add(job)
        return await job.done

    async def _costs(self, scorer: Scorer, bags: list[dict[str, Any]], characters: int) -> dict[str, int]:
        if characters <= ESTIMATED:
            texts = _texts_read(scorer, bags)
            if sum(len(text) for text in texts if not text.isascii()) <= UNCOUNTED:
                return {text: _estimated_tokens(scorer, text) + TEXT_COST for text in texts}
        is_large = characters > 4 * UNCOUNTED
        if characters > TEXT_CHARACTERS and self.uncounted >= MOST_UNCOUNTED:
            raise _busy()
        self.uncounted += is_large
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self.counters[is_large], _counted, scorer, bags
            )
        finally:
            self.uncounted -= is_large


def _texts_read(scorer: Scorer, bags: list[dict[str, Any]]) -> dict[str, None]:
    return dict.fromkeys(text for bag in bags for text in scorer.policy.shown_of(bag))


def _estimated_tokens(scorer: Scorer, text: str) -> int:
    return len(text) // CHARACTERS_IN_A_TOKEN if text.isascii() else scorer.count_tokens(text)


def _counted(scorer: Scorer, bags: list[dict[str, Any]]) -> dict[str, int]:
    """Count each text's tokens, and refuse the request as soon as it is over the limit."""
    costs = {}
    total = 0
    for text in _texts_read(scorer, bags):
        costs[text] = scorer.count_tokens(text) + TEXT_COST
        if (total := total + costs[text]) > REQUEST_TOKENS:
            raise RequestError(
                400,
                f"A request holds up to {REQUEST_TOKENS:,} tokens, which is about 45,000 words. Send less "
                "at once.",
            )
    return costs


def _busy() -> RequestError:
    return RequestError(
        429, "Quota exceeded: the service has more work than it can take. Try again in a second."
    )
