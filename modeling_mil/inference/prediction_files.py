"""Reading back what `mil predict` wrote."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..data.files import refuse_queue
from ..errors import InputError
from ..fast_json import from_json
from ..model.flags import Policy
from ..model.prediction import Message, ModelPolicy, Prediction
from .policy import check_categories
from .reflagging import Reflagged, for_share

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SavedPredictions:
    """The predictions in a file, which is read anew each time that they are iterated."""

    path: Path

    def __iter__(self) -> Iterator[Prediction]:
        return _predictions(self.path)

    def under(self, policy: Policy, share: float | None) -> Iterable[Prediction]:
        """Flag the predictions anew.

        With an empty policy and no share, they keep the flags that they were saved with.
        """
        if policy == Policy() and share is None:
            return self
        if any(part.harmless for part in policy.parts):
            raise InputError(
                "The policy's `harmless` changes what the model reads, so saved predictions can't take it. "
                "Score again with `mil predict --policy`."
            )
        if first := next(iter(self), None):
            check_categories(policy, first["instances"][0].get("categories", ()))
            if "screened" in first["instances"][0]:
                logger.warning(
                    "%s was scored with --screen, so its low scores are guesses, and those messages are "
                    "never flagged by a score. For a lower threshold or a new category, score the export "
                    "again.",
                    self.path,
                )
        return Reflagged(self, policy if share is None else for_share(self, policy, share))


def _predictions(path: Path) -> Iterator[Prediction]:
    refuse_queue(path)
    done = 0
    try:
        for bag in _records(path):
            instances = [{"flagged_by": []} | _checked(instance, "text") for instance in bag["instances"]]
            if not instances:
                raise ValueError
            model_policy = bag.get("model_policy") or _policy_shown_by(instances)
            yield _checked(bag, "id") | {"instances": instances, "model_policy": model_policy}
            done += 1
    except OSError as error:
        raise InputError(f"{path} can't be read ({error}). Check the path.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(
            f"{path}, record {done + 1}: not a prediction. Give a .jsonl or .parquet file from `mil predict`."
        ) from error


def _policy_shown_by(messages: list[Message]) -> ModelPolicy:
    """Infer thresholds that leave the flags as they are, for a record that does not give its model's."""
    threshold = min(
        (message["score"] for message in messages if message["flagged"]), default=2.0
    )  # none reaches it
    return {"threshold": threshold, "bag_threshold": 0.0, "consistent_flags": True}


def _records(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        if path.suffix.lower() == ".parquet":
            import pyarrow.parquet as pq  # slow to import, and large

            yield from (row for batch in pq.ParquetFile(file).iter_batches(2048) for row in batch.to_pylist())
        else:
            yield from (from_json(line) for line in file if line.strip())


def _checked(record: dict[str, Any], name: str) -> Any:
    if not (
        isinstance(record[name], str) and isinstance(record["flagged"], bool) and 0 <= record["score"] <= 1
    ):
        raise ValueError
    return {key: value for key, value in record.items() if value is not None}
