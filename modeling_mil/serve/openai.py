"""OpenAI's moderation protocol."""

import uuid
from collections.abc import Sequence
from typing import Any, Literal

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from ..model.prediction import Message
from .refusals import Refusal, described, parsed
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
    type: Literal["text", "image_url"]
    text: str | None = None


class Moderation(BaseModel):
    input: str | list[str] | list[Part]
    model: str | None = None


@router.post(ROUTE, openapi_extra=described(Moderation, {"input": "you clown"}))
async def moderations(request: Request) -> JSONResponse:
    """A result for each string, or one for a list of parts.

    A category that we lack is 0, with no input type.
    """
    service = service_of(request)
    service.check_bearer(request)
    given = (await parsed(request, Moderation)).input
    inputs: Sequence[str | Part] = [given] if isinstance(given, str) else given
    if not inputs:
        raise Refusal(400, "The input is an empty list. Give at least one text.", param="input")
    messages = await service.score(request, scorer := service.scorer, [_text(own) for own in inputs])
    results = (
        [_result(messages)] if isinstance(inputs[0], Part) else [_result([message]) for message in messages]
    )
    return JSONResponse(
        {
            "id": f"modr-{uuid.uuid4().hex}",
            "model": f"modeling-mil-{scorer.fingerprint}",
            "results": results,
        }
    )


def lacking(categories: Sequence[str]) -> list[str]:
    return [
        name for name in CATEGORIES if name != "harassment" and not OURS.get(name, {""}).issubset(categories)
    ]


def error_reply(refusal: Refusal) -> tuple[int, dict[str, Any]]:
    kind = ERROR_TYPES.get(refusal.status, "invalid_request_error")
    return refusal.status, {
        "error": {"message": refusal.message, "type": kind, "param": None, "code": None} | refusal.details
    }


def _text(given: str | Part) -> str:
    if isinstance(given, str):
        return given
    if given.type != "text" or given.text is None:
        raise Refusal(
            400,
            "This service scores text alone. Leave out images, and give each part a `text`.",
            param="input",
        )
    return given.text


def _result(messages: list[Message]) -> dict[str, Any]:
    scores, flags = dict.fromkeys(CATEGORIES, 0.0), dict.fromkeys(CATEGORIES, False)
    for message in messages:
        own = message.get("categories", {})
        found = {name: min(own[one] for one in ours) for name, ours in OURS.items() if ours.issubset(own)}
        raised = [
            name
            for name, ours in OURS.items()
            if message["flagged"] and ours.issubset(message.get("category_flags", []))
        ]
        if "harassment" not in found or (message["flagged"] and not raised):
            found["harassment"] = message["score"]
            raised += ["harassment"] * (message["flagged"] and not raised)
        scores |= {name: max(score, scores[name]) for name, score in found.items()}
        flags |= dict.fromkeys(raised, True)
    absent = lacking(list(messages[0].get("categories", {})))
    types = {name: [] if name in absent else ["text"] for name in CATEGORIES}
    return {
        "flagged": any(flags.values()),
        "categories": flags,
        "category_scores": scores,
        "category_applied_input_types": types,
    }
