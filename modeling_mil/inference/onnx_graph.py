"""The unpadded encoder as an ONNX graph."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from ..model.correction import Array
from ..model.unpadded import run_layers, token_states
from .onnx_encoder import graph_inputs

UNSEEN = -1e9  # not -inf, which would make a pad token's softmax NaN
STAND_IN = 0.125
STAND_IN_ROWS = 3
LARGE_TABLE = 5 * 10**7  # bytes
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
        """The row of each text's first token."""
        return self.rows[:, 0]

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, dropout: float, reach: int | None = None
    ) -> Tensor:
        """Attend within each text, as `PackedTexts.attend` does."""
        first_only = len(query) != len(key)
        (heads, width) = map(int, key.shape[1:])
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
        """Average each text's tokens."""
        return (self.real[:, None] @ hidden[self.rows])[:, 0] / self.real.sum(1, keepdim=True)


class _Traced(nn.Module):
    def __init__(self, encoder: Any, pooling: str) -> None:
        super().__init__()
        self.encoder = encoder
        self.pooling = pooling

    def forward(self, tokens: Tensor, *fields: Tensor) -> tuple[Tensor, ...]:
        block = Block(*fields)
        if self.pooling != "mean":
            return (run_layers(self.encoder, tokens, block, self.pooling),)
        states = token_states(self.encoder, tokens, block)
        return block.mean(states), states


def trace_encoder(encoder: Any, pooling: str, may_round: bool = False) -> bytes:
    """Trace a graph from the inputs of `AXES` to `vectors`, `[texts, width]`.

    Under mean pooling it also gives the `states` that they are the mean of, `[tokens, width]`. With
    `may_round`, a large table of word vectors is stored in int8.
    """
    outputs = {"vectors": {0: "texts"}} | ({"states": {0: "tokens"}} if pooling == "mean" else {})
    inputs = graph_inputs(np.zeros(7, np.int64), np.array([4, 3]))
    graph = io.BytesIO()
    # The tracer warns of `len`, which here only picks a branch, and that it is deprecated. So setup.cfg
    # keeps torch to releases that have it.
    with warnings.catch_warnings(action="ignore"), _without_words(encoder) as table:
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
    return _with_words(graph.getvalue(), table, may_round and table.nbytes > LARGE_TABLE)


@contextmanager
def _without_words(encoder: Any) -> Iterator[Array]:
    """The tracer copies the table of word vectors at each step, so it sees a stand-in."""
    weight = encoder.get_input_embeddings().weight
    table = weight.data
    weight.data = torch.full((STAND_IN_ROWS, table.shape[1]), STAND_IN)
    try:
        yield table.numpy()
    finally:
        weight.data = table


def _with_words(graph: bytes, table: Array, rounded: bool) -> bytes:
    model = onnx.load_from_string(graph)
    [stand_in] = (
        tensor
        for tensor in model.graph.initializer
        if tensor.dims[:1] == [STAND_IN_ROWS] and (numpy_helper.to_array(tensor) == STAND_IN).all()
    )
    name = stand_in.name
    if rounded:
        steps = np.maximum(table.max(1), -table.min(1)).clip(1e-12)[:, None] / 127
        table = np.vstack(
            [np.rint(rows / row_steps).astype(np.int8) for rows, row_steps in _in_parts(table, steps)]
        )
        [(place, lookup)] = (
            (place, node) for place, node in enumerate(model.graph.node) if name in node.input
        )
        model.graph.initializer.append(numpy_helper.from_array(steps, "words/steps"))
        added = [
            helper.make_node("Cast", ["words/rounded"], ["words/whole"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Gather", ["words/steps", lookup.input[1]], ["words/step"]),
            helper.make_node("Mul", ["words/whole", "words/step"], [lookup.output[0]]),
        ]
        lookup.output[0] = "words/rounded"
        for offset, node in enumerate(added, 1):
            model.graph.node.insert(place + offset, node)
    stand_in.CopyFrom(numpy_helper.from_array(table, name))
    return model.SerializeToString()


def _in_parts(*tables: Array) -> Iterator[tuple[Array, ...]]:
    return zip(*(np.array_split(table, 16) for table in tables), strict=True)
