"""The words that tell the half of the day in a time stamp, from Unicode's locale data."""

import re
import unicodedata
from functools import cache

# The starter's languages, and some regions and scripts that have words of their own.
LOCALES = (
    *("ar", "cs", "de", "en", "es", "fa", "fr", "hi", "id", "it", "ja", "ko", "nl", "pl", "pt", "ru", "sv"),
    *("th", "tr", "uk", "vi", "zh", "zh_Hant", "pt_PT", "es_419"),
)
HALVES = {"am": set(range(12)), "pm": set(range(12, 24))}


def hour_of_day(hour: int, mark: str) -> int:
    """Give the hour from 0 to 23. A `mark` that tells no half, such as "Uhr", leaves it as it is."""
    key = _plain(mark)
    if not key or hour > 12:
        return hour
    hours = HALVES.get(key) or _hours_by_mark().get(key)
    if not hours:
        return hour
    # People stretch a word such as "evening" by an hour or two, so the nearer reading wins.
    return min(hour % 12, hour % 12 + 12, key=lambda reading: min(_apart(reading, other) for other in hours))


def _apart(first: int, second: int) -> int:
    return min((first - second) % 24, (second - first) % 24)


def _plain(mark: str) -> str:
    return re.sub(r"[\s.,،\u200e\u200f]", "", unicodedata.normalize("NFC", mark)).casefold()


@cache
def _hours_by_mark() -> dict[str, set[int]]:
    from babel import Locale

    halves: dict[str, set[int]] = {}
    periods: dict[str, set[int]] = {}
    for locale in map(Locale.parse, LOCALES):
        rules = locale.day_period_rules.get(None, {})
        for context in locale.day_periods.values():
            for name, mark in (pair for width in context.values() for pair in width.items()):
                if name in HALVES:
                    halves.setdefault(_plain(mark), HALVES[name])
                for rule in rules.get(name, ()):
                    periods.setdefault(_plain(mark), set()).update(_hours_of(rule))
    return periods | halves


def _hours_of(rule: dict[str, int]) -> list[int]:
    if "at" in rule:
        return [rule["at"] // 3600]
    first = rule["from"] // 3600
    length = (rule["before"] // 3600 - first) % 24
    return [(first + step) % 24 for step in range(length)]
