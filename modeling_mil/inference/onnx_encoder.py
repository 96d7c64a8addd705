"""An exported encoder in ONNX Runtime."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..errors import InputError, is_out_of_memory
from ..model.correction import Array
from ..model.linear import Pass
from ..model.windows import SCORING_PASS, Window, split_into_passes

# Its telemetry starts as it is imported, and only this turns all of it off.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

SMALLEST_PASS = 64  # tokens; below it, a second thread costs more than it saves


def usable_cores() -> int:
    """Give `OMP_NUM_THREADS`, or else the number of cores that this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdigit() and int(asked):
        return int(asked)
    import joblib  # slow to import

    return joblib.cpu_count()  # it heeds a container's quota


def graph_inputs(tokens: Array, lengths: Array) -> dict[str, Array]:
    """Give the tokens, and the fields of `onnx_graph.Block`."""
    sizes = lengths[:, None]
    steps = np.arange(lengths.max())
    real = steps < sizes
    places = np.flatnonzero(real)
    rows = sizes.cumsum(0) - sizes + steps * real
    return {
        "tokens": tokens,
        "positions": places % len(steps),
        "rows": rows,
        "real": np.float32(real),
        "places": places,
    }  # type: ignore[dict-item]


class OnnxEncoder:
    """Runs an encoder's graph, with each thread on whole passes of its own.

    Threads that share an operator all wait when one of them loses its core. But a caller that gives only one
    pass at a time must share operators to use several cores, and asks for `shares_operators`.
    """

    def __init__(
        self, graph: bytes | Path, threads: int | None = None, shares_operators: bool = False
    ) -> None:
        self.threads = threads or usable_cores()
        self.file = graph if isinstance(graph, Path) else None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads if shares_operators else 1
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self.session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower class
            if isinstance(graph, bytes) or is_out_of_memory(error):
                raise
            raise InputError(f"{graph} is missing or damaged. Export again.") from error
        self.inputs = [put.name for put in self.session.get_inputs()]
        self.gives_states = any(put.name == "states" for put in self.session.get_outputs())

    def values(self, tokens: Array, lengths: Array, names: list[str]) -> list[Array]:
        """Run the graph on texts that lie end to end, and give the named outputs."""
        inputs = graph_inputs(tokens, lengths)
        return self.session.run(names, {name: inputs[name] for name in self.inputs})

    def passes(self, windows: Sequence[Window], with_states: bool) -> Iterable[Pass]:
        """Encode the windows in passes, on all the threads."""
        outputs = ["vectors", "states"] if with_states else ["vectors"]

        def encoded(indices: list[int]) -> Pass:
            tokens, lengths = Pass.inputs(windows, indices)
            vectors, *states = self.values(tokens, lengths, outputs)
            return Pass(indices, tokens, lengths, vectors, states[0] if states else None)

        share = sum(map(len, windows)) // self.threads + SMALLEST_PASS
        pieces = list(split_into_passes(windows, min(SCORING_PASS, share), unpadded=True))
        if len(pieces) == 1 or self.threads == 1:
            yield from map(encoded, pieces)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            yield from pool.map(encoded, pieces)
