"""How `6245e8b.zip` was written: `python write_6245e8b.py FOLDER`, with that commit first on the path."""

import csv
import json
import shutil
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path

import modeling_mil
from modeling_mil.cli import main
from tests import toys
from tests.serve.server import Server

BAGS = [
    {"id": "flagged", "texts": ["nice shot", "you clown", "fool"], "instance_ids": ["m1", "m2", "m3"]},
    {"id": "reported", "texts": ["you fool", "hi", "good game"], "instance_authors": ["ann", "bo", "cy"]},
    {"id": "long", "texts": ["good team play " * 30 + "you clown", "see you today", "well well", ""]},
]


def mil(command):
    assert main(command.split()) == 0


def write_model():
    """It is adapted by reports, one of whose reasons becomes a category, and by a sample."""
    bags = toys.planted_bags(240)
    toys.write_jsonl("train.jsonl", bags)
    toys.save_encoder("encoder")
    mil(
        "train --model_name_or_path encoder --train_file train.jsonl --learning_rate 3e-3 --bf16 false "
        "--pooling mean --fusion supervised --num_train_epochs 4 --save_strategy no --output_dir trained"
    )
    toys.with_categories("trained", "base")
    config = json.loads(Path("base/config.json").read_bytes())
    config["category_thresholds"] = {"insult": 0.5, "severe": 0.5}
    Path("base/config.json").write_text(json.dumps(config), encoding="utf-8")

    mil("predict train.jsonl --model base --output scored.jsonl")
    mil("sample scored.jsonl --size 150 --output blank.csv")
    with open("blank.csv", encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": int(is_abuse(row["text"]))} for row in csv.DictReader(file)]
    with open("sample.csv", "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    for bag in bags:
        text = " ".join(bag["texts"])
        bag["reasons"] = ["insult"] * is_abuse(text) + ["spam"] * ("see" in text)
        bag["label"] = int(bool(bag["reasons"]))
    modeling_mil.adapt(bags, "model", "base", decisions="sample.csv", is_offence={"spam": False})
    mil("export model --output_dir export --check_file train.jsonl --tolerance 0.05")


def is_abuse(text):
    return "fool" in text or "today" in text


def write_queue():
    with open("key.txt", "w", encoding="utf-8") as file, redirect_stdout(file):
        mil("reviewers add ann --lead --queue queue.db")
    mil("reviewers add bo --queue queue.db")
    mil("predict bags.jsonl --model base --output saved.jsonl")
    mil("review saved.jsonl --queue queue.db")
    mil("sample saved.jsonl --size 4 --queue queue.db")
    server = Server(["--model", "base", "--queue", "queue.db"], {})
    for reason in ("insult", "insult", "spam"):
        server.post("/v1/reports", {"conversation": BAGS[1], "reason": reason}).raise_for_status()
    key = Path("key.txt").read_text(encoding="utf-8").strip()
    server.post("/review/sign-in", {"name": "ann", "key": key}).raise_for_status()
    for view, label in (("flags", 1), ("sample", 0)):
        card = server.post("/review/conversations", {"view": view}).json()["bags"][-1]
        message = next(
            message for message in card["instances"] if message["marked"] and message["label"] is None
        )
        decision = {
            "token": view,
            "message": message["number"],
            "changes": message["changes"],
            "label": label,
        }
        server.post("/review/decide", decision).raise_for_status()
    Path("feed.json").write_bytes(server.session.get(f"{server.url}/v1/decisions").content)
    server.stop()
    mil("review --queue queue.db --output decisions.jsonl")


def write_files():
    toys.write_jsonl("bags.jsonl", BAGS)
    write_model()
    write_queue()
    scored = {
        "model": modeling_mil.load("model", precision="fp32").predict(BAGS, highlights=True),
        "export": modeling_mil.load("export").predict(BAGS),
    }
    Path("predictions.json").write_text(json.dumps(scored), encoding="utf-8")
    mil("audit sample.csv --model model --output audit.json")
    for folder in ("encoder", "trained", "base"):
        shutil.rmtree(folder)
    for code in Path().glob("*/*.py"):  # only `trust_remote_code` reads them
        code.unlink()
    for file in ("train.jsonl", "scored.jsonl", "blank.csv"):
        Path(file).unlink()


if __name__ == "__main__":
    with chdir(sys.argv[1]):
        write_files()
