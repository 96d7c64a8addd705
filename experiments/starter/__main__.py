"""Rebuild the two starters, a step at a time. After a kill, the same command goes on."""

import argparse
import json
import logging
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from tokenizers import Tokenizer

from modeling_mil.atomic import staged
from modeling_mil.hub.files import STARTER, STARTERS, TINY_STARTER
from modeling_mil.hub.starter_files import CARD, PACKAGED, SETTINGS, WORDS
from modeling_mil.hub.starter_weights import merged
from modeling_mil.inference.onnx_encoder import usable_cores
from modeling_mil.model.precision import choose_precision, device_name

from .calibration import Calibration, calibrate, validation_logits
from .card import starter_card
from .corpus import Corpus, read_corpus
from .figures import measure
from .mix import starter_mix
from .packing import pack_starter, pack_tiny
from .students import ENCODER, PINNED, STARTER_SETTINGS, TINY_SETTINGS, new_starter, new_tiny
from .teachers import ask_english_teachers, ask_xlm_r, teacher_of
from .tiny_mix import tiny_mix
from .training import Classifier, Settings, best_device, train
from .vocabulary import pruned_tokenizer
from .written_rows import written_rows

RESULT = Path(__file__).with_name("result.json")
SEED = 42


def english_teachers(args: argparse.Namespace, corpus: Corpus) -> None:
    """Have release 0.2's starter and Detoxify label the drawn texts that the committed labels lack."""
    ask_english_teachers(corpus, args.first_teacher)


def xlm_r(args: argparse.Namespace, corpus: Corpus) -> None:
    """Fine-tune XLM-R, and have it label the drawn texts. The mix uses those labels once they exist."""
    ask_xlm_r(corpus, args.work_dir, args.threads, SEED)


def starter(args: argparse.Namespace, corpus: Corpus) -> None:
    """Train `starter` on the committed labels, calibrate it, and write it into the package."""
    tokenizer, word_rows = _vocabulary(corpus, args.work_dir)
    mix = _kept(args.work_dir / "starter.parquet", lambda: starter_mix(corpus, SEED))
    student = new_starter(tokenizer, word_rows, args.layers)
    record = _trained(student, mix, STARTER_SETTINGS, args.work_dir / "starter.pt", args.threads)
    packed = args.work_dir / "packed"
    uncalibrated = pack_starter(student, word_rows, Calibration(), packed)
    calibration = calibrate(student, *validation_logits(uncalibrated, corpus))
    pack_starter(student, word_rows, calibration, packed)
    shutil.copytree(packed, PACKAGED, dirs_exist_ok=True)
    _record(STARTER, record | {"validation": calibration.figures})


def tiny(args: argparse.Namespace, corpus: Corpus) -> None:
    """Have `starter` label runs of words, train `starter-tiny`, and write it into the package."""
    tokenizer, _ = _vocabulary(corpus, args.work_dir)
    first_mix = _kept(args.work_dir / "starter.parquet", lambda: starter_mix(corpus, SEED))
    mix = _kept(
        args.work_dir / "tiny.parquet",
        lambda: tiny_mix(corpus, first_mix, teacher_of(STARTER), args.runs, args.work_dir, SEED),
    )
    student = new_tiny(tokenizer, merged(PACKAGED).state_dict()[WORDS])
    record = _trained(student, mix, TINY_SETTINGS, args.work_dir / "tiny.pt", args.threads)
    with tempfile.TemporaryDirectory() as scratch:
        uncalibrated = pack_tiny(student, Calibration(), Path(scratch))
    threshold = json.loads((PACKAGED / SETTINGS).read_bytes())["instance_threshold"]
    calibration = calibrate(student, *validation_logits(uncalibrated, corpus), threshold)
    pack_tiny(student, calibration, PACKAGED)
    _record(TINY_STARTER, record | {"validation": calibration.figures})


def figures(args: argparse.Namespace, corpus: Corpus) -> None:
    """Score the test sets with each packaged starter that has no figures yet, and write the card."""
    for name in STARTERS:
        record = json.loads(RESULT.read_bytes())[name]
        if "test" not in record:
            _record(name, record | {"test": measure(name, corpus.test, args.chat_lines)})
    starter_card(json.loads(RESULT.read_bytes())).save(PACKAGED / CARD)


def _trained(
    student: Classifier, mix: pd.DataFrame, settings: Settings, state_file: Path, threads: int
) -> dict[str, Any]:
    device = best_device()
    minutes = train(student.to(device), mix, settings, state_file, threads)
    return {
        "settings": asdict(settings) | {"layers": student.encoder.config.num_hidden_layers, "seed": SEED},
        "hardware": device_name(device),
        "threads": threads,
        "precision": choose_precision(device),
        "minutes": round(minutes),
        "rows": mix.source.value_counts().to_dict(),
    }


def _kept(file: Path, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if not file.exists():
        with staged(file) as draft:
            make().to_parquet(draft)
    return pd.read_parquet(file)


def _vocabulary(corpus: Corpus, work_dir: Path) -> tuple[Tokenizer, list[int]]:
    file = work_dir / "vocabulary.json"
    if not file.exists():
        texts = [*corpus.train.text, *written_rows(18).text]
        tokenizer, word_rows = pruned_tokenizer(ENCODER, PINNED["revision"], texts)
        with staged(file) as draft:
            draft.write_text(json.dumps([tokenizer.to_str(), word_rows]), encoding="utf-8")
    described, word_rows = json.loads(file.read_bytes())
    return Tokenizer.from_str(described), word_rows


def _record(name: str, record: dict[str, Any]) -> None:
    records = json.loads(RESULT.read_bytes()) if RESULT.exists() else {}
    RESULT.write_text(json.dumps(records | {name: record}, indent=1, ensure_ascii=False) + "\n", "utf-8")


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--work_dir", type=Path, default=Path("runs/starter"), help="Its work is reused.")
    shared.add_argument("--threads", type=int, default=usable_cores(), help="Each takes part of a batch.")
    shared.add_argument(
        "--chat_lines", type=Path, help="A CSV of `text` and `label` to measure on, and never to train on."
    )
    parser = argparse.ArgumentParser(prog="python -m experiments.starter", description=__doc__)
    commands = parser.add_subparsers(required=True)
    steps = {}
    for step in (english_teachers, xlm_r, starter, tiny, figures):
        steps[step] = commands.add_parser(step.__name__, parents=[shared], help=step.__doc__)
        steps[step].set_defaults(step=step)
    steps[english_teachers].add_argument("first_teacher", help="The folder of 0.2's `mil export starter`.")
    steps[starter].add_argument("--layers", type=int, default=12)
    steps[tiny].add_argument(
        "--runs", type=int, default=600_000, help="Runs of words for `starter` to label."
    )
    return parser


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    arguments = _parser().parse_args()
    arguments.work_dir.mkdir(parents=True, exist_ok=True)
    held_out = pd.read_csv(arguments.chat_lines).text if arguments.chat_lines else ()
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    arguments.step(arguments, read_corpus(held_out))
