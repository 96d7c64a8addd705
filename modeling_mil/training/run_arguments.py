"""The flags of `mil train` that choose the model and the data."""

from dataclasses import dataclass

from ..data.options import option
from ..hub.files import OFFENSIVE_LABEL_HELP
from ..model.configuration import POOLINGS
from ..model.corpus_features import KINDS
from .arguments import SWITCH

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NO_ENCODER = "none"
BASE_ENCODER = "google-bert/bert-base-uncased"


@dataclass
class ModelArguments:
    """What is left out keeps the config's default, or a checkpoint's own value."""

    model_name_or_path: str | None = option(
        None,
        "An encoder, a trained model or a stock classifier to go on from, or `none` for TF-IDF alone. "
        "Default: MiniLM on a CPU, BERT-base on a GPU.",
    )
    offensive_label: list[str] | None = option(None, OFFENSIVE_LABEL_HELP)
    fusion: str | None = option(None, "The head. Default: score_noisy_or.")
    fusion_settings: str | None = option(None, """The head's settings, as JSON: '{"lam": 0.9}'.""")
    fusion_file: str | None = option(None, "A Python file that registers a head of your own.")
    corpus_features: list[str] | None = option(
        None, "Join these to the encoder's vector.", choices=KINDS, action="extend"
    )
    pooling: str | None = option(
        None, "Tokens to one vector. Default: first, or attention for long bags.", choices=POOLINGS
    )
    encoder_layers: int | None = option(
        None, "Keep this many of the encoder's layers. Default: all, or two thirds for long bags."
    )
    window: int | None = option(None, "Longer texts are read in windows of this many tokens.")
    tokens_per_pass: int | None = option(None, "Lower it to save memory. Default: 4096, or 16384 on a GPU.")
    unpadded: bool | None = option(None, "False takes the padded reference path.", **SWITCH)
    consistent_flags: bool | None = option(
        None, "False flags the two levels apart, as the paper does.", **SWITCH
    )

    def name(self, on_cpu: bool) -> str:
        """Give the model to start from: the one that was named, or the default for the hardware."""
        return self.model_name_or_path or (SMALL_ENCODER if on_cpu else BASE_ENCODER)


@dataclass
class DataArguments:
    dataset_name: str | None = option(
        None, "A built-in name, a folder or a Hub id. Default: olid_bags.", reads=True
    )
    dataset_config_name: str | None = option(
        None, "Of a dataset that has several: a or b for olid and solid."
    )
    data_dir: str | None = option(None, "Raw files, for a built-in dataset that has to be built.")
    train_file: str | None = option(None, "Your own labelled conversations.", reads=True)
    validation_file: str | None = option(
        None, "Default: a share of the training bags is held out.", reads=True
    )
    decisions: list[str] | None = option(
        None, "Files from the review page. They add a loss.", reads=True, action="extend"
    )
    validation_share: float = option(0.1, "The share of each class to hold out.")
    streaming: bool = option(False, "Stream the training split of --dataset_name. Needs --max_steps.")
    max_train_samples: int | None = option(None, "Train on a seeded sample of this many bags.")
    solid_cut: float = option(0.5, "SOLID's `average` from which a tweet is offensive, or in b untargeted.")
    solid_max_std: float | None = option(None, "Leave out SOLID's rows whose `std` is above this.")

    def __post_init__(self) -> None:
        self.streaming = self.streaming or self.dataset_name == "solid"
