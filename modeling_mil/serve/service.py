"""What every route shares."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette.requests import Request

from ..audit.drawing import LiveDraw
from ..model.bag_input import as_record
from ..model.prediction import Message, Prediction
from ..scoring.scorer import Scorer
from ..store.database import Database
from .alerts import Alerts
from .batching import SMALL_REQUEST, Batcher
from .metrics import Metrics
from .queueing import Queueing
from .refusals import Refusal, RefusalLog, while_connected
from .webhook import Sender


@dataclass(frozen=True)
class Options:
    """The flags and keys of `mil serve`, apart from those of the model."""

    allowed_hosts: list[str] = field(default_factory=list)
    public_url: str = ""  # with no slash at its end
    own_url: str = ""
    api_key: str | None = field(default=None, repr=False)
    review_key: str = field(default="", repr=False)
    queue: str | None = None
    keep_days: float | None = None
    sample_share: float | None = None
    webhook: str | None = field(default=None, repr=False)
    webhook_secret: str = field(default="", repr=False)
    alerts: list[str] = field(default_factory=list, repr=False)
    shared_folder: str = ""  # which all the workers see


class Service:
    """`load` gives the scorer that the model's flags now point to."""

    def __init__(self, load: Callable[[], Scorer], options: Options) -> None:
        self.load, self.options, self.metrics, self.refusals = load, options, Metrics(), RefusalLog()
        self.queueing = (
            Queueing(Database(options.queue), self.metrics.not_queued.inc) if options.queue else None
        )
        self.draw = LiveDraw(options.sample_share) if options.sample_share else None
        self.alerts, self.helpers = None, list[Alerts | Sender]()
        if options.alerts:
            link = f"{options.public_url or options.own_url}/{'review' if options.queue else 'metrics'}"
            self.alerts = Alerts(options.alerts, link, Path(options.shared_folder))
            self.helpers.append(self.alerts)
        if self.queueing and options.webhook:
            self.helpers.append(Sender(self.queueing.database, options.webhook, options.webhook_secret))
        self.batcher = Batcher(self._observe)
        self.switch(self.warmed())

    def warmed(self) -> Scorer:
        (scorer := self.load()).score("hello")
        return scorer

    def switch(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.metrics.name_model(scorer.fingerprint)

    async def predict(
        self, request: Request, scorer: Scorer, bags: list[dict[str, Any]], highlights: bool = False
    ) -> list[Prediction]:
        work = self.batcher.predict(scorer, bags, highlights)
        is_small = sum(len(text) for bag in bags for text in bag["texts"]) <= SMALL_REQUEST
        return await (
            work if is_small else while_connected(request, work)
        )  # watching would cost a small one more

    async def score(self, request: Request, scorer: Scorer, texts: list[str]) -> list[Message]:
        bags = [as_record({"id": "", "texts": [text]}, place) for place, text in enumerate(texts)]
        return [bag["instances"][0] for bag in await self.predict(request, scorer, bags)]

    def takes_key(self, given: str | None) -> bool:
        key = self.options.api_key
        return not key or hmac.compare_digest((given or "").encode(errors="replace"), key.encode())

    def check_bearer(self, request: Request) -> None:
        if not self.options.api_key:
            return
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if not self.takes_key(key if scheme.lower() == "bearer" else None):
            raise Refusal(
                401,
                "Incorrect API key. Send it in the header `Authorization: Bearer KEY`.",
                code="invalid_api_key",
            )

    def check_same_origin(self, request: Request) -> None:
        """Another site's page can make a browser send a request here, but not hide that it did."""
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site", "same-origin")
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
            raise Refusal(
                403,
                "Requests from other origins are refused. Behind a proxy, start the service with "
                "--public_url.",
            )

    def _observe(self, predictions: list[Prediction]) -> None:
        self.metrics.observe(predictions, self.scorer.settings.languages)
        if self.alerts:
            self.alerts.observe(predictions)


def service_of(request: Request) -> Service:
    return request.app.state.service
