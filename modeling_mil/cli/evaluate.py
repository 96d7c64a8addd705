"""Measure a model on labelled conversations, at its own thresholds unless you give one."""

import logging
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..atomic import staged
from ..data.options import ReadOptions, paths_read
from ..data.reading import read_labelled
from ..errors import InputError
from ..evaluation.comparison import advice, compare_outcomes, in_words
from ..evaluation.metrics import Outcomes, compute_metrics
from ..hub.dataset_folder import built_metadata, open_dataset
from ..inference.reflagging import at_share
from ..model.prediction import Prediction
from ..records import Bag
from ..review.measurement_pages import write_evaluation
from .parser import Parser, print_report
from .scoring_arguments import ScoringArguments

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    """Run `mil evaluate` with these arguments."""
    parser = Parser("evaluate", __doc__, ScoringArguments, ReadOptions, usage="DATA ")
    parser.add_argument("data", metavar="DATA", help="A file, a folder, or a dataset's name.")
    parser.add_flag("baseline", help="An older model. Says whether --model is better.")
    parser.add_flag("split", help="Of a dataset. Default: test.")
    parser.add_flag("dataset_config_name", help="Of a dataset that has several.")
    parser.add_flag("data_dir", help="Raw files, for a built-in dataset that has to be built.")
    scoring, options, args = parser.parse(argv)
    with scoring.claimed_output(
        [".json", ".html"], [args.data, *paths_read(options)], args.baseline
    ) as output:
        names = {"model": scoring.model} | ({"baseline": args.baseline} if args.baseline else {})
        scorers = {role: scoring.file_scorer(name if args.baseline else None) for role, name in names.items()}
        with scoring.processes.main_first():
            bags = _labelled_bags(args, options)
        predictions = {
            role: list(at_share(list(scorer.predictions(bags)), scorer.scorer.policy, scoring.flag_share))
            for role, scorer in scorers.items()
        }
        if scoring.processes.is_main:
            _report(bags, predictions, names, output)


def _labelled_bags(args: Namespace, options: ReadOptions) -> list[Bag]:
    [bags] = read_labelled([_source(args)], options)
    unlabelled = sum(bag.get("label") is None for bag in bags)
    if unlabelled == len(bags) and not any(bag.get("instance_labels") for bag in bags):
        raise InputError(f"{args.data} has no labels. Give --label_column, --labels_file or --positive_ids.")
    if unlabelled:
        logger.info(f"{unlabelled} of {len(bags)} conversations have no label, and count in no bag metric.")
    return bags


def _report(
    bags: list[Bag], predictions: dict[str, list[Prediction]], names: dict[str, str], output: Path | None
) -> None:
    outcomes = {
        role: Outcomes.of(zip(predicted, bags, strict=True)) for role, predicted in predictions.items()
    }
    report: dict[str, Any] = {**compute_metrics(outcomes["model"]), "bags": len(bags)}
    report["model"] = predictions["model"][0]["model"]
    if "baseline" in outcomes:
        report |= {
            "baseline": compute_metrics(outcomes["baseline"]),
            "comparison": compare_outcomes(**outcomes),
        }
    verdicts = in_words(report.get("comparison", {}))
    verdicts = [advice(report["comparison"], **names), *verdicts] if verdicts else []
    page = output if output and output.suffix.lower() == ".html" else None
    print_report(report, None if page else output)
    for verdict in verdicts:
        logger.info(verdict)
    if page:
        with staged(page) as draft:
            write_evaluation(draft, outcomes, predictions["model"], verdicts, names)


def _source(args: Namespace) -> Any:
    """Give the file that was named, or else the dataset's split."""
    name = args.data
    split = args.split
    path = Path(args.data)
    looks_like_a_file = name == "-" or path.suffix or path.exists()
    if looks_like_a_file and not (split or built_metadata(path)):
        return name
    splits = open_dataset(name, args.data_dir, config=args.dataset_config_name)
    split = split or "test"
    if split not in splits:
        raise InputError(f"{name} has no split {split!r}. Give --split one of: {', '.join(splits)}.")
    return splits[split]
