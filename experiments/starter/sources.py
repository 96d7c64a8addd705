"""The public sets as rows of one shape: `text`, `split`, and each label from 0 to 1, or NaN for unknown.

A set gives only the labels that its people were asked for. So "not hate" says nothing of `offensive`.
"""

import json
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from datasets_scripts.olid import read_olid
from datasets_scripts.toxichat import read_threads

from ..public_files import files_in, table

CATEGORIES = ["insult", "threat", "hate", "profanity", "sexual", "severe"]
LABELS = ["offensive", *CATEGORIES]
WORSE_KINDS = ["insult", "threat", "hate", "severe"]
SWEARING = 0.4  # the overall label of swearing that attacks nobody
SPLITS = ("train", "validation", "test")
SPAN_TYPES = {
    "Insult": "insult",
    "Threat": "threat",
    "Identity based Attack": "hate",
    "Profane/Obscene": "profanity",
}


def labelled(text: Any, split: Any, **labels: Any) -> pd.DataFrame:
    """Make a set's rows. A label is a chance from 0 to 1, or NaN where the set does not say."""
    rows = pd.DataFrame({"text": text, "split": split, **labels}).dropna(subset="text")
    return rows.astype({name: float for name in labels if name in LABELS})


def _by_split(*names: str, **settings: Any) -> pd.DataFrame:
    """The files are given in the order of `SPLITS`."""
    parts = [table(name, **settings).assign(split=split) for split, name in zip(SPLITS, names, strict=True)]
    return pd.concat(parts, ignore_index=True)


def by_hash(texts: pd.Series) -> pd.Series:
    """For a set with no validation file: a tenth of its texts."""
    return texts.map(lambda text: "train" if zlib.crc32(str(text).encode()) % 10 else "validation")


def only_if(condition: Any, label: float) -> Any:
    """Give `label` where the condition holds, and no label elsewhere."""
    return np.where(condition, label, np.nan)


def general(text: Any, split: Any, offensive: Any, **labels: Any) -> pd.DataFrame:
    """What people found clear of any offence is clear of the worse kinds too."""
    none = only_if(np.asarray(offensive) == 0, 0)
    return labelled(text, split, offensive=offensive, **dict.fromkeys(WORSE_KINDS, none) | labels)


def _hate(text: Any, split: Any, hate: Any, **labels: Any) -> pd.DataFrame:
    return labelled(text, split, hate=hate, offensive=only_if(hate, 1), **labels)


def olid() -> pd.DataFrame:
    tweets = [
        (t.text, split, t.label) for split, of_split in read_olid(None, seed=0).items() for t in of_split
    ]
    return general(*zip(*tweets, strict=True))


def toxichat() -> pd.DataFrame:
    messages = [
        (text, split, label)
        for split in SPLITS
        for bag in read_threads(split, None)
        for text, label in zip(bag["texts"], bag["instance_labels"], strict=True)
    ]
    return general(*zip(*messages, strict=True))


def jigsaw() -> pd.DataFrame:
    files = sorted(files_in("jigsaw"), key=lambda name: "test" not in name)
    rows = pd.concat([table(name).assign(is_test="test" in name) for name in files], ignore_index=True)
    rows = rows.drop_duplicates("id")
    split = by_hash(rows.comment_text).mask(rows.is_test, "test")
    labels = {"insult": rows.insult, "threat": rows.threat, "hate": rows.identity_hate}
    return general(rows.comment_text, split, rows.toxic, profanity=rows.obscene, severe=rows.threat, **labels)


def civil_comments() -> pd.DataFrame:
    rows = table("civil_comments/balanced_dataset.csv")
    return general(rows.comment_text, by_hash(rows.comment_text), rows.target)


def toxic_spans() -> pd.DataFrame:
    """All are toxic. A category's label is its share among the raters who marked a span."""
    rows = _by_split(*(f"toxic_spans/tsd_{name}.csv" for name in ("train", "trial", "test")))
    spans = table("toxic_spans/spans.csv")
    kinds = pd.crosstab(spans.annotation, spans.type)[list(SPAN_TYPES)].clip(upper=1)
    rated = table("toxic_spans/annotations.csv").join(kinds, on="annotation", how="inner")
    rated = rated.merge(table("toxic_spans/comments.csv"), on="comment_id")
    shares = rated.groupby("comment_text")[list(SPAN_TYPES)].mean().reindex(rows.text)
    labels = {name: shares[kind].to_numpy() for kind, name in SPAN_TYPES.items()}
    return labelled(rows.text, rows.split, offensive=1, spans=rows.spans.map(json.loads), **labels)


def dynahate() -> pd.DataFrame:
    names = files_in("dynahate")
    splits = ["train" if "train" in name else "validation" if "dev" in name else "test" for name in names]
    parts = [table(name, lineterminator="\n").assign(split=s) for name, s in zip(names, splits, strict=True)]
    rows = pd.concat(parts, ignore_index=True)
    return _hate(rows.text, rows.split, rows.label == 1)


def measuring_hate_speech() -> pd.DataFrame:
    rows = _by_split(*(f"measuring_hate_speech/{n}.csv" for n in ("train_20692", "dev_500", "test_2000")))
    return _hate(rows.text, rows.split, rows.label == 1)


def hatemoji() -> pd.DataFrame:
    rows = _by_split(*(f"hatemoji/{split}.csv" for split in SPLITS))
    threat = np.where(rows.label_gold, rows.type == "threateninglanguage", np.nan)
    return _hate(rows.text, rows.split, rows.label_gold == 1, threat=threat, severe=threat)


def edos() -> pd.DataFrame:
    rows = table("edos/edos_labelled_aggregated.csv")
    sexist = rows.label_sexist == "sexist"
    threat = np.where(sexist, rows.label_category.str.startswith("1."), np.nan)
    return _hate(rows.text, rows.split.replace("dev", "validation"), sexist, threat=threat, severe=threat)


def cad() -> pd.DataFrame:
    rows = _by_split(*(f"cad/cad_v1_1_{name}.tsv" for name in ("train", "dev", "test")))
    abuse = rows.labels.str.contains("Abuse")
    personal = rows.labels.str.contains("Person")
    return labelled(
        rows.text.str.replace(r"\s*\[linebreak\]\s*", "\n", regex=True),
        rows.split,
        offensive=only_if(abuse, 1),
        hate=rows.labels.str.contains("Identity"),
        insult=np.where(abuse & ~personal, np.nan, personal),
    )


def convabuse() -> pd.DataFrame:
    rows = _by_split(*(f"convabuse/ConvAbuseEMNLP{name}.csv" for name in ("train", "valid", "test")))
    votes = rows.filter(like="Annotator").apply(pd.to_numeric, errors="coerce")
    raters = votes.filter(like="is_abuse").sum(axis=1).clip(lower=1)

    def share(pattern: str) -> pd.Series:
        return (votes.filter(regex=pattern).sum(axis=1) / raters).clip(upper=1)

    return general(rows.user, rows.split, share(r"is_abuse\.-"), sexual=share("sex_harassment"))


def sbic() -> pd.DataFrame:
    parts = [table(f"sbic/SBIC.v2.agg.{name}.csv").assign(is_test=name == "tst") for name in ("dev", "tst")]
    rows = pd.concat(parts, ignore_index=True).query("dataSource != 'Stormfront'")
    split = by_hash(rows.post).mask(rows.is_test, "test")
    return general(rows.post, split, rows.offensiveYN, sexual=rows.sexYN)


def davidson() -> pd.DataFrame:
    """Its raters over-flag African American English, so it teaches profanity alone."""
    rows = table("davidson/labeled_data.csv").query("`class` > 0")
    return labelled(rows.tweet, "train", profanity=rows["class"] == 1)


def identity_templates() -> pd.DataFrame:
    rows = table("identity_templates/en_sentence_templates.csv").query("template != 'name_adj'")
    toxic = rows.toxicity == "toxic"
    return general(rows.phrase, "train", toxic, hate=toxic & (rows.template != "you_occupation"))


def gametox() -> pd.DataFrame:
    """Its kinds are 1 for insults, 2 for other offence (mostly swearing), 3 and 5 for hate, 4 for threats."""
    lines = table("gametox/gametox.csv").dropna()
    offence = lines.label.map({0: 0, 2: SWEARING}).fillna(1)
    shares = offence.groupby(lines.message.str.lower(), sort=False).mean().reset_index()
    return general(shares.message, by_hash(shares.message), shares.label)


def game_social() -> pd.DataFrame:
    """Its `toxic` counts harmless swearing."""
    rows = table("game_social/combined.csv")
    is_abuse = rows[["insult", "threat", "identity_hate"]].max(axis=1) == 1
    offensive = np.where(is_abuse, 1, SWEARING * rows.toxic)
    return general(rows.text, by_hash(rows.text), offensive, profanity=rows.obscene)


def impermium() -> pd.DataFrame:
    """Only insults to a participant count, so the other rows may be rude."""
    rows = pd.concat(map(table, files_in("impermium")), ignore_index=True)
    text = rows.Comment.str.strip('"').str.replace(r"\\+(?:[nrt]|x\w\w|u\w{4})", " ", regex=True)
    text = text.str.replace("\\", "")
    insult = only_if(rows.Insult, 1)
    return labelled(text, by_hash(text), offensive=insult, insult=insult)


def youtoxic() -> pd.DataFrame:
    rows = table("youtoxic/youtoxic_english_1000.csv")
    return general(rows.Text, by_hash(rows.Text), rows.IsToxic, hate=rows.IsHatespeech)


def paradetox() -> pd.DataFrame:
    """Rude lines and their polite rewrites, with case and spacing levelled, since those tell the label.

    A rude line may only swear, so it has no label.
    """
    pairs = table("paradetox/paradetox.tsv")
    rude = labelled(pairs.toxic, by_hash(pairs.toxic))
    polite = labelled(pairs.neutral1, by_hash(pairs.toxic), offensive=0.1, profanity=0)
    rows = pd.concat([rude, polite], ignore_index=True)
    return rows.assign(text=rows.text.str.lower().str.replace(r" ([.,!?])", r"\1", regex=True))


class Source(NamedTuple):
    """A public set. Its `allowance` is the most rows that the starter's mix takes from it."""

    read: Callable[[], pd.DataFrame]
    allowance: int  # the most rows that the starter trains on
    citation: str
    terms: str


SOURCES = {
    "OLID": Source(olid, 5000, "Zampieri et al. 2019", "none stated; the authors ask for a citation"),
    "ToxiChat": Source(toxichat, 2000, "Baheti et al. 2021", "CC BY-SA 4.0"),
    "Jigsaw": Source(jigsaw, 3500, "Wikipedia talk pages, a sample", "labels CC0, text CC BY-SA 3.0"),
    "Civil Comments": Source(civil_comments, 2500, "Borkan et al. 2019, a sample", "CC0"),
    "Toxic Spans": Source(toxic_spans, 2200, "Pavlopoulos et al. 2021", "CC0"),
    "DynaHate": Source(dynahate, 7000, "Vidgen et al. 2021, a sample", "CC BY 4.0, second hand"),
    "Measuring Hate Speech": Source(
        measuring_hate_speech, 2500, "Kennedy et al. 2020, a sample", "CC BY 4.0"
    ),
    "Hatemoji": Source(hatemoji, 1200, "Kirk et al. 2022", "CC BY 4.0"),
    "EDOS": Source(edos, 4500, "Kirk et al. 2023", "CC0"),
    "CAD": Source(cad, 4000, "Vidgen et al. 2021", "not confirmed"),
    "ConvAbuse": Source(convabuse, 1500, "Cercas Curry et al. 2021", "CC BY 4.0"),
    "SBIC": Source(sbic, 2000, "Sap et al. 2020", "CC BY 4.0"),
    "Davidson": Source(davidson, 500, "Davidson et al. 2017", "MIT"),
    "Identity templates": Source(identity_templates, 1200, "Dixon et al. 2018", "CC BY 4.0"),
    "GameTox": Source(gametox, 17_000, "Naseem et al. 2025", "none stated"),
    "Game and social chat": Source(game_social, 1500, "a student project", "none stated"),
    "Impermium": Source(impermium, 3000, "Kaggle 2012", "none stated"),
    "YouToxic": Source(youtoxic, 600, "Kaggle", "none stated"),
    "ParaDetox": Source(paradetox, 3500, "Logacheva et al. 2022", "CC0"),
}
