"""Text that nobody labelled: everyday traffic, and translations that carry a teacher's scores across."""

import csv
import re
import zlib
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

import pandas as pd

from ..public_files import files_in, public_file, table

TATOEBA_LANGUAGES = {
    **{"ara": "ar", "cmn": "zh", "deu": "de", "fra": "fr", "hin": "hi", "ind": "id", "ita": "it"},
    **{"jpn": "ja", "kor": "ko", "nld": "nl", "pol": "pl", "por": "pt", "rus": "ru", "spa": "es"},
    **{"tur": "tr", "ukr": "uk"},
}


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


def _irc() -> list[str]:
    logs = map(_text, files_in("irc"))
    return [text for log in logs for text in re.findall(r"^\[..:..\] <\S+> +(.+)", log, re.MULTILINE)]


ORDINARY: dict[str, Callable[[], list[str]]] = {
    "Twitch": _twitch,
    "Discord": _discord,
    "Reddit": _reddit,
    "support": _support,
    "Ubuntu IRC": _irc,
}


def _split(text: str) -> str:
    """A hash of the text gives half of all texts to `test`, and a tenth of the rest to `validation`."""
    part = zlib.crc32(text.encode()) % 20
    if part % 2:
        return "test"
    return "train" if part else "validation"


def ordinary_rows() -> pd.DataFrame:
    """English everyday traffic, nearly all of it harmless."""
    parts = [pd.DataFrame({"text": read(), "source": name}) for name, read in ORDINARY.items()]
    rows = pd.concat(parts, ignore_index=True)
    return rows.assign(split=rows.text.map(_split))


def translations() -> pd.DataFrame:
    """Sentences beside their `english`. Half of Tatoeba's are kept for measuring."""
    rows = pd.DataFrame([*_subtitles(), *_tatoeba()], columns=["english", "text", "language", "source"])
    rows["split"] = rows.text.map(_split).where(rows.source == "Tatoeba", "train")
    # Lengths that are far apart give away a misaligned subtitle.
    ratio = rows.text.map(lambda text: len(text.encode())) / rows.english.str.len()
    is_aligned = ratio.between(0.5, 2.8) | (rows.source == "Tatoeba")
    return rows[is_aligned].drop_duplicates("text")


def _subtitles() -> Iterator[tuple[str, ...]]:
    for name in files_in("parallel/subtitles"):
        language = name.partition("pairs-")[2][:2]
        for line in _text(name).splitlines():
            cells = line.split("\t")
            if len(cells) == 6 and cells[0].startswith("en/") and cells[4].strip():  # the rest are Danish
                yield cells[4], cells[5], language, "subtitles"


def _tatoeba() -> Iterator[tuple[str, ...]]:
    for name in files_in("parallel/tatoeba"):
        stem, _, code = name.rpartition(".")
        if code in TATOEBA_LANGUAGES:
            pairs = zip(_text(f"{stem}.eng").splitlines(), _text(name).splitlines(), strict=True)
            for english, text in pairs:
                yield english, text, TATOEBA_LANGUAGES[code], "Tatoeba"
    korean = table("parallel/tatoeba_ko/kor.txt", sep="\t", header=None, quoting=csv.QUOTE_NONE)
    for english, text in zip(korean[0], korean[1], strict=True):
        yield english, text, "ko", "Tatoeba"
