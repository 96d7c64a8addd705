"""Trainer's padded predictions to thresholds and metrics."""

import numpy as np
from scipy.special import expit
from transformers import EvalPrediction

from ..evaluation.metrics import Outcomes
from ..model.bag_layout import IGNORE
from ..model.configuration import MultiInstanceConfig
from ..model.flags import flag


def outcomes_of(
    prediction: EvalPrediction, config: MultiInstanceConfig, use_instance_labels: bool
) -> Outcomes:
    """Flag the scores by the config's present thresholds."""
    bag_logits, instance_logits = (logits[..., 0].astype(float) for logits in prediction.predictions)
    pairs = []
    for bag_logit, logits, label, labels in zip(
        bag_logits, instance_logits, *prediction.label_ids, strict=True
    ):
        real = logits != IGNORE
        score, scores = expit(bag_logit), expit(logits[real])
        flagged, flags = flag(config, score, scores.tolist())
        instances = [{"score": s, "flagged": f} for s, f in zip(scores, flags, strict=True)]
        bag = {"label": label, "instance_labels": labels[real].tolist() if use_instance_labels else None}
        pairs.append(({"score": score, "flagged": flagged, "instances": instances}, bag))
    return Outcomes.of(pairs)


def bag_loss(prediction: EvalPrediction) -> float:
    """The cross-entropy of the bag scores. It means the same for every head, and counts each bag once."""
    logits, labels = prediction.predictions[0][:, 0].astype(float), prediction.label_ids[0]
    return float(np.mean(np.logaddexp(0, logits) - labels * logits))
