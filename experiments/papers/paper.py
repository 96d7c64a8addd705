"""The figures that Liu et al. 2022 report, with BERT-base and five seeds."""

# Table 6: bag F1 and instance F1.
TABLE_6 = {
    "olid_bags": {
        "text": (0.746, 0.776),
        "embedding_max": (0.756, 0.773),
        "embedding_mean": (0.723, 0.762),
        "embedding_attention": (0.768, 0.772),
        "score_max": (0.755, 0.775),
        "score_mean": (0.666, 0.643),
        "score_attention": (0.758, 0.784),
        "loss_attention": (0.773, 0.789),
        "mutual_attention": (0.779, 0.792),
        "supervised": (0.770, 0.801),
    },
    "minor": {
        "text": (0.912, 0.817),
        "embedding_max": (0.923, 0.817),
        "embedding_mean": (0.917, 0.808),
        "embedding_attention": (0.928, 0.817),
        "score_max": (0.917, 0.820),
        "score_mean": (0.899, 0.806),
        "score_attention": (0.924, 0.826),
        "loss_attention": (0.934, 0.824),
        "mutual_attention": (0.941, 0.832),
        "supervised": (0.944, 0.845),
    },
}

# Table 7: the row, our method and reading of it, then bag F1, instance F1 and disagreement.
TABLE_7 = [
    ("loss attention", "loss_attention", "paper", (0.773, 0.789, 0.079)),
    ("mutual attention", "mutual_attention", "paper", (0.779, 0.792, 0.030)),
    ("without I2B", "mutual_attention", "without_i2b", (0.769, 0.792, 0.043)),
    ("without B2I", "mutual_attention b2i=False", "paper", (0.774, 0.784, 0.056)),
]

# Tables 8 and 9, on MINOR's test split: the row, what ours train on for each test set, our method,
# then bag F1 and instance F1.
TABLES_8_AND_9 = [
    (
        "transfer from OLID-bags",
        {"toxichat": "olid_bags", "minor": "olid_bags"},
        "mutual_attention",
        (0.843, 0.797),
    ),
    (
        "trained on model-labelled threads",
        {"toxichat": "toxichat_relabelled", "minor": "minor"},
        "mutual_attention",
        (0.941, 0.832),
    ),
    ("the annotator itself", {"toxichat": "olid"}, "supervised", (0.860, 0.799)),
]
