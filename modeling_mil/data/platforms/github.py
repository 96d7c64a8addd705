"""The comments of GitHub's issues and pull requests, from its REST API."""

from collections.abc import Iterator

from . import BOT, Export, Post, has, utc

TITLE = "GitHub"


def recognises(export: Export) -> bool:
    return any(has(export.first, key, "body", "user") for key in ("issue_url", "pull_request_url"))


def read(export: Export) -> Iterator[Post]:
    for comment in export.records():
        *_, owner, repo, _, number = (comment.get("issue_url") or comment["pull_request_url"]).split("/")
        user = comment["user"] or {}
        kind = BOT if user.get("type") == "Bot" else None
        yield Post(
            f"{owner}/{repo}#{number}",
            comment["body"],
            user.get("login"),
            comment["id"],
            utc(comment.get("created_at")),
            kind,
        )
