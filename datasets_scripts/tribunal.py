"""League of Legends' Tribunal (Ave et al. 2026): game chat with real reports, and a label on each line."""

import csv
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import datasets

from .bag_records import Message, bag_features, bag_record

# A loading script gets only the files that it imports itself.
from .errors import SourceError as SourceError
from .sources import find_source

FILE = "2_16000_chatlogs_english_only.csv"
TEST_SHARE = 0.25  # of the matches
VALIDATION_SHARE = 0.15

DESCRIPTION = """\
The chat of League of Legends matches that came before its Tribunal. A bag is all that one player wrote in one
match, and its label is whether that player was reported. All the players of a match are in the same split.

**A report is a weak label.** Players were also reported for how they played, so a reported bag may hold no
abuse. Each match has at most one reported player, so **many clear bags hold abuse**. Lines that name no match
or player are left out: the file has 116 of them.

- **Source:** Ave et al. 2026, https://github.com/irdin-pekaric/esorics26_toxicity
- **Labelled by:** the players who reported, for the bags, and that paper's annotators, for the lines.
- **Terms:** MIT.
"""


@dataclass
class TribunalConfig(datasets.BuilderConfig):
    """`seed` deals the matches into the splits."""

    seed: int = 0


class Tribunal(datasets.GeneratorBasedBuilder):
    """Builds the dataset `tribunal`."""

    VERSION = datasets.Version("1.0.0")
    BUILDER_CONFIG_CLASS = TribunalConfig

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=DESCRIPTION, features=bag_features(), license="mit")

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        matches = read_matches(self.config.data_dir)
        random.Random(self.config.seed).shuffle(matches)
        test_end = round(TEST_SHARE * len(matches))
        validation_end = test_end + round(VALIDATION_SHARE * len(matches))
        splits = {
            "train": matches[validation_end:],
            "validation": matches[test_end:validation_end],
            "test": matches[:test_end],
        }
        return [datasets.SplitGenerator(name, gen_kwargs={"matches": tuple(splits[name])}) for name in splits]

    def _generate_examples(self, matches: tuple[list[dict[str, Any]], ...]) -> Iterator[tuple[int, Any]]:
        yield from enumerate(bag for match in matches for bag in match)


def read_matches(data_dir: str | None) -> list[list[dict[str, Any]]]:
    """Give each match as a list of bags, one for each player who wrote in it."""
    matches: dict[str, dict[str, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    with find_source("lol_tribunal", FILE, data_dir).open(encoding="utf-8-sig", newline="") as file:
        for line in csv.DictReader(file, delimiter=";"):
            if line["chatlog_id"]:
                match = line["chatlog_id"].removesuffix(".0")
                # Both teams may play the same champion.
                side = "enemy" if line["association_to_offender"] == "enemy" else "ally"
                matches[match][f"{match}-{side}-{line['champion_name']}"].append(line)
    return [[_player(bag_id, lines) for bag_id, lines in players.items()] for players in matches.values()]


def _player(bag_id: str, lines: list[dict[str, str]]) -> dict[str, Any]:
    messages = [Message(line["id"], line["message"], int(line["label"])) for line in lines]
    was_reported = any(line["association_to_offender"] == "offender" for line in lines)
    return bag_record(bag_id, messages) | {"label": int(was_reported)}
