"""SOLID (Rosenthal et al. 2021), from the user's own copy, with each tweet as a bag of one."""

import csv
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import datasets

from .bag_records import Message, bag_features, bag_record
from .errors import SourceError
from .sources import source_folders

DESCRIPTION = """\
SOLID's tweets, each a bag of one. In sub-task A a label of 1 is offensive, and in B it is targeted.

- **Source:** SOLID (Rosenthal et al. 2021), from a copy supplied by whoever built this.
- **Labelled by:** models. SOLID is **model-labelled**, and its `average` confidence is cut at a threshold.
- **Terms:** those of that copy.
"""


@dataclass
class SolidConfig(datasets.BuilderConfig):
    """The config's name is the sub-task.

    Args:
        cut: An `average` from here up is offensive in A, and untargeted in B.
        max_std: Leave out rows whose `std` is above this.
        validation_share: Held out by a hash of the text.
    """

    cut: float = 0.5
    max_std: float | None = None
    validation_share: float = 0.001


class Solid(datasets.GeneratorBasedBuilder):
    """Streams the dataset `solid`."""

    VERSION = datasets.Version("1.0.0")
    BUILDER_CONFIG_CLASS = SolidConfig
    BUILDER_CONFIGS = [SolidConfig("a"), SolidConfig("b", validation_share=0.02)]
    DEFAULT_CONFIG_NAME = "a"

    def _info(self) -> datasets.DatasetInfo:
        return datasets.DatasetInfo(description=DESCRIPTION, features=bag_features())

    def _split_generators(self, dl_manager: Any) -> list[datasets.SplitGenerator]:
        path = _find_copy(f"task_{self.config.name}_distant.tsv", self.config.data_dir)
        next(_rows(path), None)  # a bad header stops here
        return [
            datasets.SplitGenerator(name, gen_kwargs={"path": path, "held_out": name == "validation"})
            for name in ("train", "validation")
        ]

    def _generate_examples(self, path: str, held_out: bool) -> Iterator[tuple[int, Any]]:
        config = self.config
        for line, tweet_id, text, average, spread in _rows(path):
            lot = zlib.crc32(text.encode()) / 2**32
            if (lot < config.validation_share) == held_out and (
                config.max_std is None or spread <= config.max_std
            ):
                label = (average >= config.cut) == (config.name == "a")
                yield line, bag_record(tweet_id, [Message(tweet_id, text, int(label))])


def _find_copy(file: str, data_dir: str | None) -> str:
    for folder in source_folders("solid", data_dir):
        if (folder / file).is_file():
            return str(folder / file)
    raise SourceError(f"SOLID can't be downloaded. Put your {file} in --data_dir or in $MIL_DATA_DIR/solid/.")


def _rows(path: str) -> Iterator[tuple[int, str, str, float, float]]:
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        try:
            if "text" not in (rows.fieldnames or []):
                raise SourceError(
                    f"{path} has no `text` column. SOLID's public release holds only tweet ids and scores, "
                    "as Twitter's terms limit sharing tweets. Fetch the texts by id, and add the column."
                )
            for row in rows:
                yield rows.line_num, row["id"], row["text"], float(row["average"]), float(row["std"])
        except SourceError:
            raise
        except (ValueError, TypeError, KeyError, csv.Error) as error:
            raise SourceError(
                f"{path}, line {rows.line_num}: not tab-separated UTF-8 with id, text, average and std. "
                "Mend the line, or remove it."
            ) from error
