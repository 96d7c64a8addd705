"""How `755df46.zip` was written: `python write_755df46.py FOLDER`, with that commit first on the
Python path.
"""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from transformers import AutoModel

import modeling_mil
from modeling_mil.cli import main
from modeling_mil.data.decisions import instance_keys
from tests import toys


def write_files():
    bags = toys.planted_bags(160)
    bags[1]["instance_ids"] = [f"m{n}" for n in range(len(bags[1]["texts"]))]
    toys.write_jsonl("bags.jsonl", bags)
    toys.save_encoder("encoder")
    train = "train --model_name_or_path encoder --train_file bags.jsonl --learning_rate 3e-3 --bf16 false"
    for name, flags in {"plain": "", "tfidf": "--corpus_features tfidf --fusion mutual_attention"}.items():
        assert (
            main(f"{train} --num_train_epochs 3 --save_strategy no --output_dir {name} {flags}".split()) == 0
        )
    assert main(["export", "plain", "--output_dir", "export", "--check_file", "bags.jsonl"]) == 0
    with pytest.MonkeyPatch.context() as patch:
        toys.stand_in_for_sources(Path("raw"), patch)
        assert main(["build", "olid_bags"]) == 0
    shutil.rmtree("raw")
    decided = [
        {"format_version": 1, "bag_id": bag["id"], "instance_key": key, "label": label}
        | {"decided_at": "2026-06-30T09:00:00.000Z"}
        for bag in bags[:6]
        for key, label in zip(
            instance_keys(bag["texts"], bag.get("instance_ids")), bag["instance_labels"], strict=True
        )
    ]
    toys.write_jsonl("decisions.jsonl", decided)
    models = {name: AutoModel.from_pretrained(name) for name in ("plain", "tfidf")}
    models["export"] = modeling_mil.load_export("export")
    scored = {name: model.predict(bags[:8], precision="fp32") for name, model in models.items()}
    Path("predictions.json").write_text(json.dumps(scored), encoding="utf-8")


if __name__ == "__main__":
    with chdir(sys.argv[1]):
        write_files()
