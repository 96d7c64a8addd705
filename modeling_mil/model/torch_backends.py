"""Scoring with the network in torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Encoding

from .correction_layer import as_array
from .encoding import encode_pass, encode_states, is_unpadded, pass_budget
from .errors import ModelError
from .linear import LinearBackend, LinearHead, Pass
from .precision import choose_precision
from .prediction import BagScores, TextScores
from .processing import MultiInstanceProcessor
from .scoring import NO_HIGHLIGHTS, Backend, probabilities
from .windows import Window, split_into_passes


def torch_backend(model: Any, precision: str) -> Backend:
    """Give the back end that a `BertForMultiInstanceClassification` scores through."""
    if model.processor is None:
        raise ModelError(
            "This model has no tokenizer files. Restore them, or set model.processor = "
            "MultiInstanceProcessor(...)."
        )
    network = Network(model, model.processor, choose_precision(model.device, precision) == "bf16")
    settings = model.config.settings()
    tensors = model.head_tensors()
    # A wrapper, such as PEFT's, renames a layer's weights and may add to them, so that layer has to be run.
    is_plain = "classifier.weight" in tensors and (model.categories is None or "categories.weight" in tensors)
    if not (settings.is_linear and is_plain and model.processor.tokenizer.is_fast):
        return network
    head = LinearHead(settings, {name: as_array(tensor) for name, tensor in tensors.items()})
    return LinearBackend(network.tokenize, network, head)


@dataclass
class Network:
    """A back end for any head, and the encoder of a `LinearBackend`."""

    model: Any
    processor: MultiInstanceProcessor
    bf16: bool
    gives_highlights = False

    @property
    def gives_states(self) -> bool:
        """Whether it can give each token's vector."""
        return self.model.config.pooling == "mean" and getattr(self.model.encoder, "gives_states", True)

    def count_tokens(self, text: str) -> int:
        """Count the tokens that the model makes of a text."""
        return len(self.processor.tokenize([text])["input_ids"][0])

    def tokenize(self, texts: list[str], with_offsets: bool) -> list[Encoding]:
        """Tokenise texts. They always have offsets."""
        return self.processor.tokenize(texts).encodings or [] if texts else []

    def scores(self, bags: list[list[str]], highlights: bool) -> BagScores:
        """Score the bags and their texts with the whole network."""
        if highlights:
            raise ModelError(NO_HIGHLIGHTS)
        with self._scoring():
            # Not `forward`, which Accelerate leaves wrapped in the precision of training.
            found = self.model.read(**self.processor(bags).to(self.model.device))
        logits = found.logits.instances
        if found.categories is not None:
            logits = torch.cat([logits, found.categories], 1)
        bag_scores = probabilities(as_array(found.logits.bags[:, 0]))
        return BagScores(bag_scores, TextScores(probabilities(as_array(logits))))

    def passes(self, windows: Sequence[Window], with_states: bool) -> Iterator[Pass]:
        """Encode the windows, some at a time."""
        encoder = self.model.encoder
        config = self.model.config
        device = self.model.device
        budget = pass_budget(config, training=False, on_gpu=device.type == "cuda")
        for indices in split_into_passes(windows, budget, is_unpadded(config)):
            tokens, lengths = Pass.inputs(windows, indices)
            inputs = (encoder, config, torch.from_numpy(tokens).to(device), lengths.tolist())
            with self._scoring():
                vectors, states = encode_states(*inputs) if with_states else (encode_pass(*inputs), None)
            yield Pass(
                indices, tokens, lengths, as_array(vectors), None if states is None else as_array(states)
            )

    @contextmanager
    def _scoring(self) -> Iterator[None]:
        was_training = self.model.training
        if was_training:
            self.model.eval()
        try:
            with torch.no_grad(), torch.autocast(self.model.device.type, torch.bfloat16, enabled=self.bf16):
                yield
        finally:
            if was_training:
                self.model.train()
