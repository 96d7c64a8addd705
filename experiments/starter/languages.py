"""The public sets of other languages, as rows of the shape that `sources` gives."""

import csv
import re
import zipfile
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..public_files import files_in, public_file, table
from .sources import SWEARING, WORSE_KINDS, Source, by_hash, general, labelled, only_if

UNQUOTED: dict[str, Any] = {"sep": "\t", "header": None, "quoting": csv.QUOTE_NONE}


def _table(name: str, **settings: Any) -> pd.DataFrame:
    return table(f"languages/{name}", **settings)


def _lines(name: str) -> list[str]:
    return public_file(f"languages/{name}").read_text(encoding="utf-8").rstrip("\n").split("\n")


def _training(language: Any, text: pd.Series, offensive: Any, **labels: Any) -> pd.DataFrame:
    return general(text, by_hash(text), offensive, language=language, **labels)


def _with_swearing(text: pd.Series, abuse: pd.Series, swearing: pd.Series, **labels: Any) -> pd.DataFrame:
    """For a set whose people told abuse from a bare swear word."""
    none = dict.fromkeys(WORSE_KINDS, only_if(~abuse, 0))
    offensive = np.where(abuse, 1, SWEARING * swearing)
    return labelled(text, by_hash(text), offensive=offensive, **none | labels)


def spanish() -> pd.DataFrame:
    rows = _table("es_offendes/test_set.tsv")
    swearing = rows.label == "NOE"
    abuse = rows.label.isin(["OFP", "OFG"])
    labels = {"insult": abuse, "profanity": np.where(abuse, np.nan, swearing)}
    return _with_swearing(rows.comment, abuse, swearing, language="es", **labels)


def portuguese() -> pd.DataFrame:
    rows = _table("pt_toldbr/ToLD-BR.csv")
    rows = rows[rows.drop(columns="text").max(axis=1) != 1]
    hate = rows[["homophobia", "racism", "misogyny", "xenophobia"]].max(axis=1) >= 2
    labels = {"insult": rows.insult / 3, "hate": hate, "profanity": only_if(rows.obscene >= 2, 1)}
    return _with_swearing(rows.text, hate | (rows.insult >= 2), rows.obscene >= 2, language="pt", **labels)


def _mlma(language: str) -> pd.DataFrame:
    with zipfile.ZipFile(public_file("languages/mlma/hate_speech_mlma.zip")) as archive:
        rows = pd.read_csv(archive.open(f"hate_speech_mlma/{language}_dataset.csv"))
    return rows[(rows.sentiment == "normal") | ~rows.sentiment.str.contains("normal")]


def french() -> pd.DataFrame:
    rows = _mlma("fr")
    return _training("fr", rows.tweet, rows.sentiment != "normal")


def german() -> pd.DataFrame:
    rows = pd.concat([table(name, **UNQUOTED) for name in files_in("languages/de_germeval2018")])
    rows = rows.reset_index(drop=True)
    text = rows[0].str.replace("|LBR|", "\n")
    abuse = rows[2].isin(["INSULT", "ABUSE"])
    insult = np.where(rows[2] == "ABUSE", np.nan, abuse)
    return _with_swearing(text, abuse, rows[2] == "PROFANITY", language="de", insult=insult)


def ukrainian() -> pd.DataFrame:
    """Its offence is mostly swearing, so it gets less than a whole label."""
    texts, toxic = (
        pd.concat([_table(f"uk_textdetox/uk_{side}_{part}.csv") for part in ("train", "val", "test")])
        for side in "Xy"
    )
    label = toxic.toxic.to_numpy()
    return _training("uk", texts.text.reset_index(drop=True), 0.8 * label, profanity=0.9 * label)


def turkish() -> pd.DataFrame:
    rows = _table("tr_offenseval/offenseval-tr-training-v1.tsv", **UNQUOTED)
    return _training("tr", rows[1], rows[2] == "OFF")


def arabic() -> pd.DataFrame:
    parts = [table(name, quoting=csv.QUOTE_NONE) for name in files_in("languages/ar_offenseval")]
    rows = pd.concat(parts, ignore_index=True)
    return _training("ar", rows.tweet.str.replace("<LF>", "\n"), rows.subtask_a == "OFF")


def chinese() -> pd.DataFrame:
    rows = _table("zh_cold/dev.csv")
    return _training("zh", rows.TEXT, rows.label)


def korean() -> pd.DataFrame:
    rows = pd.concat(map(table, files_in("languages/ko_beep")), ignore_index=True)
    return _training("ko", rows.comments, rows.hate.map({"none": 0, "offensive": 0.7, "hate": 1}))


def polish() -> pd.DataFrame:
    texts, tags = (pd.Series(_lines(f"pl_poleval/train_{part}_1.txt")) for part in ("text", "tags"))
    return _training("pl", texts, tags.astype(int))


def jigsaw_languages() -> pd.DataFrame:
    """Spanish, French, Italian, Portuguese, Russian and Turkish."""
    rows = _table("jigsaw_multilingual/test.csv").merge(_table("jigsaw_multilingual/test_labels.csv"))
    return _training(rows.lang, rows.content, rows.toxic)


def german_hate() -> pd.DataFrame:
    """What is not hate may still be rude, so its overall label is a little above 0."""
    rows = _table("de_gahd/gahd.csv")
    split = rows.split.replace("dev", "validation")
    offensive = np.where(rows.label, 0.95, 0.1)
    return labelled(rows.text, split, language="de", hate=rows.label, offensive=offensive)


def spanish_news() -> pd.DataFrame:
    """Level 1 is left out, since it holds sarcasm."""
    rows = _table("es_detoxis/DATASET_DETOXIS.csv").query("toxicity_level != 1")
    return _training("es", rows.comment, rows.toxicity_level >= 2)


def arabic_news() -> pd.DataFrame:
    rows = pd.read_excel(public_file("languages/ar_mpold/mpold.xlsx"))
    return _training("ar", rows.Comment.astype(str), rows.Majority_Label == "Offensive")


def indonesian() -> pd.DataFrame:
    rows = pd.read_excel(public_file("languages/id_news/comments.xlsx"))
    without_mojibake = rows.Kalimat.astype(str).str.replace(r"[^\x00-\x7f]+", " ", regex=True)
    return _training("id", without_mojibake, rows.label > 1)


LANGUAGE_SOURCES = {
    "OffendES": Source(spanish, 3000, "Plaza-del-Arco et al. 2021", "none stated"),
    "DETOXIS": Source(spanish_news, 900, "IberLEF 2021", "none stated"),
    "ToLD-BR": Source(portuguese, 3000, "Leite et al. 2020", "CC BY-SA 4.0"),
    "MLMA, French": Source(french, 2400, "Ousidhoum et al. 2019", "MIT"),
    "GermEval 2018": Source(german, 7000, "Wiegand et al. 2018", "CC BY 4.0"),
    "GAHD": Source(german_hate, 2200, "Goldzycher et al. 2024", "CC BY 4.0"),
    "TextDetox, Ukrainian": Source(ukrainian, 4000, "Dementieva et al. 2024", "none stated"),
    "OffensEval, Turkish": Source(turkish, 8000, "Çöltekin 2020", "none stated"),
    "OffensEval, Arabic": Source(arabic, 2600, "Mubarak et al. 2020", "none stated"),
    "MPOLD": Source(arabic_news, 2000, "Chowdhury et al. 2020", "Apache-2.0"),
    "COLD": Source(chinese, 2400, "Deng et al. 2022", "Apache-2.0"),
    "BEEP!": Source(korean, 7000, "Moon et al. 2020", "CC BY-SA 4.0"),
    "PolEval 2019": Source(polish, 1700, "Ptaszynski et al. 2019", "none stated"),
    "Indonesian news": Source(indonesian, 2700, "Desrul and Romadhony 2019", "none stated"),
    "Jigsaw, six languages": Source(
        jigsaw_languages, 3300, "Jigsaw 2020, a sample", "labels CC0, text CC BY-SA (not confirmed)"
    ),
}


class Measure(NamedTuple):
    """A set that is only measured on."""

    language: str
    read: Callable[[], tuple[Any, Any]]  # the texts, and which are offensive
    citation: str
    is_core: bool = True  # one of the seven whose mean the card gives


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


def _spanish_test() -> tuple[Any, Any]:
    rows = pd.concat(map(table, files_in("languages/es_goldstd")), ignore_index=True)
    return rows.text, (rows.coder_1 == 1) & (rows.coder_2 == 1)


def _jigsaw_test(language: str) -> Measure:
    def read() -> tuple[Any, Any]:
        rows = _table("jigsaw_multilingual/validation.csv")
        rows = rows[rows.lang == language]
        return rows.feedback_text, rows.toxic

    return Measure(language, read, "Jigsaw 2020", is_core=False)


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
        "hi", _columns("hi_macd/hindi_test.csv", "text", lambda r: r.label == 0), "Gupta et al. 2022", False
    ),
    "MLMA": Measure("ar", _arabic_test, "Ousidhoum et al. 2019", False),
    "COLD's test": Measure(
        "zh", _columns("zh_cold/test.csv", "TEXT", lambda r: r.label), "Deng et al. 2022", False
    ),
    "PolEval's test": Measure("pl", _polish_test, "Ptaszynski et al. 2019", False),
    "Political tweets": Measure("es", _spanish_test, "González-Bustamante 2024", False),
    "Wikipedia, Spanish": _jigsaw_test("es"),
    "Wikipedia, Italian": _jigsaw_test("it"),
    "Wikipedia, Turkish": _jigsaw_test("tr"),
}


def measuring_rows(name: str) -> pd.DataFrame:
    """Give a measuring set's `text` and `label`."""
    texts, labels = MEASURES[name].read()
    return pd.DataFrame({"text": texts, "label": labels}).dropna().astype({"label": int})
