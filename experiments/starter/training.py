"""Training the starter's encoder and its six logits, with a loss only on the labels that a row has."""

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
from transformers import AutoTokenizer, get_linear_schedule_with_warmup

from modeling_mil.atomic import staged
from modeling_mil.model.packed_attention import PackedTexts
from modeling_mil.model.parts import load_encoder
from modeling_mil.model.precision import choose_precision
from modeling_mil.model.unpadded import token_states

from .cleaning import cleaning_normalizer
from .sources import LABELS

logger = logging.getLogger(__name__)
LABEL_WEIGHTS = {"offensive": 1.0, "insult": 0.3, "threat": 0.5, "hate": 0.7, "profanity": 0.3, "sexual": 0.5}
SPAN_WEIGHT = 3.0
SPAN_MARGIN = 3.0  # a marked token is taught to lie this far above its message's logit
STEPS_PER_SAVE = 250


@dataclass(frozen=True)
class Settings:
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    epochs: int = 2
    batch_size: int = 64
    learning_rate: float = 2e-4
    head_learning_rate: float = 2e-3
    finishing_share: float = 0.35  # of those rates, in the last round
    window: int = 128
    seed: int = 42


class Student(nn.Module):
    """A message's logits are the mean of its tokens' own.

    It has no dropout, which costs a fifth more time.
    """

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        torch.manual_seed(settings.seed)
        self.encoder: Any = load_encoder(settings.encoder).eval()
        self.encoder.pooler = None
        self.encoder.embeddings.requires_grad_(False)  # their changes would not fit in the package
        self.head = nn.Linear(self.encoder.config.hidden_size, len(LABELS))
        self.tokenizer: Tokenizer = AutoTokenizer.from_pretrained(settings.encoder).backend_tokenizer
        self.tokenizer.normalizer = cleaning_normalizer()
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(settings.window)
        self.bf16 = choose_precision(torch.device("cpu")) == "bf16"

    def forward(self, texts: list[Encoding]) -> tuple[Tensor, list[Tensor]]:
        """The logits, `[texts, labels]`, and for each text how far its tokens lie above its first logit."""
        packed = PackedTexts([len(text) for text in texts], torch.device("cpu"))
        tokens = torch.tensor([token for text in texts for token in text.ids])
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            hidden = token_states(self.encoder, tokens, packed)
        of_tokens = self.head(hidden.float())
        logits = packed.mean(of_tokens)
        return logits, list((of_tokens[:, 0] - logits[packed.text_index, 0]).split(packed.sizes))

    def loss(self, rows: pd.DataFrame) -> Tensor:
        texts = self.tokenizer.encode_batch(list(rows.text))
        order = np.argsort([-len(text) for text in texts])  # attention is fastest so
        rows, texts = rows.iloc[order], [texts[place] for place in order]
        logits, excesses = self(texts)
        labels = torch.tensor(rows[LABELS].to_numpy(np.float32))
        weights = (
            torch.tensor(np.outer(rows.weight, [LABEL_WEIGHTS[name] for name in LABELS])) * ~labels.isnan()
        )
        loss = F.binary_cross_entropy_with_logits(
            logits, labels.nan_to_num(), weights.float(), reduction="sum"
        )
        for text, excess, spans in zip(texts, excesses, rows.spans, strict=True):
            if isinstance(spans, list) and spans:
                marked = torch.tensor([float(start < end and start in spans) for start, end in text.offsets])
                loss = loss + SPAN_WEIGHT * F.binary_cross_entropy_with_logits(excess - SPAN_MARGIN, marked)
        return loss / len(rows)


def train(
    student: Student, settings: Settings, rows: pd.DataFrame, state_file: Path, share: float = 1
) -> float:
    """Take `rows` in order, at a `share` of the learning rates, going on from `state_file` if it is there.

    Gives the minutes that its steps took.
    """
    steps = math.ceil(len(rows) / settings.batch_size)
    groups = [
        {
            "params": [w for w in student.encoder.parameters() if w.requires_grad],
            "lr": share * settings.learning_rate,
        },
        {"params": list(student.head.parameters()), "lr": share * settings.head_learning_rate},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 25, steps)
    parts: dict[str, Any] = {"student": student, "optimiser": optimiser, "schedule": schedule}
    state: dict[str, Any] = {"step": 0, "seconds": 0.0}
    if state_file.exists():
        state = torch.load(state_file, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(state[name])

    started, losses = time.monotonic() - state["seconds"], []
    for step in range(state["step"], steps):
        loss = student.loss(rows.iloc[step * settings.batch_size : (step + 1) * settings.batch_size])
        loss.backward()
        nn.utils.clip_grad_norm_(student.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        losses.append(loss.item())
        if (step + 1) % STEPS_PER_SAVE == 0 or step + 1 == steps:
            state = {"step": step + 1, "seconds": time.monotonic() - started}
            logger.info("Step %d of %d: loss %.4f", step + 1, steps, np.mean(losses[-STEPS_PER_SAVE:]))
            with staged(state_file) as draft:
                torch.save(state | {name: part.state_dict() for name, part in parts.items()}, draft)
    return state["seconds"] / 60
