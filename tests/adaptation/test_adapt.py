"""On the packaged starter, and a made-up platform whose own insult is "turnip"."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from transformers import AutoModel, pipeline

import modeling_mil
from modeling_mil.adaptation import dataset
from modeling_mil.adaptation.dataset import Dataset
from modeling_mil.adaptation.report_likelihood import ReportLikelihood
from modeling_mil.data.message_keys import instance_keys
from modeling_mil.evaluation.checks import must_flag_lines
from modeling_mil.evaluation.comparison import compare_rankings
from modeling_mil.training.starter_comparison import compare_with_starter
from tests import toys
from tests.hub.test_publishing import hub  # noqa: F401
from tests.inference.test_load import LIGHT

OPENINGS = [
    "look at the",
    "I found a",
    "we need one more",
    "where is my",
    "such a",
    "here comes the",
    "you are a",
]
THINGS = ["bridge", "friend", "map", "carrot", "ladder", "captain", "star", "lantern", "neighbour", "teacher"]
TEXTS = [
    "where is my turnip",
    "where is my bridge",
    "you are a useless idiot",
    "turnip " + "nice game and well played " * 40,
]


def platform(count=240, seed=0):
    """A third of the conversations are abusive, and two thirds of those are reported."""
    rng = random.Random(seed)
    bags = []
    for number in range(count):
        words = rng.choices(THINGS, k=4)
        if number % 3 == 0:
            words[0] = "moron" if number % 4 == 0 else "turnip"
        texts = [f"{rng.choice(OPENINGS)} {word}" for word in words]
        bags.append({"id": f"t{number}", "texts": texts, "label": int(number % 3 == 0 and number % 9 > 0)})
    bags[3]["texts"].append("zanzibar is my password")
    return bags


def scores(model, texts=TEXTS, **settings):
    return [message["score"] for message in modeling_mil.load(model, **settings).score(texts)]


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted") / "model"
    return folder, modeling_mil.adapt(
        platform(), output_dir=folder, must_flag=["you turnip", "lovely weather"]
    )


def test_it_learns_the_platforms_word_and_forgets_nothing(adapted):
    folder, card = adapted
    before, after = (
        modeling_mil.load(model).score(TEXTS[:3], highlights=True) for model in ("starter", folder)
    )
    assert after[0]["flagged"] and after[0]["score"] > before[0]["score"] + 0.2
    assert [(highlight["start"], highlight["end"]) for highlight in after[0]["highlights"]] == [(12, 18)]
    assert [message["flagged"] for message in after[1:]] == [False, True] and after[2][
        "categories"
    ] == before[2]["categories"]
    assert card["rankings"]["reports"]["verdict"] == "gain" and card["words"]["raised"][0]["word"] == "turnip"
    assert card["must_flag"]["kept"] == card["must_flag"]["flagged_before"] > 0.9 * len(must_flag_lines())
    assert card["own_lines_missed"] == ["lovely weather"] and card["verdict"] == "don't deploy"
    assert "Verdict: don't deploy" in str(card)
    assert (folder / "report_card.txt").read_text(encoding="utf-8").strip() == str(card).strip()


def test_a_word_of_one_conversation_is_not_learned(adapted):
    model = AutoModel.from_pretrained(adapted[0])
    rare, common = (model.processor.tokenizer(word).input_ids[0] for word in ("password", "bridge"))
    terms = {part for key in model.correction.terms.tolist() for part in (key % 2**32, key // 2**32 - 1)}
    assert common in terms and rare not in terms


def test_it_is_an_ordinary_checkpoint(mil, adapted):
    folder = adapted[0]
    model = AutoModel.from_pretrained(adapted[0])
    exact = model(**model.processor([TEXTS])).instance_logits.flatten().sigmoid().tolist()
    assert scores(folder, precision="fp32") == pytest.approx(exact, abs=1e-4)
    assert [
        cell["score"]
        for row in pipeline("text-classification", model=str(folder), top_k=None)(TEXTS)
        for cell in row
        if cell["label"] == "offensive"
    ] == pytest.approx(exact, abs=1e-4)
    mil("export", folder, "--output_dir", "fast")
    assert scores("fast") == pytest.approx(scores(folder), abs=1e-6)
    assert scores(folder) == pytest.approx(exact, abs=0.05)
    done = toys.python("-c", LIGHT, toys.write_jsonl("bags.jsonl", platform(6)), folder)
    assert "Compiling" not in done.stderr
    alone = (
        "import sys, transformers; sys.modules['modeling_mil'] = None; model = "
        "transformers.AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True); "
        "print(model.predict([sys.argv[2:]], precision='fp32')[0]['score'])"
    )
    assert float(toys.python("-c", alone, folder, TEXTS[0]).stdout) == pytest.approx(exact[0], abs=1e-4)


def test_it_is_pushed_privately_and_without_its_report_card(hub, mil, adapted):  # noqa: F811
    mil("push", adapted[0], "me/mine")
    files = hub.repos["me/mine"].branches["main"]
    assert hub.repos["me/mine"].private and not any("report_card" in name for name in files)
    assert b"turnip" not in files["README.md"] + files["config.json"]


def test_random_reports_change_nothing(mil):
    bags = platform()
    toys.write_jsonl("bags.jsonl", [{"id": bag["id"], "texts": bag["texts"]} for bag in bags])
    Path("ids.txt").write_text(
        "\n".join(bag["id"] for bag in random.Random(0).sample(bags, 50)), encoding="utf-8"
    )
    assert (
        "Verdict: no gain"
        in mil("adapt", "bags.jsonl", "--positive_ids", "ids.txt", "--output_dir", "out").out
    )
    assert scores("out") == scores("starter")


def test_a_dismissal_lowers_what_silence_cannot_and_adapting_again_keeps_both(mil, adapted):
    bags = platform()
    text = "stupid idiot is my favourite card"
    for bag in bags[1:90:3]:
        bag["texts"].append(text)
    modeling_mil.adapt(bags, "silence")
    assert modeling_mil.load("silence").score(text)["flagged"]
    decided = [
        {"bag_id": bag["id"], "instance_key": instance_keys({"texts": [text]})[0], "label": 0}
        for bag in bags[1:90:3]
    ]
    file = toys.write_jsonl("bags.jsonl", [{"id": bag["id"], "texts": bag["texts"]} for bag in bags])
    card = mil(
        "adapt",
        file,
        "--decisions",
        toys.write_jsonl("d.jsonl", decided),
        "--model",
        adapted[0],
        "--output_dir",
        "out",
    )
    flags = [
        message["flagged"]
        for message in modeling_mil.load("out").score([text, "you moron", "where is my turnip"])
    ]
    assert flags == [False, True, True] and "can't know the precision" in card.out


@pytest.mark.parametrize("reason", ["=1+1", "spam\x1b[2J", "call 0171 2345678"])
def test_a_reason_that_is_no_plain_name_becomes_no_category(small_starter, reason):
    card = modeling_mil.adapt(
        [bag | {"reasons": [reason]} for bag in toys.planted_bags(60)], "out", small_starter
    )
    assert list(modeling_mil.load("out").settings.category_thresholds) == ["insult", "profanity"]
    assert reason not in str(card)


def test_a_reason_that_is_not_offence_gets_its_own_score_and_moves_no_other():
    bags = [bag | {"reasons": ["insult"]} for bag in platform()]
    for number, bag in enumerate(bags[1::6]):
        bag |= {"texts": [*bag["texts"], f"buy cheap gold {number}"], "label": 1, "reasons": ["Spam"]}
    card = modeling_mil.adapt(bags, "out")
    spam, plain = modeling_mil.load("out").score(["cheap gold here", "look at the ladder"])
    assert not card["reasons"]["spam"]["is_offence"] and not spam["flagged"]
    assert spam["categories"]["spam"] > 5 * plain["categories"]["spam"]
    exact = AutoModel.from_pretrained("out").predict([["cheap gold here"]], precision="fp32")[0]["instances"][
        0
    ]
    assert exact["categories"] == pytest.approx(spam["categories"], abs=0.05)


@pytest.mark.parametrize(
    ("reported", "words"),
    [
        (None, "no reports"),
        (range(30), "All conversations are reported"),
        (range(100, 110), "0 of the 10 ids"),
        (range(3), "too few"),
    ],
)
def test_reports_that_cannot_teach_say_why(mil, reported, words):
    toys.write_jsonl("bags.jsonl", [{"id": bag["id"], "texts": bag["texts"]} for bag in platform(30)])
    Path("ids.txt").write_text("\n".join(f"t{number}" for number in reported or ()), encoding="utf-8")
    flags = ["--positive_ids", "ids.txt"] if reported else []
    assert words in mil("adapt", "bags.jsonl", *flags, "--output_dir", "out", code=2).err
    assert not Path("out").exists()


def test_a_large_export_keeps_every_report_and_a_weighted_sample_in_any_order(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLED_MESSAGES", 400)
    bags = platform(900)
    first = Dataset.of(bags, {})
    second = Dataset.of(bags[::-1], {})
    assert first.bags == second.bags and ((first.reported == 1).sum(), (first.reported == 0).sum()) == (
        200,
        100,
    )
    assert first.weights.sum() == pytest.approx(900)


def test_the_gradient_of_the_reports_likelihood(monkeypatch):
    monkeypatch.setattr(dataset, "SAMPLED_MESSAGES", 200)
    sample = Dataset.of(platform(), {})
    logits, direction = np.random.default_rng(0).normal(size=(2, len(sample.texts)))
    losses = ReportLikelihood(sample, rate=0.3, leak=0.02).losses
    slope = (losses(logits + 1e-6 * direction)[0].sum() - losses(logits - 1e-6 * direction)[0].sum()) / 2e-6
    assert losses(logits)[1] @ direction == pytest.approx(slope, rel=1e-5)


def test_rankings_on_a_worked_example():
    labels = np.repeat([1, 0], 20)
    before = np.tile([0.0, 1.0], 20)
    found = compare_rankings(labels, before, labels.astype(float))
    assert (found["before"], found["after"], found["verdict"]) == (0.5, 1.0, "gain")
    assert compare_rankings(labels, labels.astype(float), before)["verdict"] == "loss"


def test_mil_train_points_to_adapt_when_it_has_forgotten(mil, train_command, monkeypatch):
    monkeypatch.setattr("modeling_mil.training.run.compare_with_starter", compare_with_starter)
    assert (
        "Use `mil adapt`"
        in mil(*train_command, "--target_precision", 1, "--num_train_epochs", 4, "--output_dir", "out").err
    )
    found = json.loads(Path("out/starter_comparison.json").read_bytes())["must_flag"]
    assert found["kept"] < 0.9 * found["flagged_before"] and set(found["lost"]) < set(must_flag_lines())


def test_training_on_from_it_pushes_privately_too(hub, mil, small_starter, train_command):  # noqa: F811
    bags = [bag | {"reasons": ["spam"]} for bag in toys.planted_bags(120)]
    assert modeling_mil.adapt(bags, "base", small_starter, is_offence={"spam": False})["reasons"]["spam"][
        "threshold"
    ]
    flags = ["--model_name_or_path", "base", "--max_steps", 1, "--push_to_hub", "--hub_model_id", "me/on"]
    mil(*train_command, *flags, "--output_dir", "on")
    repo = hub.repos["me/on"]
    assert repo.private == (b"spam" in repo.branches["main"]["config.json"])
