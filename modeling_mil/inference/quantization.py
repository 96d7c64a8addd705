"""An ONNX graph's linear layers in int8, with no scale that one text could change for another.

ONNX Runtime's own dynamic quantising has one scale for a whole batch, which a few outlying channels
use up. Here a layer norm's output, whose size is steady, has fixed scales that share those outliers
with the weights (SmoothQuant, Xiao et al. 2023). Every other input has a scale for each token.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

Array = Any
# A CPU that lacks VNNI adds two neighbouring products in 16 bits, and overflows in silence.
LARGEST_PAIR = 126  # so that it is at most 127 once both weights are rounded
HEADROOM = 1.25  # over the largest value that calibration saw
LEAST_RANGE = 3  # standard deviations, since a channel may be quiet only on the calibration texts
# No GELU is below -0.17. Over a row's largest value, taken as 2 or more, that needs few levels.
LEAST_LARGEST_GELU = 2.0
GELU_ZERO = 21


def quantise(graph: bytes, run: Callable[[bytes, list[str]], list[Array]]) -> bytes:
    """Rewrite a graph's linear layers in int8.

    `run` gives the named values of a graph, on calibration texts.
    """
    model = onnx.load_from_string(graph)
    rewriter = _Rewriter(model.graph)
    normed = [name for name in rewriter.readers if rewriter.makers[name].op_type == "LayerNormalization"]
    outputs = len(model.graph.output)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in normed)
    seen = dict(zip(normed, run(model.SerializeToString(), normed), strict=True))
    del model.graph.output[outputs:]

    for node in model.graph.node:
        if not rewriter.is_linear(node):
            rewriter.nodes.append(node)
        for name in node.output:
            if name in seen:
                rewriter.read_with_fixed_scales(name, seen[name])
            elif name in rewriter.readers:
                rewriter.read_with_token_scales(name)
    model.graph.CopyFrom(rewriter.finished(model.graph))
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString()


class _Rewriter:
    def __init__(self, graph: Any) -> None:
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        for node in graph.node:
            if node.op_type == "Constant":
                self.constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
            elif node.op_type == "Identity" and node.input[0] in self.constants:  # equal weights are shared
                self.constants[node.output[0]] = self.constants[node.input[0]]
        self.makers = {name: node for node in graph.node for name in node.output}
        self.readers = defaultdict(list)  # the linear layers that read each value
        for node in filter(self.is_linear, graph.node):
            self.readers[node.input[0]].append(node)
        self.nodes: list[Any] = []
        self.added: list[Any] = []

    def is_linear(self, node: Any) -> bool:
        return node.op_type in ("Gemm", "MatMul") and node.input[1] in self.constants

    def read_with_fixed_scales(self, name: str, seen: Array) -> None:
        layers = [self._linear(node) for node in self.readers[name]]
        norm = self.makers[name]
        gain = self.constants[norm.input[1]]
        shift = sum(self.constants[key] for key in norm.input[2:])
        seen = np.vstack([seen, shift - LEAST_RANGE * gain, shift + LEAST_RANGE * gain])
        centre = (seen.max(0) + seen.min(0)) / 2
        reach = np.ptp(seen, axis=0).clip(1e-6) / 2
        steps = np.sqrt(reach / np.abs(np.hstack([weight for weight, _ in layers])).max(1).clip(1e-6))
        steps *= HEADROOM * (reach / steps).max() / 127

        settings = {setting.name: helper.get_attribute_value(setting) for setting in norm.attribute}
        scaled = self._add(
            "LayerNormalization", norm.input[0], gain / steps, (shift - centre) / steps, **settings
        )
        whole = self._add("QuantizeLinear", scaled, np.float32(1), np.uint8(128))
        for node, (weight, bias) in zip(self.readers[name], layers, strict=True):
            self._product(whole, 128, weight * steps[:, None], bias + centre @ weight, output=node.output[0])

    def read_with_token_scales(self, name: str) -> None:
        is_gelu = self.makers[name].op_type == "Gelu"
        least, zero = (LEAST_LARGEST_GELU, GELU_ZERO) if is_gelu else (1e-12, 128)
        largest = self._add("ReduceMax", name if is_gelu else self._add("Abs", name), np.array([1]))
        largest = self._add("Max", largest, np.float32(least))
        step = np.float32(1 / (255 - zero))
        whole = self._add("QuantizeLinear", self._add("Div", name, largest), step, np.uint8(zero))
        for node in self.readers[name]:
            weight, bias = self._linear(node)
            product = self._add("Mul", self._product(whole, zero, weight * step), largest)
            self._add("Add", product, bias, output=node.output[0])

    def finished(self, graph: Any) -> Any:
        """Give the graph without the nodes and weights that its outputs no longer need."""
        needed = {output.name for output in graph.output}
        nodes = []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        kept = [tensor for tensor in graph.initializer if tensor.name in needed]
        return helper.make_graph(nodes[::-1], graph.name, graph.input, graph.output, kept + self.added)

    def _linear(self, node: Any) -> tuple[Array, Array]:
        """The weight, `[inputs, outputs]`, and the bias."""
        weight = self.constants[node.input[1]]
        if node.op_type == "Gemm":
            return weight.T, self.constants[node.input[2]]
        return weight, np.zeros(weight.shape[1], np.float32)

    def _product(self, whole: str, zero: int, weight: Array, *bias: Array, output: str = "") -> str:
        pairs = np.add.reduceat(weight, np.arange(0, len(weight), 2))
        steps = np.abs(np.vstack([weight, pairs])).max(0).clip(1e-12) / LARGEST_PAIR
        rounded = np.round(weight / steps).astype(np.int8)
        inputs = (whole, rounded, np.float32(1), steps, np.uint8(zero), "", *bias)
        return self._add("MatMulIntegerToFloat", *inputs, output=output, domain="com.microsoft")

    def _add(self, operator: str, *inputs: Any, output: str = "", **settings: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"int8/value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **settings))
        return output

    def _constant(self, value: Array) -> str:
        self.added.append(numpy_helper.from_array(np.asarray(value), f"int8/constant{len(self.added)}"))
        return self.added[-1].name
