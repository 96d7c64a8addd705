"""A request that is not served. Each protocol gives the reason in its own form."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect, Request

BODY_BYTES = 1_000_000
TEXT_CHARACTERS, REQUEST_TEXTS = 32_768, 1024
Body = TypeVar("Body", bound=BaseModel)


class Refusal(Exception):
    def __init__(self, status: int, message: str, **details: Any) -> None:
        self.status, self.message, self.details = status, message, details


async def parsed(request: Request, kind: type[Body]) -> Body:
    """Pydantic's parser refuses half an emoji and deep nesting too. No message repeats what was sent."""
    too_large = Refusal(413, f"The body is over {BODY_BYTES:,} bytes. Send less at once.")
    if (length := request.headers.get("content-length", "")).isdecimal() and int(length) > BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            if len(body := body + chunk) > BODY_BYTES:
                raise too_large
        return kind.model_validate_json(body)
    except ClientDisconnect:
        raise Refusal(400, "The body did not arrive whole.") from None
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise Refusal(400, f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}") from None


def described(kind: type[BaseModel], example: Any) -> dict[str, Any]:
    """A route's body, for `/docs`.

    The routes parse their own, so as to refuse in their own protocol's way.
    """
    schema = kind.model_json_schema()
    parts = schema.pop("$defs", {})

    def inlined(value: Any) -> Any:
        if isinstance(value, dict):
            return (
                inlined(parts[value["$ref"].rpartition("/")[2]])
                if "$ref" in value
                else {key: inlined(own) for key, own in value.items()}
            )
        return [inlined(own) for own in value] if isinstance(value, list) else value

    return {
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": inlined(schema), "example": example}},
        }
    }
