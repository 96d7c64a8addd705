"""The queue's page and its routes. They have keys of their own, and the API's does not open them."""

import json
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from ..review.db.accounts import FAILURE_SECONDS, LONGEST_NAME, SIGN_IN_SECONDS, SignIns, TooManyTries
from ..review.db.decisions import Conflict, Reviewer
from ..review.db.figures import set_sample_share
from ..review.pages import overview_page, served_page
from .errors import Body, RequestError, parsed
from .overview import overview
from .service import service_of

router = APIRouter(prefix="/review", include_in_schema=False)
COOKIE = "mil_review"
PRIVATE = {"Cache-Control": "no-store", "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff"}
Number = Annotated[int, Field(ge=0, lt=2**31)]
Short = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME)]


class SignIn(BaseModel):
    """A reviewer's name and key."""

    name: Annotated[str, Field(max_length=LONGEST_NAME)] = ""
    key: str


class Filters(BaseModel):
    """Which cards the page shows."""

    view: Literal["flags", "reports", "sample"] = "flags"
    state: Literal["open", "decided", "all"] = "open"
    category: str = ""
    author: str = ""
    search: str = ""


class Listing(Filters):
    """A request for the next cards."""

    after: tuple[float, Number] | None = None


class Changes(Filters):
    """A request for what has changed since the page's revision."""

    revision: int
    numbers: list[Number] = Field(max_length=200)


class Claim(BaseModel):
    """A request to work on a card."""

    number: Number | None  # none gives the claim up


class Overview(BaseModel):
    """A request for the lead's overview."""

    precision: float = Field(0.8, gt=0, lt=1)


class Sampling(BaseModel):
    """A lead's choice of the share of traffic to sample."""

    share: float = Field(ge=0, le=1)


class Decision(BaseModel):
    """A reviewer's decision on a message."""

    token: Short
    message: Number
    changes: Number
    label: Literal[0, 1] | None = None
    overrules: bool = False


@router.get("")
async def page(request: Request) -> Response:
    """Give the queue's page."""
    content = served_page(service_of(request).scorer.settings.category_thresholds)
    return Response(content, media_type="text/html", headers=PRIVATE)


@router.get("/overview")
async def page_of_overview() -> Response:
    """Give the page of the lead's overview."""
    return Response(overview_page(), media_type="text/html", headers=PRIVATE)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    """Check a reviewer's key, and set their cookie."""
    sign_ins = _sign_ins(request)
    body = await parsed(request, SignIn)
    has_accounts = await run_in_threadpool(sign_ins.has_accounts)
    if not (has_accounts or body.name.strip()):
        raise RequestError(400, "Give your name too. It is saved with each of your decisions.")
    try:
        token = await run_in_threadpool(
            sign_ins.start, body.key, body.name.strip(), request.client.host if request.client else ""
        )
    except TooManyTries:
        raise RequestError(429, f"Too many wrong keys. Wait {FAILURE_SECONDS // 60} minutes.") from None
    if not token:
        raise RequestError(
            403, "That is nobody's personal key." if has_accounts else "That is not the review key."
        )
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    reply = _reply({})
    # With no path, the cookie belongs to the folder of this route, under whatever prefix the browser sees.
    reply.set_cookie(
        COOKIE, token, SIGN_IN_SECONDS, path=None, secure=is_secure, httponly=True, samesite="strict"
    )
    return reply


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    """End a reviewer's sign-in."""
    await run_in_threadpool(_sign_ins(request).end, request.cookies.get(COOKIE, ""))
    return _reply({})


@router.post("/conversations")
async def conversations(request: Request) -> Response:
    """Give a page of cards."""
    return await _as_reviewer(request, Reviewer.conversations, Listing)


@router.post("/changes")
async def changes(request: Request) -> Response:
    """Give what has changed since the page last asked."""
    return await _as_reviewer(request, Reviewer.changes, Changes)


@router.post("/claim")
async def claim(request: Request) -> Response:
    """Hold a card's conversation for the reviewer."""
    return await _as_reviewer(request, Reviewer.claim, Claim)


@router.post("/decide")
async def decide(request: Request) -> Response:
    """Save a decision, or undo one."""
    return await _as_reviewer(request, Reviewer.decide, Decision)


@router.post("/overview")
async def figures(request: Request) -> Response:
    """Give the overview's figures to a lead."""
    lead = await _lead(request)
    body = await parsed(request, Overview)
    return _reply(await run_in_threadpool(overview, service_of(request), lead.database, body.precision))


@router.post("/sampling")
async def sampling(request: Request) -> Response:
    """Let a lead set the share of the traffic that is sampled."""
    lead = await _lead(request)
    body = await parsed(request, Sampling)
    await run_in_threadpool(set_sample_share, lead.database, body.share)
    service_of(request).sample(body.share)
    return _reply({})


async def _lead(request: Request) -> Reviewer:
    if not (reviewer := await _reviewer(request)).is_lead:
        raise RequestError(403, "Only a lead sees the overview.")
    return reviewer


async def _reviewer(request: Request) -> Reviewer:
    if not (
        reviewer := await run_in_threadpool(_sign_ins(request).reviewer, request.cookies.get(COOKIE, ""))
    ):
        raise RequestError(401, "sign in first")
    return reviewer


async def _as_reviewer(request: Request, action: Callable[..., Any], kind: type[Body]) -> Response:
    reviewer = await _reviewer(request)
    body = await parsed(request, kind)
    try:
        return _reply(await run_in_threadpool(partial(action, reviewer, **body.model_dump())))
    except Conflict as error:
        raise RequestError(409, str(error)) from None
    except LookupError:
        raise RequestError(404, "the queue has no such conversation or message") from None


def _sign_ins(request: Request) -> SignIns:
    service = service_of(request)
    service.check_same_origin(request)
    assert service.queue_writer
    return SignIns(service.queue_writer.database, service.options.review_key)


def _reply(content: Any) -> Response:
    return Response(
        json.dumps(content), media_type="application/json", headers=PRIVATE
    )  # ASCII, for half an emoji
