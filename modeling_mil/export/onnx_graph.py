"""The unpadded encoder as an ONNX graph."""

import io
import warnings
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..model.unpadded import run_layers, token_states
from .runtime import graph_inputs

UNSEEN = -1e9  # not -inf, which would make a pad token's softmax NaN
AXES = {
    "tokens": {0: "tokens"},
    "positions": {0: "tokens"},
    "rows": {0: "texts", 1: "longest"},
    "real": {0: "texts", 1: "longest"},
    "places": {0: "tokens"},
}


class Block(NamedTuple):
    """`PackedTexts` for a graph, which can't loop over groups: attention takes all texts as one block."""

    positions: Tensor  # of each token in its text
    rows: Tensor  # [texts, longest]: each place's token
    real: Tensor  # [texts, longest]: 1 for a token, 0 for padding
    places: Tensor  # of each token in the flattened block

    @property
    def starts(self) -> Tensor:
        return self.rows[:, 0]

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, dropout: float, reach: int | None = None
    ) -> Tensor:
        first_only, (heads, width) = len(query) != len(key), map(int, key.shape[1:])
        # With a row for each head of each token, one gather also does the transposing.
        rows = self.rows[:, None] * heads + torch.arange(heads)[:, None]
        keys, values = (part.reshape(-1, width)[rows] for part in (key, value))
        queries = query[:, :, None] if first_only else query.reshape(-1, width)[rows]
        bias = ((1 - self.real) * UNSEEN)[:, None, None, :]
        if reach is not None:
            steps = torch.arange(self.rows.shape[1])
            distance = (steps[: queries.shape[2], None] - steps).abs()
            bias = bias + (distance > reach) * UNSEEN
        context = (queries @ keys.transpose(2, 3) * width**-0.5 + bias).softmax(-1) @ values
        if not first_only:
            first_head = (self.places - self.positions) * heads + self.positions
            context = context.reshape(-1, width)[first_head[:, None] + torch.arange(heads) * rows.shape[2]]
        return context.reshape(-1, heads * width)

    def mean(self, hidden: Tensor) -> Tensor:
        return (self.real[:, None] @ hidden[self.rows])[:, 0] / self.real.sum(1, keepdim=True)


class _Traced(nn.Module):
    def __init__(self, encoder: Any, pooling: str) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling

    def forward(self, tokens: Tensor, *fields: Tensor) -> tuple[Tensor, ...]:
        block = Block(*fields)
        if self.pooling != "mean":
            return (run_layers(self.encoder, tokens, block, self.pooling),)
        states = token_states(self.encoder, tokens, block)
        return block.mean(states), states


def trace_encoder(encoder: Any, pooling: str) -> bytes:
    """A graph from the inputs of `AXES` to `vectors`, `[texts, width]`.

    Under mean pooling it also gives the `states` that they are the mean of, `[tokens, width]`.
    """
    outputs = {"vectors": {0: "texts"}} | ({"states": {0: "tokens"}} if pooling == "mean" else {})
    inputs, graph = graph_inputs(np.zeros(7, np.int64), np.array([4, 3])), io.BytesIO()
    # The tracer warns of `len`, which here only picks a branch, and that it is deprecated. So setup.cfg
    # keeps torch to releases that have it.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Traced(encoder, pooling).eval(),
            tuple(torch.from_numpy(inputs[name]) for name in AXES),
            graph,  # type: ignore[arg-type]
            input_names=list(AXES),
            output_names=list(outputs),
            dynamic_axes=AXES | outputs,
            opset_version=20,
            dynamo=False,
        )
    return graph.getvalue()
