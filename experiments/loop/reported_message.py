"""How often does a report that names no message get an offensive one marked? On ToxiChat's test threads.

`python -m experiments.loop.reported_message` writes `reported_message.json` beside this file.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient

import modeling_mil
from datasets_scripts.toxichat import read_threads
from modeling_mil.serve.app import create_app
from modeling_mil.serve.service import Options, Service


def main() -> None:
    threads = [bag for bag in read_threads("test", None) if bag["label"]]
    hits = []
    with tempfile.TemporaryDirectory() as folder:
        service = Service(modeling_mil.load, Options(queue=f"{folder}/queue.db"))
        with TestClient(create_app(service), "http://127.0.0.1") as client:
            for bag in threads:
                reply = client.post(
                    "/v1/reports", json={"conversation": {"id": bag["id"], "texts": bag["texts"]}}
                )
                hits.append(bag["instance_labels"][reply.json()["marked"]["index"]])
    result = {
        "model": service.scorer.fingerprint,
        "threads": len(threads),
        "marked": np.mean(hits),
        "random": np.mean([np.mean(bag["instance_labels"]) for bag in threads]),
    }
    Path(__file__).with_suffix(".json").write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    print(result)


if __name__ == "__main__":
    main()
