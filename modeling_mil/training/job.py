"""A whole training run: data, model, Trainer, and a finished model folder."""

from pathlib import Path

import datasets
from transformers import set_seed

from ..hub.dataset_folder import build_dataset
from ..model.modeling import BertForMultiInstanceClassification
from .arguments import MultiInstanceTrainingArguments
from .job_arguments import DataArguments, ModelArguments
from .trainer import MultiInstanceTrainer


def run_training(
    model_args: ModelArguments, data_args: DataArguments, args: MultiInstanceTrainingArguments
) -> None:
    if not Path("olid_bags").exists():
        build_dataset("olid_bags", Path("olid_bags"))
    bags = datasets.load_dataset("olid_bags")
    set_seed(args.seed)
    settings = {key: value for key, value in vars(model_args).items() if value is not None}
    model = BertForMultiInstanceClassification.from_pretrained(settings.pop("model_name_or_path"), **settings)
    trainer = MultiInstanceTrainer(
        model,
        args,
        train_dataset=bags["train"].remove_columns("instance_labels"),
        eval_dataset=bags["validation"],
    )
    output = trainer.train(args.resume_from_checkpoint)
    trainer.save_model()
    trainer.save_state()
    trainer.save_metrics("train", output.metrics | trainer.validation_metrics, combined=False)
