"""Ways to train on the same steps of bags, with the same dropout, clipping and optimiser."""

from itertools import chain
from pathlib import Path
from typing import Any

import torch
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)

from .scorers import Bags
from .turns import Turn


def stock(folder: Path, device: str, precision: str, steps: list[Bags], turn: Turn) -> None:
    """Train the stock padded model, a step in each turn."""
    tokenizer = AutoTokenizer.from_pretrained(folder / "stock")

    def padded(bags: Bags) -> dict[str, Any]:
        batch = tokenizer(list(chain(*bags)), padding=True, return_tensors="pt")
        return {**batch, "labels": torch.arange(len(batch["input_ids"])) % 2}

    model = AutoModelForSequenceClassification.from_pretrained(folder / "stock")
    args = TrainingArguments(**_settings(folder, device, precision, steps))
    _train(Trainer(model, args, data_collator=padded, train_dataset=list(chain(*steps))), turn)


def ours(folder: Path, device: str, precision: str, steps: list[Bags], turn: Turn) -> None:
    """Train our model, a step in each turn."""
    import modeling_mil as mil

    model = mil.BertForMultiInstanceClassification.from_pretrained(folder / "ours")
    args = mil.MultiInstanceTrainingArguments(**_settings(folder, device, precision, steps))
    bags = [{"texts": texts, "label": number % 2} for number, texts in enumerate(chain(*steps))]
    _train(mil.MultiInstanceTrainer(model, args, train_dataset=bags), turn)


def _settings(folder: Path, device: str, precision: str, steps: list[Bags]) -> dict[str, Any]:
    return {
        "output_dir": str(folder / "run"),
        "per_device_train_batch_size": len(steps[0]),
        "train_sampling_strategy": "sequential",
        "use_cpu": device == "cpu",
        "bf16": precision == "bf16",
        "eval_strategy": "no",
        "save_strategy": "no",
        "disable_tqdm": True,
    }


def _train(trainer: Trainer, turn: Turn) -> None:
    class EndTurn(TrainerCallback):
        def on_step_end(self, *args: Any, **kwargs: Any) -> None:
            turn()

    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(EndTurn())
    trainer.train()
