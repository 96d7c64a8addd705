"""A trained model's card. It holds settings and figures, and never a training text."""

from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

LIBRARIES = ("modeling-mil", "transformers", "torch", "accelerate", "datasets", "tokenizers")
SHOWN = ("bag_f1", "bag_accuracy", "instance_f1", "instance_accuracy", "disagreement")


def model_card(
    config: Mapping[str, Any],
    location: str,
    dataset: str | None = None,
    metrics: Mapping[str, Mapping[str, float]] | None = None,
    is_export: bool = False,
) -> ModelCard:
    """Write a model's card from its config.

    `location` is the folder or the repo that the example loads. `metrics` are by split.
    """
    name = Path(location).name
    inputs = [f"`{kind}` features" for kind in config["corpus_features"]]
    if encoder_config := config.get("encoder_config"):
        encoder = config.get("base_encoder") or encoder_config["model_type"]
        layers = encoder_config.get("num_hidden_layers", encoder_config.get("n_layers"))
        inputs.insert(0, f"{layers} layers of the encoder `{encoder}`")
    results = [
        EvalResult(
            task_type="text-classification",
            dataset_type=dataset or "private",
            dataset_name=dataset or "private data",
            dataset_split=split,
            metric_type=metric,
            metric_value=round(values[metric], 4),
        )
        for split, values in (metrics or {}).items()
        for metric in SHOWN
        if metric in values
    ]
    metadata = ModelCardData(
        model_name=name,
        language=config.get("languages", ["en"]) or None,
        library_name="transformers",
        tags=["modeling-mil", "multiple-instance-learning", "content-moderation"],
        base_model=config.get("base_encoder"),
        datasets=[dataset] if dataset else None,
        eval_results=results or None,
    )
    if config["fusion"] == "supervised":
        supervision = "message labels"
    elif config["has_seen_instance_labels"]:
        supervision = "conversation labels and message labels"
    else:
        supervision = "conversation labels alone"
    return ModelCard.from_template(
        metadata,
        template_str=Path(__file__).with_suffix(".md").read_text(encoding="utf-8"),
        name=name,
        location=Path(location).as_posix(),
        config=config,
        is_export=is_export,
        inputs=" and ".join(inputs),
        dataset=dataset,
        data=f"`{dataset}`" if dataset else "private data",
        supervision=supervision,
        results=results,
        versions=library_versions(),
    )


def library_versions() -> dict[str, str]:
    """Give the installed version of each library that a card names."""
    versions = {}
    for library in LIBRARIES:
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            versions[library] = "(not installed)"
    return versions
