"""What a fusion head is, and the registry of heads."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .bag_layout import IGNORE, BagLayout
from .errors import ModelError


class Logits(NamedTuple):
    """What a head gives: a row of logits for each bag, and one for each instance."""

    bags: Tensor  # [bags, labels]
    instances: Tensor  # [instances, labels]


class FusionHead(nn.Module):
    """Turns instance vectors into bag and instance logits, and owns its loss.

    A subclass takes `(width, num_labels, **its own settings)` and writes `forward`.
    """

    # The model encodes each bag's joined text too, and appends those vectors to the instances'.
    joins_texts: ClassVar[bool] = False
    needs_instance_labels: ClassVar[bool] = False
    # Settings to prefer when the instance threshold has to come from bag labels.
    label_free_settings: ClassVar[dict[str, Any]] = {}

    def forward(self, vectors: Tensor, layout: BagLayout) -> Logits:
        """Give the logits of bags and of instances.

        `vectors` is `[instances, width]`, bag after bag.
        """
        raise NotImplementedError

    def loss(self, logits: Logits, labels: Tensor, layout: BagLayout) -> Tensor:
        """Give the loss of each bag, `[bags, labels]`, from bag labels alone."""
        return cross_entropy(logits.bags, labels)

    def attention_logits(self, vectors: Tensor, logits: Logits, layout: BagLayout) -> Tensor | None:
        """Give `[instances, labels]`, whose softmax over a bag is each instance's weight in it.

        A head that gives its instances no weights leaves this as it is.
        """
        return None


class BiasedLinear(nn.Linear):
    """A linear layer whose bias the model starts at `initial_bias`, where others start at zero."""

    def __init__(self, width: int, num_labels: int, initial_bias: float) -> None:
        super().__init__(width, num_labels)
        self.initial_bias = initial_bias


class LargeLinear(nn.Linear):
    """A linear layer whose weights the model starts ten times as large as is usual."""

    initial_spread = 0.2


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """Give the binary cross-entropy of each logit."""
    return F.binary_cross_entropy_with_logits(logits, labels.to(logits.dtype), reduction="none")


def costs(labels: Tensor, positive_weight: float) -> Tensor:
    """Give each label's weight in the loss."""
    return torch.where(labels == 1, positive_weight, 1.0)


def instance_loss(logits: Tensor, labels: Tensor, layout: BagLayout, positive_weight: float = 1.0) -> Tensor:
    """Give each bag's mean cross-entropy over its instances. Unknown labels add nothing."""
    weights = costs(labels, positive_weight) * (labels != IGNORE)
    return layout.mean(cross_entropy(logits, labels.clamp(min=0)) * weights)


def mean_probability(logits: Tensor, log_weights: Tensor, layout: BagLayout) -> Tensor:
    """Give the logit of Σ w_i σ(z_i) for each bag, in log space so that no σ saturates."""
    offensive = layout.logsumexp(log_weights + F.logsigmoid(logits))
    return offensive - layout.logsumexp(log_weights + F.logsigmoid(-logits))


HEADS: dict[str, type[FusionHead]] = {}
Head = TypeVar("Head", bound=type[FusionHead])


def register_fusion(name: str) -> Callable[[Head], Head]:
    """Give a class decorator that makes `fusion=name` choose this head."""

    def register(head: Head) -> Head:
        if name in HEADS and HEADS[name].__qualname__ != head.__qualname__:
            raise ModelError(f"The fusion name {name!r} is taken. Choose another.")
        HEADS[name] = head
        return head

    return register


def head_class(name: str) -> type[FusionHead]:
    """Find a head's class by its name."""
    if name not in HEADS:
        raise ModelError(
            f"Unknown fusion {name!r}. Use one of: {', '.join(sorted(HEADS))}. For a head of your "
            "own, import its file first, or pass --fusion_file."
        )
    return HEADS[name]


def build_head(name: str, width: int, num_labels: int, settings: dict[str, Any]) -> FusionHead:
    """Build the head of that name, and refuse a setting that it lacks."""
    head = head_class(name)
    known = list(inspect.signature(head).parameters)[2:]
    if unknown := sorted(set(settings) - set(known)):
        raise ModelError(
            f"The fusion {name!r} has no setting {unknown[0]!r}. Its settings: {', '.join(known) or 'none'}."
        )
    return head(width, num_labels, **settings)
