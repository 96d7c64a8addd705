"""Training the starter's encoder and its logits, with a loss only on the labels that a row has."""

import logging
import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F

from modeling_mil.atomic import staged
from modeling_mil.model.packed_attention import PackedTexts
from modeling_mil.model.parts import load_encoder
from modeling_mil.model.precision import choose_precision
from modeling_mil.model.unpadded import FAMILIES

from .sources import LABELS

logger = logging.getLogger(__name__)
LABEL_WEIGHTS = {
    "offensive": 1.0,
    "insult": 0.3,
    "threat": 0.4,
    "hate": 0.6,
    "profanity": 0.25,
    "sexual": 0.4,
    "severe": 0.7,
}
SPAN_WEIGHT = 2.0
SPAN_MARGIN = 3.0  # a marked token is taught to lie this far above its message's logit
EARLY_LAYERS, EARLY_WEIGHT = 4, 0.1  # so that a head after each can clear a plainly harmless message
TEACHER_WIDTH, TEACHER_WEIGHT = 64, 0.7
STEADY_WEIGHT, PLAINLY_CLEAR = 0.3, -2.5  # below that logit, a change is of no account
STEPS_PER_SAVE = 100


@dataclass(frozen=True)
class Settings:
    encoder: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    revision: str = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    sha256: str = "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"  # of its weights
    layers: int = 6
    batch_size: int = 48
    learning_rate: float = 2e-4
    head_learning_rate: float = 2e-3
    word_learning_rate: float = 4e-3
    window: int = 96
    seed: int = 42


def first_layers(settings: Settings, rows: list[int]) -> Any:
    """The public encoder, with only those rows of its word vectors."""
    encoder: Any = load_encoder(
        settings.encoder, revision=settings.revision, num_hidden_layers=settings.layers
    )
    words = encoder.embeddings.word_embeddings.weight[rows].detach()
    encoder.pooler, encoder.embeddings.word_embeddings = (
        None,
        nn.Embedding.from_pretrained(words, freeze=False),
    )
    return encoder


class Student(nn.Module):
    """A message's logits are the mean of its tokens' own.

    It has no dropout, which costs a fifth more time.
    """

    def __init__(self, encoder: Any, tokenizer: Tokenizer, settings: Settings) -> None:
        super().__init__()
        torch.manual_seed(settings.seed)
        self.encoder, self.tokenizer, self.window = encoder.eval(), tokenizer, settings.window
        self.words = encoder.embeddings.word_embeddings
        self.words.sparse = True
        width = encoder.config.hidden_size
        self.head = nn.Linear(width, len(LABELS))
        self.early_heads = nn.ModuleList(nn.Linear(width, len(LABELS)) for _ in range(EARLY_LAYERS))
        self.to_teacher = nn.Linear(width, TEACHER_WIDTH)
        self.bf16 = choose_precision(torch.device("cpu")) == "bf16"

    def forward(self, texts: list[Encoding], packed: PackedTexts) -> list[Tensor]:
        """Each layer's vectors, `[tokens, width]`."""
        tokens, bert = torch.tensor([token for text in texts for token in text.ids]), FAMILIES["bert"]
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            states = [bert.embed(self.encoder, tokens[None], packed.positions[None])[0]]
            for layer in self.encoder.encoder.layer:
                states.append(bert.run_layer(self.encoder, layer, states[-1], packed, False))
        return [own.float() for own in states[1:]]

    def loss(self, rows: pd.DataFrame) -> Tensor:
        order, texts, packed = self._packed(rows.text)
        rows, states = rows.iloc[order], self(texts, packed)
        of_tokens = self.head(states[-1])
        logits = packed.mean(of_tokens)
        early = [head(packed.mean(own)) for head, own in zip(self.early_heads, states, strict=False)]
        excesses = (of_tokens[:, 0] - logits[packed.text_index, 0]).split(packed.sizes)
        return (
            _label_loss([logits, *early], [1, *[EARLY_WEIGHT] * EARLY_LAYERS], rows)
            + SPAN_WEIGHT * sum(map(_span_loss, texts, excesses, rows.spans))
            + TEACHER_WEIGHT * _teacher_loss(self.to_teacher(packed.mean(states[-1])), rows.vector)
            + STEADY_WEIGHT * self._unsteadiness(logits, rows.plain)
        ) / len(rows)

    def _packed(self, lines: pd.Series) -> tuple[list[int], list[Encoding], PackedTexts]:
        texts = self.tokenizer.encode_batch(list(lines))
        for text in texts:
            text.truncate(self.window)
        # Attention is fastest with the longest first.
        order = [place for place in np.argsort([-len(text) for text in texts]) if len(texts[place])]
        texts = [texts[place] for place in order]
        return order, texts, PackedTexts([len(text) for text in texts], torch.device("cpu"))

    def _unsteadiness(self, logits: Tensor, plain: pd.Series) -> Tensor | float:
        """How far a frame or a disguise moves a line's logits. A label alone lets them sink a little."""
        places = np.flatnonzero(plain.notna())
        if not len(places):
            return 0.0
        with torch.no_grad():
            order, texts, packed = self._packed(plain.iloc[places])
            aims = self.head(packed.mean(self(texts, packed)[-1])).clamp(min=PLAINLY_CLEAR)
        gaps = logits[places[order]] - aims
        gaps = torch.where(aims > PLAINLY_CLEAR, gaps, gaps.relu())
        weights = torch.tensor([LABEL_WEIGHTS[name] for name in LABELS])
        return (F.smooth_l1_loss(gaps, torch.zeros_like(gaps), reduction="none") * weights).sum()


def _label_loss(of_heads: list[Tensor], shares: list[float], rows: pd.DataFrame) -> Tensor:
    labels = torch.tensor(rows[LABELS].to_numpy(np.float32))
    weights = np.multiply.outer(shares, np.outer(rows.weight, [LABEL_WEIGHTS[name] for name in LABELS]))
    logits, known = torch.stack(of_heads), torch.tensor(weights).float() * ~labels.isnan()
    return F.binary_cross_entropy_with_logits(
        logits, labels.nan_to_num().expand_as(logits), known, reduction="sum"
    )


def _span_loss(text: Encoding, excess: Tensor, spans: Any) -> Tensor | float:
    if not (isinstance(spans, list | np.ndarray) and len(spans)):
        return 0.0
    marked = torch.tensor([float(end - 1 in spans) for _, end in text.offsets])
    return F.binary_cross_entropy_with_logits(excess - SPAN_MARGIN, marked)


def _teacher_loss(guesses: Tensor, vectors: pd.Series) -> Tensor | float:
    """The teacher's vectors have a variance of 1 in all."""
    known = vectors.notna().to_numpy(copy=True)
    if not known.any():
        return 0.0
    return F.mse_loss(guesses[known], torch.tensor(np.stack(list(vectors[known]))), reduction="sum")


def train(
    student: Student, settings: Settings, rows: pd.DataFrame, state_file: Path, shares: tuple[float, float]
) -> float:
    """Take `rows` in order, going on from `state_file` if it is there. Gives the minutes of its steps.

    The learning rates go from the first of `shares` to the second.
    """
    steps = math.ceil(len(rows) / settings.batch_size)
    optimisers = _optimisers(student, settings)
    parts: dict[str, Any] = {"student": student, **optimisers}
    state: dict[str, Any] = {"step": 0, "seconds": 0.0}
    if state_file.exists():
        state = torch.load(state_file, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(state[name])

    started, losses = time.monotonic() - state["seconds"], []
    dense = [weight for weight in student.parameters() if weight is not student.words.weight]
    for step in range(state["step"], steps):
        loss = student.loss(rows.iloc[step * settings.batch_size : (step + 1) * settings.batch_size])
        loss.backward()
        nn.utils.clip_grad_norm_(dense, 1.0, foreach=True)
        share = min(1, (step + 1) / 40) * np.interp(step, (0, steps), shares)
        for optimiser in optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = float(share * group["full_rate"])
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % STEPS_PER_SAVE == 0 or step + 1 == steps:
            state = {"step": step + 1, "seconds": time.monotonic() - started}
            mean = np.mean(losses[-STEPS_PER_SAVE:])
            logger.info("Step %d of %d, at %.0f s: loss %.4f", step + 1, steps, state["seconds"], mean)
            with staged(state_file) as draft:
                torch.save(state | {name: part.state_dict() for name, part in parts.items()}, draft)
    return state["seconds"] / 60


def _optimisers(student: Student, settings: Settings) -> dict[str, torch.optim.Optimizer]:
    """Adagrad lets a rare word move far on the few rows that have it, and keeps a common one still."""
    words = student.words.weight
    heads = [weight for name, weight in student.named_parameters() if not name.startswith("encoder.")]
    groups = [
        {
            "params": [weight for weight in student.encoder.parameters() if weight is not words],
            "full_rate": settings.learning_rate,
        },
        {"params": heads, "full_rate": settings.head_learning_rate},
    ]
    return {
        "dense": torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True),
        "sparse": torch.optim.Adagrad(
            [{"params": [words], "full_rate": settings.word_learning_rate}], initial_accumulator_value=1e-5
        ),
    }
