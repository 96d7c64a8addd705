"""The starters' card."""

import json
from pathlib import Path
from typing import Any

from babel import Locale
from huggingface_hub import ModelCard, ModelCardData

from modeling_mil.hub.files import STARTER, TINY_STARTER
from modeling_mil.hub.starter_files import PACKAGED, SETTINGS

from .corpus import LABELLED_SOURCES
from .languages import MEASURES
from .peer import PEERS
from .students import ENCODER


def starter_card(records: dict[str, Any]) -> ModelCard:
    """Give the one card of both starters, from their records in `result.json`."""
    config = json.loads((PACKAGED / SETTINGS).read_bytes())
    metadata = ModelCardData(
        language=config["languages"],
        library_name="transformers",
        tags=["modeling-mil", "multiple-instance-learning", "content-moderation"],
        base_model=ENCODER,
    )
    return ModelCard.from_template(
        metadata,
        template_str=Path(__file__).with_suffix(".md").read_text(encoding="utf-8"),
        config=config,
        encoder=ENCODER,
        sources=LABELLED_SOURCES,
        measures=MEASURES,
        names=dict(Locale("en").languages),
        peers=json.loads(PEERS.read_bytes()),
        starter=records[STARTER],
        tiny=records[TINY_STARTER],
    )
