import os
import tempfile

# Before the libraries read them: no telemetry, and caches that leave the user's own alone.
_CACHES = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
# The workers share the first process's, so that the starter is merged and compiled once.
_ASSETS = os.environ.setdefault("MIL_TEST_ASSETS", os.path.join(_CACHES.name, "ASSETS"))
os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_XET": "1",
    "HF_ASSETS_CACHE": _ASSETS,
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"),  # tiny models lose by more
    **{f"HF_{name}_CACHE": os.path.join(_CACHES.name, name) for name in ("DATASETS", "MODULES", "METRICS")},
}
if os.environ.get("MIL_DATA_DIR"):
    os.environ["MIL_DATA_DIR"] = os.path.abspath(os.environ["MIL_DATA_DIR"])

from types import SimpleNamespace  # noqa: E402

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

import modeling_mil  # noqa: E402
from modeling_mil.cli import main  # noqa: E402
from tests import toys  # noqa: E402
from tests.serve.server import Server  # noqa: E402

pytest_plugins = ["tests.browsers", "tests.databases"]
settings.register_profile("quick", max_examples=20, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def no_comparison_with_the_starter():
    """It would add a second to every toy run. Its own tests put it back."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("modeling_mil.training.run.compare_with_starter", lambda *arguments: None)
        yield


@pytest.fixture(scope="session")
def encoder_dir(tmp_path_factory):
    return toys.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def train_file(tmp_path_factory):
    return toys.write_jsonl(tmp_path_factory.mktemp("data") / "train.jsonl", toys.planted_bags(160))


@pytest.fixture(scope="session")
def train_command(encoder_dir, train_file):
    """`mil train` on the toy task. Later flags override these."""
    data = ["--model_name_or_path", str(encoder_dir), "--train_file", str(train_file)]
    return ["train", *data, "--learning_rate", "3e-3", "--num_train_epochs", "1", "--bf16", "false"]


@pytest.fixture(scope="session")
def model_dir(tmp_path_factory, train_command):
    """A model that has learned the toy task."""
    folder = tmp_path_factory.mktemp("trained") / "model"
    assert (
        main(
            [
                *train_command,
                "--num_train_epochs",
                "4",
                "--metric_for_best_model",
                "loss",
                "--output_dir",
                str(folder),
            ]
        )
        == 0
    )
    return folder


@pytest.fixture
def mil(capsys):
    def run(*argv, code=0):
        capsys.readouterr()
        returned = main([str(argument) for argument in argv])
        out, err = capsys.readouterr()
        assert returned == code, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    """An empty cache for the merged starter and for compiled models."""
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "modeling_mil"


@pytest.fixture(scope="session")
def small_starter(tmp_path_factory, train_command):
    """A toy model in the starter's manner, with two categories that follow "clown" and "fool"."""
    folder = tmp_path_factory.mktemp("starter")
    flags = [
        "--pooling",
        "mean",
        "--fusion",
        "supervised",
        "--num_train_epochs",
        "4",
        "--save_strategy",
        "no",
    ]
    assert main([*train_command, *flags, "--output_dir", str(folder / "trained")]) == 0
    return toys.with_categories(folder / "trained", folder / "model")


@pytest.fixture(scope="session")
def start_server():
    """It runs `mil serve` with the starter on loopback, and gives the process with its `url`."""
    modeling_mil.load()
    servers = []

    def start(*flags, **environment):
        servers.append(Server(flags, environment))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def real_data():
    if not os.environ.get("MIL_DATA_DIR"):
        pytest.skip("needs the real data, and MIL_DATA_DIR is unset")


@pytest.fixture
def toy_sources(tmp_path, monkeypatch):
    return toys.stand_in_for_sources(tmp_path / "raw", monkeypatch)
