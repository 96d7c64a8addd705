"""Find offensive messages when only whole conversations are labelled.

Importing this package registers its classes and its pipeline with transformers.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from transformers import AutoConfig, AutoModel, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from .hub.starter import starter_path
from .inference.pipeline import TASK, MultiInstancePipeline
from .model.bag_layout import BagLayout
from .model.configuration import MultiInstanceConfig
from .model.fusion import FusionHead, Logits, register_fusion
from .model.modeling import BertForMultiInstanceClassification
from .model.processing import MultiInstanceProcessor

if TYPE_CHECKING:
    from .data.reading import read_bags
    from .evaluation.metric import MultiInstanceMetric
    from .inference.exported import load_export
    from .training.arguments import MultiInstanceTrainingArguments
    from .training.collator import MultiInstanceCollator
    from .training.trainer import MultiInstanceTrainer

__all__ = [
    "BagLayout",
    "BertForMultiInstanceClassification",
    "FusionHead",
    "Logits",
    "MultiInstanceCollator",
    "MultiInstanceConfig",
    "MultiInstanceMetric",
    "MultiInstanceProcessor",
    "MultiInstanceTrainer",
    "MultiInstanceTrainingArguments",
    "load_export",
    "read_bags",
    "register_fusion",
    "starter_path",
]

# Scoring needs none of these, and they are slow to import.
_ON_FIRST_USE = {
    "MultiInstanceCollator": ".training.collator",
    "MultiInstanceMetric": ".evaluation.metric",
    "MultiInstanceTrainer": ".training.trainer",
    "MultiInstanceTrainingArguments": ".training.arguments",
    "load_export": ".inference.exported",
    "read_bags": ".data.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_ON_FIRST_USE[name], __name__), name)


AutoConfig.register(MultiInstanceConfig.model_type, MultiInstanceConfig)
AutoModel.register(MultiInstanceConfig, BertForMultiInstanceClassification)
AutoProcessor.register(MultiInstanceConfig, MultiInstanceProcessor)
PIPELINE_REGISTRY.register_pipeline(TASK, MultiInstancePipeline, pt_model=AutoModel, type="text")

# Saving then copies the model's code beside its weights, for `trust_remote_code`.
MultiInstanceConfig.register_for_auto_class()
BertForMultiInstanceClassification.register_for_auto_class("AutoModel")
MultiInstanceProcessor.register_for_auto_class()
