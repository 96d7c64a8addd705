"""What mutual attention does as it trains on MiniLM, seen on the validation bags of OLID-bags."""

import argparse
import json
from contextlib import chdir
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from modeling_mil.cli.train_flags import train_what_is_left
from modeling_mil.hub.dataset_folder import open_dataset
from modeling_mil.hub.loading import load_model
from modeling_mil.model.precision import device_name

from .grid import read_grid
from .scoring import Encoded

RESULT = Path(__file__).with_suffix(".json")
RUN = "minilm-olid_bags-mutual_attention-seed42"
SAVING = {"save_steps": 100, "save_total_limit": 20}


@torch.no_grad()
def looked_at(model: Any, bags: list[dict[str, Any]]) -> dict[str, float]:
    """Measure where a checkpoint's attention lies, how open its gate is, and what that does to the AUC."""
    encoded = Encoded(model, [bags])
    head = model.head
    vectors = encoded.vectors
    layout = encoded.layout
    logits = head.classifier(vectors)
    updated = head(vectors, layout).instances
    weights = layout.log_softmax(logits).exp()
    gates = head.b2i(layout.sum(weights * head.bag_classifier(vectors))).sigmoid()
    labels = torch.tensor([float(label) for bag in bags for label in bag["instance_labels"]])[:, None]
    is_offensive = layout.sum(labels) > 0
    figures = {
        "on_offence": layout.sum(weights * labels)[is_offensive].mean(),
        "on_offence_if_even": np.mean([np.mean(bag["instance_labels"]) for bag in bags if bag["label"]]),
        "least_gate": gates.min(),
        "greatest_gate": gates.max(),
        "own_auc": roc_auc_score(labels, logits),
        "updated_auc": roc_auc_score(labels, updated),
    }
    return {name: round(float(value), 3) for name, value in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work_dir", type=Path, default=Path("runs/attention"))
    work_dir = parser.parse_args().work_dir
    work_dir.mkdir(parents=True, exist_ok=True)
    [run] = (
        candidate
        for candidate in read_grid(RESULT.parents[1] / "grids" / "minilm.json")
        if candidate.name == RUN
    )
    with chdir(work_dir):
        bags = list(open_dataset(run.dataset)["validation"])
        train_what_is_left(run.train_settings | SAVING, run.folder)
        saved = {int(path.name.partition("-")[2]): path for path in run.folder.glob("checkpoint-*")}
        steps = {step: looked_at(load_model(str(saved[step])).eval(), bags) for step in sorted(saved)}
    record = {"hardware": device_name(torch.device("cpu")), "steps": steps}
    RESULT.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
