"""Another model's AUCs on the English platforms, for the starters' card.

`python -m experiments.starter.peer Detoxify unitary/toxic-bert` adds its row to `peers.json`. An earlier
starter is given as the folder of its release's `mil export starter`.
"""

import argparse
import json
from pathlib import Path

import modeling_mil

from ..platforms import platform_samples
from .figures import auc

PEERS = Path(__file__).with_name("peers.json")


def main(name: str, model: str, platforms: list[str] | None) -> None:
    scorer = modeling_mil.load(model)
    aucs = {
        platform: auc(rows.label, scorer.score_batch(rows.text)["score"])
        for platform, rows in platform_samples().items()
        if not platforms or platform in platforms
    }
    peers = json.loads(PEERS.read_bytes()) if PEERS.exists() else {}
    peers[name] = peers.get(name, {}) | aucs
    PEERS.write_text(json.dumps(peers, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="As the card shows it.")
    parser.add_argument("model")
    parser.add_argument("--platforms", nargs="+", help="Default: all.")
    main(**vars(parser.parse_args()))
