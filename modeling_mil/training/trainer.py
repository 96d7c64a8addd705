"""`Trainer` for bags."""

import math
import tempfile
from pathlib import Path
from typing import Any

from torch.utils.data import Sampler
from transformers import EvalPrediction, Trainer
from transformers.trainer_utils import has_length

from ..errors import InputError
from ..evaluation.thresholds import Goal
from ..hub.model_card import model_card
from ..hub.publishing import open_repo, publish
from ..model.modeling import BertForMultiInstanceClassification
from ..notes import note
from .arguments import MultiInstanceTrainingArguments
from .checkpoints import SaveWithinEpochs, checkpoint_to_resume
from .collator import MultiInstanceCollator
from .sampler import BalancedSampler
from .validation import Validation

DEFAULT_STEPS = 500
MOST_DEFAULT_EPOCHS = 10


class MultiInstanceTrainer(Trainer):
    """Trains on bag records, and leaves the model with thresholds chosen on `eval_dataset`.

    It takes `Trainer`'s arguments, and `dataset_name` for the model's card.
    """

    args: Any  # MultiInstanceTrainingArguments
    model: Any  # BertForMultiInstanceClassification
    train_dataset: Any

    def __init__(
        self,
        model: BertForMultiInstanceClassification,
        args: MultiInstanceTrainingArguments,
        *,
        dataset_name: str | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(args, MultiInstanceTrainingArguments):
            raise InputError(
                "Give args=MultiInstanceTrainingArguments(...). It takes TrainingArguments' settings."
            )
        model.processor = kwargs.pop("processing_class", None) or model.processor
        if model.processor is None:
            raise InputError(
                "The model has no tokenizer files. Restore them, or give "
                "processing_class=MultiInstanceProcessor(...)."
            )
        _apply_instance_label_rule(model, args.instance_labels)
        kwargs.setdefault("data_collator", MultiInstanceCollator(model.processor))
        kwargs.setdefault("compute_metrics", self._metrics)
        self.dataset_name = dataset_name
        self.results: dict[str, dict[str, float]] = {}  # by split, for the card
        self._tuning = False
        super().__init__(model, args, **kwargs)
        self.add_callback(SaveWithinEpochs())
        if args.num_train_epochs < 0:
            args.num_train_epochs = self._default_epochs()

    def train(self, resume_from_checkpoint: str | bool | None = None, *args: Any, **kwargs: Any) -> Any:
        checkpoint = None
        if resume_from_checkpoint:
            checkpoint = str(checkpoint_to_resume(resume_from_checkpoint, Path(self.args.output_dir)))
        self._tuning = True
        try:
            output = super().train(checkpoint, *args, **kwargs)
            if self.eval_dataset is not None:
                # The best epoch's weights are back, and the thresholds must be its own too.
                metrics = self.evaluate()
                self.results["validation"] = {k.removeprefix("eval_"): v for k, v in metrics.items()}
        finally:
            self._tuning = False
        return output

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save without `training_args.bin`, which is a pickle and would hold the Hub token."""
        folder = Path(output_dir or self.args.output_dir)
        if self.args.should_save:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".saving-", dir=folder) as draft:
                self.model.save_pretrained(draft)
                self._write_card(Path(draft), str(folder))
                # The config goes last, so a folder that has one holds a whole model.
                for path in sorted(Path(draft).iterdir(), key=lambda path: path.name == "config.json"):
                    path.replace(folder / path.name)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub()

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        if self.is_world_process_zero():
            self._write_card(Path(self.args.output_dir), self.args.output_dir)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        if self.is_world_process_zero():
            name = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
            private = self.args.hub_private_repo if private is None else private
            self.hub_model_id = open_repo(name, "model", private, token or self.args.hub_token)
            self.push_in_progress = None

    def push_to_hub(
        self,
        commit_message: str | None = None,
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Save, then publish as `mil push` does. It always blocks."""
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        self.init_hf_repo(token, private)
        commit = publish(
            Path(self.args.output_dir),
            str(self.hub_model_id),
            revision=revision or self.args.hub_revision,
            token=token or self.args.hub_token,
            message=commit_message,
        )
        note(f"Published {self.hub_model_id}.")
        return commit

    def _write_card(self, folder: Path, location: str) -> None:
        model_card(self.model.config, location, self.dataset_name, self.results).save(folder / "README.md")

    def _metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        """Only validation during training moves the thresholds. Afterwards they are only applied."""
        validation = Validation(prediction, not (self._tuning and self.args.instance_labels == "none"))
        if self._tuning:
            validation.tune(self.model.config, Goal(self.args.target_precision, self.args.target_recall))
        return validation.metrics(self.model.config)

    def _batches_per_step(self) -> int:
        return self.args.world_size * self.args.gradient_accumulation_steps

    def _default_epochs(self) -> int:
        if not has_length(self.train_dataset):
            return 1
        steps = math.ceil(len(self.train_dataset) / (self.args.train_batch_size * self._batches_per_step()))
        return min(math.ceil(DEFAULT_STEPS / steps), MOST_DEFAULT_EPOCHS)

    def _get_train_sampler(self, train_dataset: Any = None) -> Sampler[int] | None:
        if self.args.train_sampling_strategy == "sequential":
            return super()._get_train_sampler(train_dataset)
        bags = self.train_dataset if train_dataset is None else train_dataset
        return BalancedSampler(
            [sum(map(len, bag["texts"])) for bag in bags],  # characters stand in for tokens
            self._train_batch_size,
            self._batches_per_step(),
            self.args.seed if self.args.data_seed is None else self.args.data_seed,
            epoch=lambda: int(self.state.epoch or 0),
            drop_last=self.args.dataloader_drop_last,
        )


def _apply_instance_label_rule(model: BertForMultiInstanceClassification, use: str) -> None:
    if model.head.needs_instance_labels and use == "none":
        raise InputError(
            f"The fusion {model.config.fusion!r} trains on message labels, which --instance_labels none "
            "forbids. Choose another fusion."
        )
    model.config.instance_loss_weight = (model.config.instance_loss_weight or 1.0) if use == "train" else 0.0
