"""The public sets of other languages, as rows of the shape that `sources` gives."""

import csv
import re
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..public_files import files_in, public_file, table
from .sources import WORSE_KINDS, Source, by_hash, general, labelled, only_if

SWEARING = 0.4  # the overall label of swearing that attacks nobody
UNQUOTED: dict[str, Any] = {"sep": "\t", "header": None, "quoting": csv.QUOTE_NONE}


def _table(name: str, **settings: Any) -> pd.DataFrame:
    return table(f"languages/{name}", **settings)


def _lines(name: str) -> list[str]:
    return public_file(f"languages/{name}").read_text(encoding="utf-8").rstrip("\n").split("\n")


def _training(text: pd.Series, offensive: Any, **labels: Any) -> pd.DataFrame:
    return general(text, by_hash(text), offensive, **labels)


def _with_swearing(text: pd.Series, abuse: pd.Series, swearing: pd.Series, **labels: Any) -> pd.DataFrame:
    """For a set whose people told abuse from a bare swear word."""
    none = dict.fromkeys(WORSE_KINDS, only_if(~abuse, 0))
    offensive = np.where(abuse, 1, SWEARING * swearing)
    return labelled(text, by_hash(text), offensive=offensive, **none | labels)


def spanish() -> pd.DataFrame:
    rows = _table("es_offendes/test_set.tsv")
    swearing, abuse = rows.label == "NOE", rows.label.isin(["OFP", "OFG"])
    labels = {"insult": abuse, "profanity": np.where(abuse, np.nan, swearing)}
    return _with_swearing(rows.comment, abuse, swearing, **labels)


def portuguese() -> pd.DataFrame:
    rows = _table("pt_toldbr/ToLD-BR.csv")
    rows = rows[rows.drop(columns="text").max(axis=1) != 1]
    hate = rows[["homophobia", "racism", "misogyny", "xenophobia"]].max(axis=1) >= 2
    labels = {"insult": rows.insult / 3, "hate": hate, "profanity": only_if(rows.obscene >= 2, 1)}
    return _with_swearing(rows.text, hate | (rows.insult >= 2), rows.obscene >= 2, **labels)


def _mlma(language: str) -> pd.DataFrame:
    with zipfile.ZipFile(public_file("languages/mlma/hate_speech_mlma.zip")) as archive:
        rows = pd.read_csv(archive.open(f"hate_speech_mlma/{language}_dataset.csv"))
    return rows[(rows.sentiment == "normal") | ~rows.sentiment.str.contains("normal")]


def french() -> pd.DataFrame:
    rows = _mlma("fr")
    return _training(rows.tweet, rows.sentiment != "normal")


def german() -> pd.DataFrame:
    rows = pd.concat([table(name, **UNQUOTED) for name in files_in("languages/de_germeval2018")])
    rows = rows.reset_index(drop=True)
    text, abuse = rows[0].str.replace("|LBR|", "\n"), rows[2].isin(["INSULT", "ABUSE"])
    insult = np.where(rows[2] == "ABUSE", np.nan, abuse)
    return _with_swearing(text, abuse, rows[2] == "PROFANITY", insult=insult)


def russian() -> pd.DataFrame:
    rows = _table("ru_2ch/labeled.csv.zip")
    return _training(rows.comment, rows.toxic)


def ukrainian() -> pd.DataFrame:
    """Its offence is mostly swearing, so it gets less than a whole label."""
    texts, toxic = (
        pd.concat([_table(f"uk_textdetox/uk_{side}_{part}.csv") for part in ("train", "val", "test")])
        for side in "Xy"
    )
    label = toxic.toxic.to_numpy()
    return _training(texts.text.reset_index(drop=True), 0.8 * label, profanity=0.9 * label)


def turkish() -> pd.DataFrame:
    rows = _table("tr_offenseval/offenseval-tr-training-v1.tsv", **UNQUOTED)
    return _training(rows[1], rows[2] == "OFF")


def arabic() -> pd.DataFrame:
    parts = [table(name, quoting=csv.QUOTE_NONE) for name in files_in("languages/ar_offenseval")]
    rows = pd.concat(parts, ignore_index=True)
    return _training(rows.tweet.str.replace("<LF>", "\n"), rows.subtask_a == "OFF")


def hindi() -> pd.DataFrame:
    rows = _table("hi_macd/hindi_val.csv")
    return _training(rows.text, rows.label == 0)


def romanised_hindi() -> pd.DataFrame:
    parts = [table(name, header=None) for name in files_in("languages/hi_trac1")]
    rows = pd.concat(parts, ignore_index=True)
    rows = rows[rows[2] != "CAG"]
    return _training(rows[1], 0.85 * (rows[2] == "OAG"))  # aggression is wider than abuse


def chinese() -> pd.DataFrame:
    rows = _table("zh_cold/dev.csv")
    return _training(rows.TEXT, rows.label)


def korean() -> pd.DataFrame:
    rows = pd.concat(map(table, files_in("languages/ko_beep")), ignore_index=True)
    return _training(rows.comments, rows.hate.map({"none": 0, "offensive": 0.7, "hate": 1}))


def polish() -> pd.DataFrame:
    texts, tags = (pd.Series(_lines(f"pl_poleval/train_{part}_1.txt")) for part in ("text", "tags"))
    return _training(texts, tags.astype(int))


LANGUAGE_SOURCES = {
    "OffendES": Source(spanish, 4500, "Plaza-del-Arco et al. 2021", "none stated"),
    "ToLD-BR": Source(portuguese, 3500, "Leite et al. 2020", "CC BY-SA 4.0"),
    "MLMA, French": Source(french, 2000, "Ousidhoum et al. 2019", "MIT"),
    "GermEval 2018": Source(german, 5500, "Wiegand et al. 2018", "CC BY 4.0"),
    "2ch and Pikabu": Source(russian, 6500, "Belchikov 2019", "thought to be non-commercial"),
    "TextDetox, Ukrainian": Source(ukrainian, 3000, "Dementieva et al. 2024", "none stated"),
    "OffensEval, Turkish": Source(turkish, 8000, "Çöltekin 2020", "none stated"),
    "OffensEval, Arabic": Source(arabic, 3000, "Mubarak et al. 2020", "none stated"),
    "MACD, Hindi": Source(hindi, 5000, "Gupta et al. 2022", "research only"),
    "TRAC-1": Source(romanised_hindi, 2500, "Kumar et al. 2018", "CC BY-NC-SA 4.0"),
    "COLD": Source(chinese, 3000, "Deng et al. 2022", "Apache-2.0"),
    "BEEP!": Source(korean, 7000, "Moon et al. 2020", "CC BY-SA 4.0"),
    "PolEval 2019": Source(polish, 2200, "Ptaszynski et al. 2019", "none stated"),
}


class Measure(NamedTuple):
    language: str
    read: Callable[[], tuple[Any, Any]]  # the texts, and which are offensive
    citation: str
    is_core: bool = True  # one of the eight whose mean the card gives


def _columns(name: str, text: str, offensive: Callable[[Any], Any], **settings: Any) -> Any:
    def read() -> tuple[Any, Any]:
        rows = _table(name, **settings)
        return rows[text], offensive(rows)

    return read


def _indonesian() -> tuple[Any, Any]:
    rows = _table("id_multilabel/re_dataset.csv", encoding="latin-1")
    return rows.Tweet.map(lambda text: re.sub(r"\\x\w\w|\\n", " ", text)), rows.HS | rows.Abusive


def _turkish_test() -> tuple[Any, Any]:
    rows = _table("tr_offenseval/offenseval-tr-testset-v1.tsv", **UNQUOTED)
    labels = _table("tr_offenseval/offenseval-tr-labela-v1.tsv", sep=",", header=None, index_col=0)[1]
    return rows[1], rows[0].map(labels) == "OFF"


def _arabic_test() -> tuple[Any, Any]:
    rows = _mlma("ar")
    return rows.tweet, rows.sentiment != "normal"


def _polish_test() -> tuple[Any, Any]:
    return _lines("pl_poleval/test_text_1.txt"), [*map(int, _lines("pl_poleval/test_tags_1.txt"))]


MEASURES = {
    "ToxiFrench": Measure(
        "fr", _columns("fr_toxifrench/ToxiFrenchBalanced.csv", "content", lambda r: r.label), "Delaval 2025"
    ),
    "GermEval 2021": Measure(
        "de",
        _columns("de_germeval2021/GermEval21_TrainData.csv", "comment_text", lambda r: r.Sub1_Toxic),
        "Risch et al. 2021",
    ),
    "YouTube comments": Measure(
        "ru", _columns("ruuk_youtube/labled.csv", "text", lambda r: r.abusive), "Andrusyak et al. 2018"
    ),
    "K-MHaS": Measure(
        "ko",
        _columns("ko_kmhas/kmhas_valid.txt", "document", lambda r: r.label.astype(str) != "8", sep="\t"),
        "Lee et al. 2022",
    ),
    "Indonesian tweets": Measure("id", _indonesian, "Ibrohim and Budi 2019"),
    "Japanese toxicity": Measure(
        "ja",
        _columns("ja_inspection/subset.csv", "text", lambda r: r.Toxic + r["Very Toxic"] > r["Not Toxic"]),
        "Kobayashi et al. 2023",
    ),
    "OffensEval's test": Measure("tr", _turkish_test, "Çöltekin 2020"),
    "MACD's test": Measure(
        "hi", _columns("hi_macd/hindi_test.csv", "text", lambda r: r.label == 0), "Gupta et al. 2022"
    ),
    "MLMA": Measure("ar", _arabic_test, "Ousidhoum et al. 2019", False),
    "COLD's test": Measure(
        "zh", _columns("zh_cold/test.csv", "TEXT", lambda r: r.label), "Deng et al. 2022", False
    ),
    "PolEval's test": Measure("pl", _polish_test, "Ptaszynski et al. 2019", False),
}


def measuring_rows(name: str) -> pd.DataFrame:
    texts, labels = MEASURES[name].read()
    return pd.DataFrame({"text": texts, "label": labels}).dropna().astype({"label": int})
