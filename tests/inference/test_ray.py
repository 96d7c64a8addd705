"""The manual's example on a local Ray, in a network namespace that holds nothing but loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub.constants
import pandas as pd
import pytest

from tests import toys
from tests.test_docs import FENCE

ONLY_LOOPBACK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
START = "import ray; ray.init('local', num_cpus=6, include_dashboard=False, _node_ip_address='127.0.0.1')\n"


@pytest.mark.slow
def test_the_example_gives_the_scores_of_mil_predict(mil):
    pytest.importorskip("ray", reason="needs the `ray` extra")
    if not shutil.which("unshare") or subprocess.run([*ONLY_LOOPBACK, "true"], check=False).returncode:
        pytest.skip("needs a network namespace, to keep Ray on loopback")
    rows = [(bag["id"], text) for bag in toys.planted_bags(30) for text in bag["texts"]]
    pd.DataFrame(rows, columns=["thread_id", "text"]).to_parquet("messages.parquet")
    expected = {
        (bag["id"], message["text"]): (message["score"], message["flagged"], bag["score"])
        for bag in toys.read_jsonl(mil("predict", "messages.parquet").out)
        for message in bag["instances"]
    }

    page = (toys.ROOT / "docs/scoring.md").read_text(encoding="utf-8")
    [example] = [code for *_, code in FENCE.findall(page) if "import ray" in code]
    # Without this file in its home, Ray asks the clouds' metadata addresses, even with its statistics off.
    Path("ray_bootstrap_config.yaml").write_text("max_workers: 0", encoding="utf-8")
    environment = {
        "HOME": str(Path.cwd()),
        "HF_HOME": huggingface_hub.constants.HF_HOME,
        "HF_HUB_OFFLINE": "1",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this keeps its addresses to loopback
    }
    command = [*ONLY_LOOPBACK, sys.executable, "-c", START + example]
    subprocess.run(command, env=os.environ | environment, check=True, timeout=240)

    scored = pd.read_parquet("scored")
    assert len(scored) == len(rows)
    for row in scored.itertuples():
        assert (row.score, row.flagged, row.bag_score) == pytest.approx(
            expected[row.thread_id, row.text], abs=2e-3
        )
