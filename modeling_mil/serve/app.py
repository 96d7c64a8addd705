"""The routes, behind one check of `Host` and one way to refuse."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .. import __version__
from ..errors import InputError
from ..model.errors import ModelError
from ..review.filling import erase_older
from . import native, openai, perspective, perspective_forms, reviewing
from .refusals import Refusal
from .service import Service, service_of

logger = logging.getLogger(__name__)
LOOPBACK = ("localhost", "127.0.0.1", "::1")
ERASING_SECONDS = 3600


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="modeling-mil",
        version=__version__,
        redoc_url=None,
        lifespan=_running,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service
    for module in (native, openai, perspective, *([reviewing] if service.queue else [])):
        app.include_router(module.router)
    app.get("/healthz")(healthz)
    app.get("/metrics")(metrics)
    for kind in (Refusal, InputError, ModelError, sqlite3.Error):
        app.add_exception_handler(kind, _refuse)
    app.add_middleware(Gate, service=service)
    return app


async def healthz(request: Request) -> dict[str, str]:
    """The service listens only once the model has answered."""
    return {"status": "ready", "model": service_of(request).scorer.fingerprint}


async def metrics(request: Request) -> Response:
    """For Prometheus."""
    service_of(request).check_bearer(request)
    return Response(service_of(request).metrics.text(), media_type=CONTENT_TYPE_LATEST)


class Gate:
    """A page elsewhere may point its own name at this address.

    Its requests then carry that name as `Host`.
    """

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self.app, self.metrics = app, service.metrics
        self.hosts = {*LOOPBACK, *map(_without_port, service.allowed_hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, request = time.perf_counter(), Request(scope)

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                self.metrics.requests.labels(route, message["status"]).inc()
                self.metrics.seconds.labels(route).observe(time.perf_counter() - started)
            await send(message)

        if _without_port(request.headers.get("host", "")) in (
            *self.hosts,
            (scope.get("server") or [None])[0],
        ):
            return await self.app(scope, receive, counted)
        reply = await _refuse(
            request, Refusal(400, "This Host is not allowed. Start the service with --allowed_host.")
        )
        await reply(scope, receive, counted)


async def _refuse(request: Request, error: Exception) -> Response:
    if not isinstance(error, Refusal):  # the model's fault or the queue's, and not the request's
        logger.error("%s", error)
        error = Refusal(503, "the service can't do this now, and its log says why")
    path = request.scope["path"]
    protocol = (
        perspective_forms
        if path.startswith(perspective.PREFIXES)
        else openai
        if path == openai.ROUTE
        else native
    )
    status, body = protocol.error_reply(error)
    return JSONResponse(body, status, {"Retry-After": "1"} if status in (429, 503) else None)


def _without_port(host: str) -> str:
    name, _, port = host.lower().rpartition(":")
    return (
        name if port.isdigit() and (name.endswith("]") or ":" not in name) and name else host.lower()
    ).strip("[]")


@asynccontextmanager
async def _running(app: FastAPI) -> AsyncIterator[None]:
    service: Service = app.state.service
    await run_in_threadpool(service.scorer.score, "hello")
    erasing = asyncio.create_task(_keep_erasing(service))
    yield
    erasing.cancel()


async def _keep_erasing(service: Service) -> None:
    while service.queue and service.keep_days is not None:
        try:
            await run_in_threadpool(erase_older, service.queue, service.keep_days)
        except (InputError, sqlite3.Error) as error:
            logger.error("Old texts could not be erased: %s", error)
        await asyncio.sleep(ERASING_SECONDS)
