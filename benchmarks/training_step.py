"""Time a training step on OLID-bags, beside the stock model padded to the batch's longest text.

Both take the same bags in turn, with the same precision, dropout, clipping and optimiser.
"""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from modeling_mil import BertForMultiInstanceClassification, MultiInstanceCollator
from modeling_mil.hub.dataset_folder import open_dataset
from modeling_mil.model.precision import choose_precision, device_name, has_accelerator
from modeling_mil.training.job_arguments import BASE_ENCODER

BAGS_PER_STEP = 8
Bags = list[dict[str, Any]]


def timed_step(model: Any, collate: Callable[[Bags], Any], precision: str) -> Callable[[Bags], float]:
    optimiser = torch.optim.AdamW(model.train().parameters(), lr=1e-5, fused=True)

    def step(bags: Bags) -> float:
        start = time.perf_counter()
        batch = {key: value.to(model.device) for key, value in collate(bags).items()}
        with torch.autocast(model.device.type, torch.bfloat16, enabled=precision == "bf16"):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        optimiser.zero_grad()
        loss.item()  # waits for a GPU
        return time.perf_counter() - start

    return step


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encoder", default=BASE_ENCODER)
    parser.add_argument("--steps", type=int, default=8, help="after one step of warming up")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    device = torch.device("cuda" if has_accelerator() else "cpu")
    precision = choose_precision(device, args.precision)
    ours = BertForMultiInstanceClassification.from_pretrained(args.encoder, fusion="mutual_attention").to(
        device
    )
    stock = AutoModelForSequenceClassification.from_pretrained(args.encoder).to(device)

    def padded(bags: Bags) -> Any:
        texts = [text for bag in bags for text in bag["texts"]]
        labels = torch.tensor([bag["label"] for bag in bags for _ in bag["texts"]])
        return {**ours.processor.tokenizer(texts, padding=True, return_tensors="pt"), "labels": labels}

    steps = {
        "stock, padded": timed_step(stock, padded, precision),
        "ours, unpadded": timed_step(ours, MultiInstanceCollator(ours.processor), precision),
    }
    bags = random.Random(args.seed).sample(
        list(open_dataset("olid_bags")["train"]), (args.steps + 1) * BAGS_PER_STEP
    )
    batches = [bags[start : start + BAGS_PER_STEP] for start in range(0, len(bags), BAGS_PER_STEP)]
    rounds = [[step(batch) for step in steps.values()] for batch in batches][1:]

    print(f"{args.encoder}, {precision}, {device_name(device)}, seed {args.seed}, {args.steps} steps")
    for name, seconds in zip(steps, zip(*rounds, strict=True), strict=True):
        print(
            f"{name}: mean {statistics.mean(seconds):.2f} s a step ({min(seconds):.2f} to {max(seconds):.2f})"
        )
    print(f"ours is {sum(r[0] for r in rounds) / sum(r[1] for r in rounds):.2f} times faster")


if __name__ == "__main__":
    main()
