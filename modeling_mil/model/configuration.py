"""The model's settings and thresholds."""

from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from .errors import ModelError
from .settings import (
    CLASSIFIER,
    DEFAULT_FUSION,
    FORMAT_VERSION,
    HIGHLIGHT_MARGIN,
    MODEL_TYPE,
    Settings,
    check_format,
)

POOLINGS = ("first", "mean", "attention")
LONGEST_DEFAULT_WINDOW = 512
SHORTEST_WINDOW = 8


class MultiInstanceConfig(PreTrainedConfig):
    """Settings of a `BertForMultiInstanceClassification`.

    Args:
        encoder_config: The encoder's own config, or None for a model of corpus features alone.
        base_encoder: The Hub id of the encoder that training started from, if it had one.
        fusion: The head's name in the registry.
        fusion_settings: Keyword arguments of that head.
        corpus_features: The kinds that join the encoder's vector. The processor holds them.
        feature_width: Their number of columns.
        pooling: How tokens become one vector: the `"first"` token, the `"mean"`, or learned `"attention"`.
            It is `"classifier"` where the encoder is a stock classifier, with its own head.
        unpadded: Use the fast path if the encoder's family has one.
        window: The most tokens encoded at once. Longer texts are read in overlapping windows.
        tokens_per_pass: Splits a batch into pieces, to bound memory. It changes no score.
            Default: on a CPU 4,096 in training and 1,024 in scoring, and 16,384 on a GPU.
        instance_loss_weight: The weight of the loss on known instance labels. At 0 they are unread.
        has_seen_instance_labels: Whether any run that led to these weights trained on them.
        positive_weight: The cost of an offensive label, against a clear one's 1.
        bag_threshold: The score from which a bag is flagged.
        instance_threshold: The score from which an instance is flagged.
        threshold_source: How the thresholds were chosen, in words.
        consistent_flags: Flag a bag and its instances only when both levels agree.
        format_version: The checkpoint's layout. An earlier one is read, and the latest is written.
        is_trained: Whether the head has been trained.
        category_thresholds: Each category's threshold. `category_logits` has them in alphabetical order.
        highlight_margin: How far above its message's logit a word's must lie to be highlighted.
        prefers_onnx: On a CPU, `load()` compiles the encoder to int8 unasked.
        lessons: The number of corrections that `mil adapt` has added.
        learned_terms: The number of words and pairs in them. They come from users' messages.
        marks_ends: The tokenizer puts a special token at each end of a text.
        languages: The codes of the languages that the model was trained for. None are known if it is empty.
        grave_logits: From these logits of its categories, no correction can take a message's flag away.
        threshold_moved: How far `mil adapt` has raised the threshold, in logits.
        reasons: The categories that `mil adapt` learned from the reasons of reports.
        reason_terms: The number of words and pairs in those.
        offensive_labels: Those of a stock classifier that make the overall score.
        category_kinds: The kind of offence that each of a stock classifier's labels names, where that is
            known.
        classifier_width: The width of what a stock classifier's last layer reads.
    """

    model_type = MODEL_TYPE
    sub_configs = {"encoder_config": AutoConfig}
    keys_to_ignore_at_inference = ["category_logits", "instance_weights"]

    def __init__(
        self,
        encoder_config: PreTrainedConfig | dict[str, Any] | None = None,
        base_encoder: str | None = None,
        fusion: str = DEFAULT_FUSION,
        fusion_settings: dict[str, Any] | None = None,
        corpus_features: list[str] | None = None,
        feature_width: int = 0,
        pooling: str = "first",
        unpadded: bool = True,
        window: int | None = None,
        tokens_per_pass: int | None = None,
        instance_loss_weight: float = 0.0,
        has_seen_instance_labels: bool = False,
        positive_weight: float = 1.0,
        bag_threshold: float = 0.5,
        instance_threshold: float = 0.5,
        threshold_source: str = "not tuned",
        consistent_flags: bool = True,
        format_version: int = 1,
        is_trained: bool = False,
        category_thresholds: dict[str, float] | None = None,
        highlight_margin: float = HIGHLIGHT_MARGIN,
        prefers_onnx: bool = False,
        lessons: int = 0,
        learned_terms: int = 0,
        marks_ends: bool = True,
        languages: list[str] | None = None,
        grave_logits: dict[str, float] | None = None,
        threshold_moved: float = 0.0,
        reasons: list[str] | None = None,
        reason_terms: int = 0,
        offensive_labels: list[str] | None = None,
        category_kinds: dict[str, str] | None = None,
        classifier_width: int = 0,
        **kwargs: Any,
    ) -> None:
        check_format(format_version)
        if isinstance(encoder_config, dict):
            encoder_config = AutoConfig.for_model(**encoder_config)
        self.encoder_config = encoder_config
        self.base_encoder = base_encoder
        self.fusion = fusion
        self.fusion_settings = dict(fusion_settings or {})
        self.corpus_features = list(corpus_features or [])
        self.feature_width = feature_width
        self.pooling = pooling
        self.unpadded = unpadded
        self.window = min(self.longest_window(), LONGEST_DEFAULT_WINDOW) if window is None else window
        self.tokens_per_pass = tokens_per_pass
        self.instance_loss_weight = instance_loss_weight
        self.has_seen_instance_labels = has_seen_instance_labels
        self.positive_weight = positive_weight
        self.bag_threshold = bag_threshold
        self.instance_threshold = instance_threshold
        self.threshold_source = threshold_source
        self.consistent_flags = consistent_flags
        self.format_version = FORMAT_VERSION
        self.is_trained = is_trained
        self.category_thresholds = dict(sorted((category_thresholds or {}).items()))  # as JSON stores them
        self.highlight_margin = highlight_margin
        self.prefers_onnx = prefers_onnx
        self.lessons = lessons
        self.learned_terms = learned_terms
        self.marks_ends = marks_ends
        self.languages = ["en"] if languages is None else list(languages)
        self.grave_logits = dict(grave_logits or {})
        self.threshold_moved = threshold_moved
        self.reasons = list(reasons or [])
        self.reason_terms = reason_terms
        self.offensive_labels = list(offensive_labels or [])
        self.category_kinds = dict(category_kinds or {})
        self.classifier_width = classifier_width
        # For the stock pipeline. A head of ours has one logit, which is the log-odds of the second label.
        labels: dict[str, Any] = {
            "id2label": {0: "clear", 1: "offensive"},
            "label2id": {"clear": 0, "offensive": 1},
        }
        super().__init__(**kwargs | labels)

    def settings(self) -> Settings:
        """Give the part of the config that scoring needs."""
        return Settings.of(vars(self))

    def encoder_width(self) -> int:
        """Give the width of the encoder's vector. A stock classifier's ends with its logits."""
        if self.classifier_width:
            return self.classifier_width + 1 + getattr(self.encoder_config, "num_labels", 0)
        return getattr(self.encoder_config, "hidden_size", 0)

    def vector_width(self) -> int:
        """Give the width of what the head gets for each instance."""
        return self.encoder_width() + bool(self.lessons) + self.feature_width

    def longest_window(self) -> int:
        """Give the most tokens that the encoder has positions for."""
        positions = getattr(self.encoder_config, "max_position_embeddings", LONGEST_DEFAULT_WINDOW)
        return positions - 2  # RoBERTa and its kin spend two positions on padding

    def check(self) -> None:
        """Refuse bad settings. `from_pretrained` can change them after `__init__`."""
        if not self.vector_width():
            raise ModelError("A model needs an encoder_config, corpus features, or both.")
        if (self.category_thresholds or self.lessons) and not self.settings().is_linear:
            raise ModelError("Categories and corrections need the head score_max or score_noisy_or alone.")
        if self.classifier_width and self.pooling != CLASSIFIER:
            raise ModelError("This model pools by its classifier's own head. Leave out the pooling.")
        if not self.classifier_width and self.pooling not in POOLINGS:
            raise ModelError(f"Unknown pooling {self.pooling!r}. Use one of: {', '.join(POOLINGS)}.")
        if not SHORTEST_WINDOW <= self.window <= self.longest_window():
            raise ModelError(
                f"A window of {self.window} tokens doesn't suit this encoder. Use {SHORTEST_WINDOW} to "
                f"{self.longest_window()}."
            )


def was_trained(stored: dict[str, Any]) -> bool:
    """Say whether a stored config is that of a trained model.

    The first release did not record it. To assume so never wipes a head.
    """
    return stored.get("is_trained", True)
