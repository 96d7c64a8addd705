"""One writer, which puts the arrivals of many requests into the queue at once, and never holds up a score."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from ..errors import InputError
from ..review.db.arrivals import Arrival
from ..review.db.database import Database
from ..review.db.ingest import add

logger = logging.getLogger(__name__)
PATIENCE = 0.5  # seconds that a reply waits for the disk
REPORT_PATIENCE = 10.0
MOST_WAITING = 20_000  # messages
LOG_SECONDS = 60


@dataclass
class Waiting:
    """One request's conversations, as they wait to be stored."""

    arrivals: list[Arrival]
    stored: "asyncio.Future[bool]"
    may_be_late: bool


class QueueWriter:
    """Stores arriving conversations in the queue, off the event loop.

    `count_missed` is told of each message that belonged in the queue, and was answered as not queued.
    """

    def __init__(self, database: Database, count_missed: Callable[[int], None]) -> None:
        self.database = database
        self.count_missed = count_missed
        self.waiting: list[Waiting] = []
        self.messages = 0
        self.logged = -float(LOG_SECONDS)
        self.busy_since: float | None = None
        self.thread = ThreadPoolExecutor(1)
        self.writer: asyncio.Task[None] | None = None

    async def add(self, arrivals: list[Arrival], may_be_late: bool = True) -> bool:
        """Store the arrivals, and say whether they are on the disk.

        If not, those that `may_be_late` are still written if that can be done.
        """
        entry = Waiting(arrivals, asyncio.get_running_loop().create_future(), may_be_late)
        if self._hand_over(entry):
            is_stuck = self.busy_since is not None and time.monotonic() - self.busy_since > PATIENCE
            if not (is_stuck and may_be_late):
                await asyncio.wait([entry.stored], timeout=PATIENCE if may_be_late else REPORT_PATIENCE)
        if entry.stored.done() and entry.stored.result():
            return True
        entry.stored.cancel()
        self._missed(arrivals)
        return False

    def add_later(self, arrivals: list[Arrival]) -> None:
        """Store the arrivals with no wait, for a client that did not ask for the queue."""
        entry = Waiting(arrivals, asyncio.get_running_loop().create_future(), may_be_late=True)
        entry.stored.add_done_callback(lambda stored: None if stored.result() else self._missed(arrivals))
        if not self._hand_over(entry):
            entry.stored.set_result(False)

    def _hand_over(self, entry: Waiting) -> bool:
        if self.messages + _size(entry.arrivals) > MOST_WAITING:
            return False
        self.waiting.append(entry)
        self.messages += _size(entry.arrivals)
        if not self.writer or self.writer.done():
            self.writer = asyncio.create_task(self._write())
        return True

    def _missed(self, arrivals: list[Arrival]) -> None:
        self.count_missed(sum(map(_wanted, arrivals)))
        self._say("The queue is slow or down, so some messages were not queued.")

    async def finish(self) -> None:
        """Wait for what is still to be written."""
        if self.writer:
            await asyncio.wait([self.writer], timeout=REPORT_PATIENCE)

    async def _write(self) -> None:
        while self.waiting:
            batch = [entry for entry in self.waiting if entry.may_be_late or not entry.stored.cancelled()]
            self.waiting = []
            self.messages = 0
            self.busy_since = time.monotonic()
            arrivals = [arrival for entry in batch for arrival in entry.arrivals]
            is_stored = False
            try:
                await asyncio.get_running_loop().run_in_executor(self.thread, add, self.database, arrivals)
                is_stored = True
            except InputError as error:
                self._say(str(error))
            except Exception:
                logger.exception("The queue could not be written.")
            self.busy_since = None
            for entry in batch:
                if not entry.stored.done():
                    entry.stored.set_result(is_stored)

    def _say(self, message: str) -> None:
        if time.monotonic() - self.logged >= LOG_SECONDS:
            self.logged = time.monotonic()
            logger.warning("%s", message)


def _size(arrivals: list[Arrival]) -> int:
    return sum(len(arrival.bag["instances"]) for arrival in arrivals)


def _wanted(arrival: Arrival) -> int:
    return sum(message["flagged"] for message in arrival.bag["instances"]) or arrival.is_wanted
