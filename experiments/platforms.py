"""Four platforms that the starters never train on. Each is a table of `text`, `label` and `thread`."""

from collections.abc import Callable

import pandas as pd

from .public_files import files_in, table


def tribunal() -> pd.DataFrame:
    """The chat of League of Legends. A thread is a match, in which one player was really reported."""
    lines = table("lol_tribunal/2_16000_chatlogs_english_only.csv", sep=";").dropna(subset="message")
    side = lines.association_to_offender
    player = lines.champion_name + (side == "enemy").astype(str)
    lines = lines.assign(
        text=lines.message, thread=lines.chatlog_id, player=player, was_reported=side == "offender"
    )
    return lines[["text", "label", "thread", "player", "was_reported"]]


def reddit() -> pd.DataFrame:
    """An entry has a row for each kind of misogyny in it."""
    rows = table("reddit_misogyny/final_labels.csv").dropna(subset="body")
    rows = rows.assign(label=(rows.level_1 == "Misogynistic").astype(int))
    entries = rows.groupby("entry_id", sort=False)
    return entries.agg(text=("body", "first"), label=("label", "max"), thread=("link_id", "first"))


def github() -> pd.DataFrame:
    """Read the comments of GitHub threads (Imran et al. 2025)."""
    rows = pd.concat(map(table, files_in("github_threads"))).dropna(subset="text")
    return rows.rename(columns={"toxic": "label", "issue_id": "thread"})[["text", "label", "thread"]]


def social_media() -> pd.DataFrame:
    """Read Surge AI's posts."""
    posts = table("surge/toxicity_en.csv")
    return pd.DataFrame(
        {"text": posts.text, "label": (posts.is_toxic == "Toxic").astype(int), "thread": None}
    )


PLATFORMS: dict[str, Callable[[], pd.DataFrame]] = {
    "game chat": tribunal,
    "Reddit": reddit,
    "GitHub": github,
    "social media": social_media,
}


def platform_samples() -> dict[str, pd.DataFrame]:
    """Of each, up to 1,000 offensive and 2,000 clear messages. An AUC does not depend on their ratio."""
    samples = {}
    for name, read in PLATFORMS.items():
        rows = read().sample(frac=1, random_state=0)
        samples[name] = pd.concat(
            [rows[rows.label == 1][:1000], rows[rows.label == 0][:2000]], ignore_index=True
        )
    return samples
