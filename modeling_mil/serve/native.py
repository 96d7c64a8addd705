"""Our own protocol: conversations and reports in, and predictions and decisions out."""

import re
from typing import Annotated, Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field, StrictBool, StrictInt

from ..model.bag_input import as_record
from ..model.errors import ModelError
from ..model.scoring import NO_HIGHLIGHTS
from ..review.conversations import for_review
from ..review.db.arrivals import Arrival
from ..review.db.labels import RestoredError, feed
from .errors import JsonReply, RequestError, described, parsed
from .queue_writer import QueueWriter
from .service import Service, service_of

router = APIRouter()
Texts = Annotated[list[str], Field(min_length=1)]
FEED_PAGE = 500
CURSOR = r"[0-9]{1,9}(_[0-9a-f]{8})?"


class Conversation(BaseModel, coerce_numbers_to_str=True, extra="forbid"):
    """A bag record, as a client sends it."""

    id: str | None = None
    texts: Annotated[list[Annotated[str, Field(strict=True)]], Field(min_length=1)]
    instance_ids: list[str | None] | None = None
    instance_authors: list[str | None] | None = None
    instance_times: list[str | None] | None = None
    context: StrictInt = Field(
        0, description="This many of the first texts are shown to reviewers, and not scored."
    )
    # A bag record may have these. They change no score.
    label: Any = None
    instance_labels: Any = None
    reasons: Any = None
    instance_starts: list[int] | None = None
    instance_ends: list[int] | None = None


class Predict(BaseModel, extra="forbid"):
    """A request for predictions."""

    conversations: list[Conversation | Texts] = Field(min_length=1)
    highlights: StrictBool = False
    queue: StrictBool = Field(
        False, description="Flagged conversations join the review queue. They need ids."
    )


class Report(BaseModel, coerce_numbers_to_str=True, extra="forbid"):
    """A user's report of a conversation."""

    conversation: Conversation
    reason: str | None = Field(None, max_length=200)
    message_id: str | None = Field(None, description="One of the conversation's `instance_ids`.")
    report_id: str | None = Field(None, description="Your id for the report. With it, a retry counts once.")


@router.post("/v1/predict", openapi_extra=described(Predict, {"conversations": [["nice shot", "you clown"]]}))
async def predict(request: Request) -> JsonReply:
    """A prediction for each conversation, which is a list of texts or a record with `texts`."""
    service = service_of(request)
    service.check_bearer(request)
    body = await parsed(request, Predict)
    scorer = service.scorer
    if body.highlights and not scorer.gives_highlights:
        raise RequestError(400, NO_HIGHLIGHTS)
    if not body.queue:
        predictions = await service.predict(request, scorer, _bags(body.conversations), body.highlights)
        service.offer(predictions)
        return JsonReply({"predictions": predictions})
    queue_writer = _queue_writer(service, request, body.conversations)
    predictions = await service.predict(request, scorer, _bags(body.conversations), scorer.gives_highlights)
    arrivals = [*map(service.arrival, predictions)]
    service.traffic.count(predictions)
    is_stored = await queue_writer.add(arrivals)
    marked = [
        prediction | {"queued": is_stored and arrival.is_queued}
        for prediction, arrival in zip(predictions, arrivals, strict=True)
    ]
    reply = {"predictions": marked, "queued": is_stored}
    if not is_stored:
        reply["note"] = "Not queued: the queue is slow or down. Send it again later."
    return JsonReply(reply)


@router.post(
    "/v1/reports",
    openapi_extra=described(
        Report, {"conversation": {"id": "t1", "texts": ["nice shot", "you clown"]}, "reason": "insult"}
    ),
)
async def report(request: Request) -> JsonReply:
    """The conversation joins the queue whatever its score.

    With no `message_id`, its likeliest message is marked, as a guess.
    """
    service = service_of(request)
    service.check_bearer(request)
    body = await parsed(request, Report)
    scorer = service.scorer
    queue_writer = _queue_writer(service, request, [body.conversation])
    ids = body.conversation.instance_ids or []
    if body.message_id is not None and body.message_id not in ids:
        raise RequestError(
            400, "`message_id` is not among the conversation's `instance_ids`. Send that message too."
        )
    [prediction] = await service.predict(request, scorer, _bags([body.conversation]), scorer.gives_highlights)
    named = None if body.message_id is None else ids.index(body.message_id)
    arrival = Arrival(
        for_review(prediction),
        is_live=True,
        reason=(body.reason or "").strip(),
        reported=named,
        report_id=body.report_id,
    )
    if not await queue_writer.add([arrival], may_be_late=False):
        raise RequestError(503, "The report was not queued: the queue is slow or down. Send it again later.")
    assert arrival.reported is not None
    marked = {
        "index": arrival.reported,
        "message_id": ids[arrival.reported] if ids else None,
        "is_guess": arrival.is_guess,
    }
    return JsonReply({"queued": True, "marked": marked, "prediction": prediction})


@router.get("/v1/decisions", openapi_extra={"security": [{"bearer": []}]})
async def decisions(request: Request, after: str = "") -> JsonReply:
    """Decisions and undos, oldest first. Give a reply's `next` as `after` for those that came since."""
    service = service_of(request)
    service.check_bearer(request)
    if after and not re.fullmatch(CURSOR, after):
        raise RequestError(
            400, "`after` is the `next` of an earlier reply. Leave it out to start from the first decision."
        )
    try:
        found, cursor = await run_in_threadpool(
            feed, _queue_writer(service, request, []).database, after, FEED_PAGE
        )
    except RestoredError:
        raise RequestError(
            409,
            "The log has no such entry, so the queue may have been restored from a backup. Leave `after` "
            "out, and skip the decisions whose `id` you have seen.",
        ) from None
    return JsonReply({"decisions": found, "next": cursor})


def error_reply(error: RequestError) -> tuple[int, dict[str, Any]]:
    """Give the status and the body of an error, in our own protocol."""
    return error.status, {"error": {"message": error.message}}


def _bags(given: list[Conversation | list[str]]) -> list[dict[str, Any]]:
    try:
        return [
            as_record(bag if isinstance(bag, list) else vars(bag), place) for place, bag in enumerate(given)
        ]
    except ModelError as error:
        raise RequestError(400, str(error)) from None


def _queue_writer(service: Service, request: Request, given: list[Conversation | list[str]]) -> QueueWriter:
    service.check_same_origin(request)
    if service.queue_writer is None:
        raise RequestError(400, "This service has no review queue. Start it with --queue.")
    if not all(isinstance(bag, Conversation) and bag.id for bag in given):
        raise RequestError(400, "To join the queue, each conversation needs an `id`.")
    return service.queue_writer
