"""The flags of `mil train` that choose the model and the data."""

from dataclasses import dataclass

from ..data.options import option
from ..model.configuration import POOLINGS
from .arguments import SWITCH

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
BASE_ENCODER = "google-bert/bert-base-uncased"


@dataclass
class ModelArguments:
    """What is left out keeps the config's default, or a checkpoint's own value."""

    model_name_or_path: str | None = option(
        None, "An encoder, or a trained model to go on from. Default: MiniLM on a CPU, BERT-base on a GPU."
    )
    fusion: str | None = option(None, "The head. Default: score_noisy_or.")
    fusion_settings: str | None = option(None, """The head's settings, as JSON: '{"lam": 0.9}'.""")
    fusion_file: str | None = option(None, "A Python file that registers a head of your own.")
    pooling: str | None = option(None, "Tokens to one vector. Default: first.", choices=POOLINGS)
    window: int | None = option(None, "Longer texts are read in windows of this many tokens.")
    tokens_per_pass: int | None = option(None, "Lower it to save memory. Default: 4096.")
    unpadded: bool | None = option(None, "False takes the padded reference path.", **SWITCH)
    consistent_flags: bool | None = option(
        None, "False flags the two levels apart, as the paper does.", **SWITCH
    )


@dataclass
class DataArguments:
    dataset_name: str | None = option(None, "A built-in name, a folder or a Hub id. Default: olid_bags.")
    data_dir: str | None = option(None, "Raw files, for a built-in dataset that has to be built.")
    train_file: str | None = option(None, "Your own labelled conversations.")
    validation_file: str | None = option(None, "Default: a share of the training bags is held out.")
    validation_share: float = option(0.1, "The share of each class to hold out.")
    streaming: bool = option(False, "Stream the training split of --dataset_name. Needs --max_steps.")
