"""A community's `policy.toml`, and the flags of a command, to one `Policy`."""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..model.flags import Policy
from .phrases import Phrases

PolicySource = str | PathLike[str] | Mapping[str, Any] | None
LISTS = ("ignore_categories", "always_flag", "harmless", "trusted_authors")
KEYS = ("threshold", *LISTS, "categories")


def read_policy(
    source: PolicySource, threshold: float | None = None, ignore_categories: Sequence[str] = ()
) -> Policy:
    """Read and check a policy.

    `source` is a file, or the same keys as a dict. The other two win over its keys of those names.
    """
    name = str(source) if isinstance(source, str | PathLike) else "The policy"
    table = dict(_table(Path(source)) if isinstance(source, str | PathLike) else source or {})
    _check(table, f"{name}: ", (*KEYS, "conversations"))
    sections = _as_table(table.pop("conversations", {}), f"{name}: conversations")
    for pattern, section in sections.items():
        where = f'{name}: conversations."{pattern}"'
        _check(_as_table(section, where), f"{where}.", KEYS)
    if threshold is not None:
        table["threshold"] = _score(threshold, "The threshold")
    if ignore_categories:
        table["ignore_categories"] = (
            [ignore_categories] if isinstance(ignore_categories, str) else ignore_categories
        )

    @cache
    def phrases(key: str, listed: tuple[str, ...]) -> Phrases | None:
        try:
            return Phrases(listed) if listed else None
        except ValueError as error:
            raise InputError(f"{name}: in {key}, {error}. Leave it out.") from error

    def policy(section: Mapping[str, Any], conversations: Mapping[str, Policy]) -> Policy:
        """A section's keys replace the file's, but it can only add to what is always flagged."""
        keys = table | dict(section)
        return Policy(
            keys.get("threshold"),
            tuple(keys.get("ignore_categories", ())),
            {**table.get("categories", {}), **section.get("categories", {})},
            phrases("always_flag", (*table.get("always_flag", ()), *section.get("always_flag", ()))),
            phrases("harmless", tuple(keys.get("harmless", ()))),
            tuple(keys.get("trusted_authors", ())),
            conversations,
        )

    return policy({}, {pattern: policy(section, {}) for pattern, section in sections.items()})


def check_categories(policy: Policy, known: Collection[str]) -> None:
    """Refuse a policy that names a category which the model lacks."""
    for part in policy.parts:
        for key, names in (("ignore_categories", part.ignore_categories), ("categories", part.categories)):
            if unknown := [name for name in names if name not in known]:
                raise InputError(
                    f"This model has no category {unknown[0]!r}, which the policy's {key} names. Its "
                    f"categories: {', '.join(known) or 'none'}."
                )


def _table(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"The policy {path} can't be read ({error.strerror}). Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not in UTF-8, which TOML asks for. Save it in that encoding.") from error
    except RecursionError:
        raise InputError(
            f"{path} is nested too deeply to be a policy. Check that it is the right file."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Put each text in quotes.") from error


def _check(table: Mapping[str, Any], where: str, keys: Sequence[str]) -> None:
    for key, value in table.items():
        if key not in keys:
            close = get_close_matches(str(key), keys, 1)
            cure = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(keys)}."
            raise InputError(f"{where}{key} is an unknown key. {cure}")
        if key == "threshold":
            _score(value, where + key)
        elif key == "categories":
            for category, score in _as_table(value, where + key).items():
                _score(score, f"{where}categories.{category}")
        elif key in LISTS and not (
            isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        ):
            raise InputError(f'{where}{key} is a list of texts in quotes, such as ["one", "another"].')


def _as_table(value: Any, where: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} is a section, with its name in square brackets and its keys below it.")
    return value


def _score(value: Any, where: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 1:
        raise InputError(f"{where} is a score above 0 and up to 1, not {value!r}.")
    return value
