"""`TrainingArguments` with defaults that suit bags."""

import math
import os
from dataclasses import dataclass
from typing import Any

import torch
from transformers import TrainingArguments

from ..data.options import option
from ..errors import InputError
from ..model.fusion import FusionHead
from ..model.precision import choose_precision, has_accelerator

INSTANCE_LABEL_USES = ("none", "thresholds", "train")
SWITCH: dict[str, Any] = {
    "nargs": "?",
    "const": True,
}  # a flag that may stand alone, though its default is None


@dataclass
class MultiInstanceTrainingArguments(TrainingArguments):
    """Batch sizes count bags. The best epoch by validation is kept."""

    instance_labels: str = option(
        "thresholds",
        "What message labels may do. none: nothing. thresholds: validation's choose the message "
        "threshold. train: known ones also add a loss.",
        choices=INSTANCE_LABEL_USES,
    )
    positive_weight: str | None = option(
        None, "The cost of an offensive bag against a clear one's 1, or `balanced`. Default: 1."
    )
    target_precision: float | None = option(None, "Choose thresholds for this validation precision.")
    target_recall: float | None = option(None, "Choose thresholds for this validation recall.")
    top_instances: int | None = option(
        None, "Train on this many top messages of each bag. 0 takes all. Default: 4 for long bags."
    )
    sample_clear_bags: bool = option(True, "When clear bags swamp the others, take a sample each epoch.")

    output_dir: str = option(None, "Where the model goes. Default: under runs/, named after the data.")
    num_train_epochs: float = option(-1, "Default: enough for 500 steps, from 1 to 10.")
    learning_rate: float = option(
        -1, "Default: 5e-5, or 2e-5 for long bags or a base-size encoder, or 0.05 with no encoder."
    )
    warmup_steps: float = option(0.1, "A number of steps, or below 1 a share of them.")
    per_device_eval_batch_size: int = option(32, "Bags per device in evaluation.")
    bf16: bool | None = option(None, "Default: on where the hardware has it.", **SWITCH)  # type: ignore[assignment]
    eval_strategy: str | None = option(  # type: ignore[assignment]
        None, "Default: each epoch, or the last alone if that is slow.", choices=["no", "steps", "epoch"]
    )
    save_strategy: str | None = option(  # type: ignore[assignment]
        None, "Default: as --eval_strategy.", choices=["no", "steps", "epoch", "best"]
    )
    save_steps: float = option(200, "Also save this often within an epoch.")
    save_total_limit: int | None = option(2, "Checkpoints to keep. The best one is always among them.")
    load_best_model_at_end: bool | None = option(  # type: ignore[assignment]
        None, "Default: on when there are validations and checkpoints.", **SWITCH
    )
    metric_for_best_model: str | None = option("bag_f1", "The validation metric that picks the best.")
    logging_steps: float = option(50, "Log this often.")
    ddp_find_unused_parameters: bool | None = option(False, "Every parameter of our heads is used.")

    def __post_init__(self) -> None:
        self._check()
        self.use_cpu: bool = self.use_cpu or not has_accelerator()
        if self.bf16 is None:
            device = (not self.use_cpu and torch.accelerator.current_accelerator()) or torch.device("cpu")
            launched = os.environ.get("ACCELERATE_MIXED_PRECISION", "no") != "no"
            self.bf16 = not (self.fp16 or launched) and choose_precision(device) == "bf16"
        self.may_validate_once = self.eval_strategy is None
        self.eval_strategy = self.eval_strategy or "epoch"
        if self.save_strategy is None:
            self.save_strategy = "epoch" if self.eval_strategy == "no" else self.eval_strategy
        if self.load_best_model_at_end is None:
            self.load_best_model_at_end = "no" not in (self.eval_strategy, self.save_strategy)
        if self.eval_strategy == "steps" and self.eval_steps and self.save_steps == type(self).save_steps:
            self.save_steps = self.eval_steps
        # They would turn the weights themselves to 16 bits, and those would be saved.
        self.bf16_full_eval = self.fp16_full_eval = False
        self.remove_unused_columns = False  # the collator reads `texts`
        self.label_names = ["labels", "instance_labels"]
        self.hub_strategy = "end"  # the others upload pickles
        super().__post_init__()
        loading: Any = self.accelerator_config
        if loading.dispatch_batches is None:
            loading.dispatch_batches = False  # it can't join batches of unlike widths

    @property
    def n_gpu(self) -> int:
        """One GPU a process. Several need `accelerate launch`, not `DataParallel`."""
        return min(super().n_gpu, 1)

    def trains_on_instance_labels(self, head: type[FusionHead]) -> bool:
        """Say whether message labels add a loss under this head."""
        return head.needs_instance_labels or self.instance_labels == "train"

    def _check(self) -> None:
        if self.instance_labels not in INSTANCE_LABEL_USES:
            raise InputError(f"instance_labels is one of {', '.join(INSTANCE_LABEL_USES)}.")
        try:
            weighable = (
                self.positive_weight in (None, "balanced") or 0 < float(str(self.positive_weight)) < math.inf
            )
        except ValueError:
            weighable = False
        if not weighable:
            raise InputError(
                f"--positive_weight is a number above 0 or `balanced`, not {self.positive_weight}."
            )
        targets = [t for t in (self.target_precision, self.target_recall) if t is not None]
        if len(targets) > 1 or not all(0 < target <= 1 for target in targets):
            raise InputError("Give either --target_precision or --target_recall, above 0 and up to 1.")
        if self.train_sampling_strategy not in ("random", "sequential"):
            raise InputError("Batches need no grouping by length here. Leave out --train_sampling_strategy.")
        if self.label_smoothing_factor or self.batch_eval_metrics or self.fsdp or self.deepspeed:
            raise InputError(
                "--label_smoothing_factor, --batch_eval_metrics, --fsdp and --deepspeed don't work with "
                "bags. Leave them out."
            )
        if self.torch_compile or self.torch_compile_backend or self.torch_compile_mode:
            raise InputError(
                "--torch_compile only slows this model: each batch has another shape, and is compiled anew. "
                "Leave it out."
            )
        if min(self.per_device_train_batch_size, self.per_device_eval_batch_size) < 1:
            raise InputError("A batch size must be at least 1.")
