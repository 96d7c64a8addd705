"""Which cards a reviewer's filters give, and in which order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from .marking import MARKED
from .rows import SEVERE_RANK
from .search import equals, holds
from .tables import REPORT, SAMPLE, cards, conversations, marks, messages, tags

PAGE_SIZE = 30
REPORTS_IN_VIEW = 10
KINDS = {"flags": cards.c.kind != SAMPLE, "reports": cards.c.kind == REPORT, "sample": cards.c.kind == SAMPLE}


@dataclass(frozen=True)
class Filters:
    """Which cards a reviewer has asked to see."""

    view: str = "flags"  # which is flags and reports; or "reports", or "sample"
    state: str = "open"
    category: str = ""
    author: str = ""
    search: str = ""


def page(
    connection: sa.Connection, filters: Filters, after: Sequence[float] | None
) -> tuple[list[int], list[float] | None]:
    """Give some cards' numbers, the worst first, and where the next page starts.

    However many flags are severe, the first page also shows some reports. A later page may repeat those.
    """
    query = sa.select(cards.c.rank, cards.c.number).where(*_conditions(filters))
    query = query.order_by(cards.c.rank.desc(), cards.c.number.desc())
    rest = (
        query.where(sa.tuple_(cards.c.rank, cards.c.number) < (after[0], int(after[1]))) if after else query
    )
    found = connection.execute(rest.limit(PAGE_SIZE + 1)).all()
    numbers = [card.number for card in found[:PAGE_SIZE]]
    if not after and len(found) > REPORTS_IN_VIEW and found[REPORTS_IN_VIEW].rank >= SEVERE_RANK:
        reported = connection.execute(query.where(cards.c.kind == REPORT).limit(REPORTS_IN_VIEW))
        numbers[REPORTS_IN_VIEW:REPORTS_IN_VIEW] = [card.number for card in reported]
    return list(dict.fromkeys(numbers)), list(found[PAGE_SIZE - 1]) if len(found) > PAGE_SIZE else None


def count_by_author(connection: sa.Connection, author: str) -> dict[str, int]:
    """Count an author's messages in the whole queue."""
    query = sa.select(
        sa.func.count().label("messages"),
        sa.func.count().filter(messages.c.flagged).label("flagged"),
        sa.func.count().filter(messages.c.label == 1).label("confirmed"),
    )
    is_theirs = equals(messages.c.author, author) & messages.c.copy_of.is_(None)
    return dict(connection.execute(query.where(is_theirs)).mappings().one())


def _conditions(filters: Filters) -> list[Any]:
    on_card = sa.exists().select_from(MARKED).where(marks.c.card == cards.c.number)
    in_conversation = sa.exists().where(messages.c.conversation == cards.c.conversation)
    by_author = equals(messages.c.author, filters.author) if filters.author else sa.true()
    conditions: list[Any] = [KINDS[filters.view]]
    if filters.state != "all":
        conditions.append(cards.c.is_open == (filters.state == "open"))
    if filters.state == "decided":  # an erased card is closed too
        conditions.append(on_card.where(messages.c.label.is_not(None)))
    if filters.category and filters.view != "sample":  # there a category would give the flag away
        named = tags.c.name.in_([filters.category, f"category:{filters.category}"])
        conditions.append(
            on_card.where(sa.exists().where(tags.c.message == messages.c.number, named), by_author)
        )
    elif filters.author:
        conditions.append((on_card if filters.view == "sample" else in_conversation).where(by_author))
    if query := filters.search:
        is_found = (
            holds(messages.c.text, query) | equals(messages.c.author, query) | equals(messages.c.id, query)
        )
        is_named = sa.exists().where(
            conversations.c.number == cards.c.conversation, holds(conversations.c.id, query)
        )
        conditions.append(in_conversation.where(is_found) | is_named)
    return conditions
