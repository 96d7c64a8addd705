"""OpenAI's moderation protocol."""

import math
import uuid
from collections.abc import Sequence
from typing import Any, Literal

from fastapi import APIRouter, Request
from pydantic import BaseModel

from ..model.prediction import Message
from ..model.settings import Settings
from .errors import JsonReply, RequestError, described, parsed
from .service import service_of

router = APIRouter()
ROUTE = "/v1/moderations"
# Each holds when all of these categories of ours do.
OURS = {
    "harassment": {"insult"},
    "harassment/threatening": {"threat"},
    "hate": {"hate"},
    "hate/threatening": {"hate", "threat"},
    "sexual": {"sexual"},
    "violence": {"threat"},
}
CATEGORIES = (
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
)
ERROR_TYPES = {429: "rate_limit_error", 503: "server_error"}


class Part(BaseModel):
    """One content part of an input."""

    type: Literal["text", "image_url"]
    text: str | None = None


class Moderation(BaseModel):
    """A request in OpenAI's protocol."""

    input: str | list[str] | list[Part]
    model: str | None = None


@router.post(ROUTE, openapi_extra=described(Moderation, {"input": "you clown"}))
async def moderations(request: Request) -> JsonReply:
    """A result for each string, or one for a list of parts.

    A category that we lack is 0, with no input type.
    """
    service = service_of(request)
    service.check_bearer(request)
    given = (await parsed(request, Moderation)).input
    inputs: Sequence[str | Part] = [given] if isinstance(given, str) else given
    if not inputs:
        raise RequestError(400, "The input is an empty list. Give at least one text.", param="input")
    scorer = service.scorer
    predictions = await service.score(request, scorer, [_text(item) for item in inputs])
    service.offer(predictions)
    messages = [bag["instances"][0] for bag in predictions]
    groups = [messages] if isinstance(inputs[0], Part) else [[message] for message in messages]
    absent = lacking(scorer.settings)
    input_types = {name: [] if name in absent else ["text"] for name in CATEGORIES}
    results = [
        _result(group, scorer.settings) | {"category_applied_input_types": input_types} for group in groups
    ]
    return JsonReply(
        {
            "id": f"modr-{uuid.uuid4().hex}",
            "model": f"modeling-mil-{scorer.fingerprint}",
            "results": results,
        }
    )


def lacking(settings: Settings) -> list[str]:
    """Give OpenAI's categories that this model has no score for. Any model has one for harassment."""
    return [
        name
        for name in CATEGORIES
        if name != "harassment" and not (name in OURS and all(map(settings.categories_of, OURS[name])))
    ]


def error_reply(error: RequestError) -> tuple[int, dict[str, Any]]:
    """Give the status and the body of an error, as OpenAI would."""
    kind = ERROR_TYPES.get(error.status, "invalid_request_error")
    return error.status, {
        "error": {"message": error.message, "type": kind, "param": None, "code": None} | error.details
    }


def _text(given: str | Part) -> str:
    if isinstance(given, str):
        return given
    if given.type != "text" or given.text is None:
        raise RequestError(
            400,
            "This service scores text alone. Leave out images, and give each part a `text`.",
            param="input",
        )
    return given.text


def _result(messages: list[Message], settings: Settings) -> dict[str, Any]:
    scores = dict.fromkeys(CATEGORIES, 0.0)
    flags = dict.fromkeys(CATEGORIES, False)
    for message in messages:
        for name, (score, is_raised) in _categories(message, settings).items():
            scores[name] = max(scores[name], score)
            flags[name] |= is_raised
    return {"flagged": any(flags.values()), "categories": flags, "category_scores": scores}


def _categories(message: Message, settings: Settings) -> dict[str, tuple[float, bool]]:
    """Give each category's score and boolean. A score reaches its threshold just when its boolean is true."""
    kinds = {}
    for kind in set().union(*OURS.values()):
        if found := [_category(message, name, settings) for name in settings.categories_of(kind)]:
            kinds[kind] = max(found, key=lambda pair: pair[::-1])
    categories = {
        name: (min(kinds[kind][0] for kind in ours), all(kinds[kind][1] for kind in ours))
        for name, ours in OURS.items()
        if ours <= kinds.keys()
    }
    if message["flagged"] and not any(is_raised for _, is_raised in categories.values()):
        # A listed phrase flags a message whatever its score.
        categories["harassment"] = (message["score"] if "score" in message["flagged_by"] else 1.0, True)
    overall = _held_down(message["score"], message, settings.instance_threshold)
    return {"harassment": (overall, False)} | categories


def _category(message: Message, name: str, settings: Settings) -> tuple[float, bool]:
    score = message["categories"][name]
    is_named = name in message["category_flags"] or f"category:{name}" in message["flagged_by"]
    if message["flagged"] and is_named:
        return score, True
    return _held_down(score, message, settings.category_thresholds[name]), False


def _held_down(score: float, message: Message, threshold: float) -> float:
    """Keep a score whose boolean is false below its threshold, and then no higher than the overall score."""
    return score if score < threshold else min(message["score"], math.nextafter(threshold, 0))
