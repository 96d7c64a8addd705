"""Scoring many bags, on one process or several, in their order."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object
from tqdm.auto import tqdm

from ..atomic import staged
from ..data.store import BagStore
from ..model.modeling import BertForMultiInstanceClassification
from ..model.precision import choose_precision, device_name, has_accelerator
from ..model.scoring import BATCH_SIZE, check_batch_size
from ..notes import note
from .exported import ExportedModel
from .journal import Journal
from .writers import Writer, json_line


@dataclass
class Scorer:
    model: BertForMultiInstanceClassification
    batch_size: int = BATCH_SIZE
    precision: str = "auto"
    use_cpu: bool = False

    def __post_init__(self) -> None:
        check_batch_size(self.batch_size)
        exported = isinstance(self.model, ExportedModel)
        self.processes = PartialState(cpu=self.use_cpu or not has_accelerator())
        self.model.to("cpu" if exported else self.processes.device)
        self.precision = choose_precision(self.model.device, self.precision)
        self.computes_in = self.model.precision if exported else self.precision
        count = self.processes.num_processes
        note(f"Scoring in {self.computes_in} on {device_name(self.model.device)}, processes: {count}.")

    def predictions(self, bags: BagStore | list[Any], skip: int = 0) -> Iterator[dict[str, Any]]:
        """Processes take batches in turn, and each of them yields every prediction."""
        rank, count = self.processes.process_index, self.processes.num_processes
        left = islice(bags, skip, None)
        with tqdm(total=len(bags), initial=skip, unit=" conversations", disable=rank > 0) as progress:
            while turn := list(islice(left, self.batch_size * count)):
                own = turn[rank * self.batch_size : (rank + 1) * self.batch_size]
                yield from gather_object(self.model.predict(own, self.batch_size, self.precision))
                progress.update(len(turn))

    def print(self, bags: BagStore) -> None:
        for prediction in self.predictions(bags):
            if self.processes.is_main_process:
                sys.stdout.buffer.write(json_line(prediction))
        sys.stdout.flush()

    def write(self, bags: BagStore, output: Path, writer: Writer) -> None:
        """The output gets its name once it is whole. After a kill, the same call goes on."""
        journal = Journal(output, self._fingerprint(bags)) if self.processes.is_main_process else None
        done = broadcast_object_list([journal.done if journal else 0])[0]
        if done:
            note(f"Going on after the {done:,} conversations that an earlier run scored.")
        if journal is None:
            _exhaust(self.predictions(bags, done))
            return
        journal.extend(self.predictions(bags, done))
        with staged(output) as draft:
            writer(journal, draft)
        journal.path.unlink()
        note(f"Wrote {output}.")

    def _fingerprint(self, bags: BagStore) -> str:
        digest = hashlib.sha256(
            f"{bags.fingerprint}{self.computes_in}{self.model.config.to_json_string()}".encode()
        )
        for weight in self.model.parameters():
            digest.update(weight.detach().cpu().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()


def _exhaust(predictions: Iterable[Any]) -> None:
    for _ in predictions:
        pass
