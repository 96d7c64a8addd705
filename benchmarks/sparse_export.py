"""Train on a platform-like export with only a list of reported ids, and score OLID's test tweets.

The export is made of OLID's training tweets: threads of 15 to 25, with one or two offensive tweets in
each reported thread and none in the others. The tweets repeat, which flatters the result and the time.
With `--adapt` it runs `mil adapt`. Otherwise, flags that this script does not know go to `mil train`.
"""

import argparse
import csv
import random
import sys
import tempfile
from pathlib import Path

from sklearn.metrics import roc_auc_score

import modeling_mil
from datasets_scripts.olid_tweets import read_olid

from .measuring import measured

NOTICE = "This thread was locked by a moderator for breaking rule 1."


def write_export(folder: Path, texts: list[list[str]], threads: int, reports: int, notice: bool) -> None:
    """`texts` holds the clear tweets, then the offensive ones."""
    rng = random.Random(0)
    rows = []
    for thread in range(threads):
        witnesses = rng.randint(1, 2) if thread < reports else 0
        messages = rng.sample(texts[1], witnesses) + rng.sample(texts[0], rng.randint(15, 25) - witnesses)
        rows += [(f"t{thread}", message) for message in messages]
    rows += [(f"t{thread}", NOTICE) for thread in range(reports * notice)]
    rng.shuffle(rows)
    with (folder / "export.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("thread_id", "body"), *rows])
    (folder / "reported.txt").write_text("".join(f"t{n}\n" for n in range(reports)), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=100_000)
    parser.add_argument("--reports", type=int, default=900)
    parser.add_argument(
        "--notice", action="store_true", help="plant a moderator's notice in reported threads"
    )
    parser.add_argument("--adapt", action="store_true")
    args, flags = parser.parse_known_args()
    tweets = read_olid(None, seed=0)
    texts = [[tweet.text for tweet in tweets["train"] if tweet.label == label] for label in (0, 1)]
    with tempfile.TemporaryDirectory() as scratch:
        write_export(Path(scratch), texts, args.threads, args.reports, args.notice)
        export, reported, model = (
            str(Path(scratch, name)) for name in ("export.csv", "reported.txt", "model")
        )
        command = ["adapt", export] if args.adapt else ["train", "--train_file", export, *flags]
        seconds, megabytes = measured(
            [
                sys.executable,
                "-m",
                "modeling_mil",
                *command,
                "--positive_ids",
                reported,
                "--output_dir",
                model,
            ]
        )
        messages = modeling_mil.load(model).score([tweet.text for tweet in tweets["test"]])
    auc = roc_auc_score([tweet.label for tweet in tweets["test"]], [message["score"] for message in messages])
    print(f"{args.threads:,} threads, {args.reports:,} reported")
    print(
        f"learned in {seconds / 60:.1f} minutes and {megabytes / 1000:.1f} GB; instance AUC "
        f"{auc:.3f} on the test tweets"
    )


if __name__ == "__main__":
    main()
