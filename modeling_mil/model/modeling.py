"""The model: an encoder, then a fusion head."""

import inspect
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from transformers import AutoModel, PreTrainedConfig, PreTrainedModel, initialization
from transformers.utils import ModelOutput

from .bag_input import BagInput
from .bag_layout import IGNORE, BagLayout
from .classifiers import (
    classifier_settings,
    last_layer_width,
    new_classifier,
    read_the_labels,
    with_label_layer,
)
from .configuration import MultiInstanceConfig, was_trained
from .corpus_features import feature_width, fit_features
from .correction import Terms, corrected, with_severe_floor
from .correction_layer import CorrectionLayer, WordsLayer, as_array
from .encoding import encode_windows, join_texts, sparse_features, split_into_windows, top_windows
from .errors import ModelError
from .fusion import BiasedLinear, LargeLinear, Logits, build_head, costs, instance_loss
from .fusion_hybrid import MutualAttention  # noqa: F401  (importing a head's file registers it)
from .fusion_score import ScoreFusion
from .loading import load_classifier, load_encoder, load_processor, load_tokenizer, marks_ends
from .pooling import add_token_attention
from .prediction import Prediction
from .processing import MultiInstanceProcessor, bags_of_one, blank_tokenizer
from .scoring import BATCH_SIZE, score_bags
from .settings import CLASSIFIER, LINEAR_FUSIONS, is_stock_classifier
from .torch_backends import torch_backend

HUB_ARGUMENTS = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")
BLANK = -100.0  # the logit of a text with no token


@dataclass
class MultiInstanceOutput(ModelOutput):
    """`logits` is `[bags, 1]`. `instance_logits` is `[bags, instances, 1]`, padded with -100.

    `category_logits` is `[bags, instances, categories]`, padded alike, where the model has categories.
    `instance_weights` is `[bags, instances]`, with `output_attentions=True`. Each row sums to 1.
    For a tokenizer's output, `logits` is `[texts, 2]`, for the labels `clear` and `offensive`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    instance_logits: Tensor | None = None
    category_logits: Tensor | None = None
    instance_weights: Tensor | None = None


class BagLogits(NamedTuple):
    """What both stages make of a batch. Its instances are flat, bag after bag."""

    layout: BagLayout
    vectors: Tensor
    logits: Logits
    categories: Tensor | None


class BertForMultiInstanceClassification(PreTrainedModel):
    """Scores bags of texts and each text in them, and learns from bag labels."""

    _keys_to_ignore_on_load_unexpected = [
        r"^(categories|reason_words)\."
    ]  # training on from the starter drops them
    config_class = MultiInstanceConfig
    config: MultiInstanceConfig
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False  # the loss is a mean, so Trainer must scale it under accumulation
    _supports_sdpa = True
    _keep_in_fp32_modules_strict = ["head", "categories", "reason_words", "correction"]

    def __init__(self, config: MultiInstanceConfig, encoder: PreTrainedModel | None = None) -> None:
        config.check()
        super().__init__(config)
        is_classifier = config.pooling == CLASSIFIER
        if encoder is None and config.encoder_config is not None:
            if is_classifier:
                encoder = new_classifier(config.encoder_config, config.offensive_labels)
            else:
                encoder = AutoModel.from_config(config.encoder_config)
        if encoder is not None and getattr(encoder, "pooler", None) and not is_classifier:
            encoder.register_module("pooler", None)  # unused parameters break data-parallel training
        if encoder is not None and config.pooling == "attention":
            add_token_attention(encoder, config.encoder_width())
        self.encoder: Any = encoder
        self.head = build_head(config.fusion, config.vector_width(), 1, config.fusion_settings)
        width = config.encoder_width()
        categories = len(config.category_thresholds)
        self.categories = nn.Linear(width, categories) if categories else None
        self.reason_words = WordsLayer(config.reason_terms, categories) if config.reasons else None
        self.correction = (
            CorrectionLayer(width, config.lessons, config.learned_terms) if config.lessons else None
        )
        self.processor: MultiInstanceProcessor | None = None
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, nn.GRU):
            for weight in module.parameters():
                initialization.uniform_(weight, -(module.hidden_size**-0.5), module.hidden_size**-0.5)
        elif isinstance(module, BiasedLinear):
            initialization.constant_(module.bias, module.initial_bias)
        elif isinstance(module, LargeLinear):
            initialization.normal_(module.weight, std=module.initial_spread)

    def get_input_embeddings(self) -> nn.Module:
        """Give the encoder's word vectors."""
        return self.encoder.get_input_embeddings()

    def forward(
        self,
        input_ids: Tensor,
        lengths: Tensor | None = None,
        labels: Tensor | None = None,
        instance_labels: Tensor | None = None,
        feature_columns: Tensor | None = None,
        feature_values: Tensor | None = None,
        feature_lengths: Tensor | None = None,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        output_attentions: bool | None = None,
        texts: Any = None,
        inputs_embeds: None = None,
        output_hidden_states: None = None,
        return_dict: bool | None = None,
    ) -> MultiInstanceOutput:
        """Score the processor's output. A tokenizer's output is taken too, each text as a bag of one.

        Args:
            input_ids: `[bags, tokens]`.
            lengths: `[bags, instances]`.
            labels: `[bags]` or `[bags, 1]`, each 0 or 1. With them, the output has a loss.
            instance_labels: `[bags, instances]`, with -100 for unknown. Read only by the
                `supervised` head, or when `config.instance_loss_weight` is above 0.
            feature_columns, feature_values, feature_lengths: The processor's corpus features.
            attention_mask, token_type_ids: A tokenizer's, in place of `lengths`. The types are not read.
            output_attentions: Also give `instance_weights`.
            texts: Not read. Naming it keeps the stock `Trainer` from dropping that column of a dataset.
            inputs_embeds, output_hidden_states, return_dict: PEFT passes these. The first two must be None.
        """
        if inputs_embeds is not None or output_hidden_states:
            raise ModelError(
                "This model takes no inputs_embeds, and gives no hidden states. Use model.encode()."
            )
        is_blank = None
        if lengths is None:
            input_ids, lengths = bags_of_one(input_ids, attention_mask)
            is_blank = lengths <= 2 * self.config.marks_ends
            lengths = lengths.clamp(min=1)
        found = self.read(input_ids, lengths, feature_columns, feature_values, feature_lengths)
        layout, _, logits, categories = found
        bag_logits = logits.bags
        if is_blank is not None:
            bag_logits = nn.functional.pad(bag_logits.masked_fill(is_blank, BLANK), (1, 0))
        return MultiInstanceOutput(
            None if labels is None else self._loss(logits, layout, labels, instance_labels),
            bag_logits,
            layout.pad(logits.instances, IGNORE),
            None if categories is None else layout.pad(categories, IGNORE),
            self._instance_weights(found) if output_attentions else None,
        )

    def read(
        self,
        input_ids: Tensor,
        lengths: Tensor,
        feature_columns: Tensor | None = None,
        feature_values: Tensor | None = None,
        feature_lengths: Tensor | None = None,
    ) -> BagLogits:
        """Run both stages: the encoder, and then the head."""
        layout = BagLayout(lengths > 0)
        vectors, categories = self._encode_texts(input_ids, lengths)
        features = self._features(layout, feature_columns, feature_values, feature_lengths)
        head = cast(ScoreFusion, self.head)
        if features is not None and type(head).forward is ScoreFusion.forward:
            return BagLogits(layout, vectors, head.with_sparse(vectors, features, layout), categories)
        vectors = self._joined(vectors, features, layout)
        logits = self.fuse(vectors, layout)
        if categories is not None:
            floored = with_severe_floor(logits.instances[:, 0], categories, self.config.settings())[:, None]
            logits = Logits(head.fuse(floored, layout), floored)
        return BagLogits(layout, vectors, logits, categories)

    def _instance_weights(self, found: BagLogits) -> Tensor:
        vectors = found.vectors.to(found.logits.instances.dtype)
        with torch.autocast(vectors.device.type, enabled=False):
            attention = self.head.attention_logits(vectors, found.logits, found.layout)
        if attention is None:
            raise ModelError(
                f"The fusion {self.config.fusion!r} gives its instances no weights. Leave out "
                "output_attentions, and read instance_logits."
            )
        return found.layout.pad(attention, -torch.inf).softmax(1)[..., 0]

    def encode(
        self,
        input_ids: Tensor,
        lengths: Tensor,
        feature_columns: Tensor | None = None,
        feature_values: Tensor | None = None,
        feature_lengths: Tensor | None = None,
    ) -> Tensor:
        """Run the first stage: one vector per instance, `[instances, width]`, bag after bag."""
        layout = BagLayout(lengths > 0)
        features = self._features(layout, feature_columns, feature_values, feature_lengths)
        return self._joined(self._encode_texts(input_ids, lengths)[0], features, layout)

    def fuse(self, vectors: Tensor, layout: BagLayout) -> Logits:
        """Run the second stage. It is cheap, so it keeps the head's full precision under autocast."""
        with torch.autocast(vectors.device.type, enabled=False):
            return self.head(vectors.to(next(self.head.parameters()).dtype), layout)

    def predict(
        self,
        bags: Iterable[BagInput],
        batch_size: int = BATCH_SIZE,
        precision: str = "auto",
        highlights: bool = False,
    ) -> list[Prediction]:
        """Give a prediction record per bag.

        A bag is a list of texts or messages, or a record with `texts`.

        `precision` is `"fp32"`, `"bf16"`, or `"auto"` for bf16 where the hardware has it.
        """
        backend = torch_backend(self, precision)
        return list(score_bags(backend.scores, self.config.settings(), bags, batch_size, highlights))

    def head_tensors(self) -> dict[str, Tensor]:
        """Give all tensors but the encoder's, under the names that an export has for them."""
        parts = {f"{name}.": getattr(self, name) for name in ("categories", "reason_words", "correction")}
        return {
            prefix + name: tensor
            for prefix, part in ({"": self.head} | parts).items()
            if part is not None
            for name, tensor in part.state_dict().items()
        }

    def _encode_texts(self, input_ids: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor | None]:
        """Each text's vector, and its categories' logits."""
        sizes = [[length for length in bag if length] for bag in lengths.tolist()]
        bags = [row[: sum(bag)].split(bag) for row, bag in zip(input_ids, sizes, strict=True)]
        texts = [text for bag in bags for text in bag]
        if self.head.joins_texts:
            texts += [join_texts(bag, self.config.marks_ends) for bag in bags]
        if self.encoder is None:
            return torch.zeros(len(texts), 0, device=input_ids.device), None
        of_texts = [split_into_windows(text, self.config.window, self.config.marks_ends) for text in texts]
        windows = [window for text in of_texts for window in text]
        vectors, categories = self._encode_windows(windows)
        if len(windows) == len(texts):
            return vectors, categories
        layout = BagLayout.of_sizes([len(text) for text in of_texts], vectors.device)
        with torch.no_grad():
            ranks = self._score_alone(vectors)
        return top_windows(vectors, ranks, layout), None if categories is None else layout.max(categories)

    def _encode_windows(self, windows: list[Tensor]) -> tuple[Tensor, Tensor | None]:
        vectors = encode_windows(self.encoder, self.config, windows)
        categories = None
        if self.categories is not None:
            with torch.autocast(vectors.device.type, enabled=False):
                categories = self.categories(vectors.to(self.categories.weight))
        if self.correction is None and self.reason_words is None:
            return vectors, categories
        lengths = as_array(torch.tensor([len(window) for window in windows]))
        found = Terms.of(as_array(torch.cat(windows)), lengths, self.config.marks_ends)
        if self.reason_words is not None and categories is not None:
            categories = categories + self.reason_words.of_windows(found)
        if self.correction is not None:
            frozen = self._score_alone(nn.functional.pad(vectors, (0, 1)))
            changes = self.correction(vectors, found)
            change = corrected(frozen, changes, self.correction, categories, self.config.settings())
            vectors = torch.cat([vectors, change[:, None]], 1)
        return vectors, categories

    def _features(
        self, layout: BagLayout, columns: Tensor | None, values: Tensor | None, lengths: Tensor | None
    ) -> Tensor | None:
        if not self.config.feature_width:
            return None
        if columns is None or values is None or lengths is None:
            raise ModelError(
                "This model needs corpus features, which a tokenizer does not give. Call it as "
                "model(**model.processor([['a text']])), or use pipeline('multi-instance-classification')."
            )
        return sparse_features(columns, values, lengths, layout.mask, self.config.feature_width)

    def _joined(self, vectors: Tensor, features: Tensor | None, layout: BagLayout) -> Tensor:
        if features is None:
            return vectors
        features = features.to_dense()
        if self.head.joins_texts:  # a joined text has the sum of its parts' features
            features = torch.cat([features, layout.sum(features)])
        return torch.cat([vectors, features], dim=1)

    def _score_alone(self, vectors: Tensor) -> Tensor:
        layout = BagLayout.of_singles(vectors)
        vectors = nn.functional.pad(vectors, (0, self.config.feature_width))  # a text's windows share these
        return self.fuse(vectors.repeat(2, 1) if self.head.joins_texts else vectors, layout).bags.amax(1)

    def _loss(
        self, logits: Logits, layout: BagLayout, labels: Tensor, instance_labels: Tensor | None
    ) -> Tensor:
        self.config.is_trained |= self.training  # under any trainer, so that ours never starts the head anew
        labels = labels.reshape(logits.bags.shape)
        positive_weight = self.config.positive_weight
        losses = self.head.loss(logits, labels, layout) * costs(labels, positive_weight)
        weight = 1.0 if self.head.needs_instance_labels else self.config.instance_loss_weight
        if weight and instance_labels is not None:
            known = instance_labels[layout.mask].reshape(logits.instances.shape)
            losses = losses + weight * instance_loss(logits.instances, known, layout, positive_weight)
        elif self.head.needs_instance_labels:
            raise ModelError(f"The fusion {self.config.fusion!r} needs instance_labels for its loss.")
        return losses.mean()

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, pretrained_model_name_or_path: str | PathLike[str], *args: Any, **kwargs: Any
    ) -> Any:
        """Load a checkpoint or a stock classifier with its processor, or put a new head on an encoder.

        Any argument of `MultiInstanceConfig` may be given, such as `fusion="mutual_attention"`.
        With `corpus_features=["tfidf"]` on a bare encoder, give the training texts as `corpus`.
        A stock classifier keeps its trained head, and needs `offensive_labels` if its labels' names don't
        tell. Give it a `pooling` to take its encoder alone.
        """
        name = str(pretrained_model_name_or_path)
        hub = {key: kwargs[key] for key in HUB_ARGUMENTS if kwargs.get(key) is not None}
        stored, _ = PreTrainedConfig.get_config_dict(name, **hub)
        if "model_type" not in stored:
            raise ModelError(f"{name} holds no model: it has no config.json with a model_type.")
        wants_report = kwargs.pop("output_loading_info", False)
        corpus = kwargs.pop("corpus", ())
        if stored["model_type"] == MultiInstanceConfig.model_type:
            loaded: Any = super().from_pretrained(name, *args, output_loading_info=True, **kwargs)
            model, report = loaded
            fusions = {model.config.fusion, stored["fusion"]}
            if report["missing_keys"] or (len(fusions) > 1 and not fusions <= LINEAR_FUSIONS):
                raise ModelError(
                    f"The weights in {name} don't fill a model with the fusion {model.config.fusion!r} and "
                    f"these settings. Load it as it was saved (fusion {stored['fusion']!r}), or start from "
                    "a bare encoder."
                )
            model.config.is_trained = was_trained(stored)
            model.processor = load_processor(name, model.config, **hub)
        else:
            ours = inspect.signature(MultiInstanceConfig.__init__).parameters
            settings = {key: kwargs.pop(key) for key in list(kwargs) if key in ours}
            keeps_head = is_stock_classifier(stored) and settings.get("pooling", CLASSIFIER) == CLASSIFIER
            encoder = load_classifier(name, **kwargs) if keeps_head else load_encoder(name, **kwargs)
            tokenizer = load_tokenizer(name, encoder.config, **hub)
            if keeps_head:
                model = cls._around_classifier(name, encoder, tokenizer, corpus, settings)
            else:
                model = cls._with_new_head(encoder, tokenizer, corpus, settings)
            report = {}
        if model.categories is not None:
            model.categories.requires_grad_(False)  # no loss reaches them
        return (model, report) if wants_report else model

    @classmethod
    def without_encoder(cls, corpus: Iterable[str], **settings: Any) -> "BertForMultiInstanceClassification":
        """Build a new head over TF-IDF alone, fitted on `corpus`. `settings` are the config's."""
        return cls._with_new_head(None, blank_tokenizer(), corpus, {"corpus_features": ["tfidf"], **settings})

    @classmethod
    def _around_classifier(
        cls, name: str, classifier: Any, tokenizer: Any, corpus: Iterable[str], settings: dict[str, Any]
    ) -> "BertForMultiInstanceClassification":
        if tokenizer is None:
            raise ModelError(f"{name} has no tokenizer files. Save its tokenizer into the same folder.")
        converted = classifier_settings(name, classifier.config, settings.pop("offensive_labels", None) or ())
        converted |= {"classifier_width": last_layer_width(classifier), "marks_ends": marks_ends(tokenizer)}
        if settings.get("fusion", converted["fusion"]) not in LINEAR_FUSIONS or settings.get(
            "corpus_features"
        ):
            converted["category_thresholds"] = {}
        encoder = with_label_layer(classifier, converted["offensive_labels"])
        model = cls._with_new_head(encoder, tokenizer, corpus, converted | settings)
        read_the_labels(model.head, model.categories, model.config)
        return model

    @classmethod
    def _with_new_head(
        cls, encoder: Any, tokenizer: Any, corpus: Iterable[str], settings: dict[str, Any]
    ) -> "BertForMultiInstanceClassification":
        kinds = settings.get("corpus_features") or []
        features = fit_features([kinds] if isinstance(kinds, str) else kinds, corpus)
        settings = settings | {"corpus_features": list(features), "feature_width": feature_width(features)}
        if encoder is not None:
            settings.setdefault("base_encoder", encoder.config.name_or_path or None)
            # A new config resets its parts' choice of attention, and with none the mask is dropped.
            settings["attn_implementation"] = {"encoder_config": encoder.config._attn_implementation}
            settings["encoder_config"] = encoder.config
        model = cls(MultiInstanceConfig(**settings), encoder)
        model.processor = None if tokenizer is None else MultiInstanceProcessor(tokenizer, features)
        return model.to(model.device).eval()

    def save_pretrained(self, save_directory: str | PathLike[str], *args: Any, **kwargs: Any) -> None:
        """Save the weights, the config, the processor, and the code that runs them."""
        if self.processor is not None and kwargs.get("is_main_process", True):
            self.processor.save_pretrained(str(save_directory))
        class_path = f"modeling.{BertForMultiInstanceClassification.__name__}"
        self.config.auto_map = getattr(self.config, "auto_map", {}) | {
            "AutoModelForSequenceClassification": class_path
        }
        super().save_pretrained(save_directory, *args, **kwargs)
        for weights in Path(save_directory).glob("model*.safetensors"):  # safetensors ignores the umask
            shutil.copymode(weights.with_name("config.json"), weights)
