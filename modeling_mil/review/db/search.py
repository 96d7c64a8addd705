"""Comparing texts in any case. A PostgreSQL in the C locale can lower only ASCII by itself."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from .tables import Words


class Lowered(FunctionElement[str]):
    """SQL that lowers a text's case. Its other arguments are more capitals, each with its small letter."""

    type = Words()
    inherit_cache = True


@compiles(Lowered, "sqlite")
def _in_sqlite(element: Lowered, compiler: Any, **settings: Any) -> str:
    return compiler.process(sa.func.lower(next(iter(element.clauses))), **settings)


@compiles(Lowered, "postgresql")
def _in_postgresql(element: Lowered, compiler: Any, **settings: Any) -> str:
    text, capitals, small = element.clauses
    return compiler.process(sa.func.translate(sa.func.lower(text), capitals, small), **settings)


def holds(column: sa.Column[str], query: str) -> sa.ColumnElement[bool]:
    """Match the rows whose column holds the query, in any case."""
    return _lowered(column, query).contains(query.lower(), autoescape=True)


def equals(column: sa.Column[str], query: str) -> sa.ColumnElement[bool]:
    """Match the rows whose column equals the query, in any case."""
    return _lowered(column, query) == query.lower()


def _lowered(column: sa.Column[str], query: str) -> sa.ColumnElement[str]:
    letters = "".join(letter for letter in query.lower() if letter.islower() and len(letter.upper()) == 1)
    if letters.isascii():
        return sa.func.lower(column, type_=Words())
    return Lowered(column, letters.upper(), letters)
