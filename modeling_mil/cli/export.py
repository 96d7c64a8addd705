"""Write a folder that scores faster on a CPU. `mil predict` and `mil evaluate` take it as --model."""

from itertools import islice
from pathlib import Path

from ..data.options import ReadOptions
from ..data.reading import open_bags
from ..hub.loading import import_fusion_file, load_model
from ..inference.exporting import PRECISIONS, TOLERANCE, export_model
from ..notes import note
from ..sample import SAMPLE
from .parser import Parser

MOST_BAGS, MOST_TEXTS = 100, 8


def run(argv: list[str]) -> None:
    parser = Parser("export", __doc__, ReadOptions)
    parser.add_argument("model", help="A trained model's folder or Hub id, or `starter`.")
    parser.add_flag("output_dir", required=True, help="A new folder.")
    parser.add_flag("precision", default=PRECISIONS[0], choices=PRECISIONS, help="Of the linear layers.")
    parser.add_flag("check_file", help="Conversations to calibrate and compare on. Default: the toy sample.")
    parser.add_flag(
        "tolerance", type=float, default=TOLERANCE, help="The most that scores differ on average."
    )
    parser.add_flag("fusion_file", help="The Python file of the model's head, if it is your own.")
    options, args = parser.parse(argv)
    import_fusion_file(args.fusion_file)
    checked = open_bags(args.check_file or SAMPLE / "test.jsonl", options, labels=False)
    bags = [bag["texts"][:MOST_TEXTS] for bag in islice(checked, MOST_BAGS)]
    model = load_model(args.model, trained=True)
    drift = export_model(model, Path(args.output_dir), bags, args.precision, args.tolerance)
    note(f"Wrote {args.output_dir}. Its scores differ from the model's by {drift}.")
