"""Training the starter's adapter, on every label of OLID's and ToxiChat's training splits."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import save_file
from transformers import set_seed

from datasets_scripts.toxichat import read_threads
from modeling_mil import (
    BertForMultiInstanceClassification,
    MultiInstanceTrainer,
    MultiInstanceTrainingArguments,
)
from modeling_mil.errors import require_extra
from modeling_mil.hub.starter import DOWN, SETTINGS, UP, WEIGHTS
from modeling_mil.model.precision import device_name
from modeling_mil.training.job_arguments import SMALL_ENCODER

from ..scoring import single_tweets
from .examples import mention_bags

KEPT = ("pooling", "has_seen_instance_labels", "bag_threshold", "instance_threshold", "threshold_source")


@dataclass
class Recipe:
    encoder: str = SMALL_ENCODER
    rank: int = 32
    learning_rate: float = 1e-3
    epochs: float = 1
    batch_size: int = 16
    groups_per_template: int = 12
    seed: int = 42


def train_adapter(recipe: Recipe, folder: Path) -> dict[str, Any]:
    """Write the adapter and its settings, and give a record of the run."""
    peft = require_extra("peft", "experiments")
    set_seed(recipe.seed)
    model = BertForMultiInstanceClassification.from_pretrained(recipe.encoder, pooling="mean")
    # With alpha equal to the rank, a layer gains its two factors' plain product.
    adapter = peft.LoraConfig(r=recipe.rank, lora_alpha=recipe.rank, target_modules="all-linear")
    peft.inject_adapter_in_model(adapter, model.encoder)
    train, validation = (
        single_tweets(split) + read_threads(split, None) for split in ("train", "validation")
    )
    with tempfile.TemporaryDirectory() as scratch:
        args = MultiInstanceTrainingArguments(
            output_dir=scratch,
            instance_labels="train",
            learning_rate=recipe.learning_rate,
            num_train_epochs=recipe.epochs,
            per_device_train_batch_size=recipe.batch_size,
            eval_strategy="no",
            save_strategy="no",
            seed=recipe.seed,
        )
        train += mention_bags(recipe.groups_per_template, recipe.seed)
        trainer = MultiInstanceTrainer(model, args, train_dataset=train, eval_dataset=validation)
        seconds = trainer.train().metrics["train_runtime"]

    folder.mkdir(parents=True, exist_ok=True)
    weights = {
        name.replace(".lora_A.default.weight", DOWN).replace(
            ".lora_B.default.weight", UP
        ): weight.data.half().cpu()
        for name, weight in model.named_parameters()
        if weight.requires_grad
    }
    save_file(weights, folder / WEIGHTS)
    settings = {key: getattr(model.config, key) for key in KEPT} | {"base_encoder": recipe.encoder}
    (folder / SETTINGS).write_text(json.dumps(settings, indent=2) + "\n", encoding="utf-8")
    return {
        "hardware": device_name(model.device),
        "precision": "bf16" if args.bf16 else "fp32",
        "minutes": seconds / 60,
        "validation": trainer.results["validation"],
    }
