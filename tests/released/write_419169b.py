"""How `419169b.zip` was written: `python write_419169b.py FOLDER`, with that commit first on the path."""

import json
import shutil
import sys
from contextlib import chdir
from pathlib import Path

from modeling_mil.review.database import Database
from modeling_mil.review.deciding import Reviewer

import modeling_mil
from modeling_mil.cli import main
from tests import toys

BAGS = [
    {"id": "ids", "texts": ["nice shot", "you clown", "fool"], "instance_ids": ["m1", "m2", "m3"]},
    {"id": "authors", "texts": ["you fool", "hi", "you fool"], "instance_authors": ["ann", "bo", "cy"]},
    {"id": "erased", "texts": ["clown team"], "instance_authors": ["quentin"]},
    {"id": "open", "texts": ["the clown"]},
]
# The reviewer, the token, the message's place among all, the label, and the token that is undone.
LOG = [
    ("ann", "t1", 2, 1, None),
    ("bo", "t2", 2, 0, None),
    ("bo", "t3", 2, None, "t2"),
    ("bo", "t4", 4, 0, None),
]


def mil(command):
    assert main(command.split()) == 0


def write_files():
    toys.write_jsonl("train.jsonl", toys.planted_bags(160))
    toys.write_jsonl("bags.jsonl", BAGS)
    toys.save_encoder("encoder")
    mil(
        "train --model_name_or_path encoder --train_file train.jsonl --learning_rate 3e-3 --bf16 false "
        "--pooling mean --fusion supervised --num_train_epochs 4 --save_strategy no --output_dir trained"
    )
    toys.with_categories("trained", "model")
    mil("export model --output_dir export --check_file train.jsonl")
    mil("predict bags.jsonl --model model --precision fp32 --highlights --output saved.jsonl")
    mil("review saved.jsonl --queue queue.db")
    for name, *entry in LOG:
        Reviewer(Database(Path("queue.db")), name).decide(*entry)
    mil("review --queue queue.db --forget_author quentin")
    scored = {name: modeling_mil.load(name).predict(BAGS) for name in ("model", "export")}
    Path("predictions.json").write_text(json.dumps(scored), encoding="utf-8")
    for folder in ("encoder", "trained"):
        shutil.rmtree(folder)
    Path("train.jsonl").unlink()


if __name__ == "__main__":
    with chdir(sys.argv[1]):
        write_files()
