import csv
import io
import json
from pathlib import Path

import pytest

from modeling_mil.inference.prediction_files import SavedPredictions
from modeling_mil.model.flags import Policy
from tests import toys
from tests.review.test_page import prediction


def messages(printed):
    return [message for bag in toys.read_jsonl(printed) for message in bag["instances"]]


@pytest.mark.parametrize(
    ("scores", "share", "flags"),
    [
        ([0.1, 0.9, 0.5, 0.7], 0.5, 2),
        ([0.1, 0.9, 0.7, 0.7], 0.5, 1),
        ([0.1, 0.9], 0.01, 1),
        ([0.0, 0.2], 1, 1),
        ([0.7, 0.7, 0.7], 0.5, 0),
    ],
)
def test_a_share_is_not_exceeded_but_by_the_top_score(scores, share, flags):
    saved = SavedPredictions(Path(toys.write_jsonl("saved.jsonl", [prediction("a", *scores)])))
    [bag] = saved.under(Policy(), share)
    assert (
        sorted(message["score"] for message in bag["instances"] if message["flagged"])
        == sorted(scores)[len(scores) - flags :]
    )


def test_a_share_and_its_threshold_flag_the_same_top_messages_in_every_command(mil, model_dir, train_file):
    command = ["predict", train_file, "--model", model_dir]
    by_share = mil(*command, "--flag_share", 0.05).out
    flagged = sorted(message["score"] for message in messages(by_share) if message["flagged"])
    assert 0.03 < len(flagged) / len(messages(by_share)) <= 0.05
    assert flagged == sorted(message["score"] for message in messages(by_share))[-len(flagged) :]
    assert mil(*command, "--threshold", flagged[0]).out == by_share
    metrics = json.loads(mil("evaluate", *command[1:], "--flag_share", 0.05).out)
    assert (metrics["instance_precision"], metrics["instance_recall"]) == (1, len(flagged) / 80)
    mil(*command, "--output", "all.jsonl")
    mil("review", "all.jsonl", "--flag_share", 0.05)
    with open("report.html", encoding="utf-8") as page:
        assert page.read().count('"flagged": true') == 2 * len(flagged)
    assert "not both" in mil(*command, "--flag_share", 0.1, "--threshold", 0.5, code=2).err
    assert "0.005" in mil(*command, "--flag_share", 5, code=2).err


def test_neither_one_message_nor_chattiness_tops_the_authors(mil):
    counts = {"once": (1, 1), "chatty": (12, 600), "=bully()": (6, 12), "quiet": (0, 50), None: (0, 3)}
    instances = [
        {
            "text": f"m{n}",
            "score": 0.9 - n / 1000 if n < flags else 0.1,
            "flagged": n < flags,
            "author": author,
        }
        | {"categories": {"insult": 0.2, "threat": 0.8}, "category_flags": ["threat"]}
        for author, (flags, total) in counts.items()
        for n in range(total)
    ]
    toys.write_jsonl("scored.jsonl", [{"id": "t", "score": 0.9, "flagged": True, "instances": instances}])
    done = mil("authors", "scored.jsonl")
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert (rows[0]["author"], rows[-1]["author"]) == (
        "'=bully()",
        "quiet",
    ) and "3 messages have no author" in done.err
    assert [rows[0][key] for key in ("messages", "flags", "threat", "insult", "worst_message")] == [
        "12",
        "6",
        "6",
        "0",
        "m0",
    ]
