"""A worker's chores: reloading, erasing old texts, counting traffic, and leaving with its parent."""

import asyncio
import ctypes
import gc
import logging
import multiprocessing
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI

from ..errors import InputError
from ..review.db.erasure import erase_older
from ..review.db.figures import sample_share
from .service import Service

logger = logging.getLogger(__name__)
ERASING_SECONDS = 3600
LINGERING_SECONDS = 2
COUNTING_SECONDS = 3


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Run the chores for as long as the app lives."""
    service: Service = app.state.service
    asked = asyncio.Event()
    with suppress(
        AttributeError, RuntimeError, ValueError
    ):  # Windows has no SIGHUP, and a thread gets no signal
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, asked.set)
    tasks = [
        asyncio.create_task(chore)
        for chore in (
            _keep_reloading(service, asked),
            _keep_erasing(service),
            _keep_counting(service),
            _follow_parent(),
        )
    ]
    for helper in service.helpers:
        helper.start()
    yield
    for task in tasks:
        task.cancel()
    for helper in service.helpers:
        helper.stopping.set()
    if service.queue_writer:
        await service.queue_writer.finish()
        with suppress(InputError):
            service.traffic.save(service.queue_writer.database)


async def _keep_reloading(service: Service, asked: asyncio.Event) -> None:
    while await asked.wait():
        asked.clear()
        try:
            service.switch(await asyncio.to_thread(service.warmed))
            logger.info("Reloaded. Serving the model %s.", service.scorer.fingerprint)
        except Exception as error:
            service.metrics.failed_reloads.inc()
            logger.warning(
                "The reload failed, so the model %s and its policy stay: %s",
                service.scorer.fingerprint,
                error,
            )
        with suppress(TimeoutError):  # until the requests that hold the old model have ended
            await asyncio.wait_for(asked.wait(), LINGERING_SECONDS)
        gc.collect()
        with suppress(OSError, AttributeError, TypeError):  # glibc keeps what was freed, unless it is asked
            await asyncio.to_thread(ctypes.CDLL(None).malloc_trim, 0)


async def _keep_erasing(service: Service) -> None:
    while service.queue_writer and (days := service.options.keep_days) is not None:
        try:
            await asyncio.to_thread(erase_older, service.queue_writer.database, days)
        except InputError as error:
            logger.error("Old texts could not be erased: %s", error)
        await asyncio.sleep(ERASING_SECONDS)


async def _keep_counting(service: Service) -> None:
    """Save the traffic's counts, and follow the share that a lead wants sampled."""
    while service.queue_writer:
        with suppress(InputError):  # the queue is down, which the service reports elsewhere
            service.sample(await asyncio.to_thread(sample_share, service.queue_writer.database))
            await asyncio.to_thread(service.traffic.save, service.queue_writer.database)
        await asyncio.sleep(COUNTING_SECONDS)


async def _follow_parent() -> None:
    """A worker whose parent was killed would keep the port from a new service."""
    while parent := multiprocessing.parent_process():
        if not parent.is_alive():
            os.kill(os.getpid(), signal.SIGTERM)
            return
        await asyncio.sleep(0.5)
