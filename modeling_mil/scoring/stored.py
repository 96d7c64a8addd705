"""A checkpoint's or an export's files, read without torch."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash
from safetensors import safe_open
from tokenizers import Tokenizer

from ..export.folder import GRAPH, HEAD, is_export, read_manifest
from ..hub.finding import checkpoint_folder, plain_errors
from ..model.correction import Array
from ..model.linear import Encoder, LinearBackend
from ..model.settings import Settings

# They say where the model came from, and change no score.
PROVENANCE = ("transformers_version", "auto_map", "_name_or_path")


@dataclass(frozen=True)
class Stored:
    folder: Path
    config: dict[str, Any]
    manifest: dict[str, Any] | None = None  # an export's

    @classmethod
    def at(cls, name: str) -> "Stored":
        if not is_export(name):
            return cls(*checkpoint_folder(name))
        manifest = read_manifest(Path(name))
        return cls(Path(name), manifest["config"], manifest)

    @property
    def settings(self) -> Settings:
        return Settings.of(self.config)

    @property
    def needs_no_torch(self) -> bool:
        return self.settings.is_linear and (self.folder / "tokenizer.json").is_file()

    @property
    def encoder_digest(self) -> str:
        return self._weights[0]

    @cached_property
    def fingerprint(self) -> str:
        """It changes with the weights, the tokenizer or any setting, and not with the folder's name."""
        config = {key: value for key, value in self.config.items() if key not in PROVENANCE}
        digest = xxhash.xxh3_128(f"{self.encoder_digest}{json.dumps(config, sort_keys=True)}".encode())
        for tensor in self._weights[1].values():
            digest.update(tensor.tobytes())
        for file in sorted([*self.folder.glob("tokenizer.json"), *self.folder.glob("processor_config.json")]):
            digest.update(file.read_bytes())
        return digest.hexdigest()[:12]

    def linear_backend(self, encoder: Encoder) -> LinearBackend:
        with plain_errors(str(self.folder)):
            tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
            tokenizer.no_padding()
            tokenizer.no_truncation()
            tokenizer.encode_special_tokens = True  # a message that spells out "[SEP]" is text like any other
            return LinearBackend(self.settings, tokenizer.encode_batch, encoder, self._weights[1])

    @cached_property
    def _weights(self) -> tuple[str, dict[str, Array]]:
        """A digest of the encoder, and all other tensors."""
        digest, tensors = xxhash.xxh3_128(), {}
        files = [self.folder / HEAD] if self.manifest else sorted(self.folder.glob("model*.safetensors"))
        with plain_errors(str(self.folder)):
            for file in files or [self.folder / "model.safetensors"]:
                with safe_open(file, "numpy") as opened:
                    for name in opened.keys():  # noqa: SIM118  (it is no dict)
                        if opened.get_slice(name).get_dtype() == "BF16":
                            import ml_dtypes  # noqa: F401  (it teaches numpy bf16, and is slow to import)
                        tensor = opened.get_tensor(name)
                        if name.startswith("encoder.") and not self.manifest:
                            digest.update(tensor.reshape(-1).view("uint8").data)
                        else:
                            tensors[name.removeprefix("head.")] = (
                                tensor if tensor.dtype.kind == "i" else tensor.astype("float32")
                            )
            for graph in self.folder.glob(GRAPH):
                with graph.open("rb") as stream:
                    while block := stream.read(1 << 20):
                        digest.update(block)
        return digest.hexdigest(), tensors
