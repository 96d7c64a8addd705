"""What scoring needs of a model's config, for code that has no transformers to read one with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from .errors import ModelError
from .label_names import SEVERE
from .prediction import ModelPolicy

MODEL_TYPE = "multi-instance"
FORMAT_VERSION = 4
DEFAULT_FUSION = "score_noisy_or"
WORST_MESSAGE = "score_max"
LINEAR_FUSIONS = {DEFAULT_FUSION, WORST_MESSAGE, "supervised"}  # they share their weights
HIGHLIGHT_MARGIN = 2.0
CLASSIFIER = "classifier"  # the pooling of a stock classifier, whose own head makes the vector


@dataclass(frozen=True)
class Settings:
    """The part of a config that scoring needs. `MultiInstanceConfig` says what each setting means."""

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
    category_kinds: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Settings":
        """Take the settings out of a stored config."""
        check_format(config.get("format_version", 1))
        return cls(**{spec.name: config[spec.name] for spec in fields(cls) if spec.name in config})

    def model_policy(self) -> ModelPolicy:
        """Give the thresholds that a prediction carries."""
        return {
            "threshold": self.instance_threshold,
            "bag_threshold": self.bag_threshold,
            "consistent_flags": self.consistent_flags,
        }

    def categories_of(self, kind: str) -> list[str]:
        """Give the model's own names for a kind of offence, as `identity_hate` is Detoxify's for `hate`."""
        return [name for name in self.category_thresholds if self.category_kinds.get(name, name) == kind]

    @property
    def severe_column(self) -> int | None:
        """The place of `severe` among the categories, if the model has it."""
        return list(self.category_thresholds).index(SEVERE) if SEVERE in self.category_thresholds else None

    @property
    def takes_worst_message(self) -> bool:
        """Whether a bag's score is that of its highest message."""
        return self.fusion in (WORST_MESSAGE, "supervised")

    @property
    def is_linear(self) -> bool:
        """A message's logit is a linear function of its vector alone, and numpy can fuse the logits."""
        return self.fusion in LINEAR_FUSIONS and not self.feature_width


def is_stock_classifier(config: Mapping[str, Any]) -> bool:
    """Say whether a `config.json` is that of a sequence classifier that is not ours."""
    return any(name.endswith("ForSequenceClassification") for name in config.get("architectures") or ())


def holds_users_words(config: Mapping[str, Any]) -> bool:
    """Say whether `mil adapt` has put words of a platform's messages into the model."""
    return bool(config.get("lessons") or config.get("reasons"))


def check_format(version: int) -> None:
    """Refuse a model from a later release."""
    if version > FORMAT_VERSION:
        raise ModelError(
            f"This model has format version {version}, from a later release. This one reads up to "
            f"{FORMAT_VERSION}. Upgrade modeling-mil."
        )
