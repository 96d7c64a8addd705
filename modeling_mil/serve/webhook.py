"""Sending the queue's log to the platform, as Standard Webhooks: in order, and each entry at least once."""

import base64
import json
import logging
import random
import threading
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import requests
import urllib3
from standardwebhooks import Webhook

from ..errors import InputError
from ..review.db.database import Database
from ..review.db.deliveries import LEASE_SECONDS, Deliveries
from ..review.db.labels import events

logger = logging.getLogger(__name__)
SECRET = "MIL_WEBHOOK_SECRET"
TIMEOUT_SECONDS = 15
LOOKING_SECONDS = 0.5
FIRST_WAIT = 0.5  # seconds between tries, which never end
LONGEST_WAIT = 600
LONGEST_ASKED_WAIT = 86_400
SHORTEST_SECRET = 24  # bytes, as the specification has it
GONE = 410


def signer(secret: str) -> Webhook:
    """Give what signs the events, and refuse a secret that is too short."""
    with suppress(ValueError):
        if len(base64.b64decode(secret.removeprefix("whsec_") + "==")) >= SHORTEST_SECRET:
            return Webhook(secret)
    raise InputError(
        f"--webhook needs {SECRET}: whsec_ and then {SHORTEST_SECRET} bytes or more in base64, as from "
        "`openssl rand -base64 32`."
    )


class Sender(threading.Thread):
    """A thread that posts the queue's decisions to the webhook, in order."""

    def __init__(self, database: Database, address: str, secret: str) -> None:
        super().__init__(daemon=True)
        self.database = database
        self.address = address
        self.signer = signer(secret)
        self.deliveries = Deliveries(database, address)
        self.stopping = threading.Event()
        self.failures = 0
        # It takes a user and a password from the address, and a proxy from the environment.
        self.client = requests.Session()

    def run(self) -> None:
        """Send the log's entries, until the service stops."""
        wait = 0.0
        while not self.stopping.wait(wait):
            try:
                wait = self._send_next()
            except InputError:  # the queue is down, which the service reports elsewhere
                wait = 4 * LOOKING_SECONDS

    def _send_next(self) -> float:
        """Send what is due, and give the seconds to wait before the next try."""
        if (delivered := self.deliveries.turn()) is None:
            return LOOKING_SECONDS
        [event] = events(self.database, delivered, 1, with_measures=False)
        status, asked = self._post(event)
        if isinstance(status, int) and 200 <= status < 300:
            self.deliveries.done(event["number"])
            self.failures = 0
            return 0
        asked = min(asked, LONGEST_ASKED_WAIT)
        wait = min(FIRST_WAIT * 2 ** min(self.failures, 20) * random.uniform(0.7, 1), LONGEST_WAIT)
        self.failures += 1
        # Every sender keeps to what the receiver asked. Our own long wait should not hold up a restart.
        self.deliveries.done(delivered, max(asked, min(wait, LEASE_SECONDS)))
        if status == GONE:
            logger.warning(
                "The webhook answered 410, and is off until a restart. The feed keeps every decision."
            )
            self.stopping.set()
        elif self.failures & (self.failures - 1) == 0:
            logger.warning(
                "The webhook failed (%s), at try %d. It will be tried again.", status, self.failures
            )
        return max(wait, asked)

    def _post(self, event: dict[str, Any]) -> tuple[int | str, float]:
        """The status or the error's name, and the seconds that the receiver asks us to wait."""
        kind = "decision.undone" if event["action"] == "undo" else "decision.made"
        now = datetime.now(UTC)
        body = json.dumps({"type": kind, "timestamp": event["decided_at"], "data": event})
        headers = {
            "content-type": "application/json",
            "webhook-id": event["id"],
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self.signer.sign(event["id"], now, body),
        }
        try:
            reply = self.client.post(
                self.address,
                body,
                headers=headers,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                stream=True,
            )
        except requests.RequestException as error:
            return type(error).__name__, 0  # its words would show the address, which may hold a secret
        reply.close()
        try:
            return reply.status_code, urllib3.Retry().get_retry_after(reply.raw) or 0
        except urllib3.exceptions.InvalidHeader:
            return reply.status_code, 0
