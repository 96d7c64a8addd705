"""The speed of `mil predict`, with and without the screen, beside what users would pick instead."""

import argparse
import gc
import json
import logging
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from onnx import TensorProto, helper, numpy_helper

import modeling_mil
from experiments.platforms import PLATFORMS
from experiments.starter.languages import MEASURES, measuring_rows
from modeling_mil.cli import main as mil
from modeling_mil.inference.onnx_encoder import OnnxEncoder, usable_cores
from modeling_mil.inference.saved_predictions import SavedPredictions

TOXIC_CHAT, THREAD, LONGEST_LINE, PHRASES = 0.03, 20, 60, 10_000
DETOXIFY = "unitary/toxic-bert"
CHAT, MIXED = "game chat", "mixed languages"
# How many messages each platform gives us, and how many of them the slow peer is timed on.
SIZES = {CHAT: (15_000, 192), "Reddit": (6000, 32), MIXED: (3000, 96)}


def traffic(platform: str) -> pd.DataFrame:
    if platform == MIXED:
        rows = pd.concat(map(measuring_rows, MEASURES))
        rows = rows[rows.text.str.len() <= LONGEST_LINE].drop_duplicates("text")
    else:
        rows = PLATFORMS[platform]().drop_duplicates("text")
    if platform == CHAT:
        clear = rows[rows.label == 0]
        toxic = rows[rows.label == 1].sample(int(len(clear) * TOXIC_CHAT / (1 - TOXIC_CHAT)), random_state=0)
        rows = pd.concat([clear, toxic])
    rows = rows.sample(frac=1, random_state=0)[: SIZES[platform][0]]
    return rows.assign(thread_id=np.arange(len(rows)) // THREAD)


def stock_pipeline(platform: str) -> Callable[[list[str]], Any]:
    """For mixed languages, a classifier of XLM-R base's size, with random weights."""
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, pipeline

    settings: dict[str, Any] = {"model": DETOXIFY}
    if platform == MIXED:
        config = AutoConfig.from_pretrained(name := "FacebookAI/xlm-roberta-base")
        model = AutoModelForSequenceClassification.from_config(config).eval()
        settings = {"model": model, "tokenizer": AutoTokenizer.from_pretrained(name)}
    stock = pipeline("text-classification", top_k=None, **settings)
    return lambda texts: stock(texts, batch_size=32, truncation=True)


class Fitted(logging.Handler):
    """Notes when the run says that its screen is fitted, and on how many messages."""

    at, sample = 0.0, 0

    def emit(self, record: logging.LogRecord) -> None:
        if (words := record.getMessage()).startswith("Scoring a sample of"):
            self.sample = int(words.split()[4].replace(",", ""))
        elif words.startswith("The screen is fitted"):
            self.at = time.perf_counter()


def ours(file: Path, *flags: str) -> tuple[pd.DataFrame, float]:
    """The messages, and their rate from file to file, or from when the screen's sample is done."""
    output, fitted = file.with_name("scored.jsonl"), Fitted()
    logging.getLogger("modeling_mil.inference").addHandler(fitted)
    gc.collect()
    gc.freeze()  # or it would pay for sweeping the peers' objects, which `mil` never imports
    start = time.perf_counter()
    assert mil(["predict", str(file), "--output", str(output), *flags]) == 0
    end = time.perf_counter()
    scored = pd.DataFrame(own for bag in SavedPredictions(output) for own in bag["instances"])
    output.unlink()
    return scored, (len(scored) - fitted.sample) / (end - (fitted.at or start))


def rate(peer: Callable[[list[str]], Any], texts: list[str]) -> float:
    peer(["hello"])
    start = time.perf_counter()
    peer(texts)
    return len(texts) / (time.perf_counter() - start)


def matmul_limit(width: int, inner: int, rows: int = 512, times: int = 300) -> float:
    """Products a second of plain int8 matmuls in ONNX Runtime, on every core."""
    weights = numpy_helper.from_array(np.ones((width, inner), np.int8), "weights")
    ends = [
        [helper.make_tensor_value_info(*own, None)]
        for own in (("x", TensorProto.UINT8), ("y", TensorProto.INT32))
    ]
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weights"], ["y"])], "limit", *ends, [weights]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    session, given = (
        OnnxEncoder(model.SerializeToString(), 1).session,
        {"x": np.ones((rows, width), np.uint8)},
    )
    start = time.perf_counter()
    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(lambda _: len(session.run(None, given)), range(times)))
    return times * rows * width * inner / (time.perf_counter() - start)


def starters_work(texts: list[str]) -> tuple[int, int, float]:
    """The sizes of its largest matmul, and its products for each message."""
    scorer = modeling_mil.load()
    config = scorer.files.config["encoder_config"]
    width, inner = config["hidden_size"], config["intermediate_size"]
    per_token = config["num_hidden_layers"] * width * (4 * width + 2 * inner)
    return width, inner, float(per_token * np.mean([*map(scorer.count_tokens, texts)]))


def race(platform: str, folder: Path, baseline: str | None, rounds: int) -> dict[str, float]:
    """Each contender's best round. They take turns, since a shared machine's speed wanders."""
    from profanity_check import predict_prob

    rows, stock, scored = traffic(platform), stock_pipeline(platform), {}
    rows[["thread_id", "text"]].to_csv(file := folder / "messages.csv", index=False)
    texts, runs = list(rows.text), {"the starter": list[str]()}
    if platform == CHAT:
        phrases = [f"item {number} of doom" for number in range(PHRASES)]
        (policy := folder / "policy.toml").write_text(f"always_flag = {json.dumps(phrases)}", "utf-8")
        runs["with 10,000 phrases"] = ["--policy", str(policy)]
    if platform != MIXED:
        runs |= {"screened": ["--screen"], "starter-tiny": ["--model", "starter-tiny"]} | (
            {"the baseline": ["--model", baseline]} if baseline else {}
        )
    rates, (width, inner, products) = defaultdict[str, list[float]](list), starters_work(texts)
    for _ in range(rounds):
        for name, flags in runs.items():
            scored[name], speed = ours(file, *flags)
            rates[name].append(speed)
        rates["the int8 limit"].append(matmul_limit(width, inner) / products)
        rates["stock pipeline"].append(rate(stock, texts[: SIZES[platform][1]]))
        if platform != MIXED:
            rates["alt-profanity-check"].append(rate(predict_prob, texts))
    found = {name: max(own) for name, own in rates.items()}
    if "screened" in scored:
        found["% of flags kept"] = 100 * scored["screened"].flagged[scored["the starter"].flagged].mean()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", help="Another model, such as an export of an earlier starter.")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--platforms", nargs="+", choices=SIZES, default=list(SIZES))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for platform in args.platforms:
            found = race(platform, Path(folder), args.baseline, args.rounds)
            print(platform, {name: round(float(own), 1) for name, own in found.items()}, flush=True)


if __name__ == "__main__":
    main()
