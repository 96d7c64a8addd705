"""All that a run decides, decided once: for the command and for the Python trainer alike."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.configuration import MultiInstanceConfig
from ..model.fusion import FusionHead, head_class
from ..model.fusion_score import ScoreNoisyOr
from ..model.unpadded import has_unpadded_path
from .arguments import MultiInstanceTrainingArguments
from .data_shape import DataShape
from .sampler import EpochBags

RECIPE_FILE = "recipe.json"
DEFAULT_STEPS = 500
MOST_DEFAULT_EPOCHS = 10
LONG_BAG = 10  # the mean size above which bags are cut down
DEFAULT_TOP_INSTANCES = 4
FROZEN_DEPTH = 2 / 3  # frozen, MiniLM's fourth layer of six tells most about witnesses, and its last little
BASE_WIDTH = 768


@dataclass(frozen=True)
class Start:
    """The model that a run begins with.

    Its shape is open only if it is not built yet, and no flag sets it.
    """

    config: MultiInstanceConfig
    pooling_is_open: bool = False
    depth_is_open: bool = False


@dataclass(frozen=True)
class Recipe:
    """All that a run has decided before it trains."""

    base_encoder: str | None
    encoder_layers: int
    pooling: str
    corpus_features: list[str]
    fusion: str
    fusion_settings: dict[str, Any]
    instance_loss_weight: float
    positive_weight: float
    samples_clear_bags: bool
    fits_head_first: bool
    top_instances: int  # 0 trains on whole bags
    validates_once: bool
    learning_rate: float
    optimiser: str
    epochs: float
    max_steps: int  # above 0, it overrules the epochs
    bags_per_step: int
    seed: int
    data_seed: int
    data: str  # a digest of the texts and labels

    def epoch_bags(self, shape: DataShape) -> EpochBags:
        """Give the way that each epoch chooses its bags."""
        return shape.epoch_bags(self.data_seed, self.samples_clear_bags, bool(self.instance_loss_weight))

    def to_json(self) -> str:
        """Write the recipe as it is stored beside a model."""
        return json.dumps(asdict(self), indent=2) + "\n"

    def __str__(self) -> str:
        length = f"{self.max_steps} steps" if self.max_steps > 0 else f"{self.epochs:g} epochs"
        lines = {
            f"It keeps {self.encoder_layers} of the encoder's layers, with {self.pooling} "
            "pooling.": self.encoder_layers,
            f"It adds the corpus features {', '.join(self.corpus_features)}.": self.corpus_features,
            f"The head is {self.fusion}.": True,
            f"The head's settings: {json.dumps(self.fusion_settings)}.": self.fusion_settings,
            "Known message labels add a loss.": self.instance_loss_weight,
            f"An offensive label costs {self.positive_weight:.3g} times a clear one.": self.positive_weight
            != 1,
            "Each epoch takes a fresh sample of the many clear conversations.": self.samples_clear_bags,
            "The head is first fitted on the frozen encoder.": self.fits_head_first,
            f"It trains on each conversation's top {self.top_instances} messages.": self.top_instances,
            "It validates after the last epoch only.": self.validates_once,
            f"It takes {length}, {self.bags_per_step} conversations a step, at a learning rate of "
            f"{self.learning_rate:g}, with seed {self.seed}.": True,
        }
        return "\n  ".join(["The recipe:", *(line for line, applies in lines.items() if applies)])


def choose_recipe(
    start: Start, shape: DataShape, args: MultiInstanceTrainingArguments, has_decisions: bool = False
) -> Recipe:
    """Decide the recipe from the start, the data and the flags, and from nothing else.

    A recipe's own model gets that same recipe again.
    """
    config = start.config
    head = head_class(start.config.fusion)
    use = "train" if has_decisions else args.instance_labels
    if head.needs_instance_labels and use == "none":
        raise InputError(
            f"The fusion {config.fusion!r} trains on message labels, which --instance_labels none "
            "forbids. Choose another fusion."
        )
    instance_loss_weight = (config.instance_loss_weight or 1.0) if use == "train" else 0.0
    is_label_free = args.instance_labels == "none" or not shape.has_threshold_labels

    data_seed = args.seed if args.data_seed is None else args.data_seed
    may_sample = args.sample_clear_bags and args.train_sampling_strategy == "random"
    epoch_bags = shape.epoch_bags(data_seed, may_sample, bool(instance_loss_weight))
    first_epoch = epoch_bags.of_epoch(0).tolist()
    top = _top_instances([shape.sizes[index] for index in first_epoch], head, args)
    epoch_cost = sum(np.take(shape.costs_of_top(top), first_epoch)) if top else 0

    fits_head_first = (
        bool(top) and issubclass(head, ScoreNoisyOr) and not (config.is_trained or config.corpus_features)
    )
    layers = getattr(config.encoder_config, "num_hidden_layers", 0)
    if fits_head_first and start.depth_is_open and has_unpadded_path(config.encoder_config):
        layers = round(FROZEN_DEPTH * layers)

    bags_per_process = args.per_device_train_batch_size * args.gradient_accumulation_steps
    # A flag that the user did not give is negative.
    learning_rate = args.learning_rate if args.learning_rate >= 0 else _learning_rate(config, fits_head_first)
    epochs = args.num_train_epochs
    if epochs < 0:
        epochs = _epochs(len(first_epoch), bags_per_process)
    return Recipe(
        base_encoder=config.base_encoder,
        encoder_layers=layers,
        pooling="attention" if fits_head_first and start.pooling_is_open else config.pooling,
        corpus_features=sorted(set(config.corpus_features)),
        fusion=config.fusion,
        fusion_settings=(head.label_free_settings if is_label_free else {}) | config.fusion_settings,
        instance_loss_weight=instance_loss_weight,
        positive_weight=_positive_weight(config, shape, first_epoch, args),
        samples_clear_bags=epoch_bags.sampled,
        fits_head_first=fits_head_first,
        top_instances=top,
        validates_once=bool(top and args.may_validate_once and shape.validation_cost > epoch_cost),
        learning_rate=learning_rate,
        optimiser=_optimiser(args),
        epochs=epochs,
        max_steps=args.max_steps,
        bags_per_step=bags_per_process * args.world_size,
        seed=args.seed,
        data_seed=data_seed,
        data=shape.digest,
    )


def _top_instances(sizes: list[int], head: type[FusionHead], args: MultiInstanceTrainingArguments) -> int:
    top = args.top_instances
    reads_instance_labels = args.trains_on_instance_labels(head)
    if not sizes:  # a stream
        return 0
    if top is None:
        suits = issubclass(head, ScoreNoisyOr) and not reads_instance_labels
        return DEFAULT_TOP_INSTANCES if suits and np.mean(sizes) > LONG_BAG else 0
    if top < 0 or (top and reads_instance_labels):
        raise InputError("--top_instances is 0 or more, and 0 when training on message labels.")
    return top


def _positive_weight(
    config: MultiInstanceConfig, shape: DataShape, epoch: list[int], args: MultiInstanceTrainingArguments
) -> float:
    """Give the cost of an offensive label. `balanced` is clear over offensive, among an epoch's labels."""
    if args.positive_weight != "balanced":
        return float(config.positive_weight if args.positive_weight is None else args.positive_weight)
    if not epoch:
        raise InputError("A stream's class shares are unknown. Give --positive_weight a number.")
    counts = [(1 - shape.labels[index], shape.labels[index]) for index in epoch]
    if head_class(config.fusion).needs_instance_labels:
        counts = [shape.instance_counts[index] for index in epoch]
    clear, offensive = np.sum(counts, axis=0).clip(min=1)
    return float(clear / offensive)


def _learning_rate(config: MultiInstanceConfig, fits_head_first: bool) -> float:
    if config.encoder_config is None:
        return 0.05  # one new layer needs far larger steps than fine-tuning
    # The usual rate for base-size encoders. It suits a fitted head too, whose weights magnify each step.
    return 2e-5 if config.encoder_width() >= BASE_WIDTH or fits_head_first else 5e-5


def _epochs(bags: int, bags_per_process: int) -> int:
    """Choose the epochs by one process's steps, so that more processes share the same work and add none."""
    return (
        min(math.ceil(DEFAULT_STEPS / math.ceil(bags / bags_per_process)), MOST_DEFAULT_EPOCHS) if bags else 1
    )


def _optimiser(args: MultiInstanceTrainingArguments) -> str:
    named = args.to_dict()
    keys = ("optim", "lr_scheduler_type", "warmup_steps", "weight_decay", "max_grad_norm")
    return ", ".join(
        f"{key} {named[key] if isinstance(named[key], str) else float(named[key])}" for key in keys
    )
