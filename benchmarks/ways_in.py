"""Time every way to score, on a small and a large input, beside the encoder's own time. Linux only.

The texts are distinct lines of GameTox, which no speed-up was tuned on. A command's time includes loading its
model, but not starting Python. `benchmarks.start_up` times a first answer.
"""

import argparse
import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import pandas as pd

import modeling_mil
from experiments.starter.sources import gametox
from modeling_mil.cli import main as mil
from modeling_mil.fast_json import to_json
from modeling_mil.inference.model_files import ModelFiles
from modeling_mil.inference.onnx_encoder import OnnxEncoder
from modeling_mil.model.windows import Windows

from .measuring import serving

THREAD = 20  # messages
MOST_ONE_BY_ONE = 500  # texts, for a way in that takes a single text
TEXTS_PER_REQUEST = 100
LABELS = 600
Way = tuple[str, Callable[[], Any], int]  # its name, a call, and the number of texts that the call scores


def chat(count: int) -> pd.DataFrame:
    """Give that many distinct lines of game chat, in made-up threads."""
    rows = gametox().sample(frac=1, random_state=0)
    rows = rows[rows.text.str.strip() != ""][:count].reset_index(drop=True)
    return pd.DataFrame({"thread_id": rows.index // THREAD, "text": rows.text, "label": rows.offensive > 0.5})


def stages(model: str, texts: list[str]) -> Iterator[Way]:
    """The two stages that run in libraries. All else is our own Python."""
    scorer = modeling_mil.load(model)
    files: ModelFiles = scorer.files
    encoder: OnnxEncoder = scorer._backend.encoder  # type: ignore[attr-defined]
    tokens = [encoding.ids for encoding in files.tokenizer.encode_batch_fast(texts)]
    windows = Windows.of(tokens, files.settings.window, files.settings.marks_ends).distinct
    yield "the encoder alone", lambda: list(encoder.passes(windows, False)), len(texts)
    yield "the tokenizer alone", partial(files.tokenizer.encode_batch_fast, texts), len(texts)


def in_python(model: str, texts: list[str]) -> Iterator[Way]:
    """The methods of the scorer that `load()` gives."""
    scorer = modeling_mil.load(model)
    some = texts[:MOST_ONE_BY_ONE]
    yield "`score` on a list", partial(scorer.score, texts), len(texts)
    yield "`score_batch`", partial(scorer.score_batch, texts), len(texts)
    yield "`predict`", partial(scorer.predict, [[text] for text in texts]), len(texts)
    yield "`score` on one text", lambda: [scorer.score(text) for text in some], len(some)


def in_torch(model: str, texts: list[str]) -> Iterator[Way]:
    """The ways in that run in torch, with our scorer in torch to compare them with."""
    from transformers import AutoModel, pipeline

    folder = modeling_mil.starter_path(model)
    bags = [[text] for text in texts]
    some = texts[:MOST_ONE_BY_ONE]
    stock = pipeline("text-classification", model=folder)
    yield "in torch: `score` on a list", partial(modeling_mil.load(model, "torch").score, texts), len(texts)
    yield (
        "in torch: `AutoModel.predict`",
        partial(AutoModel.from_pretrained(folder).predict, bags),
        len(texts),
    )
    ours = pipeline("multi-instance-classification", model=folder)  # type: ignore[call-overload]
    yield "in torch: our pipeline", partial(ours, bags), len(texts)
    yield "in torch: the stock pipeline, in batches of 32", partial(stock, some, batch_size=32), len(some)


def over_http(port: int, texts: list[str]) -> Iterator[Way]:
    """One client, which waits for each answer."""
    connection = HTTPConnection("127.0.0.1", port)

    def post(route: str, bodies: list[Any]) -> None:
        for body in bodies:
            connection.request("POST", route, to_json(body), {"Content-Type": "application/json"})
            reply = connection.getresponse()
            answer = reply.read()
            assert reply.status == 200, answer

    lists = [texts[start : start + TEXTS_PER_REQUEST] for start in range(0, len(texts), TEXTS_PER_REQUEST)]
    native = [{"conversations": [part]} for part in lists]
    openai = [{"input": part} for part in lists]
    perspective = [
        {"comment": {"text": text}, "requestedAttributes": {"TOXICITY": {}}, "languages": ["en"]}
        for text in texts[:MOST_ONE_BY_ONE]
    ]
    yield "the service, 100 texts a request", partial(post, "/v1/predict", native), len(texts)
    yield "OpenAI's protocol, 100 texts a request", partial(post, "/v1/moderations", openai), len(texts)
    analyze = partial(post, "/v1alpha1/comments:analyze", perspective)
    yield "Perspective's protocol, one text a request", analyze, len(perspective)


def commands(model: str, rows: pd.DataFrame, folder: Path) -> Iterator[Way]:
    """The commands of `mil`, and each format in and out."""

    def run(*arguments: Any) -> None:
        with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")):
            assert mil([*map(str, arguments), "--quiet"]) == 0

    def predict(source: str, output: str) -> Way:
        arguments = (
            "predict",
            folder / f"in.{source}",
            "--model",
            model,
            "--output",
            folder / f"out.{output}",
        )
        return f"`mil predict`, {source} to {output}", partial(run, *arguments), len(rows)

    messages = rows[["thread_id", "text"]]
    messages.to_csv(folder / "in.csv", index=False)
    messages.to_parquet(folder / "in.parquet")
    messages.to_json(folder / "in.jsonl", orient="records", lines=True)
    rows.to_csv(folder / "labelled.csv", index=False)
    yield from (predict(source, "parquet") for source in ("csv", "jsonl", "parquet"))
    yield from (predict("csv", output) for output in ("jsonl", "csv", "html"))

    labelled = (folder / "labelled.csv", "--instance_label_column", "label")
    yield "`mil evaluate`", partial(run, "evaluate", *labelled, "--model", model), len(rows)
    sample = folder / "sample.csv"
    size = min(LABELS, len(rows) // 2)
    drawing = ("sample", folder / "out.jsonl", "--size", size, "--output", sample)
    yield "`mil sample`", partial(run, *drawing), len(rows)
    sheet = pd.read_csv(sample, dtype=str, keep_default_na=False, encoding="utf-8-sig")
    truth = rows.set_index("text").label
    sheet.assign(label=sheet.text.map(truth).fillna(False).astype(int)).to_csv(sample, index=False)
    yield "`mil audit`", partial(run, "audit", sample), len(rows)
    adapting = ("adapt", folder / "in.csv", "--model", model, "--decisions", sample)
    yield "`mil adapt`", partial(run, *adapting, "--output_dir", folder / "adapted"), len(rows)


def microseconds(model: str, count: int, port: int) -> dict[str, float]:
    """Time each way in once, and divide by its number of texts."""
    rows = chat(count)
    texts = list(rows.text)
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        groups = [stages(model, texts), in_python(model, texts), over_http(port, texts)]
        groups += [commands(model, rows, Path(folder)), in_torch(model, texts)]
        for name, call, scored in (way for group in groups for way in group):
            start = time.perf_counter()
            call()
            found[name] = 1e6 * (time.perf_counter() - start) / scored
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="starter-tiny", choices=["starter", "starter-tiny"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[300, 30_000])
    args = parser.parse_args()
    command = [sys.executable, "-m", "modeling_mil", "serve", "--port", "0", "--model", args.model]
    with serving(command) as (port, _):
        microseconds(args.model, 300, port)  # imports and caches
        table = pd.DataFrame({size: microseconds(args.model, size, port) for size in args.sizes})
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:,.0f}' for value in row)} |")


if __name__ == "__main__":
    main()
