"""What a reviewer's decisions do, with ToxiChat's crowd labels standing in for the reviewer.

A model from bag labels alone ranks the training split. The first decisions of that queue then join the
same training. Flags that this script does not know go to `mil train`.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from modeling_mil.cli.train_flags import train_what_is_left
from modeling_mil.data.message_keys import instance_keys
from modeling_mil.evaluation.comparison import compare
from modeling_mil.evaluation.metrics import Outcomes, compute_metrics
from modeling_mil.hub.dataset_folder import open_dataset
from modeling_mil.hub.loading import load_model

from .tables import markdown


def queue_decisions(model: Any, bags: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The flagged messages, in the review page's order."""
    for prediction, bag in sorted(
        zip(model.predict(bags), bags, strict=True), key=lambda pair: -pair[0]["score"]
    ):
        keys = instance_keys(bag["texts"], bag["instance_ids"])
        for message, key, label in zip(prediction["instances"], keys, bag["instance_labels"], strict=True):
            if message["flagged"]:
                yield {"bag_id": bag["id"], "instance_key": key, "label": label}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 400])
    parser.add_argument("--work_dir", type=Path, default=Path("runs/decisions"))
    args, flags = parser.parse_known_args()
    splits = open_dataset("toxichat")
    test = list(splits["test"])

    def trained(count: int, **settings: Any) -> tuple[Any, Outcomes]:
        folder = args.work_dir / str(count)
        train_what_is_left({"dataset_name": "toxichat", "instance_labels": "none", **settings}, folder, flags)
        model = load_model(str(folder), trained=True)
        return model, Outcomes.of(zip(model.predict(test), test, strict=True))

    model, before = trained(0)
    queue = list(islice(queue_decisions(model, list(splits["train"])), max(args.counts)))
    rows = [[0, "", f"{compute_metrics(before)['instance_f1']:.3f}", ""]]
    for count in args.counts:
        decided, file = queue[:count], args.work_dir / f"{count}.jsonl"
        file.write_text("".join(json.dumps(decision) + "\n" for decision in decided), encoding="utf-8")
        _, after = trained(count, decisions=[str(file)])
        gain = "{gain:+.3f} ({interval[0]:+.3f} to {interval[1]:+.3f})".format(
            **compare(after, before)["instance_f1"]
        )
        rows.append(
            [
                len(decided),
                sum(d["label"] for d in decided),
                f"{compute_metrics(after)['instance_f1']:.3f}",
                gain,
            ]
        )
    print(markdown(["decisions", "confirmed", "test instance F1", "gain (95% interval)"], rows))


if __name__ == "__main__":
    main()
