"""Speed and accuracy of `mil predict`, with and without the screen, beside what users would pick instead.

It prints a table, and draws `docs/history.png`.
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from experiments.platforms import PLATFORMS
from modeling_mil.cli import main as mil
from modeling_mil.scoring.saved import SavedPredictions

TOXIC_CHAT, THREAD = 0.03, 20
# How many messages each platform gives us, and how many of them the slow peers are timed on.
SIZES = {"game chat": (30_000, 512), "Reddit": (3000, 64), "GitHub": (3000, 64)}
PLOT = Path(__file__).parents[1] / "docs/history.png"
Peer = Callable[[list[str]], Any]


def traffic(platform: str) -> pd.DataFrame:
    rows = PLATFORMS[platform]().drop_duplicates("text")
    if platform == "game chat":
        clear = rows[rows.label == 0]
        toxic = rows[rows.label == 1].sample(int(len(clear) * TOXIC_CHAT / (1 - TOXIC_CHAT)), random_state=0)
        rows = pd.concat([clear, toxic])
    rows = rows.sample(frac=1, random_state=0)[: SIZES[platform][0]]
    return rows.assign(thread_id=np.arange(len(rows)) // THREAD)


def peers(folder: Path) -> dict[str, Peer]:
    from profanity_check import predict_prob
    from transformers import pipeline

    from experiments.detoxify import DETOXIFY

    from . import scorers

    scorers.prepare_stock(DETOXIFY, folder, with_onnx=True)
    stock, in_onnx = (
        pipeline("text-classification", DETOXIFY, top_k=None),
        scorers.onnx_sorted("int8.onnx", folder, "cpu", ""),
    )
    return {
        "Detoxify, stock pipeline": lambda texts: stock(
            texts, batch_size=scorers.BATCH_SIZE, truncation=True
        ),
        "Detoxify, sorted int8 ONNX": lambda texts: in_onnx([texts]),
        "alt-profanity-check": predict_prob,
    }


class Fitted(logging.Handler):
    """Notes when the run says that its screen is fitted, and on how many messages."""

    at, sample = 0.0, 0

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("The screen is fitted"):
            self.at, self.sample = time.perf_counter(), int(record.getMessage().split()[5].replace(",", ""))


def ours(file: Path, *flags: str) -> tuple[pd.DataFrame, float, float]:
    """The messages, and their rate from file to file and once the sample is done. Imports are not timed."""
    output, fitted = file.with_name(f"{len(flags)}.jsonl"), Fitted()
    logging.getLogger("modeling_mil.scoring").addHandler(fitted)
    start = time.perf_counter()
    assert mil(["predict", str(file), "--output", str(output), *flags]) == 0
    end = time.perf_counter()
    scored = pd.DataFrame(own for bag in SavedPredictions(output) for own in bag["instances"])
    output.unlink()
    return scored, len(scored) / (end - start), (len(scored) - fitted.sample) / (end - (fitted.at or start))


def rate(peer: Peer, texts: Sequence[str]) -> float:
    peer(["hello"])
    start = time.perf_counter()
    peer(list(texts))
    return len(texts) / (time.perf_counter() - start)


def race(folder: Path, work_dir: Path) -> pd.DataFrame:
    from experiments.detoxify import detoxify_scores
    from experiments.platforms import platform_samples
    from modeling_mil import load

    contenders, samples, starter, found = peers(folder), platform_samples(), load(), []
    for platform, (_, few) in SIZES.items():
        rows, sample = traffic(platform), samples[platform]
        rows[["thread_id", "text"]].to_csv(file := folder / "messages.csv", index=False)
        (full, plain, _), (screened, whole, later) = ours(file), ours(file, "--screen")
        print(
            f"{platform}: a full run flags {full.flagged.mean():.1%}. "
            f"The screen spared {screened.screened.mean():.0%} of the messages, kept "
            f"{screened.flagged[full.flagged].mean():.1%} of the flags, and ran at {whole:.0f} a second "
            f"with its sample. AUC on this file: {roc_auc_score(rows.label, screened.score):.3f} screened, "
            f"{roc_auc_score(rows.label, full.score):.3f} in full."
        )
        texts = list(sample.text)
        detoxify = detoxify_scores(texts, work_dir)["toxic"]
        scores = [
            detoxify,
            None,
            contenders["alt-profanity-check"](texts),
            [own["score"] for own in starter.score(texts)],
            None,
        ]
        rates = {
            name: rate(peer, rows.text[: few if "Detoxify" in name else None])
            for name, peer in contenders.items()
        }
        rates |= {"starter": plain, "starter, screened": later}
        for (name, own), ranked in zip(rates.items(), scores, strict=True):
            auc = None if ranked is None else roc_auc_score(sample.label, ranked)
            found.append({"name": name, "platform": platform, "rate": own, "auc": auc})
    return pd.DataFrame(found)


def draw(found: pd.DataFrame) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, own in found.dropna().groupby("name", sort=False):
        axes.scatter(own.rate, own.auc, label=name)
        for row in own.itertuples():
            axes.annotate(
                row.platform, (row.rate, row.auc), (0, 5), textcoords="offset points", size=7, ha="center"
            )
    axes.set(xscale="log", xlabel="messages a second, on two cores", ylabel="AUC")
    axes.margins(0.12)
    figure.legend(loc="outside upper center", ncols=3, fontsize=8)
    figure.savefig(PLOT, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--work_dir", type=Path, default=Path("runs/starter"), help="where Detoxify's scores are kept"
    )
    args = parser.parse_args()
    args.work_dir.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        found = race(Path(folder), args.work_dir)
    print(found.pivot(index="name", columns="platform").round(3).to_string())
    draw(found)


if __name__ == "__main__":
    main()
