"""`pipeline("multi-instance-classification")`."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

from transformers import Pipeline

from ..model.errors import ModelError
from ..model.scoring import BATCH_SIZE, score_bags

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

    def _sanitize_parameters(self, precision: str | None = None, **unknown: Any) -> tuple[Any, Any, Any]:
        if unknown:
            raise ModelError(f"Unknown argument {next(iter(unknown))!r}. Use batch_size or precision.")
        return {}, {"precision": precision} if precision else {}, {}

    def preprocess(self, input_: Any, **unused: Any) -> Any:
        return [[input_] if isinstance(input_, str) else input_]

    def _forward(self, bags: Any, **settings: Any) -> Iterator[dict[str, Any]]:  # type: ignore[override]
        return score_bags(self.model, bags, **settings)

    def postprocess(self, model_outputs: Any, **unused: Any) -> Any:
        return next(model_outputs)

    def save_pretrained(self, save_directory: str | PathLike[str], **kwargs: Any) -> None:
        """Save the model alone. A saved pipeline would demand `trust_remote_code` of everyone."""
        self.model.save_pretrained(save_directory, **kwargs)
