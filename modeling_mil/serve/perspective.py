"""Perspective's protocol."""

import re
from itertools import accumulate
from typing import Any

import json5
from fastapi import APIRouter, Request

from ..data.languages import is_known, language_code
from ..inference.scorer import Scorer
from ..model.flags import Policy
from ..model.label_names import SEVERE_TOXICITY
from ..model.prediction import Message
from ..model.settings import SEVERE, Settings
from .errors import JsonReply, RequestError, described, parsed
from .perspective_forms import Analyze, Commented, Suggest, invalid
from .service import Service, service_of

router = APIRouter()
PREFIXES = ("/v1alpha1/", "/$discovery/")
OVERALL = "TOXICITY"
# Coral sends its moderators' decisions under these two names.
APPROVED = "APPROVED"
DELETED = "DELETED"
OURS = {
    "SEVERE_TOXICITY": SEVERE,
    "OBSCENE": "profanity",
    "INSULT": "insult",
    "THREAT": "threat",
    "IDENTITY_ATTACK": "hate",
    "PROFANITY": "profanity",
    "SEXUALLY_EXPLICIT": "sexual",
}
STANDARD_PARAMETERS = ("alt", "fields", "key", "prettyPrint", "quotaUser")  # of every Google API
COMMENT_BYTES = 20_480
MOST_SENTENCES = 1000
SENTENCE = re.compile(r"\s*.+?(?:(?<![.!?…])[.!?…]++[\"'”’)]*+\s+|\n\s*|\Z)", re.DOTALL)
EXAMPLE = {"comment": {"text": "you clown"}}


@router.post(
    "/v1alpha1/comments:analyze",
    openapi_extra=described(Analyze, EXAMPLE | {"requestedAttributes": {OVERALL: {}}}, "key"),
)
async def analyze(request: Request) -> JsonReply:
    """Score a comment.

    An attribute that we lack is an error, and so is a requested language that the model lacks.
    """
    service = _checked(request)
    body = await parsed(request, Analyze, json5.loads)
    scorer = service.scorer
    text = _text(body)
    attributes = _attributes(body, scorer.settings)
    sentences = _sentences(text) if body.span_annotations else [text]
    predictions = await service.score(request, scorer, [text, *sentences] if len(sentences) > 1 else [text])
    service.offer(predictions[:1])
    whole, *parts = (bag["instances"][0] for bag in predictions)
    ends = list(accumulate(len(sentence.encode("utf-16-le")) // 2 for sentence in sentences))
    scores = {}
    for name, threshold in attributes.items():
        spans = [
            {"begin": begin, "end": end, "score": score}
            for begin, end, part in zip([0, *ends], ends, parts or [whole], strict=False)
            if (score := _score(part, name, scorer))["value"] >= threshold
        ]
        summary = (
            {"summaryScore": score} if (score := _score(whole, name, scorer))["value"] >= threshold else {}
        )
        if summary or spans:
            scores[name] = summary | ({"spanScores": spans} if spans else {})
    detected = [language_code(text) or "en"]
    return _reply(
        body, attributeScores=scores, languages=body.languages or detected, detectedLanguages=detected
    )


@router.post(
    "/v1alpha1/comments:suggestscore",
    openapi_extra=described(
        Suggest, EXAMPLE | {"attributeScores": {OVERALL: {"summaryScore": {"value": 1}}}}, "key"
    ),
)
async def suggestscore(request: Request) -> JsonReply:
    """Under --queue_all the feedback is a decision, which `mil adapt` learns from. Else it is discarded."""
    service = _checked(request)
    body = await parsed(request, Suggest, json5.loads)
    detected = [language_code(_text(body)) or "en"]
    if not body.attribute_scores:
        raise invalid("Missing attribute_scores")
    label = _label(body)
    if service.queue_writer and service.options.queue_all and label is not None:
        service.check_same_origin(request)
        [prediction] = await service.score(request, service.scorer, [_text(body)])
        if not await service.queue_writer.add([service.arrival(prediction, label)], may_be_late=False):
            raise RequestError(
                503, "The feedback was not stored: the queue is slow or down. Send it again later."
            )
    return _reply(body, detectedLanguages=detected, requestedLanguages=body.languages or [])


@router.get("/$discovery/rest")
async def discovery(request: Request) -> JsonReply:
    """What Google's client library builds itself from."""
    public = _checked(request).options.public_url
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
        "rootUrl": f"{public}/" if public else str(request.base_url),
        "servicePath": "",
        "parameters": {name: {"type": "string", "location": "query"} for name in STANDARD_PARAMETERS},
    }
    return JsonReply(names | {"resources": {"comments": {"methods": methods}}, "schemas": schemas})


def _checked(request: Request) -> Service:
    service = service_of(request)
    key = request.query_params.get("key") or request.headers.get("x-goog-api-key")
    if service.takes_key(key):
        return service
    if key is None:
        raise RequestError(403, "Method doesn't allow unregistered callers. Please use an API key.")
    raise RequestError(400, "API key not valid. Please pass a valid API key.", reason="API_KEY_INVALID")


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


def _attributes(body: Analyze, settings: Settings) -> dict[str, float]:
    """Give each attribute that is to be scored, with its threshold."""
    if not body.requested_attributes:
        raise invalid("Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES")
    lacks_language = bool(body.languages) and not any(
        is_known(code, settings.languages) for code in body.languages or ()
    )
    chosen = {}
    for name, asked in body.requested_attributes.items():
        is_ours = _plain(name) in (OVERALL, "SEVERE_TOXICITY") or bool(
            settings.categories_of(OURS.get(_plain(name), ""))
        )
        if body.drop_unsupported_attributes and (lacks_language or not is_ours):
            continue
        if not is_ours:
            raise invalid(f"Unknown requested attribute: {name}")
        if asked and asked.score_type not in (None, "PROBABILITY", "SCORE_TYPE_UNSPECIFIED"):
            raise invalid(f"Requested score type {asked.score_type} is not supported by attribute {name}")
        if lacks_language:
            raise invalid(
                f"Attribute {name} does not support request languages: {','.join(body.languages or ())}",
                "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE",
                languageNotSupportedByAttributeError={
                    "attribute": name,
                    "requestedLanguages": body.languages,
                },
            )
        chosen[name] = (asked and asked.score_threshold) or 0
    return chosen


def _label(body: Suggest) -> int | None:
    """Give the decision that some feedback amounts to. That a comment is no threat does not make it clear."""
    raised = {}
    for name, attribute in (body.attribute_scores or {}).items():
        summary = attribute.get("summaryScore") or attribute.get("summary_score")
        value = summary.get("value", 0) if isinstance(summary, dict) else None
        if isinstance(value, int | float):
            raised[_plain(name)] = value >= 0.5
    if any(raised.get(name) for name in (OVERALL, DELETED, *OURS)):
        return 1
    return 0 if raised.get(APPROVED) or OVERALL in raised else None


def _plain(name: str) -> str:
    return name.removesuffix("_EXPERIMENTAL")


def _sentences(text: str) -> list[str]:
    """Cut a text into sentences, with no gaps. If there are too many, the last one takes all the rest."""
    found = SENTENCE.findall(text)
    if len(found) <= MOST_SENTENCES:
        return found
    return [*found[: MOST_SENTENCES - 1], "".join(found[MOST_SENTENCES - 1 :])]


def _score(message: Message, name: str, scorer: Scorer) -> dict[str, Any]:
    """Give an attribute's score. With no `severe`, SEVERE_TOXICITY is `threat`, or else the overall score."""
    if _plain(name) == OVERALL:
        return {"value": _overall(message, scorer.policy), "type": "PROBABILITY"}
    kind = OURS[_plain(name)]
    kinds = [kind, SEVERE_TOXICITY, "threat"] if kind == SEVERE else [kind]
    names = next(filter(None, map(scorer.settings.categories_of, kinds)), [])
    value = max((message["categories"][category] for category in names), default=message["score"])
    return {"value": value, "type": "PROBABILITY"}


def _overall(message: Message, policy: Policy) -> float:
    """Give TOXICITY. These clients read no flag, so the policy's phrases and ignored categories move it."""
    if any(reason.startswith("phrase:") for reason in message.get("flagged_by", ())):
        return 1.0
    if policy.ignores(message) and not message["flagged"]:
        others = [
            score for name, score in message["categories"].items() if name not in policy.ignore_categories
        ]
        return min(message["score"], max(others, default=0.0))
    return message["score"]


def _reply(body: Commented, **members: Any) -> JsonReply:
    return JsonReply(members | ({"clientToken": body.client_token} if body.client_token else {}))
