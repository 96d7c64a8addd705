"""What users wrote stays text on a terminal and in a spreadsheet, and no stray copy of it is left."""

import json
from pathlib import Path

import pytest

from modeling_mil.data.spreadsheets import as_typed, inert
from modeling_mil.review.db.database import Database
from tests.review.db.queues import post, said

CLEARS_THE_SCREEN = "ann\x1b[2J\nbo"


def write_bags(*bags):
    Path("bags.jsonl").write_text("".join(json.dumps(bag) + "\n" for bag in bags), encoding="utf-8")


def test_an_escape_sequence_shows_as_text(mil, model_dir):
    write_bags({"id": "a", "texts": ["you clown"], "instance_authors": [CLEARS_THE_SCREEN]})
    mil("predict", "bags.jsonl", "--model", model_dir, "--output", "scored.jsonl")
    assert mil("authors", "scored.jsonl").out.splitlines()[1].startswith(r"ann\x1b[2J\nbo,")
    write_bags({"id": "a", "texts": ["hi"], "label": CLEARS_THE_SCREEN})
    error = mil("evaluate", "bags.jsonl", "--model", model_dir, code=2).err
    assert r"\x1b[2J" in error and "\x1b" not in error


@pytest.mark.parametrize(
    ("text", "cell"),
    [("a;=1+1;", "a;'=1+1;"), ("\u200b=1+1", "'\u200b=1+1"), ("'=1", "''=1"), ("-3", "-3"), ("a=b", "a=b")],
)
def test_no_part_of_a_cell_becomes_a_formula(text, cell):
    assert (inert(text), as_typed(cell)) == (cell, text)


def test_the_next_run_removes_what_a_killed_one_left(mil, model_dir):
    (left := Path(".scored.jsonl.a1b2c3d4.draft")).mkdir()
    (left / "scored.jsonl").write_text("you clown", encoding="utf-8")
    write_bags({"id": "a", "texts": ["hi"]})
    mil("predict", "bags.jsonl", "--model", model_dir, "--output", "scored.jsonl")
    assert not left.exists()


@pytest.mark.parametrize("command", ["evaluate", "authors"])
def test_a_queue_in_place_of_messages_is_named(mil, model_dir, command):
    post(Database("queue.db"), "a", said("you clown"))
    error = mil(command, "queue.db", *["--model", model_dir] * (command == "evaluate"), code=2).err
    assert "a queue" in error and "mil review" in error
