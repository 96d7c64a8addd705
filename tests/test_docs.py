"""Runs the examples of the README and the manual, on a tiny encoder and made-up data."""

import csv
import re
import shlex
from pathlib import Path

import pytest
from transformers import AutoModel

import experiments.__main__
import experiments.scoring
import modeling_mil
from modeling_mil.cli import main
from modeling_mil.training.run_arguments import SMALL_ENCODER
from tests import toys

PAGES = [toys.ROOT / "README.md", *sorted((toys.ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+) ?([^\n]*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PROGRAMS = {
    "mil": main,
    "accelerate launch train.py": lambda argv: main(["train", *argv]),
    "python -m experiments": experiments.__main__.main,
}
SET_UP = ("make ", "python -m venv", "pip install", "pytest")  # tested elsewhere


@pytest.fixture
def newcomers_folder(toy_sources, encoder_dir, monkeypatch):
    for name in ("SMALL_ENCODER", "BASE_ENCODER"):
        monkeypatch.setattr(f"modeling_mil.training.run_arguments.{name}", str(encoder_dir))
    monkeypatch.setattr("modeling_mil.training.recipe.DEFAULT_STEPS", 1)
    experiments.scoring.sets_to_test.cache_clear()
    bags = toys.planted_bags(40)
    bags[0]["id"] = "t1"  # the manual decides on its message m9
    toys.write_jsonl("bags.jsonl", bags)
    Path("reported.txt").write_text("\n".join(bag["id"] for bag in bags if bag["label"]), encoding="utf-8")
    with open("export.csv", "w", encoding="utf-8", newline="") as file:
        rows = [(bag["id"], f"m{n}", f"u{n}", text) for bag in bags for n, text in enumerate(bag["texts"], 9)]
        csv.writer(file).writerows([("thread_id", "message_id", "author", "text"), *rows])


def run_line(line):
    program = next(program for program in PROGRAMS if line.startswith(program))
    assert PROGRAMS[program](shlex.split(line.removeprefix(program), comments=True)) == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, newcomers_folder, encoder_dir, model_dir, monkeypatch):
    text = page.read_text(encoding="utf-8")
    if page.name != "README.md":  # the manual takes up where the README ends
        main(["build", "olid_bags"])
        AutoModel.from_pretrained(model_dir).save_pretrained("runs/olid")
    monkeypatch.setattr(experiments.__main__, "RESULTS", Path("no_results"))  # ours are of the real tweets
    namespace = {}
    for language, mark, code in FENCE.findall(text):
        if mark == "no-run":
            continue
        if mark.startswith("file="):
            Path(mark.removeprefix("file=")).write_text(code, encoding="utf-8")
        elif language == "python" and "trust_remote_code" in code:
            toys.python("-c", code)  # here it would register a second copy of our classes
        elif language == "python":
            exec(code.replace(SMALL_ENCODER, encoder_dir.as_posix()), namespace)
        elif language == "sh":
            for line in code.splitlines():
                if not (line.startswith(SET_UP) or line == "mil demo"):
                    run_line(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_reference_lists_the_public_api():
    table = (
        (toys.ROOT / "docs/reference.md")
        .read_text(encoding="utf-8")
        .split("| `modeling_mil.`")[1]
        .split("\n\n")[0]
    )
    listed = [name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])]
    assert sorted(listed) == sorted(getattr(modeling_mil, name).__name__ for name in modeling_mil.__all__)
