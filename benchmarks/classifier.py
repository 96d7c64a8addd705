"""Time a stock classifier through `load()`, beside its own pipeline and a plain int8 export of it."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from transformers import pipeline

import modeling_mil
from datasets_scripts.olid_tweets import read_olid
from experiments.platforms import tribunal
from modeling_mil.model.precision import device_name

from . import scorers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="unitary/toxic-bert")
    parser.add_argument("--label", default="toxic", help="The label that makes its score.")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    sources = {
        "chat": (list(tribunal().text.drop_duplicates().sample(frac=1, random_state=0)), 256),
        "tweets": (list(dict.fromkeys(tweet.text for tweet in read_olid(None, seed=0)["test"])), 64),
    }
    stock = pipeline("text-classification", model=args.model, top_k=None)
    scorer = modeling_mil.load(args.model, offensive_labels=[args.label])
    with tempfile.TemporaryDirectory() as folder:
        scorers.prepare_stock(args.model, Path(folder), with_onnx=True)
        plain = scorers.onnx_sorted("int8.onnx", Path(folder), "cpu", "int8")
    contenders: dict[str, scorers.Scorer] = {
        "stock pipeline": lambda bags: stock(bags[0], batch_size=scorers.BATCH_SIZE),
        "ONNX Runtime, sorted, int8": plain,
        "load()": lambda bags: scorer.score_batch(bags[0])["score"],
    }
    print(f"{args.model} on {device_name(torch.device('cpu'))}, in messages a second")
    for source, (texts, size) in sources.items():
        seconds = dict.fromkeys(contenders, 0.0)
        changes = []
        for start in range(0, args.rounds * size, size):
            results = {}
            for name, score in contenders.items():
                began = time.perf_counter()
                results[name] = score([texts[start : start + size]])
                seconds[name] += time.perf_counter() - began
            exact = [
                {label["label"]: label["score"] for label in row}[args.label]
                for row in results["stock pipeline"]
            ]
            changes.append(np.abs(results["load()"] - exact).mean())
        rates = {name: round(args.rounds * size / elapsed, 1) for name, elapsed in seconds.items()}
        print(source, rates, f"mean change in score: {np.mean(changes):.4f}", flush=True)


if __name__ == "__main__":
    main()
