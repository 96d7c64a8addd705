"""Telling a team's chat that severe messages have arrived. An alert holds nothing that a user wrote."""

import logging
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..errors import InputError, require_extra
from ..model.prediction import Prediction
from ..model.settings import SEVERE

logger = logging.getLogger(__name__)
SECONDS_APART, LOOKING_SECONDS = 60, 0.25


def notifier(addresses: Sequence[str]) -> Any:
    """A plain web address that Apprise does not know gets its JSON."""
    own = require_extra("apprise", "alerts").Apprise()
    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # its notes show the address, which is a secret
    for address in addresses:
        if not (own.add(address) or own.add(address.replace("http", "json", 1))):
            raise InputError(
                "--alert is not an address that Apprise knows. Give a chat's webhook, such as Slack's or "
                "Discord's."
            )
    return own


class Alerts(threading.Thread):
    """The workers pool their counts in one file, so that together they send one alert a minute."""

    def __init__(self, addresses: Sequence[str], link: str, folder: Path) -> None:
        super().__init__(daemon=True)
        self.notifier, self.link, self.file = notifier(addresses), link, folder / "alerts"
        self.stopping, self.lock, self.count = threading.Event(), threading.Lock(), 0

    def observe(self, predictions: list[Prediction]) -> None:
        found = sum(
            SEVERE in own.get("category_flags", ()) for bag in predictions for own in bag["instances"]
        )
        with self.lock:
            self.count += found

    def run(self) -> None:
        is_owed = False
        while not self.stopping.wait(LOOKING_SECONDS):
            with self.lock:
                count, self.count = self.count, 0
            if count or is_owed:
                due, is_owed = self._pool(count)
                if due and not self._send(due):
                    logger.warning("An alert could not be sent. It will be tried again in a minute.")
                    with self.lock:
                        self.count += due

    def _pool(self, count: int) -> tuple[int, bool]:
        """The count to send now, and whether some are still to be sent."""
        with FileLock(self.file.with_suffix(".lock")):
            sent_at, waiting = (
                map(float, self.file.read_text("ascii").split()) if self.file.exists() else (0, 0)
            )
            waiting += count
            due = waiting if time.time() - sent_at >= SECONDS_APART else 0
            self.file.write_text(f"{time.time() if due else sent_at} {waiting - due}", "ascii")
        return int(due), waiting > due

    def _send(self, count: int) -> bool:
        body = f"{count:,} {SEVERE} message{'s' * (count > 1)} arrived. {self.link}".strip()
        return bool(self.notifier.notify(body, title=f"modeling-mil: {SEVERE}"))
