"""Score conversations, and flag their messages. The output is .jsonl, .csv or .parquet."""

from ..data.options import ReadOptions
from ..data.reading import open_bags
from ..inference.writers import WRITERS
from ..notes import note
from .parser import Parser
from .scoring_arguments import ScoringArguments


def run(argv: list[str]) -> None:
    parser = Parser("predict", __doc__, ScoringArguments, ReadOptions)
    parser.add_argument("file", help="A file, a folder of files, or - for standard input.")
    scoring, options, args = parser.parse(argv)
    output = scoring.output_path(list(WRITERS), args.file)
    bags = open_bags(args.file, options, labels=False)
    scorer = scoring.scorer()
    if output is None:
        scorer.print(bags)
        return
    try:
        scorer.write(bags, output)
    except KeyboardInterrupt:
        note("\nStopped. Run the same command to go on from here.")
        raise
