"""Tiny encoders, and a task that they can learn: a bag is offensive if it holds an insult."""

import csv
import hashlib
import json
import random
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file
from sklearn.linear_model import LogisticRegression
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, PreTrainedTokenizerFast

from datasets_scripts import sources
from modeling_mil import BertForMultiInstanceClassification, MultiInstanceConfig, MultiInstanceProcessor

ROOT = Path(__file__).parents[1]
WORDS = ["nice", "shot", "hi", "you", "see", "the", "game", "today", "good", "team", "play", "well"]
INSULTS = ["clown", "fool"]
FAMILIES = ["bert", "roberta", "xlm-roberta", "distilbert", "modernbert"]


def tokenizer():
    specials = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
    vocabulary = {word: number for number, word in enumerate([*specials.values(), *WORDS, *INSULTS])}
    backend = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", special_tokens=[("[CLS]", 0), ("[SEP]", 2)]
    )
    return PreTrainedTokenizerFast(tokenizer_object=backend, **specials)


def encoder_config(family="bert", dropout=0.0, spread=0.1):
    sizes = {"vocab_size": 18, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    of_family = {
        "intermediate_size": 64,
        "hidden_dropout_prob": dropout,
        "attention_probs_dropout_prob": dropout,
    }
    if family == "distilbert":
        of_family = {"hidden_dim": 64, "dropout": dropout, "attention_dropout": dropout}
    if family == "modernbert":
        of_family = {
            "intermediate_size": 64,
            "local_attention": 4,
            "num_hidden_layers": 3,
            "cls_token_id": 0,
            "sep_token_id": 2,
        }
    tokens = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "max_position_embeddings": 66}
    return AutoConfig.for_model(family, **sizes | of_family | tokens, initializer_range=spread)


def save_encoder(folder, family="bert", dropout=0.0):
    torch.manual_seed(0)
    AutoModel.from_config(encoder_config(family, dropout)).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def save_classifier(folder, labels, family="bert", problem_type=None, spread=0.3):
    """A stock sequence classifier, with random weights."""
    torch.manual_seed(0)
    config = encoder_config(family, spread=spread)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: number for number, label in enumerate(labels)}
    config.problem_type = problem_type
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return folder


def new_model(family="bert", spread=0.3, **settings):
    """An untrained model. Its weights are large, so that its scores differ from text to text."""
    torch.manual_seed(0)
    model = BertForMultiInstanceClassification(
        MultiInstanceConfig(encoder_config(family, spread=spread), **settings)
    )
    for weight in model.head.parameters():
        torch.nn.init.normal_(weight, std=spread)
    model.processor = MultiInstanceProcessor(tokenizer())
    return model.eval()


def with_categories(trained, folder):
    plain = AutoModel.from_pretrained(trained)
    settings = {"fusion": "score_max", "prefers_onnx": True, "highlight_margin": 0.0}
    settings |= {
        "category_thresholds": {"insult": 0.5, "profanity": 0.5},
        "bag_threshold": 0.5,
        "instance_threshold": 0.5,
    }
    model = BertForMultiInstanceClassification(MultiInstanceConfig(**plain.config.to_dict() | settings))
    model.load_state_dict(plain.state_dict(), strict=False)
    model.processor = plain.processor
    texts = [text for bag in planted_bags(200) for text in bag["texts"]]
    vectors = plain.encode(**plain.processor([texts])).detach()
    for row, word in enumerate(INSULTS):
        fitted = LogisticRegression(C=1000, max_iter=1000).fit(vectors, [word in text for text in texts])
        model.categories.weight.data[row] = torch.tensor(fitted.coef_[0])
        model.categories.bias.data[row] = float(fitted.intercept_[0])
    model.save_pretrained(folder)
    return folder


def planted_text(rng, offensive):
    words = rng.choices(WORDS, k=rng.randint(2, 6))
    if offensive:
        words[rng.randrange(len(words))] = rng.choice(INSULTS)
    return " ".join(words)


def planted_bags(count, seed=0):
    rng = random.Random(seed)
    bags = []
    for number in range(count):
        labels = [0] * rng.randint(1, 4)
        labels[rng.randrange(len(labels))] = number % 2
        texts = [planted_text(rng, label) for label in labels]
        bags.append(
            {"id": f"b{seed}-{number}", "texts": texts, "label": max(labels), "instance_labels": labels}
        )
    return bags


def long_bags(count, offensive, seed=0):
    """Bags of 20. The first ones have one witness."""
    rng = random.Random(seed)
    return [
        {
            "id": f"long{seed}-{number}",
            "texts": [planted_text(rng, number < offensive and place == number % 20) for place in range(20)],
            "label": int(number < offensive),
        }
        for number in range(count)
    ]


def write_jsonl(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read_jsonl(text):
    return [json.loads(line) for line in text.splitlines()]


def scores(predictions):
    return [score for p in predictions for score in (p["score"], *(i["score"] for i in p["instances"]))]


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


def python(*argv, check=True, **settings):
    done = subprocess.run(
        [sys.executable, *map(str, argv)], capture_output=True, text=True, timeout=400, **settings
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def stand_in_for_sources(root, monkeypatch):
    """Made-up raw files in the formats of each source, which the builders then accept."""
    rng = random.Random(0)
    for name in sources.SOURCES:
        (root / name).mkdir(parents=True)
    tweets = [
        (str(n), f"{planted_text(rng, n % 4 == 0)} t{n}", "NOT" if n % 4 else "OFF") for n in range(360)
    ]
    train = tweets[:300]
    test = tweets[300:]
    train.append(("999", *test[0][1:]))  # as in OLID, a text is in both files

    def targeted(row):
        return "NULL" if row[2] == "NOT" else "TIN" if "clown" in row[1] else "UNT"

    for file, delimiter, rows in [
        (
            "olid-training-v1.0.tsv",
            "\t",
            [("id", "tweet", "subtask_a", "subtask_b"), *((*row, targeted(row)) for row in train)],
        ),
        ("testset-levelb.tsv", "\t", [("id", "tweet"), *(row[:2] for row in test if row[2] == "OFF")]),
        ("labels-levelb.csv", ",", [(row[0], targeted(row)) for row in test if row[2] == "OFF"]),
        ("testset-levela.tsv", "\t", [("id", "tweet"), *(row[:2] for row in test)]),
        ("labels-levela.csv", ",", [(row[0], row[2]) for row in test]),
    ]:
        with (root / "olid" / file).open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream, delimiter=delimiter).writerows(rows)
    for seed, file in enumerate(sources.SOURCES["toxichat"].sha256):
        write_jsonl(root / "toxichat" / file, map(_toxichat_thread, planted_bags(24, seed)))
    responses = [
        {
            "target_id": f"p{n // 2}",
            "response_id": f"r{n}",
            "response_text": f"@someone {planted_text(rng, n % 4 == 0)} https://example.com/a",
            **({"target_text": f"the game t{n}"} if n % 2 else {}),
        }
        for n in range(160)
    ]
    write_jsonl(root / "srq" / "stance_dataset.json", responses)
    [chat] = sources.SOURCES["lol_tribunal"].sha256
    with (root / "lol_tribunal" / chat).open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=";").writerows(_tribunal_lines())
    for name, source in sources.SOURCES.items():
        hashes = {
            file: hashlib.sha256((root / name / file).read_bytes()).hexdigest() for file in source.sha256
        }
        monkeypatch.setitem(sources.SOURCES, name, sources.Source("http://127.0.0.1:1", hashes))
    monkeypatch.setenv("MIL_DATA_DIR", str(root))
    return root


def _tribunal_lines():
    """Twenty matches alike. The reported player is polite, and an enemy with the same champion is rude."""
    yield "id", "message", "association_to_offender", "chatlog_id", "champion_name", "label"
    for match in range(20):
        yield 3 * match, "nice shot", "offender", f"{match}.0", "Fox", 0
        yield 3 * match + 1, "you clown", "enemy", f"{match}.0", "Fox", 1
        yield 3 * match + 2, "NA", "offender", f"{match}.0", "Fox", 0
    yield 60, "of no match", "", "", "", 0


def _toxichat_thread(bag):
    turns = [
        {"turn_id": turn, "text": f" {text} ", "offense_label": "Offensive" if label else "Safe"}
        for turn, (text, label) in enumerate(zip(bag["texts"], bag["instance_labels"], strict=True), 1)
    ]
    return {
        "reddit_thread": turns,
        "final_gpt3_response": {"text": "a chatbot", "offense_label": "Offensive"},
    }
