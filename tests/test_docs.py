"""Runs the examples of the README and the manual, on a tiny encoder and made-up data."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from transformers import AutoModel

import experiments.__main__
import experiments.papers.scoring
import modeling_mil
from modeling_mil.cli import main
from modeling_mil.review.db.database import Database
from modeling_mil.review.db.decisions import Reviewer
from modeling_mil.training.run_arguments import SMALL_ENCODER
from tests import toys
from tests.review.db.queues import waiting

PAGES = [toys.ROOT / "README.md", *sorted((toys.ROOT / "docs").glob("*.md"))]
NOTES = [toys.ROOT / "CHANGELOG.md", toys.ROOT / "CONTRIBUTING.md"]
SERVED = ("serve.md", "perspective.md")  # their examples talk to a running service
ADDRESS = "http://127.0.0.1:8000"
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
    experiments.papers.scoring.sets_to_test.cache_clear()
    bags = toys.planted_bags(40)
    bags[0] |= {"id": "t1", "texts": ["you clown"], "instance_labels": None}  # the manual decides on it
    toys.write_jsonl("bags.jsonl", bags)
    Path("reported.txt").write_text("\n".join(bag["id"] for bag in bags if bag["label"]), encoding="utf-8")
    with open("export.csv", "w", encoding="utf-8", newline="") as file:
        rows = [(bag["id"], f"m{n}", f"u{n}", text) for bag in bags for n, text in enumerate(bag["texts"], 9)]
        csv.writer(file).writerows([("thread_id", "message_id", "author", "text"), *rows])


def label(name):
    """As the reader does by hand, before an example that is marked `labelled=`."""

    def is_abuse(text):
        return int(bool(re.search("clown|fool|idiot|stupid|moron", text)))

    if name.endswith(".db"):
        reviewer = Reviewer(Database(name), "lead")
        for message in waiting(reviewer.database, view="sample"):
            reviewer.decide(str(message["number"]), message["number"], 0, is_abuse(message["text"]))
        return
    rows = pd.read_csv(name, dtype=str, keep_default_na=False)
    rows.assign(label=rows.text.map(is_abuse)).to_csv(name, index=False)


def run_line(line):
    program = next(program for program in PROGRAMS if line.startswith(program))
    assert PROGRAMS[program](shlex.split(line.removeprefix(program), comments=True)) == 0, line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in SERVED], ids=lambda page: page.name
)
def test_the_examples_run(page, newcomers_folder, encoder_dir, model_dir, monkeypatch):
    text = page.read_text(encoding="utf-8")
    if page.name != "README.md":  # the manual takes up where the README ends
        if re.search("olid_bags|experiments|mil train", text):
            main(["build", "olid_bags"])
        AutoModel.from_pretrained(model_dir).save_pretrained("runs/olid")
    monkeypatch.setattr(experiments.__main__, "RESULTS", Path("no_results"))  # ours are of the real tweets
    namespace = {}
    for language, mark, code in FENCE.findall(text):
        if mark == "no-run":
            continue
        if mark.startswith("labelled="):
            label(mark.removeprefix("labelled="))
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


def curl(server, line):
    _, address, *flags = shlex.split(line)
    address = address.replace(ADDRESS, server.url)
    reply = server.session.post(address, json=json.loads(flags[1])) if flags else server.session.get(address)
    assert reply.ok
    return reply.json()


def test_the_round_of_a_community_runs(start_server, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    page = (toys.ROOT / "docs/serve.md").read_text(encoding="utf-8")
    for language, mark, code in FENCE.findall(page):
        if language != "sh" or mark == "no-run":
            continue
        if mark:
            label(mark.removeprefix("labelled="))
        for line in code.splitlines():
            if line.startswith("mil serve"):
                # Two requests must fill the sample.
                server = start_server(*shlex.split(line)[2:], "--sample_share", 1)
                monkeypatch.setenv("SERVICE_PID", str(server.process.pid))
            elif line.startswith("mil"):
                run_line(line)
            elif line.startswith("curl"):
                assert curl(server, line).get("queued", True)
            else:
                subprocess.run(line, shell=True, check=True)
    serving = server.wait_for(r"Reloaded. Serving the model (\w+)")[1]
    assert serving == modeling_mil.load("runs/july").fingerprint


def test_both_of_perspectives_clients_get_the_starters_score(start_server, monkeypatch, capsys):
    monkeypatch.setenv("no_proxy", "*")
    page = (toys.ROOT / "docs/perspective.md").read_text(encoding="utf-8")
    starting, by_hand, with_googles_client = (code for *_, code in FENCE.findall(page))
    assert starting.splitlines()[-1] == "mil serve"
    server = start_server()
    expected = pytest.approx(modeling_mil.load().score("you useless idiot")["score"], abs=1e-3)
    assert curl(server, by_hand)["attributeScores"]["TOXICITY"]["summaryScore"]["value"] == expected
    exec(with_googles_client.replace(ADDRESS, server.url), {})
    assert float(capsys.readouterr().out) == expected


@pytest.mark.parametrize("page", [*PAGES, *NOTES], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readme_lists_every_page():
    contents = (toys.ROOT / "README.md").read_text(encoding="utf-8").partition("## Manual")[2]
    assert sorted(re.findall(r"\(docs/(\S+\.md)\)", contents)) == [page.name for page in PAGES[1:]]


def test_the_reference_lists_the_public_api():
    table = (
        (toys.ROOT / "docs/reference.md")
        .read_text(encoding="utf-8")
        .split("| `modeling_mil.`")[1]
        .split("\n\n")[0]
    )
    listed = [name for row in table.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])]
    assert sorted(listed) == sorted(getattr(modeling_mil, name).__name__ for name in modeling_mil.__all__)


def test_the_notebook_runs(newcomers_folder, encoder_dir, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    notebook = nbformat.read(toys.ROOT / "notebooks/tour.ipynb", as_version=4)
    nbformat.validate(notebook)
    settings, *steps = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    namespace = {}
    exec(settings, namespace)
    namespace |= {
        "ENCODER": str(encoder_dir),
        "CLASSIFIER": toys.save_classifier("stock", ["ok", "toxic"], spread=0.1),
        "STEPS": 2,
    }
    for step in steps:
        exec(step, namespace)
    assert sum(bar.get_width() for bar in namespace["axes"].patches) == pytest.approx(1, abs=1e-4)
    assert list(namespace["frame"].columns) == ["text", "score", "flagged"]
    assert modeling_mil.load("runs/tour_adapted").settings.category_thresholds.keys() >= {"ok", "toxic"}
