"""Measure a model on labelled conversations, at the thresholds that it was saved with."""

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from ..atomic import staged
from ..data.options import ReadOptions
from ..data.reading import read_labelled
from ..errors import InputError
from ..evaluation.comparison import compare, in_words
from ..evaluation.metrics import Outcomes, compute_metrics
from ..hub.dataset_folder import built_metadata, open_dataset
from ..notes import note
from ..review.evaluation import write_evaluation
from .parser import Parser
from .scoring_arguments import ScoringArguments


def run(argv: list[str]) -> None:
    parser = Parser("evaluate", __doc__, ScoringArguments, ReadOptions)
    parser.add_argument("data", help="A file, a folder, or a dataset's name.")
    parser.add_flag("baseline", help="An older model. Says whether --model is better.")
    parser.add_flag("split", help="Of a dataset. Default: test.")
    parser.add_flag("dataset_config_name", help="Of a dataset that has several.")
    parser.add_flag("data_dir", help="Raw files, for a built-in dataset that has to be built.")
    scoring, options, args = parser.parse(argv)
    output = scoring.output_path([".json", ".html"], args.data)
    scorer = scoring.scorer()
    baseline = scoring.scorer(args.baseline) if args.baseline else None
    with scorer.processes.main_process_first():
        [bags] = read_labelled([_source(args)], options)
    unlabelled = sum(bag.get("label") is None for bag in bags)
    if unlabelled == len(bags) and not any(bag.get("instance_labels") for bag in bags):
        raise InputError(f"{args.data} has no labels. Give --label_column, --labels_file or --positive_ids.")
    if unlabelled:
        note(f"{unlabelled} of {len(bags)} conversations have no label, and count in no bag metric.")

    predictions = list(scorer.predictions(bags))
    outcomes = {"model": Outcomes.of(zip(predictions, bags, strict=True))}
    if baseline:
        outcomes["baseline"] = Outcomes.of(zip(baseline.predictions(bags), bags, strict=True))
    if scorer.processes.is_main_process:
        _report(outcomes, predictions, output)


def _report(outcomes: dict[str, Outcomes], predictions: list[dict[str, Any]], output: Path | None) -> None:
    report: dict[str, Any] = {**compute_metrics(outcomes["model"]), "bags": len(predictions)}
    if "baseline" in outcomes:
        report |= {"baseline": compute_metrics(outcomes["baseline"]), "comparison": compare(**outcomes)}
    verdicts = in_words(report.get("comparison", {}))
    text = json.dumps(report, indent=2)
    print(text)
    for verdict in verdicts:
        note(verdict)
    if output:
        with staged(output) as draft:
            if output.suffix.lower() == ".html":
                write_evaluation(draft, outcomes, predictions, verdicts)
            else:
                draft.write_text(text + "\n", encoding="utf-8")


def _source(args: Namespace) -> Any:
    name, split, path = args.data, args.split, Path(args.data)
    if not (split or built_metadata(path)) and (name == "-" or path.suffix or path.exists()):
        return name
    splits, split = open_dataset(name, args.data_dir, config=args.dataset_config_name), split or "test"
    if split not in splits:
        raise InputError(f"{name} has no split {split!r}. Give --split one of: {', '.join(splits)}.")
    return splits[split]
