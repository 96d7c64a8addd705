"""Toy conversations, model-written and model-labelled."""

from pathlib import Path

SAMPLE = Path(__file__).parent
