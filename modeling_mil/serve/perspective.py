"""Perspective's protocol."""

import re
from itertools import accumulate
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from ..data.languages import language_code
from ..model.prediction import Message
from .perspective_forms import Analyze, Commented, Suggest, invalid
from .refusals import Refusal, described, parsed
from .service import Service, service_of

router = APIRouter()
PREFIXES = ("/v1alpha1/", "/$discovery/")
OVERALL = "TOXICITY"
OURS = {
    "INSULT": "insult",
    "THREAT": "threat",
    "IDENTITY_ATTACK": "hate",
    "PROFANITY": "profanity",
    "SEXUALLY_EXPLICIT": "sexual",
}
COMMENT_BYTES, MOST_SENTENCES = 20_480, 1000
SENTENCE = re.compile(r"\s*.+?(?:(?<![.!?…])[.!?…]++[\"'”’)]*+\s+|\n\s*|\Z)", re.DOTALL)
EXAMPLE = {"comment": {"text": "you clown"}}


@router.post(
    "/v1alpha1/comments:analyze",
    openapi_extra=described(Analyze, EXAMPLE | {"requestedAttributes": {OVERALL: {}}}),
)
async def analyze(request: Request) -> JSONResponse:
    """Score a comment.

    An attribute that we lack is an error, and so is a requested language other than English.
    """
    service = _checked(request)
    body = await parsed(request, Analyze)
    text, attributes = _text(body), _attributes(body, service)
    sentences = _sentences(text) if body.span_annotations else [text]
    whole, *parts = [
        bag["instances"][0]
        for bag in await service.batcher.score([text, *sentences] if len(sentences) > 1 else [text])
    ]
    ends = list(accumulate(len(sentence.encode("utf-16-le")) // 2 for sentence in sentences))
    scores = {}
    for name, threshold in attributes.items():
        spans = [
            {"begin": begin, "end": end, "score": score}
            for begin, end, part in zip([0, *ends], ends, parts or [whole], strict=False)
            if (score := _score(part, name))["value"] >= threshold
        ]
        summary = {"summaryScore": score} if (score := _score(whole, name))["value"] >= threshold else {}
        if summary or spans:
            scores[name] = summary | ({"spanScores": spans} if spans else {})
    detected = [language_code(text) or "en"]
    return _reply(
        body, attributeScores=scores, languages=body.languages or detected, detectedLanguages=detected
    )


@router.post(
    "/v1alpha1/comments:suggestscore",
    openapi_extra=described(
        Suggest, EXAMPLE | {"attributeScores": {OVERALL: {"summaryScore": {"value": 1}}}}
    ),
)
async def suggestscore(request: Request) -> JSONResponse:
    """The feedback is accepted, and discarded. `mil adapt` is the way to teach the model."""
    _checked(request)
    body = await parsed(request, Suggest)
    detected = [language_code(_text(body)) or "en"]
    if not body.attribute_scores:
        raise invalid("Missing attribute_scores")
    return _reply(body, detectedLanguages=detected, requestedLanguages=body.languages or [])


@router.get("/$discovery/rest")
async def discovery(request: Request) -> JSONResponse:
    """What Google's client library builds itself from."""
    _checked(request)
    forms = {"analyze": "AnalyzeComment", "suggestscore": "SuggestCommentScore"}
    methods = {
        name: {
            "id": f"commentanalyzer.comments.{name}",
            "path": f"v1alpha1/comments:{name}",
            "httpMethod": "POST",
        }
        | {side: {"$ref": form + side.title()} for side in ("request", "response")}
        for name, form in forms.items()
    }
    schemas = {
        name: {"id": name, "type": "object"}
        for form in forms.values()
        for name in (f"{form}Request", f"{form}Response")
    }
    names = {
        "name": "commentanalyzer",
        "version": "v1alpha1",
        "rootUrl": str(request.base_url),
        "servicePath": "",
    }
    return JSONResponse(names | {"resources": {"comments": {"methods": methods}}, "schemas": schemas})


def _checked(request: Request) -> Service:
    service, key = (
        service_of(request),
        request.query_params.get("key") or request.headers.get("x-goog-api-key"),
    )
    if service.takes_key(key):
        return service
    if key is None:
        raise Refusal(403, "Method doesn't allow unregistered callers. Please use an API key.")
    raise Refusal(400, "API key not valid. Please pass a valid API key.", reason="API_KEY_INVALID")


def _text(body: Commented) -> str:
    text = body.comment and body.comment.text
    if not text:
        raise invalid("Comment must be non-empty.", "COMMENT_EMPTY")
    if (size := len(text.encode())) > COMMENT_BYTES:
        raise invalid(
            f"Comment text was too many bytes. Value ({size}) exceeded limit ({COMMENT_BYTES}).",
            "COMMENT_TOO_LONG",
        )
    if body.comment and body.comment.type == "HTML":
        raise invalid("Currently, only 'PLAIN_TEXT' comments are supported")
    if body.context and body.context.entries and body.context.article_and_parent_comment:
        raise invalid(
            "Context can have either entries or article_and_parent_comment, but both fields were populated."
        )
    return text


def _attributes(body: Analyze, service: Service) -> dict[str, float]:
    """Each attribute to score, with its threshold."""
    if not body.requested_attributes:
        raise invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    others = [code for code in body.languages or [] if re.split("[-_]", code.lower())[0] != "en"]
    for name, asked in body.requested_attributes.items():
        if (
            _plain(name) != OVERALL
            and OURS.get(_plain(name)) not in service.scorer.settings.category_thresholds
        ):
            raise invalid(f"Unknown requested attribute: {name}")
        if asked and asked.score_type not in (None, "PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
            raise invalid(f"Requested score type {asked.score_type} is not supported by attribute {name}")
        if others and not body.drop_unsupported_attributes:
            raise invalid(
                f"Attribute {name} does not support request languages: {','.join(others)}",
                "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
                languageNotSupportedByAttributeError={
                    "attribute": name,
                    "requestedLanguages": body.languages,
                },
            )
    return (
        {}
        if others
        else {
            name: (asked and asked.score_threshold) or 0 for name, asked in body.requested_attributes.items()
        }
    )


def _plain(name: str) -> str:
    return name.removesuffix("_EXPERIMENTAL")


def _sentences(text: str) -> list[str]:
    """They tile the text. Past the most, the rest is one."""
    found = SENTENCE.findall(text)
    return (
        found
        if len(found) <= MOST_SENTENCES
        else [*found[: MOST_SENTENCES - 1], "".join(found[MOST_SENTENCES - 1 :])]
    )


def _score(message: Message, name: str) -> dict[str, Any]:
    value = message["score"] if _plain(name) == OVERALL else message["categories"][OURS[_plain(name)]]
    return {"value": value, "type": "PROBABILITY"}


def _reply(body: Commented, **members: Any) -> JSONResponse:
    return JSONResponse(members | ({"clientToken": body.client_token} if body.client_token else {}))
