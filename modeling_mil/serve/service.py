"""What every route shares."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request

from ..audit.drawing import LiveDraw
from ..data.message_keys import text_hash
from ..inference.scorer import Scorer
from ..model.bag_input import MadeUpId, as_record
from ..model.prediction import Prediction
from ..review.conversations import for_review
from ..review.db.arrivals import Arrival
from ..review.db.database import Database
from ..review.db.figures import Traffic
from .alerts import Alerts
from .batching import SMALL_REQUEST, Batcher
from .errors import ErrorLog, RequestError, while_connected
from .metrics import Metrics
from .queue_writer import QueueWriter
from .webhook import Sender


@dataclass(frozen=True)
class Options:
    """The flags and keys of `mil serve`, apart from those that load the model."""

    model: str = "starter"  # as it was named
    allowed_hosts: list[str] = field(default_factory=list)
    public_url: str = ""  # with no slash at its end
    own_url: str = ""
    api_key: str | None = field(default=None, repr=False)
    review_key: str = field(default="", repr=False)
    queue: str | None = None
    queue_all: bool = False
    keep_days: float | None = None
    sample_share: float | None = None
    webhook: str | None = field(default=None, repr=False)
    webhook_secret: str = field(default="", repr=False)
    alerts: list[str] = field(default_factory=list, repr=False)
    shared_folder: str = ""  # which all the workers see


class Service:
    """All that one worker holds. `load` gives the scorer that the model's flags now point to."""

    def __init__(self, load: Callable[[], Scorer], options: Options) -> None:
        self.load = load
        self.options = options
        self.metrics = Metrics()
        self.errors = ErrorLog()
        self.queue_writer = (
            QueueWriter(Database(options.queue), self.metrics.not_queued.inc) if options.queue else None
        )
        self.traffic = Traffic()
        self.draw: LiveDraw | None = None
        self.sample(None)
        link = f"{options.public_url or options.own_url}/{'review' if options.queue else 'metrics'}"
        self.alerts = [
            Alerts(address, link, Path(options.shared_folder, f"alerts-{number}"))
            for number, address in enumerate(dict.fromkeys(options.alerts))
        ]
        self.helpers: list[Alerts | Sender] = [*self.alerts]
        if self.queue_writer and options.webhook:
            self.helpers.append(Sender(self.queue_writer.database, options.webhook, options.webhook_secret))
        self.batcher = Batcher(self._observe)
        self.switch(self.warmed())

    def warmed(self) -> Scorer:
        """Load the model, and score one text so that no request waits for its first."""
        scorer = self.load()
        scorer.score("hello")
        return scorer

    def switch(self, scorer: Scorer) -> None:
        """Serve this model from now on."""
        self.scorer = scorer
        self.metrics.name_model(scorer.fingerprint)

    def sample(self, share: float | None) -> None:
        """Draw the share that a lead has set, or else that of --sample_share."""
        share = self.options.sample_share if share is None else share
        if share != (self.draw and self.draw.share):
            self.draw = LiveDraw(share) if share else None

    def arrival(self, prediction: Prediction, feedback: int | None = None) -> Arrival:
        """Prepare a prediction for the queue, and draw the sample from it.

        A conversation with no id is named after its texts, so that its repeats share a card.
        """
        is_nameless = isinstance(prediction["id"], MadeUpId)
        if is_nameless:
            texts = ascii([message["text"] for message in prediction["instances"]])
            prediction = {**prediction, "id": f"text-{text_hash(texts)}"}
        bag = for_review(prediction)
        sampled = self.draw.draw(bag, is_nameless) if self.draw and feedback is None else {}
        return Arrival(bag, is_live=True, is_nameless=is_nameless, feedback=feedback, sampled=sampled)

    def offer(self, predictions: list[Prediction]) -> None:
        """Queue, under --queue_all, what a client did not ask to queue."""
        if self.queue_writer and self.options.queue_all:
            self.queue_writer.add_later([*map(self.arrival, predictions)])
            self.traffic.count(predictions)

    async def predict(
        self, request: Request, scorer: Scorer, bags: list[dict[str, Any]], highlights: bool = False
    ) -> list[Prediction]:
        """Score a request's bags."""
        work = self.batcher.predict(scorer, bags, highlights)
        is_small = sum(len(text) for bag in bags for text in bag["texts"]) <= SMALL_REQUEST
        return await (
            work if is_small else while_connected(request, work)
        )  # watching would cost a small one more

    async def score(self, request: Request, scorer: Scorer, texts: list[str]) -> list[Prediction]:
        """Score each text as a conversation of its own."""
        return await self.predict(
            request, scorer, [as_record([text], place) for place, text in enumerate(texts)]
        )

    def takes_key(self, given: str | None) -> bool:
        """Say whether a key opens the API."""
        key = self.options.api_key
        return not key or hmac.compare_digest((given or "").encode(errors="replace"), key.encode())

    def check_bearer(self, request: Request) -> None:
        """Refuse a request whose `Authorization` header lacks the key."""
        if not self.options.api_key:
            return
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if not self.takes_key(key if scheme.lower() == "bearer" else None):
            raise RequestError(
                401,
                "Incorrect API key. Send it in the header `Authorization: Bearer KEY`.",
                code="invalid_api_key",
            )

    def check_same_origin(self, request: Request) -> None:
        """Refuse a request that another site's page sent.

        Another site's page can make a browser send a request here, but not hide that it did.
        """
        origin = request.headers.get("origin")
        site = request.headers.get("sec-fetch-site", "same-origin")
        if site == "same-origin" and not origin:
            return
        public = urlsplit(self.options.public_url.lower())
        host = public.netloc.removesuffix(":443" if public.scheme == "https" else ":80")
        is_ours = (origin or "").partition("://")[2] == request.headers.get(
            "host"
        ) or origin == f"{public.scheme}://{host}"
        if not (
            site == "same-origin"
            and is_ours
            and request.headers.get("content-type", "").startswith("application/json")
        ):
            raise RequestError(
                403,
                "Requests from other origins are refused. Behind a proxy, start the service with "
                "--public_url.",
            )

    def _observe(self, predictions: list[Prediction]) -> None:
        self.metrics.observe(predictions, self.scorer.settings.languages)
        for alerts in self.alerts:
            alerts.observe(predictions)


def service_of(request: Request) -> Service:
    """Give the service that a request came to."""
    return request.app.state.service
