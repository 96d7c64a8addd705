"""The starter's card."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from modeling_mil.hub.starter import SETTINGS

from .languages import MEASURES
from .mix import ALL_SOURCES

NAMES = {
    **{"ar": "Arabic", "cs": "Czech", "de": "German", "en": "English", "es": "Spanish", "fr": "French"},
    **{"hi": "Hindi", "id": "Indonesian", "it": "Italian", "ja": "Japanese", "ko": "Korean", "nl": "Dutch"},
    **{"pl": "Polish", "pt": "Portuguese", "ru": "Russian", "sv": "Swedish", "tr": "Turkish"},
    **{"uk": "Ukrainian", "zh": "Chinese"},
}


def starter_card(record: dict[str, Any], packed: Path) -> ModelCard:
    config = json.loads((packed / SETTINGS).read_bytes())
    metadata = ModelCardData(
        language=config["languages"],
        library_name="transformers",
        tags=["modeling-mil", "multiple-instance-learning", "content-moderation"],
        base_model=record["settings"]["encoder"],
    )
    template = Path(__file__).with_suffix(".md").read_text(encoding="utf-8")
    return ModelCard.from_template(
        metadata,
        template_str=template,
        config=config,
        sources=ALL_SOURCES,
        measures=MEASURES,
        names=NAMES,
        **record,
    )
