"""The starter's test figures, and its card."""

from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from datasets_scripts.toxichat import read_threads
from modeling_mil.evaluation.mentions import check_mentions
from modeling_mil.evaluation.metrics import Outcomes, compute_metrics
from modeling_mil.hub.starter import merged

from ..scoring import single_tweets


def measure(adapter: Path) -> dict[str, Any]:
    """As users get it: merged from the stored adapter, with its own thresholds and flags."""
    model = merged(adapter)

    def metrics(bags: list[dict[str, Any]]) -> dict[str, float]:
        return compute_metrics(Outcomes.of(zip(model.predict(bags, precision="fp32"), bags, strict=True)))

    def flags(texts: list[str]) -> list[bool]:
        return [bag["flagged"] for bag in model.predict([[text] for text in texts], precision="fp32")]

    return {
        "config": model.config,
        "olid": metrics(single_tweets("test")),
        "toxichat": metrics(read_threads("test", None)),
        "mentions": check_mentions(flags),
    }


def starter_card(record: dict[str, Any], figures: dict[str, Any]) -> ModelCard:
    metadata = ModelCardData(
        language="en",
        library_name="transformers",
        tags=["modeling-mil", "multiple-instance-learning", "content-moderation"],
        base_model=record["recipe"]["encoder"],
    )
    template = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
    return ModelCard.from_template(metadata, template_str=template, **record, **figures)
