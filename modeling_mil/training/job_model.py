"""The model that a training run starts from."""

import json
from typing import Any, NamedTuple

from ..errors import InputError
from ..hub.loading import load_model, trained_settings
from ..model.configuration import DEFAULT_FUSION
from ..model.fusion import FusionHead, head_class
from ..model.modeling import BertForMultiInstanceClassification
from ..notes import note
from .arguments import MultiInstanceTrainingArguments
from .job_arguments import BASE_ENCODER, NO_ENCODER, SMALL_ENCODER, ModelArguments
from .job_data import Splits, has_instance_labels


class Start(NamedTuple):
    name: str
    stored: dict[str, Any]  # a trained model's config, and nothing for a bare encoder
    head: type[FusionHead]

    @classmethod
    def of(cls, model_args: ModelArguments, args: MultiInstanceTrainingArguments) -> "Start":
        name = model_args.model_name_or_path or (SMALL_ENCODER if args.use_cpu else BASE_ENCODER)
        stored = {} if name == NO_ENCODER else trained_settings(name)
        if stored.get("has_seen_instance_labels") and args.instance_labels == "none":
            note(f"{name} has seen message labels, so a model trained on from it is not label-free.")
        return cls(name, stored, head_class(model_args.fusion or stored.get("fusion", DEFAULT_FUSION)))


def new_model(
    start: Start, model_args: ModelArguments, splits: Splits, args: MultiInstanceTrainingArguments
) -> BertForMultiInstanceClassification:
    name, stored, head = start
    settings = {key: value for key, value in vars(model_args).items() if value is not None}
    for key in ("fusion_file", "model_name_or_path", "encoder_layers"):
        settings.pop(key, None)
    label_free = args.instance_labels == "none" or not has_instance_labels(splits.validation)
    settings["fusion_settings"] = {
        **stored.get("fusion_settings", {}),
        **(head.label_free_settings if label_free else {}),
        **_as_dict(model_args.fusion_settings or {}),
    }
    if settings["fusion_settings"]:
        note(f"The head's settings: {json.dumps(settings['fusion_settings'])}.")
    if stored:
        if set(settings.pop("corpus_features", kept := stored.get("corpus_features", []))) != set(kept):
            raise InputError(
                f"{name} keeps the corpus features that it was trained with. Leave the flag out."
            )
        return load_model(name, **settings)
    corpus = (text for bag in splits.train for text in bag["texts"])
    if name == NO_ENCODER:
        return BertForMultiInstanceClassification.without_encoder(corpus, **settings)
    return load_model(name, corpus=corpus, **settings)


def _as_dict(settings: dict[str, Any] | str) -> dict[str, Any]:
    try:
        parsed = json.loads(settings) if isinstance(settings, str) else settings
    except json.JSONDecodeError:
        parsed = None
    if not isinstance(parsed, dict):
        raise InputError(f"""--fusion_settings must be a JSON object like '{{"lam": 0.9}}', not {settings}""")
    return parsed
