"""What scoring needs of a model's config, for code that has no transformers to read one with."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from .errors import ModelError

MODEL_TYPE = "multi-instance"
FORMAT_VERSION = 2  # the latest. A model that needs nothing of it is still saved as format 1.
DEFAULT_FUSION, WORST_MESSAGE = "score_noisy_or", "score_max"
LINEAR_FUSIONS = {DEFAULT_FUSION, WORST_MESSAGE, "supervised"}  # they share their weights
HIGHLIGHT_MARGIN = 2.0


@dataclass(frozen=True)
class Settings:
    """`MultiInstanceConfig` says what each means."""

    fusion: str = DEFAULT_FUSION
    pooling: str = "first"
    window: int = 512
    feature_width: int = 0
    bag_threshold: float = 0.5
    instance_threshold: float = 0.5
    consistent_flags: bool = True
    category_thresholds: dict[str, float] = field(default_factory=dict)
    highlight_margin: float = HIGHLIGHT_MARGIN
    prefers_onnx: bool = False
    ignored_categories: tuple[str, ...] = ()  # a run's choice, and never stored

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Settings":
        check_format(config.get("format_version", 1))
        return cls(**{own.name: config[own.name] for own in fields(cls) if own.name in config})

    def __post_init__(self) -> None:
        known = list(self.category_thresholds)
        if unknown := [name for name in self.ignored_categories if name not in known]:
            raise ModelError(
                f"This model has no category {unknown[0]!r} to ignore. Its categories: "
                f"{', '.join(known) or 'none'}."
            )

    def at_threshold(self, threshold: float) -> "Settings":
        """Messages are flagged from this score, and a conversation when one of its messages is."""
        if not 0 < threshold <= 1:
            raise ModelError(f"A threshold is above 0 and up to 1, not {threshold}.")
        return replace(self, instance_threshold=threshold, bag_threshold=0.0, consistent_flags=True)

    @property
    def takes_worst_message(self) -> bool:
        return self.fusion in (WORST_MESSAGE, "supervised")

    @property
    def is_linear(self) -> bool:
        """A message's logit is a linear function of its vector alone, and numpy can fuse the logits."""
        return self.fusion in LINEAR_FUSIONS and not self.feature_width


def check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise ModelError(
            f"This model has format version {version}, from a later release. This one reads up to "
            f"{FORMAT_VERSION}. Upgrade modeling-mil."
        )
