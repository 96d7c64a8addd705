"""Text that nobody labelled: everyday traffic, and translations that carry a teacher's scores across."""

import csv
import re
import zlib
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

import pandas as pd

from ..public_files import files_in, public_file, table


def _text(name: str) -> str:
    return public_file(name).read_text(encoding="utf-8")


def _twitch() -> list[str]:
    logs = map(_text, files_in("ordinary/twitch"))
    return [text for log in logs for text in re.findall(r"PRIVMSG #\S+ :(.+)", log)]


def _discord() -> list[str]:
    logs = (ElementTree.parse(public_file(name)) for name in files_in("ordinary/discord"))
    return [message.text for log in logs for message in log.iter("text") if message.text]


def _reddit() -> list[str]:
    return list(table("ordinary/reddit/train.tsv", header=None)[0])


def _support() -> list[str]:
    return [text for name in files_in("ordinary/support") for text in table(name).text]


ORDINARY: dict[str, Callable[[], list[str]]] = {
    "Twitch": _twitch,
    "Discord": _discord,
    "Reddit": _reddit,
    "support": _support,
}


def ordinary_rows() -> pd.DataFrame:
    """A hash of the text gives half of each to `test`, and a tenth of the rest to `validation`."""
    rows = pd.concat([pd.DataFrame({"text": read(), "source": name}) for name, read in ORDINARY.items()])
    part = rows.text.map(lambda text: zlib.crc32(text.encode()) % 20)
    split = part.map(lambda own: "test" if own % 2 else "train" if own else "validation")
    return rows.assign(split=split).reset_index(drop=True)


def translations() -> pd.DataFrame:
    rows = pd.DataFrame([*_subtitles(), *_tatoeba()], columns=["english", "text", "file", "source"])
    # Lengths that are far apart give away a misaligned pair.
    ratio = rows.text.map(lambda text: len(text.encode())) / rows.english.str.len()
    return rows[ratio.between(0.5, 2.8)].drop_duplicates("text").reset_index(drop=True)


def _subtitles() -> Iterator[tuple[str, ...]]:
    for name in files_in("parallel/subtitles"):
        for cells in (line.split("\t") for line in _text(name).splitlines()):
            if len(cells) == 6 and cells[0].startswith("en/") and cells[4].strip():  # the rest are Danish
                yield cells[4], cells[5], name, "subtitles"


def _tatoeba() -> Iterator[tuple[str, ...]]:
    for name in files_in("parallel/tatoeba"):
        if not name.endswith(".eng"):
            english = _text(f"{name.rpartition('.')[0]}.eng")
            for pair in zip(english.splitlines(), _text(name).splitlines(), strict=True):
                yield *pair, name, "Tatoeba"
    name = "parallel/tatoeba_ko/kor.txt"
    for cells in table(name, sep="\t", header=None, quoting=csv.QUOTE_NONE).itertuples(index=False):
        yield cells[0], cells[1], name, "Tatoeba"
