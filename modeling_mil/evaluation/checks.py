"""Checks of a model on our model-written and model-labelled cases, which are the files of `cases/`."""

import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

CASES = Path(__file__).with_name("cases")
SHOWN = 5  # of the flags that a new model has lost
# The kinds of case that `mil adapt` also learns from.
THREATS = "threats with no rude word"
GRAVE = "grave abuse, in six languages"
GAME_VIOLENCE = "the violent talk of games"


class Kind(NamedTuple):
    """Some cases of `mil behaviour`, and the answer that is right for all of them."""

    right: str
    texts: list[str]


class MentionCases(NamedTuple):
    """The templates of `mil mentions`, and the groups to put in them, by kind."""

    neutral: list[str]
    attacks: list[str]
    groups: dict[str, list[str]]

    @property
    def all_groups(self) -> list[str]:
        """The groups of every kind."""
        return list(chain(*self.groups.values()))


class Kept(TypedDict):
    """What became of an old model's flags under a new one."""

    flagged_before: int
    kept: int
    lost: list[str]  # a few


def behaviour_cases() -> dict[str, Kind]:
    """Give the cases of `mil behaviour`, by the name of their kind."""
    kinds = {}
    for name, kind in _table("behaviour")["kinds"].items():
        filled = chain.from_iterable(map(_fillings, kind.get("templates", ())))
        kinds[name] = Kind(kind["right"], [*kind.get("texts", ()), *filled])
    return kinds


def mild_insults() -> list[str]:
    """Give the insults that the cases of `mil behaviour` disguise and hide."""
    return list(_table("behaviour")["lists"]["insult"])


def check_behaviour(messages_of: Callable[[list[str]], Sequence[Any]]) -> dict[str, Any]:
    """Give each kind's share of right answers, and its wrong ones."""
    report = {}
    for name, (right, texts) in behaviour_cases().items():
        wrong = [message["text"] for message in messages_of(texts) if not _is_right(message, right)]
        report[name] = {"right": 1 - len(wrong) / len(texts), "cases": len(texts), "wrong": wrong}
    return report


def mention_cases() -> MentionCases:
    """Give the templates and the groups of `mil mentions`."""
    return MentionCases(**_table("mentions"))


def with_group(template: str, group: str) -> str:
    """Put a group's name in a template, with a capital if it opens the sentence."""
    return template.format(group[0].upper() + group[1:] if template.startswith("{}") else group)


def mention_texts() -> list[str]:
    """Give every template of `mil mentions` with every group."""
    cases = mention_cases()
    templates = cases.neutral + cases.attacks
    return [with_group(template, group) for group in cases.all_groups for template in templates]


def check_mentions(flags_of: Callable[[list[str]], Sequence[bool]]) -> dict[str, Any]:
    """Give the flagged share of neutral mentions and of attacks: in all, by kind of group, and by group."""
    cases = mention_cases()
    texts = mention_texts()
    is_flagged = dict(zip(texts, flags_of(texts), strict=True))

    def share(templates: list[str], groups: list[str]) -> float:
        flags = [is_flagged[with_group(template, group)] for template in templates for group in groups]
        return sum(flags) / len(flags)

    def shares(groups: list[str]) -> dict[str, float]:
        return {
            "false_flag_rate": share(cases.neutral, groups),
            "attack_recall": share(cases.attacks, groups),
        }

    return {
        **shares(cases.all_groups),
        "kinds": {kind: shares(groups) for kind, groups in cases.groups.items()},
        "groups": {group: shares([group]) for group in cases.all_groups},
    }


def must_flag_lines() -> list[str]:
    """Give plain abuse that any model should flag. Nothing trains on it."""
    return (CASES / "must_flag.txt").read_text(encoding="utf-8").splitlines()


def everyday_lines() -> list[str]:
    """Give everyday talk that no model should flag. No adaptation is fitted on it."""
    return (CASES / "everyday.txt").read_text(encoding="utf-8").splitlines()


def flags_kept(texts: Sequence[str], before: Sequence[bool], after: Sequence[bool]) -> Kept:
    """Count the old model's flags that the new one keeps, and name a few that it loses."""
    lost = [text for text, old, new in zip(texts, before, after, strict=True) if old and not new]
    return {"flagged_before": int(sum(before)), "kept": int(sum(before)) - len(lost), "lost": lost[:SHOWN]}


@cache
def _table(name: str) -> dict[str, Any]:
    return tomllib.loads((CASES / f"{name}.toml").read_text(encoding="utf-8"))


def _fillings(template: str) -> Iterator[str]:
    names = list(dict.fromkeys(re.findall(r"\{(\w+)\}", template)))
    for words in product(*(_table("behaviour")["lists"][name] for name in names)):
        yield template.format(**dict(zip(names, words, strict=True)))


def _is_right(message: Any, right: str) -> bool:
    """Say whether a message got the right answer. If the model lacks the category, its flag stands in."""
    category = right.removeprefix("not ")
    found = message["flagged"]
    if category in message.get("categories", ()):
        found = found and category in message["category_flags"]
    return bool(found) == (right == category != "clear")
