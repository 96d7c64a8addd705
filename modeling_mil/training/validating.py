"""How our Trainer validates, and chooses thresholds as it does."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch.utils.data import DataLoader
from transformers import EvalPrediction, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..evaluation.thresholds import Goal, Thresholds
from .epochs import thin_validation
from .saving import SavingTrainer
from .shape import has_length
from .validation import Validation


class ValidateOnce(TrainerCallback):
    def on_epoch_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        """Skip the validation of every epoch but the last."""
        control.should_evaluate &= state.global_step >= state.max_steps


class ValidatingTrainer(SavingTrainer):
    eval_dataset: Any

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.setdefault("compute_metrics", self._metrics)
        super().__init__(*args, **kwargs)
        self._tuning = False
        self._tuned: dict[int, tuple[Thresholds, dict[str, float]]] = {}  # by step
        bags = self._scored_bags = self._validation_bags = self.eval_dataset
        self._clear_repeats = 1
        if self.args.sample_clear_bags and has_length(bags) and not isinstance(bags, dict):
            kept, self._clear_repeats = thin_validation([bag["label"] for bag in bags])
            self._validation_bags = [bags[index] for index in kept]

    @contextmanager
    def choosing_thresholds(self) -> Iterator[None]:
        """Let validations choose the thresholds, within the block.

        Only validation during training moves the thresholds. Afterwards they are only applied.
        """
        self._tuning = True
        self._tuned = {}
        try:
            yield
            if self.eval_dataset is not None:
                self._keep_thresholds()
        finally:
            self._tuning = False

    def evaluate(self, eval_dataset: Any = None, *args: Any, **kwargs: Any) -> dict[str, float]:
        """Measure the model on labelled bags."""
        thinned = self._tuning and eval_dataset is None
        return super().evaluate(self._validation_bags if thinned else eval_dataset, *args, **kwargs)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> DataLoader[Any]:
        """Load the validation bags, thinned where clear ones swamp them."""
        bags = self.eval_dataset[eval_dataset] if isinstance(eval_dataset, str) else eval_dataset
        return self.get_test_dataloader(self.eval_dataset if bags is None else bags)

    def get_test_dataloader(self, test_dataset: Any) -> DataLoader[Any]:
        """Load the test bags.

        Every bag is scored: `dataloader_drop_last` is for training.
        """
        self._scored_bags = test_dataset
        drops_last = self.args.dataloader_drop_last
        self.args.dataloader_drop_last = False
        try:
            return super().get_test_dataloader(test_dataset)
        finally:
            self.args.dataloader_drop_last = drops_last

    def _keep_thresholds(self) -> None:
        """The best epoch's weights may be back, and the thresholds must be their own."""
        went_back = self.args.load_best_model_at_end and self.state.best_model_checkpoint
        step = self.state.best_global_step if went_back else self.state.global_step
        if step not in self._tuned:
            self.evaluate()
            step = self.state.global_step
        thresholds, self.results["validation"] = self._tuned[step]
        self.model.config.update(thresholds._asdict())

    def _metrics(self, prediction: EvalPrediction) -> dict[str, float]:
        config = self.model.config
        args = self.args
        if not self._tuning:
            return Validation(prediction, self._scored_bags, use_instance_labels=True).metrics(
                config.settings()
            )
        validation = Validation(
            prediction, self._scored_bags, args.instance_labels != "none", self._clear_repeats
        )
        thresholds = validation.thresholds(config.settings(), Goal(args.target_precision, args.target_recall))
        config.update(thresholds._asdict())
        metrics = validation.metrics(config.settings())
        self._tuned[self.state.global_step] = thresholds, metrics.copy()
        return metrics
