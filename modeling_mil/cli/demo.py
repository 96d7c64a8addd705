"""Score a toy export into a page. Then train MiniLM from its conversation labels, and mark unseen ones."""

from pathlib import Path

from ..atomic import claimed, staged
from ..sample import SAMPLE
from ..sample.toy_export import write_toy_export
from .parser import Parser

SHOWN = 6


def run(argv: list[str]) -> None:
    """Run `mil demo` with these arguments."""
    parser = Parser("demo", __doc__)
    parser.add_flag("output_dir", default="runs/demo", help="Where the model and the pages go.")
    parser.add_flag("model_name_or_path", help="The encoder. Default: MiniLM.")
    parser.add_flag("sample_only", action="store_true", help="Only write the toy export and its reports.")
    [args] = parser.parse(argv)
    folder = Path(args.output_dir)
    export = write_toy_export(folder)
    if args.sample_only:
        print(f"Wrote {export}, and reported.txt beside it.")
        return
    from . import predict

    predict.run([str(export), "--output", str(folder / "starter.html")])
    _learn(args.model_name_or_path, folder)
    print(
        f"The starter, which needs no training, scored the toy export: {(folder / 'starter.html').resolve()}"
    )


def _learn(encoder: str | None, folder: Path) -> None:
    # These are slow to import, and --sample_only needs none of them.
    from ..data.reading import read_bags
    from ..evaluation.metrics import Outcomes, compute_metrics
    from ..inference.loading import load
    from ..review.conversations import QueueOptions, Skipping
    from ..review.pages import write_queue_page
    from ..training.run_arguments import SMALL_ENCODER
    from .train_flags import train_what_is_left

    settings = {
        "train_file": str(SAMPLE / "train.jsonl"),
        "validation_file": str(SAMPLE / "validation.jsonl"),
        "instance_labels": "none",
        "num_train_epochs": 5,
        "metric_for_best_model": "loss",  # F1 on so few bags ties
    }
    train_what_is_left(settings | {"model_name_or_path": encoder or SMALL_ENCODER}, folder)

    bags = read_bags(SAMPLE / "test.jsonl")
    predictions = load(folder).predict(bags)
    for prediction in predictions[:SHOWN]:
        print(f"\n{prediction['id']}: {'FLAGGED' if prediction['flagged'] else 'clear'}")
        for message in prediction["instances"]:
            print(f"  {'>>' if message['flagged'] else '  '} {message['score']:.2f}  {message['text']}")
    metrics = compute_metrics(Outcomes.of(zip(predictions, bags, strict=True)))
    print(
        f"\nOn {len(bags)} unseen toy conversations: bag F1 {metrics['bag_f1']:.3f}, instance F1 "
        f"{metrics['instance_f1']:.3f}.\nThe model saw no message label. It is in {folder}."
    )
    with claimed(folder / "review.html") as page, staged(page) as draft:
        skipping = Skipping(QueueOptions())
        write_queue_page(skipping.for_review(predictions), draft, len(bags), skipping)
    print(f"Open this page to review them: {page.resolve()}")
