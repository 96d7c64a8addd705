"""A community's `policy.toml`, and the flags of a command, to one `Policy`."""

import tomllib
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..model.flags import Policy
from .phrases import Phrases

PolicySource = str | PathLike[str] | Mapping[str, Any] | None


def read_policy(
    source: PolicySource, threshold: float | None = None, ignore_categories: Sequence[str] = ()
) -> Policy:
    """Read and check a policy.

    `source` is a file, or the same keys as a dict. `threshold` and `ignore_categories` override those keys.
    """
    if isinstance(source, str | PathLike):
        name = str(source)
        table = _read_toml(Path(source))
    else:
        name = "The policy"
        table = dict(source or {})
    if table:
        from .policy_file import check_policy  # pydantic is slow to import

        check_policy(table, name)
    sections = table.pop("conversations", {})
    if threshold is not None:
        if isinstance(threshold, bool) or not isinstance(threshold, int | float) or not 0 < threshold <= 1:
            raise InputError(f"The threshold is a score above 0 and up to 1, not {threshold!r}.")
        table["threshold"] = threshold
    if ignore_categories:
        table["ignore_categories"] = (
            [ignore_categories] if isinstance(ignore_categories, str) else ignore_categories
        )

    return _policy_of(table, sections, name)


def _policy_of(table: dict[str, Any], sections: Mapping[str, Any], name: str) -> Policy:
    """Build the policy from its checked keys. `sections` holds the keys for each pattern of ids."""

    @cache
    def phrases(key: str, listed: tuple[str, ...]) -> Phrases | None:
        try:
            return Phrases(listed) if listed else None
        except ValueError as error:
            raise InputError(f"{name}: in {key}, {error}. Leave it out.") from error

    def policy(section: Mapping[str, Any], conversations: Mapping[str, Policy]) -> Policy:
        """A section's keys replace the file's, but it can only add to what is always flagged."""
        keys = table | dict(section)
        always_flag = (*table.get("always_flag", ()), *section.get("always_flag", ()))
        return Policy(
            threshold=keys.get("threshold"),
            ignore_categories=tuple(keys.get("ignore_categories", ())),
            categories={**table.get("categories", {}), **section.get("categories", {})},
            always_flag=phrases("always_flag", always_flag),
            harmless=phrases("harmless", tuple(keys.get("harmless", ()))),
            trusted_authors=tuple(keys.get("trusted_authors", ())),
            conversations=conversations,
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


def _read_toml(path: Path) -> dict[str, Any]:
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
