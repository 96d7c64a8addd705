"""Time training and scoring beside the peers, on OLID's tweets and ToxiChat's threads. Linux only."""

import argparse
import random
import re
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from pathlib import Path
from statistics import median
from typing import Any

import torch
from transformers import AutoTokenizer

from . import scorers, trainers
from .scorers import Bags
from .turns import Contender, take_turns

BAGS_PER_STEP = 8
SINGLE_CONVERSATIONS = 9
LONGEST = 510
Rounds = dict[str, list[Bags]]  # by the table's column


def conversations(encoder: str, seed: int) -> dict[str, Iterator[list[str]]]:
    """No text comes twice, and none is so long that a peer would have to cut it."""
    from datasets_scripts.olid_tweets import read_olid
    from datasets_scripts.toxichat import read_threads

    rng = random.Random(seed)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    tweets = list(dict.fromkeys(tweet.text for tweet in read_olid(None, seed=0)["train"]))
    shuffled = iter(rng.sample(tweets, len(tweets)))
    seen = set[str]()

    def is_new(texts: list[str]) -> bool:
        before = len(seen)
        seen.update(texts)
        lengths = map(len, tokenizer(texts, verbose=False)["input_ids"])
        return len(seen) == before + len(texts) and max(lengths) <= LONGEST

    threads = [bag["texts"] for bag in read_threads("train", None)]
    return {
        "OLID": (list(islice(shuffled, 2 + number % 7)) for number in count()),
        "ToxiChat": filter(is_new, rng.sample(threads, len(threads))),
    }


def take(source: Iterator[list[str]], rounds: int, bags: int) -> list[Bags]:
    """Take that many bags for each round."""
    return [list(islice(source, bags)) for _ in range(rounds)]


def scoring_contenders(folder: Path, device: str, precision: str) -> dict[str, Any]:
    """Give each way of scoring that is to be timed, by its name."""
    makers: dict[str, Any] = {
        "stock pipeline, fp32": scorers.stock_pipeline,
        f"stock model, sorted, {precision}": scorers.stock_sorted,
        f"**ours**, {precision}": scorers.ours,
        f"the limit, {precision}": scorers.limit,
    }
    if device == "cpu":
        makers |= {
            f"ONNX Runtime, sorted, {p}": partial(scorers.onnx_sorted, f"{p}.onnx") for p in ("fp32", "int8")
        }
        makers["**ours, exported**, int8"] = scorers.ours_exported
    return {name: partial(scorers.contend, make, folder, device, precision) for name, make in makers.items()}


def training_contenders(folder: Path, device: str, precision: str) -> dict[str, Any]:
    """Give each way of training that is to be timed, by its name."""
    stock = {f"stock Trainer, {p}": partial(trainers.stock, folder, device, p) for p in ("fp32", precision)}
    return stock | {f"**ours**, {precision}": partial(trainers.ours, folder, device, precision)}


def race(contenders: dict[str, Any], first: Bags, rounds: Rounds) -> None:
    """Print messages a second, and the time that the first contender takes over each one's."""
    order = [first, *(bags for times in rounds.values() for bags in times)]
    ready: dict[str, Contender] = {name: partial(run, order) for name, run in contenders.items()}
    timings = take_turns(ready, len(order))
    reference = next(iter(timings.values())).rounds
    print("\n| | " + " | ".join([*rounds, "start-up", "peak memory"]) + " |\n|" + "---|" * (len(rounds) + 3))
    for name, timing in timings.items():
        cells = [name]
        pairs = zip(timing.rounds, reference, strict=True)
        for times in rounds.values():
            seconds, theirs = zip(*islice(pairs, len(times)), strict=True)
            if len(times[0]) == 1:
                cells.append(f"{1000 * median(seconds):.0f} ms")
                continue
            rates = [sum(map(len, bags)) / s for bags, s in zip(times, seconds, strict=True)]
            spread = f"{min(rates):.1f} to {max(rates):.1f}"
            cells.append(f"{median(rates):.1f} ({spread}), {sum(theirs) / sum(seconds):.2f}×")
        print(
            "| " + " | ".join([*cells, f"{timing.start_up:.0f} s", f"{timing.gigabytes:.1f} GB"]) + " |",
            flush=True,
        )


def main() -> None:
    # Not at the top, which every contender's process runs too.
    from modeling_mil.model.precision import choose_precision, device_name

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default="google-bert/bert-base-uncased")
    parser.add_argument("--rounds", type=int, default=3, help="of scoring, on each dataset")
    parser.add_argument("--conversations", type=int, default=56, help="in a round of scoring")
    parser.add_argument("--steps", type=int, default=5, help="of training, on each dataset")
    parser.add_argument("--only", default="", help="a regular expression for the scorers to time")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    precision = choose_precision(torch.device(device))
    print(
        f"{args.encoder} on {device_name(torch.device(device))}, torch {torch.__version__}, seed {args.seed}"
    )
    with tempfile.TemporaryDirectory() as scratch:
        setting = (Path(scratch), device, precision)
        chosen = {n: run for n, run in scoring_contenders(*setting).items() if re.search(args.only, n)}
        scorers.prepare(args.encoder, Path(scratch), with_onnx=any(re.search("ONNX|int8", n) for n in chosen))
        sources = conversations(args.encoder, args.seed)
        if args.rounds:
            rounds = {name: take(source, args.rounds, args.conversations) for name, source in sources.items()}
            rounds["one conversation"] = take(sources["OLID"], SINGLE_CONVERSATIONS, 1)
            race(chosen, [next(sources["OLID"])], rounds)
        if args.steps:
            rounds = {name: take(source, args.steps, BAGS_PER_STEP) for name, source in sources.items()}
            race(training_contenders(*setting), list(islice(sources["OLID"], BAGS_PER_STEP)), rounds)


if __name__ == "__main__":
    main()
