"""Peak memory and time of `mil` on large generated files. Each command runs in a process of its own."""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import torch
from transformers import AutoTokenizer, BertConfig, BertModel

from datasets_scripts.olid_tweets import read_olid
from modeling_mil import BertForMultiInstanceClassification
from modeling_mil.model.precision import device_name
from modeling_mil.training.run_arguments import SMALL_ENCODER

from . import measuring

AS_THE_STARTER = "--backend onnx --precision fp32"  # random weights may fail the check of int8


def messages() -> Iterator[str]:
    """Distinct texts, with the words and lengths of OLID's training tweets."""
    rng = random.Random(0)
    tweets = [tweet.text.split() for tweet in read_olid(None, seed=0)["train"]]
    words = [word for tweet in tweets for word in tweet]
    for number in range(sys.maxsize):
        yield " ".join([*rng.choices(words, k=len(rng.choice(tweets))), str(number)])


def measure(title: str, folder: Path, command: str) -> tuple[float, float]:
    """Gigabytes and minutes. A small process starts the command, which would else inherit this one's peak."""
    through = [sys.executable, measuring.__file__, sys.executable, "-m", "modeling_mil"]
    seconds, megabytes = json.loads(subprocess.check_output([*through, *command.split()], cwd=folder))
    gigabytes = megabytes / 1000
    minutes = seconds / 60
    print(f"{title}: {gigabytes:.2f} GB at the peak, {minutes:.1f} minutes", flush=True)
    return gigabytes, minutes


def save_tiny_model(folder: Path) -> None:
    """Its weights are random, and its scores spread out, so that a screen can tell them apart."""
    tokenizer = AutoTokenizer.from_pretrained(SMALL_ENCODER)
    tokenizer.save_pretrained(folder / "encoder")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1}
    BertModel(BertConfig.from_dict(sizes)).save_pretrained(folder / "encoder")
    model = BertForMultiInstanceClassification.from_pretrained(folder / "encoder", pooling="mean")
    logits = model(
        **tokenizer(list(islice(messages(), 500)), padding=True, return_tensors="pt")
    ).logits.detach()
    layer = model.head.classifier
    layer.weight.data /= logits.std()
    layer.bias.data = (layer.bias.data - logits.mean()) / logits.std() - 3
    model.save_pretrained(folder / "model")


def rows(folder: Path, flags: str = AS_THE_STARTER) -> None:
    """Score 200,000 shuffled rows, then 2 million, with a tiny encoder."""
    save_tiny_model(folder)
    rng = random.Random(0)
    costs = []
    for count in (200, 200_000, 2_000_000):  # the first run compiles the model
        with (folder / "export.csv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(["thread_id", "body"])
            writer.writerows((rng.randrange(count // 20), text) for text in islice(messages(), count))
        costs.append(
            measure(
                f"{count:,} rows", folder, f"predict export.csv --model model --output {count}.jsonl {flags}"
            )
        )
    print(
        f"memory grew {costs[2][0] / costs[1][0]:.2f} times, and time {costs[2][1] / costs[1][1]:.1f} times"
    )


def screened(folder: Path) -> None:
    """The same as `rows`, behind the screen."""
    rows(folder, f"--screen --flag_share 0.01 {AS_THE_STARTER}")
    for output in sorted(folder.glob("*000.jsonl")):
        with output.open(encoding="utf-8") as lines:
            count = sum(message["screened"] for line in lines for message in json.loads(line)["instances"])
        print(f"{output.name}: {count:,} messages were screened")
        if count < int(output.stem) / 2:
            raise SystemExit("Most messages passed the screen, so this did not measure it.")


def in_torch(folder: Path) -> None:
    """The same as `rows`, in torch, as a model that you trained is run by default."""
    rows(folder, "")


def long_bag(folder: Path) -> None:
    """One MiniLM step on every message of a bag of 10,000. They are short, to save time."""
    texts = (" ".join(text.split()[-6:]) for text in messages())
    for name, sizes in (("train", (1, 10_000)), ("validation", (1, 1))):
        bags = [{"texts": list(islice(texts, size)), "label": label} for label, size in enumerate(sizes)]
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, bags)), encoding="utf-8")
    files = "--train_file train.jsonl --validation_file validation.jsonl"
    step = "--top_instances 0 --max_steps 1 --per_device_train_batch_size 2 --use_cpu"
    measure("a bag of 10,000", folder, f"train {files} {step}")


def solid(folder: Path) -> None:
    """Fit TF-IDF on 9 million rows in SOLID's format, and take 20 steps with MiniLM."""
    rng = random.Random(0)
    with (folder / "task_a_distant.tsv").open("w", encoding="utf-8") as file:
        file.write("id\ttext\taverage\tstd\n")
        for number, text in enumerate(islice(messages(), 9_000_000)):
            file.write(f"{number}\t{text}\t{rng.random() ** 3:.3f}\t0.1\n")
    flags = "--corpus_features tfidf --max_steps 20 --per_device_train_batch_size 32 --use_cpu"
    measure("9 million rows", folder, f"train --dataset_name solid --data_dir . {flags}")


def main() -> None:
    cases: dict[str, Callable[[Path], None]] = {
        case.__name__: case for case in (rows, screened, in_torch, long_bag, solid)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases, help=" ".join(f"{n}: {c.__doc__}" for n, c in cases.items()))
    case = cases[parser.parse_args().case]
    print(device_name(torch.device("cpu")))
    with tempfile.TemporaryDirectory() as folder:
        case(Path(folder))


if __name__ == "__main__":
    main()
