"""Threads such as a platform has, made of OLID's tweets. They carry bag labels only."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

from datasets_scripts.bag_records import Message
from datasets_scripts.olid_tweets import read_olid
from modeling_mil.atomic import staged

CLEAN_THREADS_PER_REPORT = 10
SHARES = {"train": 0.9, "validation": 0.1}


@dataclass(frozen=True)
class Platform:
    """An offensive thread has one or two witnesses.

    Args:
        size: Messages in each thread.
        reports: Reported threads, in training and validation together.
        false: The share of reports that are about a clean thread.
        unreported: The share of offensive threads that nobody reported.
    """

    size: int = 8
    reports: int = 900
    false: float = 0.0
    unreported: float = 0.0

    def threads(self, tweets: list[Message], share: float) -> list[dict[str, object]]:
        """Make reported and unreported threads from the tweets, with that share of the platform's reports."""
        rng = random.Random(0)
        clear, offensive = ([tweet.text for tweet in tweets if tweet.label == label] for label in (0, 1))
        reports = round(self.reports * share)
        true = round(reports * (1 - self.false))
        missed = round(true * self.unreported / (1 - self.unreported))
        # Whether each is offensive, and its label.
        kinds = [(1, 1)] * true + [(0, 1)] * (reports - true) + [(1, 0)] * missed
        kinds += [(0, 0)] * (CLEAN_THREADS_PER_REPORT * reports)
        threads = []
        for is_offensive, label in rng.sample(kinds, len(kinds)):
            texts = rng.sample(offensive, rng.randint(1, 2) * is_offensive)
            texts += rng.sample(clear, self.size - len(texts))
            threads.append({"texts": rng.sample(texts, len(texts)), "label": label})
        return threads

    def write(self, folder: Path) -> None:
        """Each split's threads are made of that split's tweets."""
        tweets = read_olid(None, seed=0)
        with staged(folder) as draft:
            draft.mkdir()
            for split, share in SHARES.items():
                lines = (json.dumps(thread) + "\n" for thread in self.threads(tweets[split], share))
                (draft / f"{split}.jsonl").write_text("".join(lines), encoding="utf-8")
