"""The unpadded encoder as an ONNX graph."""

import io
import warnings
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ..model.unpadded import run_layers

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

    @classmethod
    def of(cls, lengths: list[int]) -> "Block":
        sizes, steps = torch.tensor(lengths)[:, None], torch.arange(max(lengths))
        real = steps < sizes
        places = real.flatten().nonzero()[:, 0]
        return cls(places % len(steps), sizes.cumsum(0) - sizes + steps * real, real.float(), places)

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

    def forward(self, tokens: Tensor, *block: Tensor) -> Tensor:
        return run_layers(self.encoder, tokens, Block(*block), self.pooling)


def trace_encoder(encoder: Any, pooling: str) -> bytes:
    """A graph from the inputs of `AXES` to `vectors`, `[texts, width]`."""
    lengths, graph = [4, 3], io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of `len`, which here only picks a branch
        torch.onnx.export(
            _Traced(encoder, pooling).eval(),
            (torch.zeros(sum(lengths), dtype=torch.long), *Block.of(lengths)),
            graph,  # type: ignore[arg-type]
            input_names=list(AXES),
            output_names=["vectors"],
            dynamic_axes={**AXES, "vectors": {0: "texts"}},
            opset_version=20,
            dynamo=False,
        )
    return graph.getvalue()
