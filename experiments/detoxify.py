"""Detoxify's original model, on our fast path. It is the starter's teacher, and its peer."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm.auto import tqdm
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from modeling_mil.atomic import staged
from modeling_mil.export.exporting import in_int8
from modeling_mil.export.onnx_graph import trace_encoder
from modeling_mil.export.sample import check_bags
from modeling_mil.model.precision import choose_precision
from modeling_mil.model.processing import MultiInstanceProcessor
from modeling_mil.model.unpadded import encode_unpadded
from modeling_mil.model.windows import SCORING_PASS, split_into_passes
from modeling_mil.scoring.onnx_encoder import OnnxEncoder

DETOXIFY = "unitary/toxic-bert"
TEXTS_PER_SAVE = 1000
LONGEST, TEACHERS_LONGEST = 512, 96  # tokens; the rest of a text is cut, as Detoxify itself does


def detoxify_scores(texts: Sequence[str], work_dir: Path, as_teacher: bool = False) -> pd.DataFrame:
    """A row for each text, and a column for each of its labels. It is slow, so the scores are kept.

    As a teacher it runs in int8, and reads less of each text.
    """
    kept = work_dir / ("teacher.parquet" if as_teacher else "detoxify.parquet")
    known = pd.read_parquet(kept) if kept.exists() else pd.DataFrame()
    new = [text for text in dict.fromkeys(texts) if text not in known.index]
    for start in tqdm(range(0, len(new), TEXTS_PER_SAVE), "Detoxify"):
        known = pd.concat([known, _scores(new[start : start + TEXTS_PER_SAVE], as_teacher)])
        with staged(kept) as draft:
            known.to_parquet(draft)
    return known.loc[list(texts)]


@cache
def _detoxify(int8: bool) -> tuple[Any, Any, Callable[[Tensor, list[int]], Tensor]]:
    model, tokenizer = (
        part.from_pretrained(DETOXIFY) for part in (AutoModelForSequenceClassification, AutoTokenizer)
    )
    if not int8:
        model.bert.encoder.to(torch.bfloat16 if choose_precision(model.device) == "bf16" else torch.float32)
        model.bert.embeddings.to(model.bert.encoder.layer[0].output.dense.weight.dtype)
        return model, tokenizer, lambda tokens, lengths: encode_unpadded(model.bert, tokens, lengths, "first")
    sample = [text for bag in check_bags() for text in bag]
    graph = in_int8(trace_encoder(model.bert, "first"), MultiInstanceProcessor(tokenizer), sample, LONGEST)
    encoder = OnnxEncoder(graph, shares_operators=True)
    return (
        model,
        tokenizer,
        lambda tokens, lengths: torch.from_numpy(
            encoder.values(tokens.numpy(), np.array(lengths), ["vectors"])[0]
        ),
    )


@torch.no_grad()
def _scores(texts: list[str], as_teacher: bool) -> pd.DataFrame:
    model, tokenizer, encode = _detoxify(int8=as_teacher)
    ids = tokenizer(texts, truncation=True, max_length=TEACHERS_LONGEST if as_teacher else LONGEST).input_ids
    logits = torch.zeros(len(texts), model.num_labels)
    for piece in split_into_passes(ids, SCORING_PASS, unpadded=True):
        first = encode(torch.tensor([token for n in piece for token in ids[n]]), [len(ids[n]) for n in piece])
        logits[piece] = model.classifier(model.bert.pooler(first[:, None].float()))
    return pd.DataFrame(logits.double().sigmoid().numpy(), texts, list(model.config.id2label.values()))
