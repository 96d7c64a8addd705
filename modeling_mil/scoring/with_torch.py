"""The parts of scoring that need torch. They are imported only when they are used."""

from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import PartialState
from accelerate.utils import gather_object

from ..export.exported import load_export
from ..export.exporting import export_model
from ..export.sample import check_bags
from ..hub.loading import load_model
from ..model.bag_input import encodable
from ..model.bag_layout import BagLayout
from ..model.correction import Array
from ..model.correction_layer import as_array
from ..model.fusion_score import ScoreFusion
from ..model.precision import choose_precision, device_name, has_accelerator
from ..model.prediction import BagScores, TextScores
from ..model.scoring import Backend, logits_of, probabilities
from ..model.torch_backends import Network, torch_backend

__all__ = [
    "PartialState",
    "checkpoint_backend",
    "export_backend",
    "export_checkpoint",
    "gather_object",
    "has_accelerator",
    "pooled_scores",
]


def checkpoint_backend(folder: Path, precision: str, use_cpu: bool) -> tuple[Backend, str]:
    """The back end, and how it computes."""
    # Under `accelerate launch`, `Processes` has made this process's own GPU the current one.
    device = "cpu" if use_cpu or not has_accelerator() else torch.accelerator.current_accelerator()
    model = load_model(str(folder)).to(device)
    precision = choose_precision(model.device, precision)
    return torch_backend(model, precision), f"{precision} with torch on {device_name(model.device)}"


def export_backend(folder: Path) -> Backend:
    return torch_backend(load_export(folder), "fp32")


def export_checkpoint(checkpoint: Path, folder: Path, precision: str) -> None:
    with torch.random.fork_rng(devices=[]):
        export_model(load_model(str(checkpoint)), folder, check_bags(), precision)


def pooled_scores(backend: Backend) -> "PooledScores | None":
    if isinstance(backend, Network) and type(backend.model.head).forward is ScoreFusion.forward:
        return PooledScores(backend)
    return None


@dataclass
class PooledScores:
    """A head that pools its messages' logits, taken apart into those two steps."""

    network: Network

    def score_texts(self, texts: list[str], highlights: bool) -> list[TextScores]:
        return [bag.texts[0] for bag in self.network.scores([[text] for text in texts], highlights)]

    @torch.no_grad()
    def bag_scores(self, texts: list[TextScores]) -> BagScores:
        head, device = self.network.model.head, self.network.model.device
        assert isinstance(head, ScoreFusion)
        logits = torch.tensor(logits_of([text.score for text in texts])[:, None], dtype=torch.float32)
        pooled = head.fuse(logits.to(device), BagLayout.of_sizes([len(texts)], device))
        return BagScores(probabilities(as_array(pooled)).item(), texts)

    def token_ids(self, texts: list[str]) -> list[list[int]]:
        return self.network.processor.tokenize([encodable(text) for text in texts])["input_ids"]

    def logits_alone(self, tokens: list[int]) -> Array:
        texts = [str(self.network.processor.tokenizer.decode([token])) for token in tokens]
        return logits_of([own.score for own in self.score_texts(texts, highlights=False)])
