"""F1 of a model and of its export, at the model's thresholds, as means over OLID-bags' 20 test draws."""

import argparse

import numpy as np
import torch

from experiments.papers.scoring import Encoded, sets_to_test
from modeling_mil import load_export
from modeling_mil.evaluation.metrics import compute_metrics
from modeling_mil.hub.loading import load_model


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("export")
    args = parser.parse_args()
    *draws, _ = sets_to_test("olid_bags")
    for name, model in (
        ("export", load_export(args.export)),
        ("model", load_model(args.model, trained=True)),
    ):
        metrics = [compute_metrics(draw) for draw in Encoded(model, draws).outcomes()]
        means = (f"{key} {np.mean([m[key] for m in metrics]):.4f}" for key in ("bag_f1", "instance_f1"))
        print(f"{name}:", *means, flush=True)


if __name__ == "__main__":
    main()
