"""Four tricks that might lift the default recipe, each tried alone and judged on validation.

No run reads a training message's label, or any test set. The figures collect in `tricks.json`.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from tokenizers import Tokenizer
from transformers import PreTrainedTokenizerFast, TrainerCallback, set_seed

import modeling_mil
from modeling_mil.hub.dataset_folder import open_dataset
from modeling_mil.model.precision import device_name
from modeling_mil.training.run_arguments import SMALL_ENCODER

from .scoring import Bags, encode_validation, validation_figures

RESULTS = Path(__file__).with_suffix(".json")
EPOCHS = {"olid_bags": 1, "toxichat": 2}
TRICKS = ("plain", "cleaning", "layerwise", "new_bags")
TOP_RATE = 1e-4  # over MiniLM's layers the rates average about the default's 5e-5
DECAY = 0.75
AVERAGE_EVERY = 10  # steps


class Averaging(TrainerCallback):
    """Keeps the mean of the weights over the second half of the run. It changes no step."""

    def __init__(self, model: torch.nn.Module) -> None:
        self.mean = torch.optim.swa_utils.AveragedModel(model)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if 2 * state.global_step >= state.max_steps and not state.global_step % AVERAGE_EVERY:
            self.mean.update_parameters(kwargs["model"])


def new_bags(bags: Bags) -> Bags:
    """A message that stands in any clear bag is clear, so the offensive bags can do without it.

    Labelling freely drawn bags would take message labels. Drawing only the clear ones anew would change
    nothing, since noisy-or's loss on a clear bag is a sum over its messages.
    """
    clear = {text for bag in bags if not bag["label"] for text in bag["texts"]}
    return [
        bag | {"texts": [text for text in bag["texts"] if text not in clear] or bag["texts"]} for bag in bags
    ]


def layerwise_optimizer(model: Any) -> torch.optim.Optimizer:
    """Make an optimiser whose learning rate falls with each lower layer."""
    from_the_top = [*model.encoder.encoder.layer[::-1], model.encoder.embeddings]
    groups = [{"params": model.head.parameters(), "lr": TOP_RATE}]
    groups += [
        {"params": part.parameters(), "lr": TOP_RATE * DECAY**depth}
        for depth, part in enumerate(from_the_top)
    ]
    return torch.optim.AdamW(groups, weight_decay=0, fused=True)


def run(trick: str, dataset: str, seed: int, encoder: str) -> dict[str, Any]:
    """Train with one trick, and give validation's figures."""
    set_seed(seed)
    model = modeling_mil.BertForMultiInstanceClassification.from_pretrained(encoder)
    bags = [{"texts": bag["texts"], "label": bag["label"]} for bag in open_dataset(dataset)["train"]]
    if trick == "cleaning":
        model.processor = with_cleaning(model.processor.tokenizer)
    args = modeling_mil.MultiInstanceTrainingArguments(
        output_dir=f"runs/tricks/{trick}-{dataset}-{seed}",
        num_train_epochs=EPOCHS[dataset],
        instance_labels="none",
        eval_strategy="no",
        save_strategy="no",
        seed=seed,
    )
    averaging = Averaging(model)
    modeling_mil.MultiInstanceTrainer(
        model,
        args,
        train_dataset=new_bags(bags) if trick == "new_bags" else bags,
        optimizers=(layerwise_optimizer(model) if trick == "layerwise" else None, None),
        callbacks=[averaging],
    ).train()

    def aucs(weights: Any) -> dict[str, float]:
        figures = validation_figures(encode_validation(weights.eval(), dataset))
        return {name: figures[name] for name in ("instance_auc", "bag_auc")}

    setup = {"hardware": device_name(args.device), "precision": args.mixed_precision}
    return setup | {"last": aucs(model), "averaged": aucs(averaging.mean.module)}


def with_cleaning(tokenizer: Any) -> modeling_mil.MultiInstanceProcessor:
    """In the generic class, since `BertTokenizer` drops a normaliser of ours on reload, in silence."""
    rules = json.loads(Path(__file__).with_name("tricks_cleaning.json").read_bytes())  # for English alone
    parts = json.loads(tokenizer.backend_tokenizer.to_str()) | {
        "normalizer": rules,
        "truncation": None,
        "padding": None,
    }
    generic = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(json.dumps(parts)), **tokenizer.special_tokens_map
    )
    return modeling_mil.MultiInstanceProcessor(generic)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.papers.tricks", description=__doc__)
    parser.add_argument("trick", choices=TRICKS)
    parser.add_argument("dataset", choices=EPOCHS)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--encoder", default=SMALL_ENCODER)
    parser.add_argument("--results", type=Path, default=RESULTS)
    args = parser.parse_args(argv)
    result = run(args.trick, args.dataset, args.seed, args.encoder)
    with FileLock("runs/tricks/lock"):
        results = json.loads(args.results.read_bytes()) if args.results.exists() else {}
        results.setdefault(args.trick, {}).setdefault(args.dataset, {})[str(args.seed)] = result
        args.results.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
