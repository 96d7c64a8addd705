"""Write a folder that scores faster on a CPU. `mil predict` and `mil evaluate` take it as --model."""

import logging
from pathlib import Path

from ..atomic import check_empty, claimed
from ..data.options import ReadOptions
from ..hub.files import OFFENSIVE_LABEL_HELP, import_fusion_file
from ..hub.loading import load_model
from ..inference.export_folder import PRECISIONS, TOLERANCE
from ..inference.exporting import check_bags, export_model
from .parser import Parser

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil export` with these arguments."""
    parser = Parser("export", __doc__, ReadOptions, usage="MODEL --output_dir DIR ")
    parser.add_argument(
        "model", metavar="MODEL", help="A starter, or a model's or a classifier's folder or Hub id."
    )
    parser.add_flag("output_dir", type=Path, required=True, help="A new folder.")
    parser.add_flag("precision", default=PRECISIONS[0], choices=PRECISIONS, help="Of the linear layers.")
    parser.add_flag("check_file", help="Conversations to calibrate and compare on. Default: the toy sample.")
    parser.add_flag(
        "tolerance", type=float, default=TOLERANCE, help="The most that scores differ on average."
    )
    parser.add_flag("fusion_file", help="The Python file of the model's head, if it is your own.")
    parser.add_flag("offensive_label", action="append", metavar="NAME", help=OFFENSIVE_LABEL_HELP)
    options, args = parser.parse(argv)
    import_fusion_file(args.fusion_file)
    with claimed(args.output_dir, filter(None, [args.check_file])) as folder:
        check_empty(folder)
        bags = check_bags(args.check_file, options)
        model = load_model(args.model, trained=True, offensive_labels=args.offensive_label)
        drift = export_model(model, folder, bags, args.precision, args.tolerance)
    logger.info("Wrote %s. Its scores differ from the model's by %s.", folder, drift)
