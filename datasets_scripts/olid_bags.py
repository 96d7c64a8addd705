"""OLID-bags: OLID's tweets in bags of 2 to 8 on one topic, rebuilt from Liu et al. 2022, §5.1."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import datasets
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfVectorizer

from .bag_records import Message, bag_features, bag_record

# A loading script gets only the files that it imports itself, and reads a comment on the line as a URL.
from .errors import SourceError as SourceError
from .olid_tweets import PROVENANCE, read_olid
from .sources import find_source as find_source

TWEETS_PER_CLUSTER = 20
BAG_SIZES = range(2, 9)

DESCRIPTION = f"""\
OLID's tweets in bags of 2 to 8, rebuilt by the recipe of Liu et al. (2022), whose own release we did
not find. Each split is clustered by k-means on TF-IDF, about 20 tweets a cluster, and each cluster
gives one bag of each size. Bags of one split share tweets. Splits share none: validation is a tenth
of OLID's training file, and training tweets whose text is also in the test file are left out.

{PROVENANCE}"""


@dataclass
class OlidBagsConfig(datasets.BuilderConfig):
    """`seed` decides everything. Another `draw` clusters and bags the test tweets anew."""

    seed: int = 0
    draw: int = 0


class OlidBags(datasets.GeneratorBasedBuilder):
    """Builds the dataset `olid_bags`."""

    VERSION = datasets.Version("1.0.0")
    BUILDER_CONFIG_CLASS = OlidBagsConfig

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=DESCRIPTION, features=bag_features())

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        return [
            datasets.SplitGenerator(name=split, gen_kwargs={"tweets": tuple(tweets), "split": split})
            for split, tweets in read_olid(self.config.data_dir, self.config.seed).items()
        ]

    def _generate_examples(self, tweets: tuple[Message, ...], split: str) -> Iterator[tuple[int, Any]]:
        draw = self.config.draw if split == "test" else 0
        yield from enumerate(draw_bags(list(tweets), split, self.config.seed, draw))


def draw_bags(tweets: list[Message], split: str, seed: int, draw: int) -> list[dict[str, Any]]:
    """Draw one bag of each size from each cluster. A small cluster caps the size, and one tweet is no bag."""
    rng = random.Random(f"{seed} {split} {draw}")
    bags = [
        rng.sample(cluster, min(size, len(cluster)))
        for cluster in _clusters(tweets, rng.getrandbits(32))
        if len(cluster) >= BAG_SIZES.start
        for size in BAG_SIZES
    ]
    return [bag_record(f"{split}-{number}", bag) for number, bag in enumerate(bags)]


def _clusters(tweets: list[Message], seed: int) -> list[list[Message]]:
    vectors = TfidfVectorizer().fit_transform([tweet.text for tweet in tweets])
    count = max(1, round(len(tweets) / TWEETS_PER_CLUSTER))
    clusters = defaultdict(list)
    for tweet, cluster in zip(tweets, KMeans(count, random_state=seed).fit_predict(vectors), strict=True):
        clusters[cluster].append(tweet)
    return list(clusters.values())
