"""New environments. These tests install packages, so they are slow."""

import configparser
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from modeling_mil.sample import SAMPLE
from tests import toys
from tests.serve.server import Server
from tests.test_docs import FENCE, label

pytestmark = pytest.mark.slow


def run(*argv):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run("git", "clone", toys.ROOT, folder / "source")
    run(sys.executable, "-m", "build", folder / "source", "--outdir", folder)  # it is built from the sdist
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["a wheel", "a git URL"])
def scripts(request, wheel, tmp_path_factory):
    """Those of a fresh environment, which holds only what the tutorial installs."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    url = toys.ROOT.as_uri().replace("file://", "git+file://localhost")  # an older pip needs a host
    origin = f"{wheel}[serve]" if request.param == "a wheel" else f"modeling-mil[serve] @ {url}"
    run(scripts / "pip", "install", "--no-compile", "-c", toys.ROOT / "constraints.txt", origin)
    yield scripts
    shutil.rmtree(folder)


@pytest.fixture(autouse=True)
def outside_the_checkout(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)


def test_the_tutorial_runs_as_written(scripts):
    page = (toys.ROOT / "docs/tutorial.md").read_text(encoding="utf-8")
    install, *steps, serving = (
        shlex.split(line) for *_, code in FENCE.findall(page) for line in code.splitlines()
    )
    assert install == ["pip", "install", ".[serve]"]
    for program, *arguments in steps:
        if arguments[0] == "audit":
            label(arguments[1])
        run(scripts / program, *arguments)
    assert Path("tutorial/report.html").is_file()
    scored = toys.read_jsonl(Path("tutorial/scored.jsonl").read_text(encoding="utf-8"))
    flags = [message["flagged"] for bag in scored for message in bag["instances"]]
    assert f"about {round(sum(flags), -2)} of the {len(flags)} messages" in page

    setting, _, _, *flags = serving
    server = Server(flags, dict([setting.split("=")]), python=scripts / "python")
    try:
        reply = server.post("/v1/predict", {"conversations": [["nice shot", "you idiot"]]})
        assert [message["flagged"] for message in reply.json()["predictions"][0]["instances"]] == [
            False,
            True,
        ]
        assert all(server.session.get(server.url + route).ok for route in ("/review", "/docs"))
    finally:
        server.stop()


def test_it_builds_trains_and_predicts(real_data, scripts, encoder_dir):
    run(scripts / "mil", "train", "--model_name_or_path", encoder_dir, "--max_steps", 2)
    predictions = toys.read_jsonl(
        run(scripts / "mil", "predict", SAMPLE / "test.jsonl", "--model", "runs/olid")
    )
    assert [bag["id"] for bag in predictions] == [f"test-{number}" for number in range(1, 31)]
    assert "| test | 301 |" in Path("olid_bags/README.md").read_text(encoding="utf-8")


NO_NETWORK = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") and "127.0.0.1" not in str(arguments):
        raise SystemExit(f"It reached for the network: {arguments}")
sys.addaudithook(refuse)
"""


def test_the_light_runtime_scores_and_serves_an_export_offline(mil, wheel, tmp_path, monkeypatch):
    mil("export", "starter", "--output_dir", "model")
    run(sys.executable, "-m", "venv", "light")
    run("light/bin/pip", "install", "--no-deps", "-r", toys.ROOT / "deploy/requirements.txt", wheel)
    [packages] = Path("light").glob("lib/*/site-packages")
    assert sum(path.stat().st_size for path in Path("light").rglob("*")) < 500e6
    assert not [name for name in ("torch", "transformers", "datasets") if (packages / name).exists()]
    (packages / "no_network.py").write_text(NO_NETWORK, encoding="utf-8")
    (packages / "no_network.pth").write_text("import no_network", encoding="utf-8")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    Path("in.csv").write_text("thread_id,text\n1,nice shot\n1,you idiot\n", encoding="utf-8")
    [bag] = toys.read_jsonl(run("light/bin/mil", "predict", "in.csv", "--model", "model"))
    assert [message["flagged"] for message in bag["instances"]] == [False, True]
    refused = subprocess.run(["light/bin/mil", "train"], capture_output=True, text=True)
    assert refused.returncode == 2 and "pip install" in refused.stderr
    server = Server(
        ["--model", "model", "--queue", "q.db"], {"MIL_REVIEW_KEY": "k"}, python="light/bin/python"
    )
    try:
        body = {"conversations": [{"id": "a", "texts": ["you idiot"]}], "queue": True}
        assert server.post("/v1/predict", body).json()["predictions"][0]["queued"]
        assert server.session.get(f"{server.url}/review").ok
    finally:
        server.stop()


def test_the_wheel_holds_every_file(wheel):
    tracked = run(
        "git", "-C", wheel.with_name("source"), "ls-files", "modeling_mil", "datasets_scripts"
    ).split()
    assert "modeling_mil/starter/adapter.safetensors" in tracked
    assert set(tracked) <= set(zipfile.ZipFile(wheel).namelist())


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


@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    "platform",
    ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"],
)
def test_every_required_package_has_a_wheel(platform, python, monkeypatch):
    """It resolves them, and installs nothing. uv asks the index that pip is set to."""
    settings = configparser.ConfigParser()
    settings.read(toys.ROOT / "setup.cfg", encoding="utf-8")
    Path("required.in").write_text(settings["options"]["install_requires"], encoding="utf-8")
    index = re.findall(r"\.index-url='(.+)'", run(sys.executable, "-m", "pip", "config", "list"))
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    flags = [
        "--python-platform",
        platform,
        "--python-version",
        python,
        "--only-binary",
        ":all:",
        "--no-config",
    ]
    flags += ["--default-index", index[-1]] if index else []
    assert "py3langid==" in run(sys.executable, "-m", "uv", "pip", "compile", "required.in", *flags)
