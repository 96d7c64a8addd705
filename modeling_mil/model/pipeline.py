"""`pipeline("multi-instance-classification")`."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any, cast

from transformers import Pipeline

from .errors import ModelError
from .modeling import BertForMultiInstanceClassification
from .precision import has_accelerator
from .prediction import Prediction
from .scoring import BATCH_SIZE, score_bags
from .torch_backends import torch_backend

TASK = "multi-instance-classification"


class MultiInstancePipeline(Pipeline):
    """Gives the records of `model.predict`.

    One record, or one string, gives one prediction. A list gives a list. A generator or a `Dataset`
    gives an iterator.
    """

    # The model brings its own processor.
    _load_processor: Any = False
    _load_tokenizer: Any = False
    _load_image_processor: Any = False
    _load_video_processor: Any = False
    _load_feature_extractor: Any = False

    def __init__(self, *args: Any, device: Any = None, **kwargs: Any) -> None:
        # Left to itself, transformers would pick Apple's MPS, which is untried.
        is_placed = device is not None or has_accelerator() or hasattr(kwargs.get("model"), "hf_device_map")
        super().__init__(*args, device=device if is_placed else "cpu", **kwargs)  # type: ignore[misc, arg-type]

    def __call__(self, inputs: Any, batch_size: int | None = None, **kwargs: Any) -> Any:  # type: ignore[override]
        settings = self._forward_params | self._sanitize_parameters(**kwargs)[1]
        settings["batch_size"] = batch_size or self._batch_size or BATCH_SIZE
        if isinstance(inputs, str | Mapping):
            return self.run_single(inputs, {}, settings, {})
        if not isinstance(inputs, list | tuple):
            return self._forward(inputs, **settings)
        if inputs and isinstance(inputs[0], str):
            raise ModelError(
                "A list of strings could be one bag or several. Write pipe({'texts': ['a', 'b']}) for "
                "one, or pipe([['a'], ['b']]) for two."
            )
        return list(self._forward(inputs, **settings))

    def _sanitize_parameters(self, **settings: Any) -> tuple[Any, Any, Any]:
        if unknown := sorted(settings.keys() - {"precision", "highlights"}):
            raise ModelError(f"Unknown argument {unknown[0]!r}. Use batch_size, precision or highlights.")
        return {}, {name: value for name, value in settings.items() if value is not None}, {}

    def preprocess(self, input_: Any, **unused: Any) -> Any:
        """Make a list of one bag."""
        return [[input_] if isinstance(input_, str) else input_]

    def _forward(self, bags: Any, precision: str = "auto", **settings: Any) -> Iterator[Prediction]:  # type: ignore[override]
        model = cast(BertForMultiInstanceClassification, self.model)
        return score_bags(torch_backend(model, precision).scores, model.config.settings(), bags, **settings)

    def postprocess(self, model_outputs: Any, **unused: Any) -> Any:
        """Give the one bag's prediction."""
        return next(model_outputs)

    def save_pretrained(self, save_directory: str | PathLike[str], **kwargs: Any) -> None:
        """Save the model alone. A saved pipeline would demand `trust_remote_code` of everyone."""
        self.model.save_pretrained(save_directory, **kwargs)
