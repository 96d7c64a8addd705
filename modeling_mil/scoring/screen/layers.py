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
        self.inputs, part = [put.name for put in model.graph.input], onnx.utils.Extractor(model).extract_model
        self.outputs = [*map(list, self.exits), [put.name for put in model.graph.output]]
        self.sessions = [
            OnnxEncoder(part(self.inputs + start[:1], end).SerializeToString(), 1).session
            for start, end in zip([[], *self.outputs], self.outputs, strict=False)
        ]

    def passes(self, windows: Sequence[Window], gate: Gate) -> Iterator[Pass]:
        """Of the windows that pass every exit."""
        chunks = split_into_passes(windows, SCORING_PASS, unpadded=True) if windows else ()
        with ThreadPoolExecutor(self.threads) as pool:
            yield from filter(None, pool.map(lambda own: self._through(windows, own, gate), chunks))

    def _through(self, windows: Sequence[Window], chunk: list[int], gate: Gate) -> Pass | None:
        (tokens, lengths), indices, carried = Pass.inputs(windows, chunk), np.array(chunk), dict[str, Array]()
        for depth, (session, names) in enumerate(zip(self.sessions, self.outputs, strict=True)):
            given = graph_inputs(tokens, lengths)
            first, *others = session.run(names, {name: given[name] for name in self.inputs} | carried)
            if depth < len(self.exits):
                if not (kept := gate(depth, indices, _features(others[0], lengths))).any():
                    return None
                own = kept.repeat(lengths)
                tokens, carried = tokens[own], {names[0]: first[own]}
                indices, lengths = indices[kept], lengths[kept]
        return Pass(indices.tolist(), tokens, lengths, first, others[0] if others else None)


def _features(states: Array, lengths: Array) -> Array:
    """Of windows that come longest first. The mean alone would lose one rude word in a long text."""
    sizes, counts = (own[::-1] for own in np.unique(lengths, return_counts=True))
    alike = np.split(states, (sizes * counts).cumsum()[:-1])
    blocks = (own.reshape(count, size, -1) for own, count, size in zip(alike, counts, sizes, strict=True))
    return np.vstack([np.hstack([block.mean(1), block.max(1)]) for block in blocks])
