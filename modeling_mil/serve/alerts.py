"""Telling a team's chat that severe messages have arrived. An alert holds nothing that a user wrote."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import requests
from filelock import FileLock

from ..errors import InputError, require_extra
from ..model.flags import is_severe
from ..model.prediction import Prediction
from ..model.settings import SEVERE

logger = logging.getLogger(__name__)
SECONDS_APART = 60
LOOKING_SECONDS = 0.25
TIMEOUT_SECONDS = 10
TITLE = f"modeling-mil: {SEVERE}"


def notifier(address: str) -> Callable[[str], bool]:
    """Give the way to send a text there. A web address that Apprise does not know gets JSON."""
    apprise = require_extra("apprise", "alerts").Apprise()
    logging.getLogger("apprise").setLevel(logging.CRITICAL)  # its notes show the address, which is a secret
    if apprise.add(address):
        return lambda text: bool(apprise.notify(text, title=TITLE))
    if address.startswith(("http://", "https://")):
        return partial(_post, address)
    raise InputError(
        "--alert is not an address that Apprise knows. Give a chat's webhook, such as Slack's or Discord's."
    )


def _post(address: str, text: str) -> bool:
    """Mattermost and its like read `text`. The other keys are those of Apprise's JSON."""
    body = {"version": "1.0", "type": "info", "title": TITLE, "message": text, "text": text}
    try:
        reply = requests.post(address, json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False)
    except requests.RequestException:
        return False
    return reply.status_code < 300


class Alerts(threading.Thread):
    """Alerts one chat. The workers pool their counts in `file`, so that together they send one a minute."""

    def __init__(self, address: str, link: str, file: Path) -> None:
        super().__init__(daemon=True)
        self.notify = notifier(address)
        self.link = link
        self.file = file
        self.stopping = threading.Event()
        self.lock = threading.Lock()
        self.count = 0

    def observe(self, predictions: list[Prediction]) -> None:
        """Count the severe messages among these predictions."""
        found = sum(is_severe(message) for bag in predictions for message in bag["instances"])
        with self.lock:
            self.count += found

    def run(self) -> None:
        """Send the alerts, until the service stops."""
        is_owed = False
        while not self.stopping.wait(LOOKING_SECONDS):
            with self.lock:
                count = self.count
                self.count = 0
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
        noun = "messages" if count > 1 else "message"
        body = f"{count:,} {SEVERE} {noun} arrived. {self.link}".strip()
        return self.notify(body)
