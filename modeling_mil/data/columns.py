"""Which column holds what."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from ..errors import InputError
from .options import WHAT_WE_READ, ReadOptions

# Each role's usual names, best first. Names in one string are equally good.
USUAL_NAMES = {
    "text": ["texts", "text message messages body content", "tweet comment commenttext document article"],
    "bag": [
        "bagid threadid conversationid linkid chatid",
        "thread conversation",
        "userid accountid",
    ],
    "label": ["label baglabel reported", "isreported offensive"],
    "instance_label": ["instancelabels instancelabel messagelabel"],
    "instance_id": ["instanceids instanceid messageid", "commentid tweetid", "id"],
    "author": ["instanceauthors author", "username user sender", "authorid userid"],
    "time": ["instancetimes time timestamp createdat createdutc", "date"],
}
ALL_NAMES = {name for tiers in USUAL_NAMES.values() for tier in tiers for name in tier.split()}
# These only reach the output, so a tie among them is not worth stopping for.
DECORATIVE = ("instance_id", "author", "time")


@dataclass(frozen=True)
class Columns:
    """Which of a file's columns has each role."""

    text: str
    listed: bool  # a row holds a list of texts
    bag: str | None
    label: str | None
    instance_label: str | None
    instance_id: str | None
    author: str | None
    time: str | None

    def __str__(self) -> str:
        roles = {role: getattr(self, role) for role in USUAL_NAMES}
        return ", ".join(f"{role.replace('_', ' ')} = {name!r}" for role, name in roles.items() if name)

    def unused(self, names: Collection[str]) -> list[str]:
        """Give the columns that have no role."""
        return [name for name in names if name not in vars(self).values() and name != "Unnamed: 0"]


@lru_cache(maxsize=1024)
def plain(name: str) -> str:
    """Give a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


@cache
def names_of(role: str, tiers: int | None = None) -> frozenset[str]:
    """Give the usual names of a role's column, or only those of its best `tiers`."""
    return frozenset(" ".join(USUAL_NAMES[role][:tiers]).split())


def may_have_role(name: str, options: ReadOptions) -> bool:
    """Say whether a column's name could give it a role."""
    return bool(header_merit([name, name.rpartition(".")[2]], options)) or plain(name).endswith("labels")


def header_merit(cells: Collection[str], options: ReadOptions) -> int:
    """Count the cells of a row that look like column names."""
    named = {plain(name) for role in USUAL_NAMES if (name := getattr(options, f"{role}_column"))}
    return len({plain(cell) for cell in cells} & (ALL_NAMES | named))


def choose_columns(is_list: Mapping[str, bool], options: ReadOptions, where: str, labels: bool) -> Columns:
    """Give the columns their roles. `is_list` says of each column whether it holds lists."""
    chooser = Chooser(is_list, options, where)
    text = chooser.choose("text", is_list)
    if text is None:
        raise InputError(
            f"{where}: no column of texts among {_listing(is_list)}. Call it `texts` (a list) or "
            f"`text`, or name it with --text_column. {WHAT_WE_READ}"
        )
    listed = is_list[text]
    of_bags = [name for name in is_list if not is_list[name]]
    of_instances = [name for name in is_list if is_list[name] == listed]
    row_is_bag = listed or options.split_sentences
    # Where a row is a whole bag, its own `id` is the bag's.
    bag = chooser.choose("bag", of_bags, first=["id"] if row_is_bag else [])
    nested_label = ["label labels"] if listed else []
    columns = Columns(
        text,
        listed,
        bag,
        label=chooser.choose("label", of_bags) if labels else None,
        instance_label=chooser.choose("instance_label", of_instances, last=nested_label) if labels else None,
        **{role: chooser.choose(role, of_instances) for role in DECORATIVE},
    )
    is_account = bag and plain(bag) in names_of("author") and not (columns.author or options.author_column)
    return replace(columns, author=bag) if is_account else columns


class Chooser:
    """Gives each column at most one role by its name, after the roles that flags gave."""

    def __init__(self, names: Collection[str], options: ReadOptions, where: str) -> None:
        self.names = names
        self.where = where
        self.asked = {role: getattr(options, f"{role}_column") for role in USUAL_NAMES}
        self.taken = {name for name in names for asked in self.asked.values() if _same(name, asked)}

    def choose(
        self, role: str, among: Collection[str], first: Collection[str] = (), last: Collection[str] = ()
    ) -> str | None:
        """Give the column for a role, or None.

        `first` and `last` are names to try before and after the usual.
        """
        if asked := self.asked[role]:
            return self._named(role, asked)
        for tier in [*first, *USUAL_NAMES[role], *last]:
            found = self._matching(tier.split(), among)
            found = [name for name in found if name != "_id"] or found  # MongoDB adds it beside one's own
            if len(found) > 1 and role not in DECORATIVE:
                raise InputError(
                    f"{self.where}: both {found[0]!r} and {found[1]!r} could be the {role} column. "
                    f"Choose with --{role}_column."
                )
            if found:
                self.taken.add(found[0])
                return found[0]
        return None

    def _matching(self, usual: list[str], among: Collection[str]) -> list[str]:
        free = [name for name in among if name not in self.taken]
        if whole := [name for name in free if plain(name) in usual]:
            return whole
        # In nested JSON, `thread.id` matches as a whole and `messages.text` by its end.
        nested = [name for name in free if "." in name and plain(name) not in ALL_NAMES]
        ends = [name for name in nested if plain(name.rpartition(".")[2]) in usual]
        return [name for name in ends if name.count(".") == min(end.count(".") for end in ends)]

    def _named(self, role: str, asked: str) -> str | None:
        if asked in self.names:
            return asked
        if (unwrapped := asked.partition(".$")[0]) in self.names:
            return unwrapped
        if found := [name for name in self.names if _same(name, asked)]:
            return found[0]
        if asked.lower() == "none":
            return None
        raise InputError(
            f"{self.where}: no column {asked!r}. Give --{role}_column one of {_listing(self.names)}."
        )


def _same(name: str, asked: str | None) -> bool:
    return asked is not None and plain(name) == plain(asked)


def _listing(names: Collection[str]) -> str:
    return ", ".join(repr(name[:40]) for name in list(names)[:30]) or "no columns"
