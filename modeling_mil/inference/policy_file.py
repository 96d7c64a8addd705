"""The keys of a `policy.toml`, checked by pydantic. That is slow to import, so only a policy brings it in."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictStr, ValidationError

from ..errors import InputError

Score = Annotated[float, Field(strict=True, gt=0, le=1)]
A_SCORE = "is a score above 0 and up to 1"
A_LIST = 'is a list of texts in quotes, such as ["one", "another"]'
A_SECTION = "is a section, with its name in square brackets and its keys below it"


class Section(BaseModel, extra="forbid"):
    """What a policy says, of all conversations or of some."""

    threshold: Score | None = None
    ignore_categories: list[StrictStr] = []
    always_flag: list[StrictStr] = []
    harmless: list[StrictStr] = []
    trusted_authors: list[StrictStr] = []
    categories: dict[str, Score] = {}


class PolicyFile(Section):
    """A whole policy. Each of its `conversations` is a pattern of ids."""

    conversations: dict[str, Section] = {}


def check_policy(table: Mapping[str, Any], name: str) -> None:
    """Refuse a policy with an unknown key or a wrong value, and say what would be right there."""
    try:
        PolicyFile.model_validate(table)
    except ValidationError as error:
        problem = error.errors()[0]
        path = [part for part in problem["loc"] if isinstance(part, str)]
        where = ".".join(part if part.isidentifier() else f'"{part}"' for part in path)
        if problem["type"] == "extra_forbidden":
            keys = list((Section if len(path) > 1 else PolicyFile).model_fields)
            close = get_close_matches(path[-1], keys, 1)
            cure = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(keys)}."
            raise InputError(f"{name}: {where} is an unknown key. {cure}") from None
        wanted = {"list_type": A_LIST, "string_type": A_LIST, "dict_type": A_SECTION, "model_type": A_SECTION}
        rule = wanted.get(problem["type"], f"{A_SCORE}, not {problem['input']!r}")
        raise InputError(f"{name}: {where} {rule}.") from None
