"""A whole training run: data, model, Trainer, and a finished model folder."""

from pathlib import Path
from typing import Any

from transformers import set_seed

from ..data.options import ReadOptions
from ..errors import InputError
from ..hub.loading import import_fusion_file
from ..model.modeling import BertForMultiInstanceClassification
from ..model.precision import device_name
from ..model.unpadded import has_unpadded_path
from ..notes import note
from .arguments import MultiInstanceTrainingArguments
from .checkpoints import check_output_dir, last_checkpoint
from .job_arguments import DataArguments, ModelArguments
from .job_data import Splits, has_instance_labels, load_splits
from .job_encoder import shape_encoder
from .job_model import Start, new_model
from .trainer import MultiInstanceTrainer


def run_training(
    model_args: ModelArguments,
    data_args: DataArguments,
    options: ReadOptions,
    args: MultiInstanceTrainingArguments,
) -> dict[str, dict[str, float]]:
    """Train into `args.output_dir`, and give the metrics by split."""
    output_dir = Path(str(args.output_dir))
    check_output_dir(output_dir, args.resume_from_checkpoint)
    import_fusion_file(model_args.fusion_file)
    start = Start.of(model_args, args)
    uses_instance_labels = args.trains_on_instance_labels(start.head)
    if data_args.streaming and args.max_steps <= 0:
        raise InputError("A stream has no known length. Give --max_steps with --streaming.")

    with args.main_process_first(desc="building the dataset"):
        splits = load_splits(data_args, options, args, uses_instance_labels)
    set_seed(args.seed)
    model = new_model(start, model_args, splits, args)
    if uses_instance_labels and not data_args.streaming and not has_instance_labels(splits.train):
        raise InputError(
            "This run trains on message labels, and the training data has none of both classes. Add "
            "`instance_labels`, or leave out `--fusion supervised` and `--instance_labels train`."
        )
    trainer = MultiInstanceTrainer(
        model,
        args,
        train_dataset=splits.train.shuffle(seed=args.seed) if data_args.streaming else splits.train,
        eval_dataset=splits.validation,
        dataset_name=splits.dataset_name,
        has_decisions=bool(data_args.decisions),
    )
    is_fitted_first = bool(trainer.plan and trainer.plan.fits_head_first)
    shape_encoder(model, model_args, is_fitted_first and not start.stored)
    setup = _setup(model, args)
    note("Training with " + "; ".join(f"{key}: {value}" for key, value in setup.items()) + ".")
    try:
        output = trainer.train(args.resume_from_checkpoint)
    except KeyboardInterrupt:
        _say_how_to_go_on(output_dir)
        raise
    _finish(trainer, splits, output.metrics | setup)
    return trainer.results


def _setup(model: BertForMultiInstanceClassification, args: MultiInstanceTrainingArguments) -> dict[str, Any]:
    padded = model.encoder is not None and not (
        model.config.unpadded and has_unpadded_path(model.encoder.config)
    )
    return {
        "fusion": model.config.fusion,
        "path": "padded" if padded else "unpadded",
        "precision": "fp32" if args.mixed_precision == "no" else args.mixed_precision,
        "hardware": device_name(args.device),
        "processes": args.world_size,
    }


def _say_how_to_go_on(output_dir: Path) -> None:
    if checkpoint := last_checkpoint(output_dir):
        note(f"\nStopped. To go on from {checkpoint.name}, add: --resume_from_checkpoint {output_dir}")
    else:
        note("\nStopped before the first checkpoint. Run the same command to start again.")


def _finish(trainer: MultiInstanceTrainer, splits: Splits, record: dict[str, Any]) -> None:
    if splits.test:
        metrics = trainer.evaluate(splits.test, metric_key_prefix="test")
        trainer.results["test"] = {key.removeprefix("test_"): value for key, value in metrics.items()}
    trainer.save_state()
    trainer.save_metrics("train", record | trainer.results, combined=False)
    trainer.save_model()
    config, wanted = trainer.model.config, trainer.args.target_precision
    if wanted and (reached := trainer.results["validation"]["bag_precision"]) < wanted:
        note(
            f"Warning: no threshold reaches a precision of {wanted} on validation. The best is {reached:.3f}."
        )
    note(
        f"Saved {trainer.args.output_dir}. It flags conversations from {config.bag_threshold:.3g} and "
        f"messages from {config.instance_threshold:.3g}: {config.threshold_source}."
    )
