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


def recipe_table(results: list[dict[str, Any]]) -> str:
    """Instance AUC / bag AUC, averaged over seeds."""

    def aucs(*key: str) -> str:
        runs = [
            result["validation"]
            for result in results
            if (result["recipe"], result["method"], result["dataset"]) == key and "validation" in result
        ]
        figures = (mean(run[name] for run in runs) for name in ("instance_auc", "bag_auc"))
        return " / ".join(f"{figure:.3f}" for figure in figures) if runs else NOT_RUN

    rows = [[words, *(aucs(*runs, dataset) for dataset in DATASETS)] for words, *runs in CHANGES]
    return markdown(["change", *(TITLES[dataset] for dataset in DATASETS)], rows)
