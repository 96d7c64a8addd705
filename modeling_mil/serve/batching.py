"""Requests that arrive together share a batch, which is scored off the event loop."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from ..model.prediction import Prediction
from ..scoring.scorer import Scorer
from .refusals import REQUEST_TEXTS, TEXT_CHARACTERS, Refusal

# Work is counted in characters. Requests wait in lanes by size, each with a thread, so a huge one holds up
# no small one.
TEXT_COST = 40  # beside its characters
LANES = {
    2_000: 24_000,
    40_000: 160_000,
    2_000_000: 2_000_000,
}  # a lane's largest request, and the most that waits in it
BATCH_COST = 6000


@dataclass
class Job:
    bags: list[dict[str, Any]]
    highlights: bool
    cost: int
    done: "asyncio.Future[list[Prediction]]"


class Lane:
    def __init__(self, scorer: Scorer, room: int, observe: Callable[[list[Prediction]], None]) -> None:
        self.scorer, self.room, self.observe = scorer, room, observe
        self.jobs: deque[Job] = deque()
        self.thread = ThreadPoolExecutor(1)
        self.worker: asyncio.Task[None] | None = None

    def add(self, job: Job) -> None:
        if job.cost > self.room:
            raise Refusal(
                429, "Quota exceeded: the service has more work than it can take. Try again in a second."
            )
        self.room -= job.cost
        self.jobs.append(job)
        if not self.worker or self.worker.done():
            self.worker = asyncio.create_task(self._work())

    async def _work(self) -> None:
        while self.jobs:
            batch, cost = [], 0
            while self.jobs and cost < BATCH_COST:
                batch.append(self.jobs.popleft())
                cost += batch[-1].cost
            try:
                answers = await asyncio.get_running_loop().run_in_executor(self.thread, self._score, batch)
            except Exception as error:
                answers = [error] * len(batch)
            self.room += cost
            for job, answer in zip(batch, answers, strict=True):
                if job.done.cancelled():
                    continue
                if isinstance(answer, Exception):
                    job.done.set_exception(answer)
                else:
                    job.done.set_result(answer)

    def _score(self, batch: list[Job]) -> list[Any]:
        bags = [bag for job in batch for bag in job.bags]
        predictions = self.scorer.predict(bags, len(bags), highlights=any(job.highlights for job in batch))
        self.observe(predictions)
        left = iter(predictions)
        answers = [[next(left) for _ in job.bags] for job in batch]
        for job, own in zip(batch, answers, strict=True):
            for message in (message for bag in own for message in bag["instances"] if not job.highlights):
                message.pop("highlights", None)
        return answers


class Batcher:
    def __init__(self, scorer: Scorer, observe: Callable[[list[Prediction]], None]) -> None:
        self.lanes = {largest: Lane(scorer, room, observe) for largest, room in LANES.items()}

    async def predict(self, bags: list[dict[str, Any]], highlights: bool = False) -> list[Prediction]:
        """The bags are records that have been checked, so that one request can't fail another's batch."""
        sizes = [len(text) for bag in bags for text in bag["texts"]]
        if len(sizes) > REQUEST_TEXTS or max(sizes) > TEXT_CHARACTERS:
            raise Refusal(
                400,
                f"A request holds up to {REQUEST_TEXTS:,} texts, each of up to "
                f"{TEXT_CHARACTERS:,} characters.",
            )
        job = Job(
            bags, highlights, sum(sizes) + TEXT_COST * len(sizes), asyncio.get_running_loop().create_future()
        )
        next(lane for largest, lane in self.lanes.items() if job.cost <= largest).add(job)
        return await job.done

    async def score(self, texts: list[str]) -> list[Prediction]:
        return await self.predict([{"texts": [text]} for text in texts])
