"""What scoring needs of a model's config, for code that has no transformers to read one with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import ModelError

MODEL_TYPE = "multi-instance"
FORMAT_VERSION = 3  # the latest. A model is saved in the earliest that can hold it.
DEFAULT_FUSION, WORST_MESSAGE = "score_noisy_or", "score_max"
LINEAR_FUSIONS = {DEFAULT_FUSION, WORST_MESSAGE, "supervised"}  # they share their weights
HIGHLIGHT_MARGIN = 2.0
SEVERE = "severe"  # the overall score is never below this category's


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
    marks_ends: bool = True
    languages: Sequence[str] = ("en",)
    grave_logits: dict[str, float] = field(default_factory=dict)
    threshold_moved: float = 0.0
    reasons: Sequence[str] = ()

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Settings":
        check_format(config.get("format_version", 1))
        return cls(**{own.name: config[own.name] for own in fields(cls) if own.name in config})

    @property
    def severe_column(self) -> int | None:
        return list(self.category_thresholds).index(SEVERE) if SEVERE in self.category_thresholds else None

    @property
    def severe_lift(self) -> float:
        """Its floor rises with the threshold, and so keeps flagging what it did."""
        return max(self.threshold_moved, 0.0)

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
