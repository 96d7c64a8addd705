"""What every route shares."""

import hmac
from dataclasses import dataclass, field
from pathlib import Path

from starlette.requests import Request

from ..review.database import Database
from ..scoring.scorer import Scorer
from .batching import Batcher
from .metrics import Metrics
from .refusals import Refusal


@dataclass
class Service:
    scorer: Scorer
    allowed_hosts: list[str] = field(default_factory=list)
    api_key: str | None = field(default=None, repr=False)
    review_key: str = field(default="", repr=False)
    queue_file: str | None = None
    keep_days: float | None = None

    def __post_init__(self) -> None:
        self.metrics = Metrics()
        self.batcher = Batcher(self.scorer, self.metrics.observe)
        self.queue = Database(Path(self.queue_file)) if self.queue_file else None

    def takes_key(self, given: str | None) -> bool:
        return not self.api_key or hmac.compare_digest(
            (given or "").encode(errors="replace"), self.api_key.encode()
        )

    def check_bearer(self, request: Request) -> None:
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        if not self.takes_key(key if scheme.lower() == "bearer" else None):
            raise Refusal(
                401,
                "Incorrect API key. Send it in the header `Authorization: Bearer KEY`.",
                code="invalid_api_key",
            )


def service_of(request: Request) -> Service:
    return request.app.state.service


def check_same_origin(request: Request) -> None:
    """Another site's page can make a browser send a request here, but not hide that it did."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site", "same-origin")
    is_json = request.headers.get("content-type", "").startswith("application/json")
    if site != "same-origin" or (
        origin and not (is_json and origin.partition("://")[2] == request.headers.get("host"))
    ):
        raise Refusal(403, "Requests from other origins are refused.")
