"""Reading a request's body, writing a reply, and the error for a request that is not served.

Each protocol gives that error in its own form.
"""

import asyncio
import json
import logging
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ..fast_json import to_json

logger = logging.getLogger(__name__)
BODY_BYTES = 1_000_000
BODY_SECONDS = 10
TEXT_CHARACTERS = 32_768
REQUEST_TEXTS = 1024
REQUEST_TOKENS = 65_536
MOST_VALUES = 16 * REQUEST_TEXTS  # in a body's JSON
LENIENT_BYTES = 32_768
LOG_SECONDS = 60
# An escape: of a whole pair of surrogates, of half of one, or of anything else.
ESCAPE = re.compile(rb"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", re.IGNORECASE)
Body = TypeVar("Body", bound=BaseModel)
Result = TypeVar("Result")


class RequestError(Exception):
    """A request that is not served, with the HTTP status of its reply."""

    def __init__(self, status: int, message: str, **details: Any) -> None:
        self.status = status
        self.message = message
        self.details = details


class ErrorLog:
    """Logs refused requests. Most clients let a message through then, so the operator must hear of it."""

    def __init__(self) -> None:
        self.logged: dict[tuple[str, int, str], float] = {}
        self.since: Counter[tuple[str, int, str]] = Counter()

    def add(self, route: str, error: RequestError) -> None:
        """Log a refused request, once a minute for each cause.

        It shows nothing that was sent, but for the name of a field.
        """
        cause = (
            route,
            error.status,
            re.sub(r"\d+", "N", error.message)[:200] if len(self.logged) < 500 else "",
        )
        self.since[cause] += 1
        if time.monotonic() - self.logged.get(cause, -LOG_SECONDS) >= LOG_SECONDS:
            self.logged[cause] = time.monotonic()
            message = " ".join(error.message[:300].split())
            logger.warning(
                "Refused %d to %s with %d: %s", self.since.pop(cause), route, error.status, message
            )


class JsonReply(Response):
    """A JSON body, encoded several times as fast as Starlette would."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        """Encode the body."""
        return to_json(content)


async def parsed(request: Request, kind: type[Body], lenient: Callable[[str], Any] | None = None) -> Body:
    """Read a request's body as this kind, or refuse it.

    `lenient` reads a short body that is not strict JSON. No message repeats a text that was sent.
    """
    body = await _body(request)
    if b"\\u" in body:  # platforms leave half an emoji where they shorten a message
        body = ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], body)
    try:
        value = from_json(body.decode("utf-8-sig", "replace"), allow_inf_nan=False)
    except ValueError as error:
        if not lenient or len(body) > LENIENT_BYTES:
            raise RequestError(400, f"The body is not JSON: {error}") from None
        try:
            value = from_json(
                json.dumps(await asyncio.to_thread(lenient, body.decode("utf-8-sig", "replace")))
            )
        except (ValueError, RecursionError):
            raise RequestError(400, f"The body is not JSON: {error}") from None
    if len(body) > MOST_VALUES:
        _check_size(value)
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        worst = max(
            error.errors(include_input=False, include_url=False),
            key=lambda problem: problem["type"] == "extra_forbidden",
        )
        place = ".".join(str(part)[:60] for part in worst["loc"]) or "The body"
        raise RequestError(
            400, f"{place}: {'unknown field' if worst['type'] == 'extra_forbidden' else worst['msg']}"
        ) from None


async def while_connected(request: Request, work: Awaitable[Result]) -> Result:
    """Wait for the work of a request whose body has been read. The work is dropped if its client hangs up."""
    task = asyncio.ensure_future(work)
    left = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([task, left], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise RequestError(499, "The client hung up before its answer.")
        return task.result()
    finally:
        task.cancel()
        left.cancel()


async def _body(request: Request) -> bytes:
    too_large = f"The body is over {BODY_BYTES:,} bytes. Send less at once."
    if (length := request.headers.get("content-length", "")).isdecimal() and int(length) > BODY_BYTES:
        raise RequestError(413, too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > BODY_BYTES:
                    raise RequestError(413, too_large)
    except TimeoutError:
        raise RequestError(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from None
    except ClientDisconnect:
        raise RequestError(400, "The body did not arrive whole.") from None
    return bytes(body)


def _check_size(value: Any) -> None:
    """Validation would build an error for each of a huge list's entries."""
    left = [value]
    seen = 0
    while left:
        if isinstance(item := left.pop(), list | dict):
            if (seen := seen + len(item)) > MOST_VALUES or len(item) > REQUEST_TEXTS:
                raise RequestError(
                    400,
                    f"A request holds up to {REQUEST_TEXTS:,} texts, and up to {MOST_VALUES:,} "
                    "values in all.",
                )
            left += item.values() if isinstance(item, dict) else item


def described(kind: type[BaseModel], example: Any, key: str = "bearer") -> dict[str, Any]:
    """Describe a route's body and key, for `/docs`.

    The routes parse their own, so as to refuse in their own protocol's way.
    """
    schema = kind.model_json_schema()
    parts = schema.pop("$defs", {})

    def inlined(value: Any) -> Any:
        if isinstance(value, dict) and "$ref" in value:
            return inlined(parts[value["$ref"].rpartition("/")[2]])
        if isinstance(value, dict):
            return {key: inlined(inner) for key, inner in value.items()}
        return [inlined(item) for item in value] if isinstance(value, list) else value

    content = {"application/json": {"schema": inlined(schema), "example": example}}
    return {"requestBody": {"required": True, "content": content}, "security": [{key: []}]}
