"""Our own protocol: conversations in, and the records of `load().predict` out."""

from typing import Annotated, Any

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field, StrictBool

from ..model.bag_input import as_record
from ..model.errors import ModelError
from ..model.scoring import NO_HIGHLIGHTS
from ..review.conversations import for_review
from ..review.filling import add_conversations
from .refusals import Refusal, described, parsed
from .service import check_same_origin, service_of

router = APIRouter()
Texts = Annotated[list[str], Field(min_length=1)]


class Conversation(BaseModel, coerce_numbers_to_str=True):
    id: str | None = None
    texts: Annotated[list[Annotated[str, Field(strict=True)]], Field(min_length=1)]
    instance_ids: list[str | None] | None = None
    instance_authors: list[str | None] | None = None
    instance_times: list[str | None] | None = None


class Predict(BaseModel):
    conversations: list[Conversation | Texts] = Field(min_length=1)
    highlights: StrictBool = False
    queue: StrictBool = Field(
        False, description="Flagged conversations join the review queue. They need ids."
    )


@router.post("/v1/predict", openapi_extra=described(Predict, {"conversations": [["nice shot", "you clown"]]}))
async def predict(request: Request) -> JSONResponse:
    """A prediction for each conversation, which is a list of texts or a record with `texts`."""
    service = service_of(request)
    service.check_bearer(request)
    body = await parsed(request, Predict)
    given: list[Any] = [own if isinstance(own, list) else own.model_dump() for own in body.conversations]
    try:
        bags = [as_record(bag, place) for place, bag in enumerate(given)]
    except ModelError as error:
        raise Refusal(400, str(error)) from None
    if body.highlights and not service.scorer.gives_highlights:
        raise Refusal(400, NO_HIGHLIGHTS)
    if not body.queue:
        return JSONResponse({"predictions": await service.batcher.predict(bags, body.highlights)})

    check_same_origin(request)
    if service.queue is None:
        raise Refusal(400, "This service has no review queue. Start it with --queue, or leave out `queue`.")
    if not all(isinstance(bag, dict) and bag["id"] for bag in given):
        raise Refusal(400, "With `queue`, each conversation needs an `id`.")
    predictions = await service.batcher.predict(bags, service.scorer.gives_highlights)
    await run_in_threadpool(add_conversations, service.queue, map(for_review, predictions))
    return JSONResponse({"predictions": predictions})


def error_reply(refusal: Refusal) -> tuple[int, dict[str, Any]]:
    return refusal.status, {"error": {"message": refusal.message}}
