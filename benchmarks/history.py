"""The speed and the accuracy of `mil predict`, with and without the screen, beside what users would pick.

It writes `history.json` beside this file, and draws `docs/speed.png` from it.
"""

import argparse
import gc
import json
import logging
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from experiments.platforms import PLATFORMS
from experiments.starter.sources import gametox
from modeling_mil.cli import main as mil
from modeling_mil.inference.prediction_files import SavedPredictions

RESULT = Path(__file__).with_suffix(".json")
PICTURE = Path(__file__).parents[1] / "docs" / "speed.png"
ABUSE = 0.03  # of the chat
THREAD = 20  # messages
PHRASES = 10_000
CHAT = "game chat"
DETOXIFY = "unitary/toxic-bert"
PIPELINE = "Detoxify, stock pipeline"
# For each platform, the messages that we are timed on, and those that the slow pipeline is timed on.
SIZES = {CHAT: (15_000, 192), "Reddit": (3000, 32)}
RUNS = {
    "starter": ["--model", "starter"],
    "starter, screened": ["--model", "starter", "--screen"],
    "starter-tiny": ["--model", "starter-tiny"],
    "Detoxify in mil": ["--model", DETOXIFY],
    "Detoxify in mil, screened": ["--model", DETOXIFY, "--screen"],
}


def traffic(platform: str) -> pd.DataFrame:
    """Give a platform's distinct messages in made-up threads. The chat is thinned to 3% abuse."""
    rows = PLATFORMS[platform]().drop_duplicates("text")
    if platform == CHAT:
        clear = rows[rows.label == 0]
        toxic = rows[rows.label == 1].sample(int(len(clear) * ABUSE / (1 - ABUSE)), random_state=0)
        rows = pd.concat([clear, toxic])
    return in_threads(rows.sample(frac=1, random_state=0)[: SIZES[platform][0]])


def in_threads(rows: pd.DataFrame) -> pd.DataFrame:
    """Put consecutive rows into made-up threads."""
    return rows.assign(thread_id=np.arange(len(rows)) // THREAD)


class ScreenLog(logging.Handler):
    """Notes when a run says that its screen is fitted, and on how many messages."""

    fitted_at = 0.0
    sample = 0

    def emit(self, record: logging.LogRecord) -> None:
        """Note the size of the sample, or the time, from a run's notes."""
        words = record.getMessage()
        if words.startswith("Scoring a sample of"):
            self.sample = int(words.split()[4].replace(",", ""))
        elif words.startswith("The screen is fitted"):
            self.fitted_at = time.perf_counter()


def ours(file: Path, *flags: str, suffix: str = ".parquet") -> tuple[pd.DataFrame, float]:
    """Give the scored messages, and their rate from file to file or from the end of the screen's sample."""
    output = file.with_name(f"scored{suffix}")
    log = ScreenLog()
    logging.getLogger("modeling_mil.inference").addHandler(log)
    gc.collect()
    gc.freeze()  # or it would pay for sweeping the peers' objects, which `mil` never imports
    start = time.perf_counter()
    assert mil(["predict", str(file), "--output", str(output), *flags]) == 0
    end = time.perf_counter()
    scored = pd.DataFrame(message for bag in SavedPredictions(output) for message in bag["instances"])
    output.unlink()
    return scored, (len(scored) - log.sample) / (end - (log.fitted_at or start))


def rate(peer: Callable[[list[str]], Any], texts: list[str]) -> float:
    """Give the texts that a peer scores in a second, once it is warm."""
    peer(["hello"])
    start = time.perf_counter()
    peer(texts)
    return len(texts) / (time.perf_counter() - start)


def pipeline_rate(texts: list[str]) -> float:
    """Give the texts that Detoxify's model scores in a second, in the stock pipeline."""
    from transformers import pipeline

    stock = pipeline("text-classification", model=DETOXIFY, top_k=None)
    return rate(lambda batch: stock(batch, batch_size=32, truncation=True), texts)


def race(platform: str, file: Path) -> dict[str, dict[str, float]]:
    """Time each contender once on a platform, and give its AUC on the same messages."""
    from profanity_check import predict_prob

    rows = traffic(platform)
    texts = list(rows.text)
    rows[["thread_id", "text"]].to_csv(file, index=False)
    found = {}
    flags = {}
    for name, arguments in RUNS.items():
        scored, speed = ours(file, *arguments)
        flags[name] = scored.flagged
        found[name] = {"rate": speed, "auc": roc_auc_score(rows.label, scored.score)}
        if "--screen" in arguments:
            found[name]["flags kept"] = scored.flagged[flags[name.removesuffix(", screened")]].mean()
    # The pipeline is too slow for all the messages, and its scores are ours but for int8's rounding.
    found[PIPELINE] = found["Detoxify in mil"] | {"rate": pipeline_rate(texts[: SIZES[platform][1]])}
    auc = roc_auc_score(rows.label, predict_prob(texts))
    found["alt-profanity-check"] = {"rate": rate(predict_prob, texts), "auc": auc}
    return found


def long_chat(file: Path, rounds: int) -> dict[str, dict[str, float]]:
    """Time the tiny starter on more lines, where loading it counts for less. Each has its best round."""
    rows = pd.concat([traffic(CHAT), gametox()]).drop_duplicates("text").sample(frac=1, random_state=0)
    in_threads(rows)[["thread_id", "text"]].to_csv(file, index=False)
    policy = file.with_name("policy.toml")
    phrases = [f"item {number} of doom" for number in range(PHRASES)]
    policy.write_text(f"always_flag = {json.dumps(phrases)}", "utf-8")
    tiny = RUNS["starter-tiny"]
    contenders: dict[str, Callable[[], float]] = {
        "starter-tiny, to Parquet": lambda: ours(file, *tiny)[1],
        "starter-tiny, to JSON Lines": lambda: ours(file, *tiny, suffix=".jsonl")[1],
        "starter-tiny, with 10,000 phrases": lambda: ours(file, *tiny, "--policy", str(policy))[1],
        PIPELINE: lambda: pipeline_rate(list(rows.text[: SIZES[CHAT][1]])),
    }
    rates = pd.DataFrame([{name: run() for name, run in contenders.items()} for _ in range(rounds)])
    return {str(name): {"rate": best, "lines": len(rows)} for name, best in rates.max().items()}


def draw(found: dict[str, dict[str, float]]) -> None:
    """Plot accuracy against speed."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for name, point in found.items():
        is_screened = name.endswith("screened")
        colour = "tab:gray"
        if name in RUNS:
            colour = "tab:blue" if name.startswith("starter") else "tab:orange"
        axes.plot(point["rate"], point["auc"], "o", color=colour, fillstyle="none" if is_screened else "full")
        offset = (0, -14 if is_screened else 7)
        axes.annotate(name, (point["rate"], point["auc"]), offset, textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="lines of game chat a second, on two cores", ylabel="AUC")
    axes.margins(0.14)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(PICTURE, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = [*SIZES, "long chat"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=3, help="Of the long chat.")
    args = parser.parse_args()
    results = json.loads(RESULT.read_bytes()) if RESULT.exists() else {}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "messages.csv")
        for part in args.parts:
            results[part] = race(part, file) if part in SIZES else long_chat(file, args.rounds)
            print(pd.DataFrame(results[part]).T.round(3).to_string(), flush=True)
            RESULT.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")
    if CHAT in results:
        draw(results[CHAT])


if __name__ == "__main__":
    main()
