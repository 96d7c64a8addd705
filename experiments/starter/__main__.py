"""Train the starter, measure it, and write both into the package. After a kill, the same command goes on."""

import json
import logging
import shutil
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from transformers.hf_argparser import DataClassType, HfArgumentParser

from modeling_mil.hub.starter import PACKAGED
from modeling_mil.hub.starter_weights import CARD, merged
from modeling_mil.model.precision import device_name

from .card import starter_card
from .epochs import PER_TEMPLATE, epoch_rows, finishing_rows
from .figures import measure
from .mix import held_out_texts, public_rows, taught_rows
from .packing import pack
from .training import Settings, Student, train
from .written_rows import written_rows

RESULT = Path(__file__).with_name("result.json")


def main(argv: list[str]) -> None:
    parser = HfArgumentParser(
        DataClassType(Settings), prog="python -m experiments.starter", description=__doc__
    )
    parser.add_argument("--work_dir", type=Path, default=Path("runs/starter"), help="Its work is reused.")
    parser.add_argument("--search", action="store_true", help="Stop after validation: score no test set.")
    settings, args = parser.parse_args_into_dataclasses(argv)
    public, packed = public_rows(), args.work_dir / "packed"
    record = _trained(settings, public, args.work_dir, packed)
    print(json.dumps(record, indent=2))
    if args.search:
        return
    with tempfile.TemporaryDirectory() as checkpoint:
        merged(packed).save_pretrained(checkpoint)
        record["test"] = measure(Path(checkpoint), public[public.split == "test"], args.work_dir)
    RESULT.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    starter_card(record, packed).save(packed / CARD)
    shutil.copytree(packed, PACKAGED, dirs_exist_ok=True)


def _trained(settings: Settings, public: pd.DataFrame, work_dir: Path, packed: Path) -> dict[str, Any]:
    work_dir.mkdir(parents=True, exist_ok=True)
    stamp = work_dir / "settings.json"
    if stamp.exists() and json.loads(stamp.read_bytes()) != asdict(settings):
        raise SystemExit(f"{work_dir} was trained with other settings. Give another --work_dir.")
    stamp.write_text(json.dumps(asdict(settings)), encoding="utf-8")
    taught, held_out = taught_rows(public, work_dir), held_out_texts(public)
    epochs = [epoch_rows(taught, held_out, settings.seed + epoch) for epoch in range(settings.epochs)]
    student, last = Student(settings), finishing_rows(epochs[0], held_out, settings.seed)
    minutes = train(student, settings, pd.concat(epochs), work_dir / "state.pt")
    minutes += train(student, settings, last, work_dir / "finished.pt", settings.finishing_share)
    validation = pd.concat([public, written_rows(PER_TEMPLATE)]).query("split == 'validation'")
    return {
        "settings": asdict(settings),
        "hardware": device_name(torch.device("cpu")),
        "precision": "bf16" if student.bf16 else "fp32",
        "minutes": round(minutes),
        "rows": epochs[0].source.value_counts().to_dict(),
        "finishing_rows": len(last),
        "validation": pack(student, settings, validation[validation.source != "Ubuntu IRC"], packed),
    }


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    main(sys.argv[1:])
