"""A compiled encoder, run a layer at a time, so that windows can drop out on the way."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

from ...model.correction import Array
from ...model.linear import Pass, Window
from ...model.windows import SCORING_PASS, split_into_passes
from ..onnx_encoder import OnnxEncoder, graph_inputs

MOST_EXITS = 4
# Given an exit, some windows' indices and their features there, it says which of them go on.
Gate = Callable[[int, Array, Array], Array]


class Layers:
    def __init__(self, graph: Path, threads: int) -> None:
        model, self.threads = onnx.load(graph), threads
        norms: dict[str, str] = {}  # by input. In int8, a second norm of the same input feeds the next layer.
        for node in (node for node in model.graph.node if node.op_type == "LayerNormalization"):
            norms.setdefault(node.input[0], node.output[0])
        self.exits = list(norms.items())[2:-2:2][:MOST_EXITS]  # a layer has two norms
        for name in (name for pair in self.exits for name in pair):
            model.graph.value_info.append(onnx.helper.make_tensor_value_info(name, 1, [None, None]))
        inputs, extractor = [put.name for put in model.graph.input], onnx.utils.Extractor(model)
        self.outputs = [*map(list, self.exits), [put.name for put in model.graph.output]]
        self.sessions = [
            OnnxEncoder(extractor.extract_model(inputs + start[:1], end).SerializeToString(), 1).session
            for start, end in zip([[], *self.outputs], self.outputs, strict=False)
        ]
        self.inputs = inputs

    def passes(self, windows: Sequence[Window], gate: Gate) -> Iterator[Pass]:
        """Of the windows that pass every exit."""
        chunks = split_into_passes(windows, 4 * SCORING_PASS, unpadded=True) if windows else ()
        with ThreadPoolExecutor(self.threads) as pool:
            yield from filter(None, pool.map(lambda own: self._through(windows, own, gate), chunks))

    def _through(self, windows: Sequence[Window], chunk: list[int], gate: Gate) -> Pass | None:
        (tokens, lengths), indices, hidden = Pass.inputs(windows, chunk), np.array(chunk), None
        for depth in range(len(self.exits)):
            hidden, normed = self._run(depth, tokens, lengths, hidden)
            starts = lengths.cumsum() - lengths
            # The mean alone would lose one rude word in a long text.
            features = [
                np.add.reduceat(normed, starts) / lengths[:, None],
                np.maximum.reduceat(normed, starts),
            ]
            if not (kept := gate(depth, indices, np.hstack(features, dtype=np.float32))).any():
                return None
            of_tokens = kept.repeat(lengths)
            tokens, hidden, indices, lengths = (
                tokens[of_tokens],
                hidden[of_tokens],
                indices[kept],
                lengths[kept],
            )
        vectors, *states = self._run(len(self.exits), tokens, lengths, hidden)
        return Pass(indices.tolist(), tokens, lengths, vectors, states[0] if states else None)

    def _run(self, depth: int, tokens: Array, lengths: Array, hidden: Array | None) -> list[Array]:
        ends, results = lengths.cumsum(), []
        for own in np.array_split(np.arange(len(lengths)), min(ends[-1] // SCORING_PASS + 1, len(lengths))):
            part = slice(ends[own[0]] - lengths[own[0]], ends[own[-1]])
            given = graph_inputs(tokens[part], lengths[own])
            inputs = {name: given[name] for name in self.inputs}
            if hidden is not None:
                inputs[self.exits[depth - 1][0]] = hidden[part]
            results.append(self.sessions[depth].run(self.outputs[depth], inputs))
        return [np.concatenate(parts) for parts in zip(*results, strict=True)]
