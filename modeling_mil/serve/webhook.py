"""Sending the queue's log to the platform, as Standard Webhooks: in order, and each entry at least once."""

import json
import logging
import random
import threading
from datetime import UTC, datetime
from typing import Any

import urllib3
from standardwebhooks import Webhook

from ..errors import InputError
from ..store.database import Database
from ..store.deliveries import Deliveries
from ..store.labels import events

logger = logging.getLogger(__name__)
SECRET = "MIL_WEBHOOK_SECRET"
TIMEOUT_SECONDS, LOOKING_SECONDS = 15, 0.5
FIRST_WAIT, LONGEST_WAIT = 0.5, 600  # seconds between tries, which never end
GONE = 410


def signer(secret: str) -> Webhook:
    try:
        if len(secret.removeprefix("whsec_")) >= 16:
            return Webhook(secret)
    except Exception:  # its own class of error, or base64's
        pass
    raise InputError(f"--webhook needs {SECRET}: whsec_ and then base64, as from `openssl rand -base64 32`.")


class Sender(threading.Thread):
    def __init__(self, database: Database, address: str, secret: str) -> None:
        super().__init__(daemon=True)
        self.database, self.address, self.signer = database, address, signer(secret)
        self.deliveries, self.stopping, self.failures = Deliveries(database, address), threading.Event(), 0
        self.client = urllib3.PoolManager(retries=False, timeout=urllib3.Timeout(total=TIMEOUT_SECONDS))

    def run(self) -> None:
        wait = 0.0
        while not self.stopping.wait(wait):
            try:
                wait = self._send_next()
            except InputError:  # the queue is down, which the service reports elsewhere
                wait = 4 * LOOKING_SECONDS

    def _send_next(self) -> float:
        """Gives the seconds to wait."""
        if (delivered := self.deliveries.turn()) is None:
            return LOOKING_SECONDS
        [event] = events(self.database, delivered, 1)
        status, asked = self._post(event)
        if isinstance(status, int) and 200 <= status < 300:
            self.deliveries.done(event["number"])
            self.failures = 0
            return 0
        wait = min(
            max(FIRST_WAIT * 2 ** min(self.failures, 20) * random.uniform(0.7, 1), asked), LONGEST_WAIT
        )
        self.failures += 1
        self.deliveries.done(delivered, wait)
        if status == GONE:
            logger.warning(
                "The webhook answered 410, and is off until a restart. The feed keeps every decision."
            )
            self.stopping.set()
        elif self.failures & (self.failures - 1) == 0:
            logger.warning(
                "The webhook failed (%s), at try %d. It will be tried again.", status, self.failures
            )
        return wait

    def _post(self, event: dict[str, Any]) -> tuple[int | str, float]:
        """The status or the error's name, and the seconds that the receiver asks us to wait."""
        kind, now = "decision.undone" if event["action"] == "undo" else "decision.made", datetime.now(UTC)
        body = json.dumps({"type": kind, "timestamp": event["decided_at"], "data": event})
        headers = {
            "content-type": "application/json",
            "webhook-id": event["id"],
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self.signer.sign(event["id"], now, body),
        }
        try:
            reply = self.client.request(
                "POST", self.address, body=body, headers=headers, redirect=False, preload_content=False
            )
        except urllib3.exceptions.HTTPError as error:
            return type(error).__name__, 0  # its words would show the address, which may hold a secret
        reply.close()
        try:
            return reply.status, urllib3.Retry().get_retry_after(reply) or 0
        except urllib3.exceptions.InvalidHeader:
            return reply.status, 0
