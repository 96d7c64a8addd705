"""Accounts, ranked by their messages' flags."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from scipy.special import betaincinv

from ..errors import InputError

PRIOR_MESSAGES = 10  # every account starts as if it had written this many, flagged at the platform's own rate
DOUBT = 0.05


@dataclass
class Account:
    """The counts of one author's messages and flags."""

    messages: int = 0
    flags: int = 0
    categories: Counter[str] = field(default_factory=Counter)
    worst: tuple[float, str, str] = (-1.0, "", "")  # its score, conversation and text


def rank_authors(predictions: Iterable[Mapping[str, Any]]) -> tuple[list[dict[str, Any]], int]:
    """Give a row for each author, the riskiest first, and the number of messages that have no author.

    The risk is a lower bound on the share of an account's messages that get flagged: the 5% point of its beta
    posterior. So one bad message proves little, and many harmless ones add nothing.
    """
    accounts: dict[str, Account] = defaultdict(Account)
    unsigned = 0
    categories = dict[str, float]()
    for bag in predictions:
        for message in bag["instances"]:
            if not message.get("author"):
                unsigned += 1
                continue
            account = accounts[message["author"]]
            categories = message.get("categories") or {}
            account.messages += 1
            account.flags += message["flagged"]
            account.worst = max(account.worst, (message["score"], bag["id"], message["text"]))
            account.categories.update(message.get("category_flags", []) if message["flagged"] else [])
    if not accounts:
        raise InputError("These predictions name no author. Score again with --author_column.")
    rate = (sum(account.flags for account in accounts.values()) + 1) / (
        sum(account.messages for account in accounts.values()) + 2
    )
    rows = [
        {
            "author": author,
            "risk": round(_risk(account, rate), 4),
            "messages": account.messages,
            "flags": account.flags,
            **{name: account.categories[name] for name in categories},
            **dict(zip(("worst_score", "worst_conversation", "worst_message"), account.worst, strict=True)),
        }
        for author, account in accounts.items()
    ]
    return sorted(rows, key=lambda row: (row["risk"], row["worst_score"]), reverse=True), unsigned


def _risk(account: Account, rate: float) -> float:
    flagged = account.flags + PRIOR_MESSAGES * rate
    clear = account.messages - account.flags + PRIOR_MESSAGES * (1 - rate)
    return float(betaincinv(flagged, clear, DOUBT)) if account.flags else 0.0
