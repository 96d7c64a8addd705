"""The bodies of Perspective's requests and errors."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from .errors import RequestError

STATUSES = {403: "PERMISSION_DENIED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}


class Form(BaseModel):
    """A part of a request. Each member may be in camel case or snake case, and any may be null."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, strict=True)


class Entry(Form):
    """A comment's text."""

    text: str | None = None
    type: Literal["PLAIN_TEXT", "HTML", "TEXT_TYPE_UNSPECIFIED"] | None = None


class Context(Form):
    """The messages around a comment. They change no score."""

    entries: list[Entry] | None = None
    article_and_parent_comment: dict[str, Entry | None] | None = None


class Commented(Form):
    """What both of Perspective's requests hold."""

    comment: Entry | None = None
    context: Context | None = Field(None, description="It changes no score.")
    languages: list[str] | None = None
    client_token: str | None = None


class Attribute(Form):
    """How one attribute's score is asked for."""

    score_type: str | None = None
    score_threshold: float | None = None


class Analyze(Commented):
    """A request for a comment's scores."""

    requested_attributes: dict[str, Attribute | None] | None = None
    span_annotations: bool | None = None
    drop_unsupported_attributes: bool | None = None
    do_not_store: bool | None = Field(
        None, description="The service's --queue_all overrides it. Without that, nothing is stored."
    )


class Suggest(Commented):
    """Feedback on a comment's scores."""

    attribute_scores: dict[str, dict[str, Any]] | None = None


def invalid(message: str, kind: str = "INVALID_REQUEST", **more: Any) -> RequestError:
    """Give the error for a request that Perspective would call invalid."""
    return RequestError(400, message, errorType=kind, **more)


def error_reply(error: RequestError) -> tuple[int, dict[str, Any]]:
    """Give the status and the body of an error, as Perspective would."""
    status = 400 if error.status == 413 else error.status
    details = {"reason": "RATE_LIMIT_EXCEEDED"} if status == 429 else error.details
    if "reason" in details:
        detail = {"@type": "type.googleapis.com/google.rpc.ErrorInfo", **details}
    else:
        detail = {
            "@type": "type.googleapis.com/google.commentanalyzer.v1alpha1.Error",
            "errorType": "INVALID_REQUEST",
            **details,
        }
    body = {"code": status, "message": error.message, "status": STATUSES.get(status, "INVALID_ARGUMENT")}
    return status, {"error": body | {"details": [detail]}}
