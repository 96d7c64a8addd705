import json
import math
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from nltk.stem import PorterStemmer
from nltk.tokenize import TweetTokenizer
from sklearn.feature_extraction.text import TfidfVectorizer
from transformers import AutoModel, AutoProcessor, pipeline

from modeling_mil import BagLayout, MultiInstanceCollator
from modeling_mil import BertForMultiInstanceClassification as Model
from modeling_mil.model.corpus_features import stems
from tests import toys
from tests.model.plain_heads import FUSIONS

CORPUS = ["Running clowns RUN :-)", "@USER the clown runs, the end", "#games are games :-) :-)", "the the"]
BOTH = ["tfidf", "noun_counts"]


@pytest.mark.parametrize("terms", [6000, 3])
def test_saved_tfidf_gives_scikit_learns_own_values(monkeypatch, terms):
    def analyzer(text):
        return [PorterStemmer().stem(token) for token in TweetTokenizer(preserve_case=False).tokenize(text)]

    monkeypatch.setattr("modeling_mil.model.corpus_features.TERMS", terms)
    Model.without_encoder(CORPUS + CORPUS[:1] * 5).save_pretrained("model")  # a repeated text counts once
    bags = [["clowns running, the clowns", "", "unseen"], CORPUS]
    vectors = AutoModel.from_pretrained("model").encode(**AutoProcessor.from_pretrained("model")(bags))
    expected = TfidfVectorizer(analyzer=analyzer, max_features=terms).fit(CORPUS).transform(bags[0] + bags[1])
    np.testing.assert_allclose(vectors, expected.toarray(), atol=1e-7)


PARTS = [
    *"  \t\n.()*-+@#&;:<>'é\u200d🙂",
    "1",
    "555",
    "0199",
    "Runs",
    ":-D",
    "&#46;",
    "&nbsp;",
    "http://a.org/",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PARTS), max_size=20).map("".join))
@example("call +1 (555) 555 0199 . . . now")
def test_stemming_a_word_at_a_time_changes_nothing(text):
    tokens = TweetTokenizer(preserve_case=False).tokenize(text)
    assert stems(text) == [PorterStemmer().stem(token) for token in tokens]


def test_a_very_long_number_is_read_whole():
    assert "".join(stems("1" * 50_000)) == "1" * 50_000


def test_noun_counts_of_tagged_sentences():
    model = Model.without_encoder([], corpus_features=["noun_counts"])
    # They/PRP hate/VBP dogs/NNS and/CC cats/NNS.  You/PRP told/VBD him/PRP.  Nice/JJ shot/NN.
    bags = [["They hate dogs and cats.", "You told him."], ["Nice shot."]]
    assert model.encode(**model.processor(bags)).tolist() == [[2, 1], [0, 2], [0, 0]]


@pytest.mark.parametrize("fusion", FUSIONS)
def test_features_work_with_every_head(fusion, encoder_dir):
    bags = [*toys.planted_bags(4), {"texts": ["you clown " * 40], "label": 1, "instance_labels": [1]}]
    texts = [text for bag in bags for text in bag["texts"]]
    model = Model.from_pretrained(encoder_dir, fusion=fusion, corpus_features=BOTH, corpus=texts)
    model(**MultiInstanceCollator(model.processor)(bags)).loss.backward()
    first_layer = next(
        weight for weight in model.head.parameters() if weight.shape[-1] >= model.config.vector_width()
    )
    assert first_layer.grad[:, 32 : model.config.vector_width()].abs().sum() > 0
    alone = [model.predict([bag], precision="fp32")[0] for bag in bags]
    assert toys.scores(model.predict(bags, precision="fp32")) == pytest.approx(toys.scores(alone), abs=1e-5)


def test_the_snn_needs_no_encoder_and_fits_on_training_words_alone(mil, train_file):
    validation = [
        bag | {"texts": [f"{text} zebra" for text in bag["texts"]]} for bag in toys.planted_bags(30, 1)
    ]
    flags = [
        "--train_file",
        train_file,
        "--validation_file",
        toys.write_jsonl("validation.jsonl", validation),
    ]
    trained = mil("train", "--model_name_or_path", "none", *flags, "--output_dir", "snn")
    assert json.loads(trained.out)["validation"]["instance_f1"] > 0.95
    terms = json.loads(Path("snn/processor_config.json").read_bytes())["corpus_features"]["tfidf"]["terms"]
    assert terms == sorted(toys.WORDS + toys.INSULTS)
    assert set(toys.weights("snn")) == {"head.classifier.weight", "head.classifier.bias"}
    assert pipeline("multi-instance-classification", model="snn")("you clown")["flagged"]


@pytest.mark.parametrize(("fusion", "weight"), [("score_max", 10), ("score_max", 0.25), ("supervised", 10)])
def test_the_weighted_loss_by_hand(fusion, weight):
    model = Model.without_encoder(["hi"], fusion=fusion, positive_weight=weight)
    torch.nn.init.zeros_(model.head.classifier.weight)
    torch.nn.init.constant_(model.head.classifier.bias, math.log(3))  # every score is 3/4
    labels = torch.tensor([1, 0])
    loss = model(**model.processor([["hi"], ["hi"]]), labels=labels, instance_labels=labels[:, None]).loss
    assert loss.item() == pytest.approx(-(weight * math.log(3 / 4) + math.log(1 / 4)) / 2)


def test_balanced_is_clear_over_offensive(mil):
    file = toys.write_jsonl("bags.jsonl", [{"texts": ["hi"], "label": int(n < 4)} for n in range(16)])
    flags = [
        "--train_file",
        file,
        "--validation_file",
        file,
        "--positive_weight",
        "balanced",
        "--max_steps",
        1,
    ]
    mil("train", "--model_name_or_path", "none", *flags)
    assert AutoModel.from_pretrained("runs/bags").config.positive_weight == 3


def test_a_linear_head_never_makes_the_features_dense(monkeypatch):
    model = Model.without_encoder(["nice shot", "you clown"])
    torch.nn.init.normal_(model.head.classifier.weight)
    inputs = model.processor([["nice shot you", "clown"], ["hi"]])
    dense = model.fuse(model.encode(**inputs), BagLayout(inputs["lengths"] > 0))
    monkeypatch.setattr(torch.Tensor, "to_dense", None)
    torch.testing.assert_close(model(**inputs).logits, dense.bags)
