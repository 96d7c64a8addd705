"""The starter's card."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from modeling_mil.hub.starter_weights import SETTINGS

from .packing import GENERAL
from .sources import SOURCES


def starter_card(record: dict[str, Any], packed: Path) -> ModelCard:
    metadata = ModelCardData(
        language="en",
        library_name="transformers",
        tags=["modeling-mil", "multiple-instance-learning", "content-moderation"],
        base_model=record["settings"]["encoder"],
    )
    template = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
    config = json.loads((packed / SETTINGS).read_bytes())
    return ModelCard.from_template(
        metadata, template_str=template, config=config, sources=SOURCES, general=GENERAL, **record
    )
