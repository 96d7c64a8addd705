"""The `datasets` library stores a label as its name's place, and the first name may be the offensive one."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..columns import names_of, plain

logger = logging.getLogger(__name__)
OFFENSIVE = re.compile(
    r"off|toxic|abus|hate|report|harass|unsafe|bad|rude|insult|flag|spam|yes|true|1$", re.IGNORECASE
)


def with_class_names(
    rows: Iterable[dict[str, Any]], features: Mapping[str, Any], positive_label: str | None
) -> Iterator[dict[str, Any]]:
    """Give labels by name and not by number, where `positive_label` is one of them or 0 seems offensive."""
    columns = {}
    for column, feature in features.items():
        names = feature.get("feature", feature).get("names") if isinstance(feature, dict) else None
        if not isinstance(names, list):
            continue
        if positive_label:
            needs_names = positive_label.casefold() in map(str.casefold, names)
        else:
            needs_names = bool(OFFENSIVE.match(names[0]))
        if needs_names:
            columns[column] = dict(enumerate(names))
        elif plain(column) in names_of("label") and not positive_label:
            logger.info("In %r, %r counts as offensive. --positive_label names another.", column, names[-1])
    for row in rows:
        for column, named in columns.items():
            row[column] = (
                [*map(named.get, row[column])] if isinstance(row[column], list) else named.get(row[column])
            )
        yield row
