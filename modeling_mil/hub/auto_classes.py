"""Importing this tells transformers' Auto classes and `pipeline` about our model."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoProcessor
from transformers.pipelines import PIPELINE_REGISTRY

from ..model.configuration import MultiInstanceConfig
from ..model.modeling import BertForMultiInstanceClassification
from ..model.pipeline import TASK, MultiInstancePipeline
from ..model.processing import MultiInstanceProcessor

AutoConfig.register(MultiInstanceConfig.model_type, MultiInstanceConfig)
AutoModel.register(MultiInstanceConfig, BertForMultiInstanceClassification)
AutoModelForSequenceClassification.register(MultiInstanceConfig, BertForMultiInstanceClassification)
AutoProcessor.register(MultiInstanceConfig, MultiInstanceProcessor)
PIPELINE_REGISTRY.register_pipeline(TASK, MultiInstancePipeline, pt_model=AutoModel, type="text")

# Saving then copies the model's code beside its weights, for `trust_remote_code`.
MultiInstanceConfig.register_for_auto_class()
BertForMultiInstanceClassification.register_for_auto_class("AutoModel")
MultiInstanceProcessor.register_for_auto_class()
