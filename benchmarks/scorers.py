"""Ways to score the same conversations. Each is made from a folder that `prepare` wrote."""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer, pipeline

from .turns import Turn

BATCH_SIZE = 32
MATMUL_ROWS = 2048
Bags = list[list[str]]
Scorer = Callable[[Bags], Any]
Make = Callable[[Path, str, str], Scorer]  # from the folder, the device and the precision


def contend(make: Make, folder: Path, device: str, precision: str, rounds: list[Bags], turn: Turn) -> None:
    """Make a scorer, and score one round of bags in each of its turns."""
    score = make(folder, device, precision)
    for bags in rounds:
        with torch.no_grad():
            score(bags)
        turn()


def stock_pipeline(folder: Path, device: str, precision: str) -> Scorer:
    """Score with transformers' `text-classification` pipeline."""
    pipe = pipeline("text-classification", model=str(folder / "stock"), device=device)
    return lambda bags: pipe(list(chain(*bags)), batch_size=BATCH_SIZE)


def stock_sorted(folder: Path, device: str, precision: str) -> Scorer:
    """Score with the stock model, on batches of texts of similar length."""
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    model = AutoModelForSequenceClassification.from_pretrained(folder / "stock", dtype=dtype).to(device)
    return _sorted(folder, lambda batch: model(**batch.to(device)).logits.tolist())


def onnx_sorted(file: str, folder: Path, device: str, precision: str) -> Scorer:
    """Score with the stock model in ONNX Runtime, on batches of texts of similar length."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(folder / file, options)
    return _sorted(folder, lambda batch: session.run(None, {key: ids.numpy() for key, ids in batch.items()}))


def ours(folder: Path, device: str, precision: str) -> Scorer:
    """Score with our model in torch."""
    from modeling_mil import BertForMultiInstanceClassification

    model = BertForMultiInstanceClassification.from_pretrained(folder / "ours").to(device)
    return partial(model.predict, precision=precision)


def ours_exported(folder: Path, device: str, precision: str) -> Scorer:
    """Score with our int8 export."""
    from modeling_mil import load_export

    return load_export(folder / "export").predict


def limit(folder: Path, device: str, precision: str) -> Scorer:
    """Plain matmuls of as many operations as the real tokens need. The last layer needs one query a text."""
    config, tokenizer = (part.from_pretrained(folder / "stock") for part in (AutoConfig, AutoTokenizer))
    width = config.hidden_size
    inner = config.intermediate_size
    layers = config.num_hidden_layers
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    left, right, out = (
        torch.randn(shape, dtype=dtype, device=device)
        for shape in ((MATMUL_ROWS, width), (width, inner), (MATMUL_ROWS, inner))
    )

    def products(tokens: int, queries: int) -> int:
        return 2 * tokens * width**2 + 2 * queries * width * (width + inner + tokens)

    def multiply(bags: Bags) -> None:
        lengths = map(len, tokenizer(list(chain(*bags)))["input_ids"])
        rows = sum((layers - 1) * products(n, n) + products(n, 1) for n in lengths) // (width * inner)
        for start in range(0, rows, MATMUL_ROWS):
            torch.mm(left[: rows - start], right, out=out[: rows - start])

    return multiply


def _sorted(folder: Path, run: Callable[[Any], Any]) -> Scorer:
    tokenizer = AutoTokenizer.from_pretrained(folder / "stock")

    def score(bags: Bags) -> None:
        texts = sorted(tokenizer(list(chain(*bags)), truncation=True)["input_ids"], key=len)
        for start in range(0, len(texts), BATCH_SIZE):
            run(tokenizer.pad({"input_ids": texts[start : start + BATCH_SIZE]}, return_tensors="pt"))

    return score


def prepare(encoder: str, folder: Path, with_onnx: bool) -> None:
    """Imports wait until they are needed, so that no contender pays for another's."""
    from modeling_mil import BertForMultiInstanceClassification
    from modeling_mil.cli import export

    prepare_stock(encoder, folder, with_onnx)
    BertForMultiInstanceClassification.from_pretrained(encoder).save_pretrained(folder / "ours")
    if with_onnx:
        export.run([str(folder / "ours"), "--output_dir", str(folder / "export")])


def prepare_stock(encoder: str, folder: Path, with_onnx: bool) -> None:
    """Save the stock classifier that the peers load, and its ONNX graphs if they are wanted."""
    stock = AutoModelForSequenceClassification.from_pretrained(encoder, dtype=torch.float32).eval()
    stock.save_pretrained(folder / "stock")
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    tokenizer.save_pretrained(folder / "stock")
    if not with_onnx:
        return
    from onnxruntime.quantization import quantize_dynamic

    batch = tokenizer(["hi", "nice shot"], padding=True, return_tensors="pt")
    names = ["input_ids", "attention_mask"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            stock,
            tuple(batch[name] for name in names),
            folder / "fp32.onnx",
            input_names=names,
            dynamic_axes={name: {0: "texts", 1: "tokens"} for name in names},
            dynamo=False,
        )
    quantize_dynamic(folder / "fp32.onnx", folder / "int8.onnx")
