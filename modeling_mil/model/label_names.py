"""What the names of a stock classifier's labels say: which are offence, and of which kind."""

import re
from collections.abc import Sequence

from .errors import ModelError

SEVERE = "severe"  # the overall score is never below this category's
SEVERE_TOXICITY = "severe_toxicity"  # Perspective's attribute, which is not grave as our `severe` is
GENERAL = {"toxic", "toxicity", "offensive", "offence", "offense", "off", "abusive", "abuse", "unsafe"}
KINDS = {
    "insult": {"insult", "insults", "harassment", "bullying", "cyberbullying", "personalattack"},
    "threat": {"threat", "threats", "threatening", "violence", "violent"},
    "hate": {"hate", "hateful", "hatespeech", "identityhate", "identityattack", "racism", "sexism", "sexist"},
    "profanity": {"profanity", "profane", "obscene", "obscenity"},
    "sexual": {"sexual", "sexualexplicit", "sexuallyexplicit", "nsfw"},
    SEVERE_TOXICITY: {"severe", "severetoxic", "severetoxicity"},
}
CLEAR = re.compile(r"(no[nt]?)\w*|neutral|neither|clean|clear|safe|ok|benign|acceptable|harmless")
# A category is a column beside these.
RESERVED = {
    "text",
    "score",
    "flagged",
    "model",
    "author",
    "time",
    "start",
    "end",
    "messages",
    "flags",
    "risk",
}


def kind_of(label: str) -> str | None:
    """Give the kind of offence that a label names, however it is spelt."""
    return next((kind for kind, names in KINDS.items() if _plain(label) in names), None)


def category_name(label: str) -> str:
    """Keep a label's name, unless that name means something else to us."""
    return f"{label} (label)" if label in RESERVED or label == SEVERE else label


def choose_offensive(name: str, labels: Sequence[str], given: Sequence[str], is_softmax: bool) -> list[str]:
    """Give the labels that make the overall score: those that were given, or else those whose names tell."""
    if unknown := [label for label in given if label not in labels]:
        raise ModelError(f"{name} has no label {unknown[0]!r}. {how_to_choose(labels)}")
    chosen = list(dict.fromkeys(given)) or _named_offensive(labels, is_softmax)
    if not chosen:
        raise ModelError(f"The labels of {name} don't tell which is offensive. {how_to_choose(labels)}")
    if is_softmax and len(chosen) == len(labels):
        raise ModelError(
            f"{name} chooses among its labels, so they can't all be offensive. {how_to_choose(labels)}"
        )
    return chosen


def how_to_choose(labels: Sequence[str]) -> str:
    """Say how to name the offensive labels."""
    return (
        f"Its labels are {', '.join(labels)}. Name the offensive ones, as in --offensive_label "
        f"{labels[-1]!r}, or in Python offensive_labels=[{labels[-1]!r}]."
    )


def _named_offensive(labels: Sequence[str], is_softmax: bool) -> list[str]:
    general = [label for label in labels if _plain(label) in GENERAL]
    known = [label for label in labels if label in general or kind_of(label)]
    if not is_softmax:
        return general or known  # a general label covers the kinds
    others = [label for label in labels if label not in known]
    # One class must be the clear one. Among several, an unknown name might be a kind of offence.
    return known if len(others) <= 1 or all(CLEAR.fullmatch(_plain(label)) for label in others) else []


def _plain(label: str) -> str:
    return re.sub(r"[\W_]|language$", "", label.casefold())
