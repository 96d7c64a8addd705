"""Train the starter, measure it, and write both into the package. After a kill, the same command goes on."""

import json
import logging
import shutil
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from tokenizers import Tokenizer
from transformers.hf_argparser import DataClassType, HfArgumentParser

from modeling_mil.atomic import staged
from modeling_mil.hub.starter import CARD, PACKAGED
from modeling_mil.hub.starter_weights import merged
from modeling_mil.model.precision import device_name

from .card import starter_card
from .figures import measure
from .mix import held_out_keys, public_rows, training_rows
from .packing import pack, unpacked
from .stages import EARLY_STAGES, LATE_STAGES, Material, Stage
from .teaching import taught_rows, taught_words
from .training import Settings, Student, first_layers, train
from .unlabelled import ORDINARY, translations
from .vocabulary import pruned_tokenizer
from .written_rows import written_rows

RESULT = Path(__file__).with_name("result.json")


def main(argv: list[str]) -> None:
    parser = HfArgumentParser(
        DataClassType(Settings), prog="python -m experiments.starter", description=__doc__
    )
    parser.add_argument(
        "--teacher", required=True, help="The English starter: `mil export starter` of 0.2.0."
    )
    parser.add_argument("--work_dir", type=Path, default=Path("runs/starter"), help="Its work is reused.")
    parser.add_argument("--search", action="store_true", help="Stop after validation: score no test set.")
    settings, args = parser.parse_args_into_dataclasses(argv)
    public, packed = public_rows(), args.work_dir / "packed"
    record = _trained(settings, public, args, packed)
    print(json.dumps(record, indent=2))
    if args.search:
        return
    with tempfile.TemporaryDirectory() as checkpoint:
        merged(packed).save_pretrained(checkpoint)
        record["test"] = measure(Path(checkpoint), public[public.split == "test"])
    RESULT.write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    starter_card(record, packed).save(packed / CARD)
    shutil.copytree(packed, PACKAGED, dirs_exist_ok=True)


def _trained(settings: Settings, public: pd.DataFrame, args: Namespace, packed: Path) -> dict[str, Any]:
    work_dir: Path = args.work_dir
    work_dir.mkdir(parents=True, exist_ok=True)
    stamp = work_dir / "settings.json"
    if stamp.exists() and json.loads(stamp.read_bytes()) != asdict(settings):
        raise SystemExit(f"{work_dir} was trained with other settings. Give another --work_dir.")
    stamp.write_text(json.dumps(asdict(settings)), encoding="utf-8")
    (tokenizer, rows), held_out = _vocabulary(settings, public, work_dir), held_out_keys(public)
    labelled = training_rows(public, held_out, tokenizer, settings.window)

    def kept(name: str, make: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        if not (file := work_dir / f"{name}.parquet").exists():
            with staged(file) as draft:
                make().to_parquet(draft)
        return pd.read_parquet(file)

    taught = partial(taught_rows, labelled, held_out, args.teacher, work_dir, settings.seed + 2)
    words = partial(taught_words, labelled, held_out, args.teacher, work_dir)
    material = Material(labelled, held_out, partial(kept, "taught", taught), partial(kept, "words", words))

    def run(student: Student, stages: dict[str, Stage], first_seed: int, folder: Path) -> dict[str, Any]:
        minutes, sources = 0.0, Counter[str]()
        for seed, (name, stage) in enumerate(stages.items(), first_seed):
            own = stage.rows(material, seed)
            minutes += train(student, settings, own, work_dir / f"{name}.pt", stage.shares)
            sources.update(own.source)
        written = written_rows(20, per_late=20 * (stages is LATE_STAGES))
        validation = pd.concat([public, written]).query("split == 'validation' and source != 'Ubuntu IRC'")
        return {
            "precision": "bf16" if student.bf16 else "fp32",
            "minutes": round(minutes),
            "rows": sources,
            "validation": pack(student, rows, settings, validation, folder),
        }

    # The late stages start from packed files, so that a starter can learn more without its training state.
    if not (summary := work_dir / "early.json").exists():
        student = Student(first_layers(settings, rows), tokenizer, settings)
        summary.write_text(json.dumps(run(student, EARLY_STAGES, settings.seed, work_dir / "early")), "utf-8")
    early, student = json.loads(summary.read_bytes()), unpacked(work_dir / "early", tokenizer, settings)
    late = run(student, LATE_STAGES, settings.seed + len(EARLY_STAGES), packed)
    return {
        "settings": asdict(settings),
        "hardware": device_name(torch.device("cpu")),
        "vocabulary": len(rows),
        **late,
        "precision": " and then ".join(dict.fromkeys(own["precision"] for own in (early, late))),
        "minutes": early["minutes"] + late["minutes"],
        "rows": dict((Counter(early["rows"]) + late["rows"]).most_common()),
    }


def _vocabulary(settings: Settings, public: pd.DataFrame, work_dir: Path) -> tuple[Tokenizer, list[int]]:
    if not (file := work_dir / "vocabulary.json").exists():
        own = public[public.split == "train"]
        texts = [*own.text.where(own.source.isin(ORDINARY), own.text.str[:300]), *translations().text]
        tokenizer, rows = pruned_tokenizer(settings.encoder, settings.revision, texts)
        with staged(file) as draft:
            draft.write_text(json.dumps([tokenizer.to_str(), rows]), encoding="utf-8")
    described, rows = json.loads(file.read_bytes())
    return Tokenizer.from_str(described), rows


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    main(sys.argv[1:])
