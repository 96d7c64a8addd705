"""GitHub's issues and pull requests, with their comments and reviews, from its REST API."""

from collections.abc import Iterator
from typing import Any

from . import BOT, Export, Post, each, has, utc

TITLE = "GitHub"
SHAPES = [
    ("issue_url", "body", "user"),
    ("pull_request_url", "body", "user"),
    ("repository_url", "title", "user"),
]


def recognises(export: Export) -> bool:
    """Say whether the file is of this platform."""
    first = list(_unpaged(export.outline[:3])) if isinstance(export.outline, list) else [export.top]
    return any(has(record, *keys) for record in first[:20] for keys in SHAPES)


def read(export: Export) -> Iterator[Post]:
    """Yield a post for each entry of the file."""
    return each(_unpaged(export.records()), _posts, export.name)


def _unpaged(records: Any) -> Iterator[Any]:
    """Pages may be joined into one list, or be a list each."""
    for record in records:
        yield from record if isinstance(record, list) else [record]


def _posts(entry: dict[str, Any]) -> Iterator[Post]:
    address = (
        entry.get("issue_url")
        or entry.get("pull_request_url")
        or f"{entry['repository_url']}/issues/{entry['number']}"
    )
    (*_, owner, repo, _, number) = address.split("/")
    user = entry["user"] or {}
    kind = BOT if user.get("type") == "Bot" else None
    time = utc(entry.get("created_at") or entry.get("submitted_at"))
    post = Post(
        f"{owner}/{repo}#{number}",
        entry.get("body"),
        user.get("login"),
        entry["id"],
        time,
        kind,
        opens="title" in entry,
    )
    yield from post.beside("title", entry.get("title"))
    yield post
