"""Find offensive messages when only whole conversations are labelled.

Importing this package registers its classes with transformers.
"""

from transformers import AutoConfig, AutoModel, AutoProcessor

from .model.configuration import MultiInstanceConfig
from .model.modeling import BertForMultiInstanceClassification
from .model.processing import MultiInstanceProcessor

AutoConfig.register(MultiInstanceConfig.model_type, MultiInstanceConfig)
AutoModel.register(MultiInstanceConfig, BertForMultiInstanceClassification)
AutoProcessor.register(MultiInstanceConfig, MultiInstanceProcessor)
