import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel

import modeling_mil
from modeling_mil.inference import loading, quantization
from tests import toys

BAGS = [*toys.planted_bags(10), {"id": "odd", "texts": ["", "hi [SEP] \ud83d", "nice game " * 60 + "clown"]}]
LIGHT = """
import json, sys
import modeling_mil
assert not {"numpy", "torch", "transformers"} & sys.modules.keys()
from modeling_mil.cli import main
for model in sys.argv[2:]:
    assert main(["predict", sys.argv[1], "--model", model, "--output", "page.html"]) == 0
    print(json.dumps(modeling_mil.load(model).score("you clown")["flagged"]))
assert not {"torch", "transformers", "pyarrow", "sklearn"} & sys.modules.keys()
"""


@pytest.mark.parametrize("fusion", ["score_noisy_or", "score_max", "mutual_attention"])
def test_every_back_end_gives_the_scores_of_forward(fusion):
    model = toys.new_model(fusion=fusion, spread=0.15, pooling="mean")
    model.save_pretrained("model")
    bags = [bag for bag in BAGS if "" not in bag["texts"]] + [{"texts": BAGS[-1]["texts"][1:]}]
    out = model(**model.processor(bags))
    rows = torch.cat([out.logits, out.instance_logits[..., 0]], dim=1)
    expected = rows[rows != -100].sigmoid().tolist()
    for backend, precision, tolerance in [
        ("torch", "fp32", 1e-5),
        ("onnx", "fp32", 1e-5),
        ("onnx", "auto", 0.03),
    ]:
        scorer = modeling_mil.load("model", backend, precision=precision)
        assert toys.scores(scorer.predict(bags)) == pytest.approx(expected, abs=tolerance)


def test_the_starter_and_a_linear_export_need_no_torch(mil, model_dir):
    modeling_mil.load()
    mil("export", model_dir, "--output_dir", "fast")
    done = toys.python("-c", LIGHT, toys.write_jsonl("bags.jsonl", BAGS), "starter", "fast")
    assert done.stdout.split() == ["true", "true"] and "Compiling" not in done.stderr


def test_what_selects_each_back_end(small_starter, model_dir, monkeypatch):
    assert modeling_mil.load(small_starter).computes == "int8 with ONNX Runtime"
    assert "fp32 with torch" in modeling_mil.load(small_starter, precision="fp32").computes
    assert "with torch" in modeling_mil.load(model_dir).computes
    monkeypatch.setattr(loading, "_has_gpu", lambda: True)
    assert "with torch" in modeling_mil.load(small_starter).computes
    assert "ONNX" in modeling_mil.load(small_starter, use_cpu=True).computes


def test_score_takes_a_text_or_several(small_starter):
    scorer = modeling_mil.load(small_starter)
    one = scorer.score("you clown")
    both = scorer.score(["nice shot", "you clown"])
    assert (one["text"], one["flagged"], [message["flagged"] for message in both]) == (
        "you clown",
        True,
        [False, True],
    )
    assert scorer.score([]) == []
    with pytest.raises(ValueError, match="A text is a string"):
        scorer.score([3.5j])


@given(st.lists(st.text(), min_size=1, max_size=4))
def test_a_conversation_is_as_bad_as_its_worst_message_which_no_other_changes(small_starter, others):
    scorer = modeling_mil.load(small_starter)
    alone = scorer.score("you clown")
    [bag] = scorer.predict([[*others, "you clown"]])
    assert [message["text"] for message in bag["instances"]] == [*others, "you clown"]
    assert bag["instances"][-1]["flagged"] and bag["instances"][-1]["score"] == pytest.approx(
        alone["score"], abs=1e-3
    )
    assert bag["score"] == max(message["score"] for message in bag["instances"])


def test_the_fingerprint_follows_the_weights_and_the_settings_alone(mil, model_dir, train_file):
    def fingerprint_after(change):
        model = AutoModel.from_pretrained(model_dir)
        change(model)
        model.save_pretrained("changed")
        return modeling_mil.load("changed").fingerprint

    of_copy = modeling_mil.load(shutil.copytree(model_dir, "copy")).fingerprint
    run = mil("predict", train_file, "--model", model_dir)
    assert of_copy in run.err and {bag["model"] for bag in toys.read_jsonl(run.out)} == {of_copy}
    changes = [
        lambda model: None,
        lambda model: model.head.classifier.bias.data.add_(1),
        lambda model: model.encoder.embeddings.LayerNorm.bias.data.add_(1),
        lambda model: model.config.update({"bag_threshold": 0.9}),
    ]
    assert len({fingerprint_after(change) for change in changes}) == len(changes)


def test_a_failed_check_is_reported_once_compiled_and_selects_torch(
    mil, small_starter, train_file, own_cache, monkeypatch
):
    monkeypatch.setattr(quantization, "LARGEST_PAIR", 0.1)
    monkeypatch.setattr("modeling_mil.inference.exporting.check_bags", lambda: [bag["texts"] for bag in BAGS])
    first, second = (mil("predict", train_file, "--model", small_starter).err for _ in range(2))
    assert all("accuracy check" in err and "with torch on" in err for err in (first, second))
    assert "Compiling" in first and "Compiling" not in second
    assert (
        "accuracy check"
        in mil("predict", train_file, "--model", small_starter, "--backend", "onnx", code=2).err
    )


def test_a_cache_that_is_wrong_on_this_machine_selects_torch(mil, small_starter, train_file, own_cache):
    modeling_mil.load(small_starter)
    [file] = own_cache.glob("compiled/*/export.json")
    manifest = json.loads(file.read_bytes())
    manifest["reference_scores"] = [1 - score for score in manifest["reference_scores"]]
    file.write_text(json.dumps(manifest), encoding="utf-8")
    err = mil("predict", train_file, "--model", small_starter).err
    assert "misses its reference scores" in err and "with torch on" in err


@pytest.mark.parametrize("name", ["encoder.onnx", "head.safetensors", "tokenizer.json", "export.json"])
def test_a_damaged_cache_names_the_folder_to_delete(mil, small_starter, train_file, own_cache, name):
    modeling_mil.load(small_starter)
    [file] = own_cache.glob(f"compiled/*/{name}")
    file.write_bytes(file.read_bytes()[:100])
    assert f"Delete {file.parent}," in mil("predict", train_file, "--model", small_starter, code=2).err
    shutil.rmtree(file.parent)
    mil("predict", train_file, "--model", small_starter)


def test_a_whole_cache_takes_no_lock_and_so_may_be_read_only(monkeypatch):
    expected = modeling_mil.load().score("you clown")

    def refuse(*arguments, **settings):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(FileLock, "acquire", refuse)
    assert modeling_mil.load().score("you clown") == expected


@pytest.mark.parametrize("fusion", ["score_noisy_or", "mutual_attention"])
def test_nan_is_an_error_and_leaves_the_old_output(mil, train_file, fusion):
    model = toys.new_model(fusion=fusion)
    model.head.classifier.weight.data[0, 0] = torch.nan
    model.save_pretrained("model")
    Path("out.jsonl").write_text("earlier", encoding="utf-8")
    assert "NaN" in mil("predict", train_file, "--model", "model", "--output", "out.jsonl", code=2).err
    assert mil("predict", train_file, "--model", "model", code=2).out == ""
    assert sorted(path.name for path in Path().iterdir()) == ["model", "out.jsonl"]
    assert Path("out.jsonl").read_text(encoding="utf-8") == "earlier"


@pytest.mark.slow
def test_the_auto_classes_work_in_any_order_of_imports(model_dir):
    orders = [
        "import modeling_mil, transformers",
        "import transformers, modeling_mil",
        "from modeling_mil import MultiInstanceCollator; import transformers",
    ]
    use = (
        "; assert transformers.pipeline('multi-instance-classification', model=sys.argv[1])('you "
        "clown')['flagged']"
    )
    runs = [
        subprocess.Popen(
            [sys.executable, "-c", f"import sys; {order}{use}", model_dir], stdin=subprocess.DEVNULL
        )
        for order in orders
    ]
    assert [run.wait() for run in runs] == [0] * len(orders)
