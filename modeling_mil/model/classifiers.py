"""A stock sequence classifier as an encoder of ours, with its trained head.

Its last layer is made to give a longer vector: what that layer read, then the overall logit, then a logit for
each label. Our linear head only has to pick those out. So every fusion head, `mil adapt` and the exporter
take such a model as they take any other.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification, PreTrainedConfig

from .errors import ModelError
from .label_names import category_name, choose_offensive, kind_of
from .settings import CLASSIFIER, WORST_MESSAGE
from .unpadded import has_unpadded_path

NEVER = 1.0  # the threshold of a label that is no offence: it has a score, and is never a message's category
LEFT_OUT = -1e4  # added to a logit, so that a log-sum-exp skips it


class LabelLayer(nn.Module):
    """Stands in for a classifier's last linear layer, with the same weights under the same names."""

    def __init__(self, last: nn.Linear, offensive: list[int], is_softmax: bool) -> None:
        super().__init__()
        self.weight = last.weight
        self.bias = last.bias
        self.offensive = offensive
        self.others = [label for label in range(last.out_features) if label not in offensive]
        self.is_softmax = is_softmax

    def forward(self, hidden: Tensor) -> Tensor:
        """Give what the last layer read, then the overall logit, and then each label's."""
        hidden = hidden.to(self.weight.dtype)
        # No matmul, which autocast and int8 exports would round.
        logits = (hidden[..., None, :] * self.weight).sum(-1)
        if self.bias is not None:
            logits = logits + self.bias
        if not self.is_softmax:
            return torch.cat([hidden, logits[..., self.offensive].amax(-1, keepdim=True), logits], -1)
        # The log-odds of the offensive classes together, and of each class against the rest.
        overall = logits[..., self.offensive].logsumexp(-1) - logits[..., self.others].logsumexp(-1)
        itself = LEFT_OUT * torch.eye(len(self.offensive + self.others)).to(logits)
        against_the_rest = logits - (logits[..., None, :] + itself).logsumexp(-1)
        return torch.cat([hidden, overall[..., None], against_the_rest], -1)


def labels_of(config: PreTrainedConfig) -> list[str]:
    """List a classifier's labels, in the order of its logits."""
    names: Any = config.id2label
    return [str(names[number]) for number in sorted(names)]


def is_softmax(config: PreTrainedConfig) -> bool:
    """Say whether the stock pipeline would apply a softmax, and not a sigmoid to each logit."""
    return len(labels_of(config)) > 1 and config.problem_type != "multi_label_classification"


def classifier_settings(name: str, config: PreTrainedConfig, given: Sequence[str]) -> dict[str, Any]:
    """Give the arguments of `MultiInstanceConfig` that make a model score as this classifier does."""
    labels = labels_of(config)
    if config.problem_type == "regression":
        raise ModelError(
            f"{name} is a regression model, so its outputs ({', '.join(labels)}) are no chances. Give a "
            f"classifier, or train a new head on its encoder: mil train --model_name_or_path {name} "
            "--pooling first"
        )
    if len(set(labels)) < len(labels):
        raise ModelError(
            f"Two labels of {name} have one name. Rename one in its config.json, under id2label."
        )
    offensive = choose_offensive(name, labels, given, is_softmax(config))
    return {
        "pooling": CLASSIFIER,
        "offensive_labels": offensive,
        "fusion": WORST_MESSAGE,
        "category_thresholds": {
            category_name(label): 0.5 if label in offensive or kind_of(label) else NEVER for label in labels
        },
        "category_kinds": {category_name(label): kind_of(label) for label in labels if kind_of(label)},
        "languages": [],
        "threshold_source": "one half, as the classifier has no threshold of its own",
        "is_trained": True,
        "has_seen_instance_labels": True,
        "prefers_onnx": has_unpadded_path(config),
    }


def with_label_layer(classifier: Any, offensive_labels: Sequence[str]) -> Any:
    """Put a `LabelLayer` in the place of the classifier's last layer."""
    labels = labels_of(classifier.config)
    path, last = _last_layer(classifier)
    offensive = [labels.index(label) for label in offensive_labels]
    classifier.set_submodule(path, LabelLayer(last, offensive, is_softmax(classifier.config)))
    return classifier


def new_classifier(config: PreTrainedConfig, offensive_labels: Sequence[str]) -> Any:
    """Build the classifier with no weights yet, for a checkpoint of ours to fill."""
    return with_label_layer(AutoModelForSequenceClassification.from_config(config), offensive_labels)


def last_layer_width(classifier: Any) -> int:
    """Give the width of what a classifier's last layer reads."""
    return _last_layer(classifier)[1].in_features


@torch.no_grad()
def read_the_labels(head: nn.Module, categories: nn.Linear | None, config: Any) -> None:
    """Set our linear layers to pick the classifier's own logits out of the vector."""
    overall = config.classifier_width
    columns: Mapping[str, int] = {
        category_name(label): overall + 1 + number
        for number, label in enumerate(labels_of(config.encoder_config))
    }
    for name, layer in head.named_children():
        if name.endswith("classifier") and layer.weight.shape[1] == config.vector_width():  # type: ignore[index]
            _pick(layer, [overall])
    if categories is not None:
        _pick(categories, [columns[name] for name in config.category_thresholds])


def _pick(layer: Any, columns: list[int]) -> None:
    layer.weight.copy_(nn.functional.one_hot(torch.tensor(columns), layer.in_features))
    layer.bias.zero_()


def _last_layer(classifier: Any) -> tuple[str, nn.Linear]:
    found = [
        (path, layer)
        for path, layer in classifier.named_modules()
        if isinstance(layer, nn.Linear) and layer.out_features == classifier.config.num_labels
    ]
    if not found:
        raise ModelError(f"{type(classifier).__name__} does not end in a linear layer. Choose another model.")
    return found[-1]
