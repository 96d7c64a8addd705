"""Train the starter model's adapter, measure it, and write both into the package."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

from transformers.hf_argparser import DataClassType, HfArgumentParser

from modeling_mil.hub.starter import CARD, PACKAGED, SETTINGS, WEIGHTS

from .card import measure, starter_card
from .training import Recipe, train_adapter


def main(argv: list[str]) -> None:
    parser = HfArgumentParser(
        DataClassType(Recipe), prog="python -m experiments.starter", description=__doc__
    )
    parser.add_argument(
        "--work_dir", type=Path, default=Path("runs/starter"), help="A trained one is reused."
    )
    parser.add_argument("--output_dir", type=Path, default=PACKAGED)
    parser.add_argument("--search", action="store_true", help="Stop after validation: read no test set.")
    recipe, args = parser.parse_args_into_dataclasses(argv)
    record_file = args.work_dir / "record.json"
    if not record_file.exists():
        record = {"recipe": asdict(recipe), **train_adapter(recipe, args.work_dir)}
        record_file.write_text(json.dumps(record, indent=2), encoding="utf-8")
    record = json.loads(record_file.read_bytes())
    if record["recipe"] != asdict(recipe):
        raise SystemExit(f"{args.work_dir} was trained with other settings. Give another --work_dir.")
    print(json.dumps(record, indent=2))
    if args.search:
        return
    card = starter_card(record, measure(args.work_dir))
    args.output_dir.mkdir(exist_ok=True)
    for file in (SETTINGS, WEIGHTS):
        (args.output_dir / file).write_bytes((args.work_dir / file).read_bytes())
    card.save(args.output_dir / CARD)


if __name__ == "__main__":
    main(sys.argv[1:])
