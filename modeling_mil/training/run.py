"""A run of `mil train`, from its flags to its folder. Read it from the top."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from transformers import set_seed

from ..atomic import claimed
from ..data.options import ReadOptions, paths_read
from ..errors import InputError
from ..hub.files import import_fusion_file
from ..model.encoding import is_unpadded
from ..model.fusion import head_class
from ..model.precision import device_name
from .arguments import MultiInstanceTrainingArguments
from .checkpoints import check_output_dir, last_checkpoint
from .data_shape import DataShape
from .model_building import build_model, describe_start
from .recipe import choose_recipe
from .run_arguments import DataArguments, ModelArguments
from .splits import Splits, load_splits
from .starter_comparison import compare_with_starter
from .trainer import MultiInstanceTrainer

logger = logging.getLogger(__name__)


def run_training(
    model_flags: ModelArguments,
    data_flags: DataArguments,
    options: ReadOptions,
    args: MultiInstanceTrainingArguments,
) -> dict[str, dict[str, float]]:
    """Train into `args.output_dir`, and give the metrics by split."""
    folder = Path(str(args.output_dir))
    with (
        claimed(folder, paths_read(data_flags, options), in_place=True)
        if args.process_index == 0
        else nullcontext(),
    ):
        check_output_dir(folder, args.resume_from_checkpoint)
        trainer, splits = _prepare(model_flags, data_flags, options, args)
        setup = _setup(trainer)
        logger.info("Training with %s.", "; ".join(f"{key}: {value}" for key, value in setup.items()))
        try:
            output = trainer.train(args.resume_from_checkpoint)
        except KeyboardInterrupt:
            _say_how_to_go_on(folder)
            raise
        _finish(trainer, splits, output.metrics | setup)
        if data_flags.train_file and args.process_index == 0:
            compare_with_starter(trainer.model, splits.validation, folder)
    return trainer.results


def _prepare(
    model_flags: ModelArguments,
    data_flags: DataArguments,
    options: ReadOptions,
    args: MultiInstanceTrainingArguments,
) -> tuple[MultiInstanceTrainer, Splits]:
    """The start and the data give the recipe, and the recipe gives the model."""
    import_fusion_file(model_flags.fusion_file)
    name = model_flags.name(args.use_cpu)
    has_decisions = bool(data_flags.decisions)
    start = describe_start(name, model_flags)
    if start.config.has_seen_instance_labels and args.instance_labels == "none":
        logger.info("%s has seen message labels, so a model trained on from it is not label-free.", name)
    if data_flags.streaming and args.max_steps <= 0:
        raise InputError("A stream has no known length. Give --max_steps with --streaming.")
    uses_instance_labels = args.trains_on_instance_labels(head_class(start.config.fusion))
    with args.main_process_first(desc="building the dataset"):
        splits = load_splits(data_flags, options, args, uses_instance_labels)

    shape = DataShape.of(splits.train, splits.validation, args.sample_clear_bags)
    recipe = choose_recipe(start, shape, args, has_decisions)
    set_seed(args.seed)
    model = build_model(name, model_flags, recipe, (text for bag in splits.train for text in bag["texts"]))
    trainer = MultiInstanceTrainer(
        model,
        args,
        train_dataset=splits.train.shuffle(seed=args.seed) if data_flags.streaming else splits.train,
        eval_dataset=splits.validation,
        dataset_name=splits.dataset_name,
        has_decisions=has_decisions,
    )
    return trainer, splits


def _setup(trainer: MultiInstanceTrainer) -> dict[str, Any]:
    model = trainer.model
    args = trainer.args
    return {
        "fusion": model.config.fusion,
        "path": "unpadded" if model.encoder is None or is_unpadded(model.config) else "padded",
        "precision": "fp32" if args.mixed_precision == "no" else args.mixed_precision,
        "hardware": device_name(args.device),
        "processes": args.world_size,
    }


def _say_how_to_go_on(folder: Path) -> None:
    if checkpoint := last_checkpoint(folder):
        logger.info("\nStopped. To go on from %s, add: --resume_from_checkpoint %s", checkpoint.name, folder)
    else:
        logger.info("\nStopped before the first checkpoint. Run the same command to start again.")


def _finish(trainer: MultiInstanceTrainer, splits: Splits, record: dict[str, Any]) -> None:
    if splits.test:
        metrics = trainer.evaluate(splits.test, metric_key_prefix="test")
        trainer.results["test"] = {key.removeprefix("test_"): value for key, value in metrics.items()}
    trainer.save_state()
    trainer.save_metrics("train", record | trainer.results, combined=False)
    trainer.save_model()
    config = trainer.model.config
    wanted = trainer.args.target_precision
    if wanted and (reached := trainer.results["validation"]["bag_precision"]) < wanted:
        logger.warning(
            "no threshold reaches a precision of %s on validation. The best is %.3f.", wanted, reached
        )
    logger.info(
        "Saved %s. It flags conversations from %.3g and messages from %.3g: %s.",
        *(trainer.args.output_dir, config.bag_threshold, config.instance_threshold, config.threshold_source),
    )
