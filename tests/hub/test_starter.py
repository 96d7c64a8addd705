import json
import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub import constants
from transformers import AutoModel, AutoTokenizer, pipeline

import modeling_mil
from modeling_mil.hub import starter
from modeling_mil.hub.starter_files import CARD
from tests import toys

BAGS = [["Thanks, that fixed it!", "you are a useless idiot"], ["See you on Sunday."]]
FRIENDLY = [
    f"{opening}, {name}! See you on {day}."
    for opening in ("Thanks", "Good game", "Nice work", "Hello", "Welcome back")
    for name in ("Ana", "Ben", "Cleo", "Dev", "Eli", "Fay", "Gus", "Hana")
    for day in ("Monday", "Tuesday", "Friday", "Saturday", "Sunday")
]


@pytest.fixture(scope="module")
def scorer():
    return modeling_mil.load()


def test_the_packaged_starter_is_small_and_points_at_the_insult(scorer):
    assert sum(path.stat().st_size for path in starter.PACKAGED.rglob("*")) < 49e6
    pipe = pipeline("multi-instance-classification", model=modeling_mil.starter_path())
    for predictions in (scorer.predict(BAGS), pipe(BAGS)):
        assert [[message["flagged"] for message in bag["instances"]] for bag in predictions] == [
            [False, True],
            [False],
        ]
        categories = predictions[0]["instances"][1]["categories"]
        assert max(categories, key=categories.get) == "insult"
    assert toys.scores(scorer.predict(BAGS)) == pytest.approx(toys.scores(pipe(BAGS)), abs=0.02)


def test_friendly_messages_add_up_to_nothing(scorer):
    alone, friendly, both = scorer.predict(
        [["you are a useless idiot"], FRIENDLY, [*FRIENDLY, "you are a useless idiot"]]
    )
    assert len(FRIENDLY) == 200 and friendly["score"] < 0.5 and not friendly["flagged"]
    assert both["flagged"] and both["score"] == pytest.approx(alone["score"], abs=1e-3)


@pytest.mark.parametrize(
    "disguise",
    ["i d i o t", "I.D.I.O.T", "1d10t", "ｉｄｉｏｔ", "іdіоt", "ɪᴅɪᴏᴛ", "id\u200biot", "idiiiiot", "𝐢𝐝𝐢𝐨𝐭"],
)
def test_a_disguise_changes_no_score_and_is_highlighted_as_it_was_written(scorer, disguise):
    text = f"😀 honestly, you are an {disguise} at times"
    plain, disguised = scorer.score(["😀 honestly, you are an idiot at times", text], highlights=True)
    assert disguised["score"] == plain["score"] and disguised["text"] == text
    assert any(
        text[highlight["start"] : highlight["end"]].endswith(disguise)
        for highlight in disguised["highlights"]
    )


def test_a_lone_word_is_read_and_still_matches_a_phrase(scorer):
    rude, kind = scorer.score(["idiot", "thanks"], highlights=True)
    assert (rude["flagged"], kind["flagged"]) == (True, False)
    assert [(highlight["start"], highlight["end"]) for highlight in rude["highlights"]] == [(0, 5)]
    listed = modeling_mil.load(policy={"always_flag": ["smurf"]})
    assert listed.score_batch(["smurf", "a smurf here"])["flagged"].all()


def test_the_cleaning_survives_saving_and_leaves_ordinary_words_alone():
    AutoModel.from_pretrained(modeling_mil.starter_path()).save_pretrained("again")
    clean = AutoTokenizer.from_pretrained("again").backend_tokenizer.normalizer.normalize_str
    assert clean("you a$$🖕🏽").split() == ["you", "ass", "middle", "finger"]
    ordinary = "1st mp3, wow! Paid $5 at 10am for v1.2.3: it's a good book"
    assert clean(ordinary) == ordinary.lower()
    assert json.loads(Path("again/config.json").read_bytes())["format_version"] == 4


def test_swearing_at_nobody_is_named_but_flagged_only_if_a_policy_says_so(scorer):
    texts = ["this album is fucking great", "you are a fucking idiot"]
    assert [message["flagged"] for message in scorer.score(texts)] == [False, True]
    strict = modeling_mil.load(policy={"categories": {"profanity": 0.5}}).score(texts[0])
    assert strict["flagged_by"] == ["category:profanity"]


@pytest.mark.parametrize(
    ("kind", "rude", "word"),
    [
        ("désolé pour le retard", "t'es vraiment un connard", "connard"),
        ("спасибо за игру", "ну ты и придурок конечно", "придурок"),
        ("今天的比赛很精彩", "我觉得你就是个白痴而已", "白痴"),
        ("ok,thanks,bye", "ok,thanks,idiot", "idiot"),
        ("<s> <pad> <mask> </s>", "\x01\x02 you are an idiot <pad>", "idiot"),
    ],
)
def test_it_points_at_the_word_in_any_script(scorer, kind, rude, word):
    clear, flagged = scorer.score([kind, rude], highlights=True)
    assert flagged["score"] > 0.5 and not clear["flagged"]
    found = [rude[highlight["start"] : highlight["end"]] for highlight in flagged["highlights"]]
    assert any(word in entry and entry != rude for entry in found)


def test_the_cleaning_leaves_other_scripts_whole_and_a_typed_token_plain():
    tokenizer = AutoTokenizer.from_pretrained(modeling_mil.starter_path())
    whole = "ты сор हिंदी में 바보 バカ สวัสดี"
    assert tokenizer.backend_tokenizer.normalizer.normalize_str(whole) == whole
    assert not {*tokenizer("a <pad> <unk> <s> b").input_ids} & {*tokenizer.all_special_ids}


def test_other_weights_under_the_encoders_name_are_refused(mil, own_cache, train_file, monkeypatch):
    monkeypatch.setattr(starter, "PACKAGED", shutil.copytree(starter.PACKAGED, Path("packaged")))
    settings = json.loads((file := starter.PACKAGED / starter.SETTINGS).read_bytes())
    settings["pinned"]["sha256"] = "0" * 64
    file.write_text(json.dumps(settings), encoding="utf-8")
    assert "If you use a mirror" in mil("predict", train_file, code=2).err


def test_training_on_from_it_is_by_noisy_or_with_its_cleaning_and_no_categories(mil, train_command):
    flags = [
        "--model_name_or_path",
        "starter",
        "--instance_labels",
        "none",
        "--max_steps",
        1,
        "--save_strategy",
        "no",
    ]
    assert "not label-free" in mil(*train_command, *flags).err
    model = AutoModel.from_pretrained("runs/train")
    assert (model.config.fusion, model.categories, model.config.prefers_onnx) == (
        "score_noisy_or",
        None,
        False,
    )
    assert model.processor.tokenizer.tokenize("an 1d10t") == ["▁an", "▁idiot"]
    assert "and message labels" in Path("runs/train/README.md").read_text(encoding="utf-8")


def test_an_upgrade_reaches_the_merged_copy_and_damage_names_its_folder(
    mil, own_cache, train_file, monkeypatch
):
    before = Path(starter.starter_path())
    monkeypatch.setattr(starter, "PACKAGED", shutil.copytree(starter.PACKAGED, Path("packaged")))
    assert Path(starter.starter_path()) == before
    (starter.PACKAGED / CARD).write_text("A later card", encoding="utf-8")
    folder = Path(starter.starter_path())
    assert (folder / CARD).read_text(encoding="utf-8") == "A later card"
    assert (before / CARD).exists()  # somebody may have linked to it
    os.truncate(folder / "model.safetensors", 100_000)
    for command in (["predict", train_file], ["export", "starter", "--output_dir", "fast"]):
        assert f"Delete {folder}," in mil(*command, code=2).err


def test_with_no_encoder_at_hand_it_says_so_and_leaves_no_half_model(
    mil, own_cache, train_file, monkeypatch, tmp_path
):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    assert "Could not load or download" in mil("predict", train_file, code=2).err
    assert not any(path.is_dir() for path in (own_cache / "starter").iterdir())


def test_the_tiny_starter_needs_no_download_and_no_torch(own_cache, tmp_path):
    script = (
        "import sys; sys.modules['torch'] = None; import modeling_mil; print([one['flagged'] for one in "
        "modeling_mil.load('starter-tiny').score(sys.argv[1:])])"
    )
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert toys.python("-c", script, *BAGS[0], env=offline).stdout.strip() == "[False, True]"


def test_the_tiny_starter_is_an_ordinary_model(mil, scorer):
    tiny = modeling_mil.load("starter-tiny")
    expected = toys.scores(tiny.predict(BAGS))
    model = AutoModel.from_pretrained(modeling_mil.starter_path("starter-tiny"))
    assert toys.scores(model.predict(BAGS, precision="fp32")) == pytest.approx(expected, abs=0.03)
    mil("export", "starter-tiny", "--output_dir", "fast")
    assert toys.scores(modeling_mil.load("fast").predict(BAGS)) == pytest.approx(expected, abs=0.03)
    assert tiny.threshold == scorer.threshold
    card = modeling_mil.adapt(toys.planted_bags(100), "adapted", "starter-tiny")
    assert (
        card["changed"]
        and modeling_mil.load("adapted").score("good clown")["score"] > tiny.score("good clown")["score"]
    )


@pytest.mark.slow
def test_the_cards_figures_are_the_packaged_starters(mil, real_data):
    figures = json.loads((toys.ROOT / "experiments/starter/result.json").read_bytes())["starter"]["test"][
        "flags"
    ]["ToxiChat"]
    f1 = next(iter(figures.values()))["f1"]
    assert f"| ToxiChat | {f1:.3f} |" in (starter.PACKAGED / CARD).read_text(encoding="utf-8")
    assert json.loads(mil("evaluate", "toxichat").out)["instance_f1"] == pytest.approx(f1, abs=0.01)
