"""One pass over a mix, with a loss only on the labels that a row has. Teachers and students share it."""

import logging
import math
import time
from concurrent.futures import ThreadPoolExecutor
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
from modeling_mil.model.precision import choose_precision
from modeling_mil.model.unpadded import token_states

from .sources import LABELS

logger = logging.getLogger(__name__)
LABEL_WEIGHTS = {
    "offensive": 1.0,
    "insult": 0.25,
    "threat": 0.35,
    "hate": 0.45,
    "profanity": 0.2,
    "sexual": 0.3,
    "severe": 0.6,
}
SPAN_WEIGHT = 2.0
SPAN_MARGIN = 3.0  # a marked token is taught to lie this far above its message's logit
WINDOW = 96  # tokens
WARM_UP_STEPS = 100
SECONDS_PER_SAVE = 120


@dataclass(frozen=True)
class Settings:
    """The batch size and the learning rates of one run."""

    batch_size: int
    learning_rate: float
    word_learning_rate: float  # 0 keeps the word vectors as they are
    head_learning_rate: float = 1e-3


class Classifier(nn.Module):
    """A message's logits are the mean of its tokens' own.

    It has no dropout, which costs a fifth more time.
    """

    def __init__(self, encoder: Any, tokenizer: Tokenizer) -> None:
        super().__init__()
        self.encoder = encoder.eval()
        self.tokenizer = tokenizer
        self.words = encoder.embeddings.word_embeddings
        self.words.sparse = True
        self.head = nn.Linear(encoder.config.hidden_size, len(LABELS))

    def forward(self, texts: list[Encoding]) -> tuple[Tensor, Tensor]:
        """Give each text's logits, and each token's. Attention is fastest with the longest text first."""
        device = self.head.weight.device
        packed = PackedTexts([len(text) for text in texts], device)
        tokens = torch.tensor([token for text in texts for token in text.ids], device=device)
        with torch.autocast(device.type, torch.bfloat16, enabled=choose_precision(device) == "bf16"):
            states = token_states(self.encoder, tokens, packed)
        token_logits = self.head(states.float())
        return packed.mean(token_logits), token_logits

    def tokenized(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Add each row's `tokens`, cut to a window, and put the longest first.

        A row with none is left out.
        """
        encodings = self.tokenizer.encode_batch(list(rows.text))
        for encoding in encodings:
            encoding.truncate(WINDOW)
        lengths = np.array([len(encoding) for encoding in encodings])
        order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
        return rows.iloc[order].assign(tokens=[encodings[place] for place in order])

    def loss(self, rows: pd.DataFrame) -> Tensor:
        """Sum the losses of rows that `tokenized` gave."""
        logits, token_logits = self(list(rows.tokens))
        labels = logits.new_tensor(rows[LABELS].to_numpy(np.float32))
        weights = logits.new_tensor([LABEL_WEIGHTS[name] for name in LABELS]) * ~labels.isnan()
        loss = F.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), weights, reduction="sum")
        of_texts = token_logits[:, 0].split([len(text) for text in rows.tokens])
        for text, text_logits, spans in zip(rows.tokens, of_texts, rows.spans, strict=True):
            if isinstance(spans, list | np.ndarray) and len(spans):
                loss = loss + SPAN_WEIGHT * _span_loss(text, text_logits, spans)
        return loss


def best_device() -> torch.device:
    """Give a GPU if there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def _span_loss(text: Encoding, token_logits: Tensor, spans: Any) -> Tensor:
    """Teach the tokens that people marked to stand out, since highlights are read from those."""
    marked = token_logits.new_tensor([end - 1 in spans for _, end in text.offsets])
    return F.binary_cross_entropy_with_logits(token_logits - token_logits.mean() - SPAN_MARGIN, marked)


def train(model: Classifier, rows: pd.DataFrame, settings: Settings, state_file: Path, threads: int) -> float:
    """Take `rows` in order, going on from `state_file` if it is there. Gives the minutes that it took.

    Each thread takes its own part of a batch. Threads that share an operator all wait when one loses its
    core.
    """
    steps = math.ceil(len(rows) / settings.batch_size)
    optimisers = _optimisers(model, settings)
    parts: dict[str, Any] = {"model": model, **optimisers}
    state: dict[str, Any] = {"step": 0, "seconds": 0.0}
    if state_file.exists():
        state = torch.load(state_file, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(state[name])

    def backward(part: pd.DataFrame) -> float:
        loss = model.loss(part) / settings.batch_size
        loss.backward()
        return loss.item()

    started = time.monotonic() - state["seconds"]
    dense = [weight for weight in model.parameters() if weight is not model.words.weight]
    losses = []
    with ThreadPoolExecutor(threads) as pool:
        for step in range(state["step"], steps):
            batch = model.tokenized(rows.iloc[step * settings.batch_size : (step + 1) * settings.batch_size])
            losses.append(sum(pool.map(backward, _equal_parts(batch, threads))))
            nn.utils.clip_grad_norm_(dense, 1.0, foreach=True)
            share = min((step + 1) / WARM_UP_STEPS, 1) * min(1.4 * (1 - step / steps), 1)
            for optimiser in optimisers.values():
                for group in optimiser.param_groups:
                    group["lr"] = share * group["full_rate"]
                optimiser.step()
                optimiser.zero_grad()
            seconds = time.monotonic() - started
            if seconds - state["seconds"] > SECONDS_PER_SAVE or step + 1 == steps:
                state = {"step": step + 1, "seconds": seconds}
                logger.info("Step %d of %d, at %.0f s: loss %.4f", step + 1, steps, seconds, np.mean(losses))
                losses.clear()
                with staged(state_file) as draft:
                    torch.save(state | {name: part.state_dict() for name, part in parts.items()}, draft)
    return state["seconds"] / 60


def _equal_parts(batch: pd.DataFrame, count: int) -> list[pd.DataFrame]:
    """Split by tokens, so that each part holds texts of similar length."""
    ends = np.cumsum([len(text) for text in batch.tokens])
    return [part for _, part in batch.groupby((ends - 1) * count // ends[-1])]


def _optimisers(model: Classifier, settings: Settings) -> dict[str, torch.optim.Optimizer]:
    """Adagrad lets a rare word move far on the few rows that have it, and keeps a common one still."""
    words = model.words.weight.requires_grad_(settings.word_learning_rate > 0)
    layers = [weight for weight in model.encoder.parameters() if weight is not words]
    groups = [
        {"params": layers, "full_rate": settings.learning_rate},
        {"params": list(model.head.parameters()), "full_rate": settings.head_learning_rate},
    ]
    optimisers: dict[str, torch.optim.Optimizer] = {
        "dense": torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
    }
    if words.requires_grad:
        group = {"params": [words], "full_rate": settings.word_learning_rate}
        optimisers["sparse"] = torch.optim.Adagrad([group], initial_accumulator_value=1e-5)
    return optimisers
