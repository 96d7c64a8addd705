"""The names of the starters' files in the package, and the tokenizer that both read from them."""

import json
import lzma
from pathlib import Path

from .files import CONFIG, STARTER

PACKAGED = Path(__file__).parents[1] / STARTER
SETTINGS = "settings.json"
WEIGHTS = "adapter.safetensors"
CARD = "README.md"
CLEANING = "cleaning.json"
VOCABULARY = "vocabulary.json.xz"
# The tiny starter's folder is an int8 export, so that its first use compiles nothing. Its graph and its
# checkpoint read their word vectors from the same file.
TINY = PACKAGED / "tiny"
TINY_WORDS = "words.int8"
TINY_LAYERS = "layers.safetensors"
TINY_CONFIGS = (CONFIG, "processor_config.json", "tokenizer_config.json")
WORDS = "encoder.embeddings.word_embeddings.weight"
STEPS = ".steps"


def tokenizer_json(packaged: Path) -> str:
    """Join the vocabulary and the cleaning into the `tokenizer.json` that both starters have."""
    parts = json.loads(lzma.decompress((packaged / VOCABULARY).read_bytes()))
    parts["normalizer"] = json.loads((packaged / CLEANING).read_bytes())
    return json.dumps(parts, ensure_ascii=False)
