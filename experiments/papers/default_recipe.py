"""What each part of `mil train`'s recipe is worth, by validation."""

from statistics import mean
from typing import Any

from .tables import NOT_RUN, TITLES, markdown

DATASETS = ("olid_bags", "toxichat")
# In words, then the recipe and the method of its runs.
CHANGES = [
    ("none: noisy-or on MiniLM's first token", "minilm", "score_noisy_or"),
    ("BERT-base, the default on a GPU", "default-base", "BERT-base"),
    ("RoBERTa-base", "default-base", "RoBERTa-base"),
    ("mean pooling", "search", "mean pooling"),
    ("the long-bag recipe", "search", "head first, 4 layers"),
    ("TF-IDF beside the encoder", "default", "score_noisy_or tfidf"),
    ("mutual attention", "minilm", "mutual_attention"),
    ("every message label", "minilm", "supervised"),
]
# In words, then the trick, and which of its run's weights are judged.
TRICKS = [
    ("none", "plain", "last"),
    ("the starter's text cleaning", "cleaning", "last"),
    ("the mean of the second half's weights", "plain", "averaged"),
    ("learning rates that fall by layer", "layerwise", "last"),
    ("new bags", "new_bags", "last"),
]


def recipe_table(results: list[dict[str, Any]]) -> str:
    """Instance AUC / bag AUC, averaged over seeds."""

    def aucs(*key: str) -> str:
        runs = [
            result["validation"]
            for result in results
            if (result["recipe"], result["method"], result["dataset"]) == key and "validation" in result
        ]
        return _mean_aucs(runs) if runs else NOT_RUN

    rows = [[words, *(aucs(*runs, dataset) for dataset in DATASETS)] for words, *runs in CHANGES]
    return markdown(["change", *(TITLES[dataset] for dataset in DATASETS)], rows)


def tricks_table(results: dict[str, Any]) -> str:
    """From the file of `experiments.papers.tricks`. Instance AUC / bag AUC, averaged over the seeds."""

    def aucs(trick: str, weights: str, dataset: str) -> str:
        runs = [run[weights] for run in results.get(trick, {}).get(dataset, {}).values()]
        return f"{_mean_aucs(runs)} ({len(runs)})" if runs else NOT_RUN

    rows = [[words, *(aucs(trick, weights, name) for name in DATASETS)] for words, trick, weights in TRICKS]
    return markdown(["trick", *(f"{TITLES[dataset]} (seeds)" for dataset in DATASETS)], rows)


def _mean_aucs(runs: list[dict[str, float]]) -> str:
    return " / ".join(f"{mean(run[name] for run in runs):.3f}" for name in ("instance_auc", "bag_auc"))
