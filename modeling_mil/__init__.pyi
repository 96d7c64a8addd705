from .adaptation.adapting import adapt as adapt
from .data.reading import read_bags as read_bags
from .evaluation.metric import MultiInstanceMetric as MultiInstanceMetric
from .hub.starter import starter_path as starter_path
from .inference.exported_model import load_export as load_export
from .inference.loading import load as load
from .model.bag_layout import BagLayout as BagLayout
from .model.configuration import MultiInstanceConfig as MultiInstanceConfig
from .model.fusion import FusionHead as FusionHead
from .model.fusion import Logits as Logits
from .model.fusion import register_fusion as register_fusion
from .model.modeling import BertForMultiInstanceClassification as BertForMultiInstanceClassification
from .model.processing import MultiInstanceProcessor as MultiInstanceProcessor
from .training.arguments import MultiInstanceTrainingArguments as MultiInstanceTrainingArguments
from .training.collator import MultiInstanceCollator as MultiInstanceCollator
from .training.trainer import MultiInstanceTrainer as MultiInstanceTrainer

__version__: str
