"""A checkpoint's or an export's files, read without torch."""

import filecmp
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import xxhash
from safetensors import safe_open
from tokenizers import Encoding, Tokenizer

from ..hub.files import CONFIG, GRAPH, HEAD, not_a_model, plain_errors
from ..model.correction import Array
from ..model.linear import Encoder, LinearBackend, LinearHead
from ..model.settings import MODEL_TYPE, Settings
from .export_folder import is_export, read_manifest

# They say where the model came from, and change no score.
PROVENANCE = ("transformers_version", "auto_map", "_name_or_path")
BLOCK = 1 << 20


@dataclass(frozen=True)
class ModelFiles:
    """The folder of a checkpoint or an export, read without torch."""

    folder: Path
    config: dict[str, Any]
    manifest: dict[str, Any] | None = None  # an export's

    @classmethod
    def at(cls, folder: Path, name: str | None = None) -> "ModelFiles":
        """Read the description in `folder`. `name` is what the user called the model."""
        name = name or str(folder)
        if is_export(folder):
            manifest = read_manifest(folder)
            return cls(folder, manifest["config"], manifest)
        with plain_errors(name):
            config = json.loads((folder / CONFIG).read_bytes()) if (folder / CONFIG).is_file() else {}
            if config.get("model_type") != MODEL_TYPE:
                raise not_a_model(name)
        return cls(folder, config)

    @cached_property
    def settings(self) -> Settings:
        """What scoring needs of the config."""
        return Settings.of(self.config)

    @property
    def needs_no_torch(self) -> bool:
        """Whether numpy can run its head, and `tokenizers` its tokenizer."""
        return self.settings.is_linear and (self.folder / "tokenizer.json").is_file()

    @property
    def encoder_digest(self) -> str:
        """A hash of the encoder's weights alone."""
        return self._weights[0]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the weights, the tokenizer and the settings. The folder's name plays no part."""
        config = {key: value for key, value in self.config.items() if key not in PROVENANCE}
        digest = xxhash.xxh3_128(f"{self.encoder_digest}{json.dumps(config, sort_keys=True)}".encode())
        for tensor in self._weights[1].values():
            digest.update(tensor.tobytes())
        for file in sorted([*self.folder.glob("tokenizer.json"), *self.folder.glob("processor_config.json")]):
            digest.update(file.read_bytes())
        return digest.hexdigest()[:12]

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """Its tokenizer, which pads nothing and cuts nothing."""
        with plain_errors(str(self.folder)):
            tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # a message that spells out "[SEP]" is text like any other
        return tokenizer

    def linear_backend(self, encoder: Encoder, tokenizer: Tokenizer) -> LinearBackend:
        """Put this model's head between a tokenizer and an encoder."""

        def tokenize(texts: list[str], with_offsets: bool) -> list[Encoding]:
            return tokenizer.encode_batch(texts) if with_offsets else tokenizer.encode_batch_fast(texts)

        with plain_errors(str(self.folder)):
            return LinearBackend(tokenize, encoder, LinearHead(self.settings, self._weights[1]))

    def has_another_tokenizer_than(self, other: "ModelFiles") -> bool:
        """Say whether two models' tokenizers differ.

        The export that ships with the tiny starter has none of its own.
        """
        file = self.folder / "tokenizer.json"
        return file.exists() and not filecmp.cmp(file, other.folder / "tokenizer.json")

    @cached_property
    def _weights(self) -> tuple[str, dict[str, Array]]:
        """A digest of the encoder, and all other tensors."""
        digest = xxhash.xxh3_128()
        tensors = {}
        files = [self.folder / HEAD] if self.manifest else sorted(self.folder.glob("model*.safetensors"))
        with plain_errors(str(self.folder)):
            for file in files or [self.folder / "model.safetensors"]:
                with safe_open(file, "numpy") as opened, file.open("rb") as stream:
                    size = int.from_bytes(stream.read(8), "little")
                    header = json.loads(stream.read(size))
                    for name in opened.keys():  # noqa: SIM118  (it is no dict)
                        if name.startswith("encoder.") and not self.manifest:
                            # Streamed, since the word vectors alone would double the memory of a run.
                            _digest(
                                digest,
                                stream,
                                *(8 + size + offset for offset in header[name]["data_offsets"]),
                            )
                            continue
                        if header[name]["dtype"] == "BF16":
                            import ml_dtypes  # noqa: F401  (it teaches numpy bf16, and is slow to import)
                        tensor = opened.get_tensor(name)
                        values = tensor if tensor.dtype.kind == "i" else tensor.astype("float32")
                        tensors[name.removeprefix("head.")] = values
            for graph in self.folder.glob(GRAPH):
                with graph.open("rb") as stream:
                    _digest(digest, stream, 0, graph.stat().st_size)
        return digest.hexdigest(), tensors


def _digest(digest: xxhash.xxh3_128, stream: BinaryIO, start: int, end: int) -> None:
    stream.seek(start)
    for place in range(start, end, BLOCK):
        digest.update(stream.read(min(BLOCK, end - place)))
