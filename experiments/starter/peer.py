"""Detoxify's AUCs on the starter's English test sets. They take long, and don't change with the starter."""

import json
from pathlib import Path

import torch

from modeling_mil.model.precision import device_name

from ..detoxify import detoxify_scores
from ..platforms import platform_samples
from .figures import CATEGORY_TESTS, PEER, auc
from .mix import public_rows

THEIR_NAMES = {"insult": "insult", "threat": "threat", "hate": "identity_hate", "profanity": "obscene"}


def main(work_dir: Path) -> None:
    sets = dict(list(public_rows().query("split == 'test'").groupby("source")))
    figures = {
        "hardware": device_name(torch.device("cpu")),
        "platforms": {
            name: auc(rows.label, detoxify_scores(list(rows.text), work_dir).toxic)
            for name, rows in platform_samples().items()
        },
        "categories": {
            f"{category}, {name}": auc(
                sets[name][category], detoxify_scores(list(sets[name].text), work_dir)[theirs]
            )
            for category, theirs in THEIR_NAMES.items()
            for name in CATEGORY_TESTS[category]
            if name != "Jigsaw"  # it trained on those comments
        },
    }
    PEER.write_text(json.dumps(figures, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path("runs/starter"))
