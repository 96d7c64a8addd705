"""Categories and highlights, in every back end and every output."""

import csv
import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from transformers import AutoModel

import modeling_mil
from modeling_mil.model.flags import Policy
from modeling_mil.model.settings import Settings
from tests import toys
from tests.model.test_flags import record_of

TEXTS = ["nice shot", "see you clown today", "good fool", "fool " + "nice game " * 60 + "clown"]


def test_each_category_takes_its_highest_window_as_forward_does(small_starter):
    model = AutoModel.from_pretrained(small_starter)
    logits = model(**model.processor([TEXTS, ["hi"]])).category_logits.detach()
    assert logits.shape == (2, 4, 2) and (logits[1, 1:] == -100).all()
    assert (logits[0, :3] > 0).tolist() == [[False, False], [True, False], [False, True]]
    windows = [" ".join(TEXTS[3].split()[start : start + 62]) for start in (0, 47, 60)]
    torch.testing.assert_close(
        logits[0, 3], model(**model.processor([windows])).category_logits[0].amax(0), atol=1e-4, rtol=0
    )
    for backend in ("torch", "onnx"):
        messages = modeling_mil.load(small_starter, backend, precision="fp32").score(TEXTS)
        found = [
            [message["categories"]["insult"], message["categories"]["profanity"]] for message in messages
        ]
        np.testing.assert_allclose(found, logits[0].sigmoid(), atol=1e-4)


@pytest.mark.parametrize("backend", ["torch", "onnx"])
def test_the_tokens_logits_average_to_the_messages(small_starter, backend):
    scorer = modeling_mil.load(small_starter, backend, precision="fp32")
    model = AutoModel.from_pretrained(small_starter)
    encoding = model.processor.tokenizer(TEXTS[1]).input_ids
    [encoded] = scorer._backend.encoder.passes([tuple(encoding)], True)
    token_logits = scorer.head.token_logits(encoded.states, encoded.tokens, encoded.lengths)[:, 0]
    plain = model.head.classifier(model.encoder(torch.tensor([encoding])).last_hidden_state)[0, :, 0]
    assert token_logits.tolist() == pytest.approx(plain.tolist(), abs=1e-4)
    assert token_logits.mean() == pytest.approx(scorer.embed([TEXTS[1]]).logits[0, 0], abs=1e-4)


def test_they_reach_every_output(mil, small_starter):
    command = [
        "predict",
        toys.write_jsonl("in.jsonl", [{"texts": TEXTS}]),
        "--model",
        small_starter,
        "--highlights",
    ]
    [expected] = toys.read_jsonl(mil(*command).out)
    assert [bool(message["highlights"]) for message in expected["instances"][:3]] == [False, True, True]
    for suffix in ("csv", "parquet"):
        mil(*command, "--output", f"out.{suffix}")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    [stored] = pq.read_table("out.parquet").to_pylist()
    for message, row, kept in zip(expected["instances"], rows, stored["instances"], strict=True):
        assert (
            message["categories"]
            == {name: float(row[name]) for name in ("insult", "profanity")}
            == kept["categories"]
        )
        assert message["highlights"] == json.loads(row["highlights"]) == kept["highlights"]
    assert rows[0]["model"] == stored["model"] == expected["model"]
    mil("export", small_starter, "--output_dir", "fast")
    assert json.loads(Path("fast/export.json").read_bytes())["format_version"] == 4
    assert modeling_mil.load_export("fast").predict([TEXTS], highlights=True)[0]["instances"][1]["highlights"]


@pytest.mark.parametrize(
    ("insult", "profanity", "flagged"),
    [(0.2, 0.9, False), (0.6, 0.9, True), (0.2, 0.3, True)],
)
def test_only_a_message_of_ignored_categories_alone_is_let_through(insult, profanity, flagged):
    thresholds = {"insult": 0.5, "profanity": 0.5}
    settings = Settings("score_max", category_thresholds=thresholds)
    policy = Policy(ignore_categories=("profanity",))
    bag = record_of(settings, {"id": "t", "texts": ["a text"]}, 0.8, [0.8, insult, profanity], policy)
    assert (bag["score"], bag["flagged"], bag["instances"][0]["flagged"]) == (0.8, flagged, flagged)


def test_what_a_model_lacks_is_refused(mil, small_starter, model_dir, train_file):
    ignoring = ["predict", train_file, "--ignore_category", "spam", "--model", small_starter]
    assert "insult, profanity" in mil(*ignoring, code=2).err
    assert "mean pooling" in mil("predict", train_file, "--model", model_dir, "--highlights", code=2).err


def test_input_that_is_not_english_draws_a_warning(mil, model_dir):
    english = [
        "I think the second half of the match was much better than the first",
        "gg",
        "n1 m8",
        "\x00\ud83d",
    ]
    spanish = ["Creo que la segunda parte del partido fue mucho mejor que la primera"]
    for texts, warns in ((english, False), (english + spanish, True)):
        err = mil("predict", toys.write_jsonl("in.jsonl", [{"texts": texts}]), "--model", model_dir).err
        assert ("50% of the messages" in err and "not trained for (Spanish)" in err) == warns
