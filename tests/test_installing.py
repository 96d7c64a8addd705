"""New environments. These tests install packages, so they are slow."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from modeling_mil.sample import SAMPLE
from tests import toys
from tests.serve.server import Server

pytestmark = pytest.mark.slow


def run(*argv):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_installed_from_a_wheel_and_from_git_it_builds_trains_and_predicts(
    real_data, encoder_dir, monkeypatch
):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    run("git", "clone", toys.ROOT, "source")
    run(sys.executable, "-m", "build", "source", "--outdir", "dist")  # the wheel is built from the sdist
    [wheel] = Path("dist").glob("*.whl")
    assert {
        f"modeling_mil/{file}" for file in ("py.typed", "sample/test.jsonl", "starter/adapter.safetensors")
    } <= set(zipfile.ZipFile(wheel).namelist())
    run(sys.executable, "-m", "venv", "env")
    scripts = Path("env", "Scripts" if os.name == "nt" else "bin").resolve()
    for origin in (wheel, f"git+{toys.ROOT.as_uri()}"):
        run(scripts / "pip", "install", "--no-compile", "-c", toys.ROOT / "constraints.txt", origin)
        run(scripts / "mil", "train", "--model_name_or_path", encoder_dir, "--max_steps", 2)
        predictions = toys.read_jsonl(
            run(scripts / "mil", "predict", SAMPLE / "test.jsonl", "--model", "runs/olid")
        )
        assert [bag["id"] for bag in predictions] == [f"test-{number}" for number in range(1, 31)]
        assert "| test | 301 |" in Path("olid_bags/README.md").read_text(encoding="utf-8")
        Path("export.csv").write_text("thread_id,body\nt1,nice shot\nt2,you idiot\n", encoding="utf-8")
        run(scripts / "mil", "predict", "export.csv", "--output", "report.html")
        assert "you idiot" in Path("report.html").read_text(encoding="utf-8")
        run(scripts / "pip", "uninstall", "--yes", "modeling-mil")
        Path("report.html").unlink()
        shutil.rmtree("runs")
        shutil.rmtree("olid_bags")


def test_the_wheel_holds_every_file_and_serves(monkeypatch):
    run("git", "clone", toys.ROOT, "source")
    tracked = run("git", "-C", "source", "ls-files", "modeling_mil", "datasets_scripts").split()
    run(sys.executable, "-m", "build", "source", "--outdir", "dist")
    shutil.rmtree("source")
    [wheel] = Path("dist").glob("*.whl")
    assert set(tracked) <= set(zipfile.ZipFile(wheel).namelist())
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "installed", wheel)
    monkeypatch.setenv("PYTHONPATH", str(Path("installed").resolve()))
    assert "installed" in run(sys.executable, "-c", "import modeling_mil; print(modeling_mil.__file__)")
    server = Server(["--queue", "queue.db"], {"MIL_REVIEW_KEY": "a key"})
    try:
        reply = server.post("/v1/predict", {"conversations": [["nice shot", "you idiot"]]})
        assert [own["flagged"] for own in reply.json()["predictions"][0]["instances"]] == [False, True]
        assert [server.session.get(server.url + page).status_code for page in ("/review", "/docs")] == [
            200,
            200,
        ]
    finally:
        server.stop()


LOADING_SCRIPTS = """
import json, sys, datasets
def load(name, **settings):
    splits = datasets.load_dataset(f"{sys.argv[1]}/{name}.py", trust_remote_code=True, **settings)
    return [len(bags) for bags in splits.values()]
minor = load("minor", threads_file="t.jsonl", labels_file="t.jsonl")
print(json.dumps([datasets.__version__, load("olid_bags", draw=1), minor]))
"""


def test_the_builders_are_loading_scripts_on_datasets_3_6(real_data):
    toys.python("-m", "pip", "install", "--no-deps", "--target", "old", "datasets==3.6.0", "dill==0.3.8")
    toys.write_jsonl(
        "t.jsonl", [{"id": n, "texts": [f"post {n}"], "instance_labels": [n % 2]} for n in range(20)]
    )
    done = toys.python(
        "-c", LOADING_SCRIPTS, toys.ROOT / "datasets_scripts", env=os.environ | {"PYTHONPATH": "old"}
    )
    version, olid_bags, minor = json.loads(done.stdout)
    assert (version, minor) == ("3.6.0", [16, 2, 2])
    assert olid_bags == pytest.approx([4152, 462, 301], rel=0.05)
