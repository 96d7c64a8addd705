"""OLID (Zampieri et al. 2019), with each tweet as a bag of one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import datasets

from .bag_records import Message, bag_features, bag_record

# A loading script gets only the files that it imports itself, and reads a comment on the line as a URL.
from .errors import SourceError as SourceError
from .olid_tweets import PROVENANCE, read_olid
from .sources import find_source as find_source

DESCRIPTION = f"""\
OLID's tweets, each a bag of one. In the config `a`, the default, a label of 1 is offensive. The config
`b` holds the offensive tweets alone, and there 1 is targeted. The training file is split 4:1 into train
and validation, as in Lim and Tayyar Madabushi (2020).

{PROVENANCE}"""


@dataclass
class OlidConfig(datasets.BuilderConfig):
    """The name is the sub-task, and `seed` chooses the validation tweets."""

    seed: int = 0


class Olid(datasets.GeneratorBasedBuilder):
    """Builds the dataset `olid`."""

    VERSION = datasets.Version("1.0.0")
    BUILDER_CONFIG_CLASS = OlidConfig
    BUILDER_CONFIGS = [OlidConfig("a"), OlidConfig("b")]
    DEFAULT_CONFIG_NAME = "a"

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=DESCRIPTION, features=bag_features())

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        splits = read_olid(self.config.data_dir, self.config.seed, self.config.name, validation_share=0.2)
        return [datasets.SplitGenerator(name, gen_kwargs={"tweets": tuple(splits[name])}) for name in splits]

    def _generate_examples(self, tweets: tuple[Message, ...]) -> Iterator[tuple[int, Any]]:
        yield from enumerate(bag_record(tweet.id, [tweet]) for tweet in tweets)
