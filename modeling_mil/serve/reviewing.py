"""The shared queue's page and its routes. They have a key of their own, and the API's does not open them."""

import json
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from ..review.deciding import Reviewer
from ..review.queue import served_page
from ..review.sign_in import FAILURE_SECONDS, SIGN_IN_SECONDS, SignIns, TooManyTries
from .refusals import Body, Refusal, parsed
from .service import check_same_origin, service_of

router = APIRouter(prefix="/review", include_in_schema=False)
COOKIE = "mil_review"
PRIVATE = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff"}
Number = Annotated[int, Field(ge=1, lt=2**63)]
Short = Annotated[str, Field(min_length=1, max_length=60)]


class SignIn(BaseModel):
    name: Short
    key: str


class Listing(BaseModel):
    state: Literal["open", "decided", "all"] = "open"
    category: str = ""
    author: str = ""
    search: str = ""
    after: Number | None = None


class Claim(BaseModel):
    number: Number


class Decision(BaseModel):
    token: Short
    message: Number
    label: Literal[0, 1] | None = None
    undoes: Short | None = None


@router.get("")
async def page() -> Response:
    return Response(served_page(), media_type="text/html", headers=PRIVATE)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    sign_ins, body = _sign_ins(request), await parsed(request, SignIn)
    try:
        token = await run_in_threadpool(
            sign_ins.start, body.key, body.name, request.client.host if request.client else ""
        )
    except TooManyTries:
        raise Refusal(429, f"Too many wrong keys. Wait {FAILURE_SECONDS // 60} minutes.") from None
    if not token:
        raise Refusal(403, "That is not the review key.")
    reply, is_secure = _reply({}), request.url.scheme == "https"
    reply.set_cookie(
        COOKIE, token, SIGN_IN_SECONDS, path=router.prefix, secure=is_secure, httponly=True, samesite="strict"
    )
    return reply


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    await run_in_threadpool(_sign_ins(request).end, request.cookies.get(COOKIE, ""))
    return _reply({})


@router.post("/conversations")
async def conversations(request: Request) -> Response:
    return await _as_reviewer(request, Reviewer.conversations, Listing)


@router.post("/claim")
async def claim(request: Request) -> Response:
    return await _as_reviewer(request, Reviewer.claim, Claim)


@router.post("/decide")
async def decide(request: Request) -> Response:
    return await _as_reviewer(request, Reviewer.decide, Decision)


async def _as_reviewer(request: Request, action: Callable[..., Any], kind: type[Body]) -> Response:
    sign_ins = _sign_ins(request)
    if not (name := await run_in_threadpool(sign_ins.reviewer, request.cookies.get(COOKIE, ""))):
        raise Refusal(401, "sign in first")
    body = await parsed(request, kind)
    try:
        return _reply(
            await run_in_threadpool(partial(action, Reviewer(sign_ins.database, name), **body.model_dump()))
        )
    except LookupError:
        raise Refusal(404, "the queue has no such conversation or message") from None


def _sign_ins(request: Request) -> SignIns:
    check_same_origin(request)
    service = service_of(request)
    assert service.queue
    return SignIns(service.queue, service.review_key)


def _reply(content: Any) -> Response:
    return Response(
        json.dumps(content), media_type="application/json", headers=PRIVATE
    )  # ASCII, for half an emoji
