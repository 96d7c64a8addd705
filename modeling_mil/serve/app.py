"""The routes, behind one check of `Host` and one way to refuse."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .. import __version__
from ..errors import InputError
from ..model.errors import ModelError
from ..review.db.figures import work_figures
from . import native, openai, perspective, perspective_forms, review_routes
from .errors import RequestError
from .lifespan import lifespan
from .service import Service, service_of

logger = logging.getLogger(__name__)
LOOPBACK = ("localhost", "127.0.0.1", "::1")
KEYS = {
    "bearer": {"type": "http", "scheme": "bearer"},
    "key": {"type": "apiKey", "in": "header", "name": "X-Goog-Api-Key"},
}
FIGURES_SECONDS = 2


def create_app(service: Service) -> FastAPI:
    """Build the HTTP app around a service."""
    app = FastAPIOffline(
        title="modeling-mil",
        version=__version__,
        redoc_url=None,
        lifespan=lifespan,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service
    for module in (native, openai, perspective, *([review_routes] if service.queue_writer else [])):
        app.include_router(module.router)
    app.get("/healthz")(healthz)
    app.get("/metrics", openapi_extra={"security": [{"bearer": []}]})(metrics)
    app.get("/", include_in_schema=False)(home)
    for kind in (RequestError, InputError, ModelError):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Gate, service=service)
    schema = app.openapi

    def with_keys() -> dict[str, Any]:
        schema().setdefault("components", {})["securitySchemes"] = KEYS
        return schema()

    app.openapi = with_keys  # type: ignore[method-assign]
    return app


async def home(request: Request) -> Response:
    """Send a browser on to the queue, or else to the API's own page."""
    return RedirectResponse("review" if service_of(request).queue_writer else "docs")


async def healthz(request: Request) -> dict[str, str]:
    """Say that the service is ready.

    The service listens only once the model has answered.
    """
    return {"status": "ready", "model": service_of(request).scorer.fingerprint}


async def metrics(request: Request) -> Response:
    """Give the metrics in Prometheus' format. The queue's figures are left out while it is slow or down."""
    service = service_of(request)
    work = None
    service.check_bearer(request)
    if service.queue_writer:
        with suppress(InputError, TimeoutError):
            work = await asyncio.wait_for(
                asyncio.to_thread(work_figures, service.queue_writer.database), FIGURES_SECONDS
            )
    return Response(service.metrics.text(work), media_type=CONTENT_TYPE_LATEST)


class Gate:
    """A page elsewhere may point its own name at this address.

    Its requests then carry that name as `Host`.
    """

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app = app
        self.service = service
        public = urlsplit(service.options.public_url)
        self.hosts = {
            *LOOPBACK,
            *map(_without_port, filter(None, [*service.options.allowed_hosts, public.netloc])),
        }
        self.prefix = public.path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if self.prefix:  # the proxy may pass it on, or strip it
            path = scope["path"]
            scope.update(
                {
                    "root_path": self.prefix,
                    "path": path if path.startswith(f"{self.prefix}/") else self.prefix + path,
                }
            )
        started = time.perf_counter()
        request = Request(scope)
        metrics = self.service.metrics

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                metrics.requests.labels(route := _route(scope), message["status"]).inc()
                metrics.seconds.labels(route).observe(time.perf_counter() - started)
                if route.startswith(perspective.PREFIXES) or message["status"] == 408:
                    # Perspective's clients reuse a connection however long it sat, and never try again.
                    message["headers"] = [*message["headers"], (b"connection", b"close")]
            await send(message)

        host = _without_port(request.headers.get("host", ""))
        if host in self.hosts or host == (scope.get("server") or [None])[0]:
            return await self.app(scope, receive, counted)
        reply = await _refuse(
            request, RequestError(400, "This Host is not allowed. Start the service with --allowed_host.")
        )
        await reply(scope, receive, counted)


async def _refuse(request: Request, error: Exception) -> Response:
    log = service_of(request).errors
    route = _route(request.scope)
    if not isinstance(error, RequestError):  # the model's fault or the queue's, and not the request's
        log.add(route, RequestError(503, str(error)))
        error = RequestError(503, "the service can't do this now, and its log says why")
    elif not (route.startswith(review_routes.router.prefix) and error.status in (401, 409)):
        log.add(route, error)
    path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
    if path.startswith(perspective.PREFIXES):
        status, body = perspective_forms.error_reply(error)
    elif path == openai.ROUTE:
        status, body = openai.error_reply(error)
    else:
        status, body = native.error_reply(error)
    return JSONResponse(body, status, {"Retry-After": "1"} if status in (429, 503) else None)


def _route(scope: Scope) -> str:
    return getattr(scope.get("route"), "path", "other")


def _without_port(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return (
        name if port.isdigit() and (name.endswith("]") or ":" not in name) and name else host.lower()
    ).strip("[]")
