import json
import shutil
from functools import cache

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoProcessor

from modeling_mil import BertForMultiInstanceClassification, MultiInstanceCollator
from modeling_mil.evaluation.metrics import Outcomes, compute_metrics
from modeling_mil.evaluation.thresholds import choose_thresholds
from modeling_mil.model.errors import ModelError
from modeling_mil.model.precision import choose_precision
from tests import toys
from tests.model.plain_heads import FUSIONS

TEXT = st.lists(st.sampled_from(toys.WORDS + toys.INSULTS), min_size=1, max_size=9).map(" ".join)
BAG = st.lists(TEXT, min_size=1, max_size=5)
ORDERED = {"text", "embedding_cnn", "embedding_gru"}


@cache
def model_with(fusion):
    return toys.new_model(fusion=fusion)


def scores(model, bags, place=0):
    return toys.scores([model.predict(bags, precision="fp32")[place]])


@pytest.mark.parametrize("fusion", FUSIONS)
@given(bag=BAG, before=BAG, after=BAG)
def test_scores_do_not_depend_on_the_bags_beside(fusion, bag, before, after):
    model = model_with(fusion)
    assert scores(model, [before, bag, after], 1) == pytest.approx(scores(model, [bag]), abs=1e-5)


@pytest.mark.parametrize("fusion", sorted(set(FUSIONS) - ORDERED))
@given(data=st.data(), bag=BAG)
def test_scores_do_not_depend_on_the_order_of_messages(fusion, data, bag):
    order = data.draw(st.permutations(range(len(bag))))
    score, *instances = scores(model_with(fusion), [bag])
    shuffled = scores(model_with(fusion), [[bag[place] for place in order]])
    assert shuffled == pytest.approx([score, *(instances[place] for place in order)], abs=1e-5)


@pytest.mark.parametrize("fusion", sorted(set(FUSIONS) - {"embedding_attention", "mutual_attention"}))
@given(text=TEXT)
def test_a_bag_of_one_scores_as_its_instance(fusion, text):
    bag, instance = scores(model_with(fusion), [[text]])
    assert bag == pytest.approx(instance, abs=1e-5)


@pytest.mark.parametrize("fusion", FUSIONS)
def test_filler_is_never_read(fusion):
    model = model_with(fusion)
    batch = model.processor([["nice shot", "you clown"], ["hi"]])
    tight = model(**batch)
    loose = model(
        torch.nn.functional.pad(batch["input_ids"], (0, 5), value=7),
        torch.nn.functional.pad(batch["lengths"], (0, 3)),
    )
    assert torch.equal(tight.logits, loose.logits)
    assert torch.equal(tight.instance_logits, loose.instance_logits[:, :2])
    assert loose.instance_logits[1, 1:, 0].tolist() == [-100] * 4


@pytest.mark.parametrize("fusion", FUSIONS)
def test_a_head_learns_planted_witnesses_and_reloads(fusion, encoder_dir, tmp_path):
    torch.manual_seed(0)
    model = BertForMultiInstanceClassification.from_pretrained(
        encoder_dir, fusion=fusion, pooling="mean"
    ).train()
    optimiser = torch.optim.AdamW(model.parameters(), 3e-3)
    collate = MultiInstanceCollator(model.processor)
    for step in range(70):
        model(**collate(toys.planted_bags(16, seed=step))).loss.backward()
        assert all(
            weight.grad is not None for weight in model.parameters()
        )  # or several processes would hang
        optimiser.step()
        optimiser.zero_grad()

    def outcomes(bags):
        return Outcomes.of(zip(model.predict(bags, precision="fp32"), bags, strict=True))

    model.config.update(
        {
            "consistent_flags": False,
            **choose_thresholds(outcomes(toys.planted_bags(60, 100)), False)._asdict(),
        }
    )
    unseen = toys.planted_bags(60, seed=101)
    metrics = compute_metrics(outcomes(unseen))
    assert min(metrics["bag_f1"], metrics["instance_f1"]) > 0.85
    model.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).predict(unseen) == model.predict(unseen)


@pytest.mark.parametrize("family", toys.FAMILIES)
def test_a_pretrained_encoders_weights_really_load(family, tmp_path):
    pretrained = AutoModelForMaskedLM.from_config(toys.encoder_config(family))
    pretrained.save_pretrained("encoder")
    toys.tokenizer().save_pretrained("encoder")
    model = BertForMultiInstanceClassification.from_pretrained("encoder")
    model.save_pretrained("model")
    reloaded = AutoModel.from_pretrained("model")
    bags = toys.planted_bags(4)
    for loaded in (model, reloaded):
        torch.testing.assert_close(
            loaded.encoder.state_dict(), pretrained.base_model.state_dict(), atol=0, rtol=0
        )
        assert loaded.head.classifier.bias.item() == -1.5
        fast = toys.scores(loaded.predict(bags, precision="fp32"))
        loaded.config.unpadded = False
        assert toys.scores(loaded.predict(bags, precision="fp32")) == pytest.approx(fast, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "google-bert/bert-base-uncased",
        "FacebookAI/roberta-base",
        "FacebookAI/xlm-roberta-base",
        "distilbert/distilbert-base-uncased",
        "answerdotai/ModernBERT-base",
    ],
)
def test_a_real_encoder_gives_its_own_vectors_unpadded(name):
    model = BertForMultiInstanceClassification.from_pretrained(name)
    stock = AutoModel.from_pretrained(name)
    texts = [
        "nice shot",
        "you clown, " + "that was a long game and we lost it. " * 16,
    ]  # past the sliding window
    assert model.processor([texts])["lengths"][0, 1] > 160  # MiniLM's tokenizer file asks for a cut at 128
    with torch.no_grad():
        expected = [
            stock(**model.processor.tokenizer(t, return_tensors="pt")).last_hidden_state[0, 0] for t in texts
        ]
        torch.testing.assert_close(
            model.encode(**model.processor([texts])), torch.stack(expected), atol=2e-4, rtol=1e-3
        )


def test_a_new_gru_head_can_be_sure_without_saturated_states(encoder_dir):
    torch.manual_seed(0)
    head = BertForMultiInstanceClassification.from_pretrained(encoder_dir, fusion="embedding_gru").head
    states = 0.25 * head.classifier.weight.sign()
    assert head.classifier(states).sigmoid().item() > 0.999


def test_an_encoder_whose_weights_did_not_load_is_an_error(encoder_dir):
    shutil.copytree(encoder_dir, "broken")
    save_file(
        {f"other.{key}": value for key, value in toys.weights("broken").items()}, "broken/model.safetensors"
    )
    with pytest.raises(ModelError, match="did not load"):
        BertForMultiInstanceClassification.from_pretrained("broken")


def test_a_missing_tokenizer_is_not_made_up(encoder_dir):
    shutil.copytree(encoder_dir, "bare", ignore=shutil.ignore_patterns("tokenizer*"))
    with pytest.raises(ModelError, match="no tokenizer files"):
        BertForMultiInstanceClassification.from_pretrained("bare").predict([["hi"]])


def test_a_trained_head_is_not_swapped_in_silence(model_dir):
    with pytest.raises(ModelError, match="as it was saved"):
        AutoModel.from_pretrained(model_dir, fusion="mutual_attention")


def test_a_later_format_is_refused(model_dir):
    config = json.loads((model_dir / "config.json").read_bytes())
    assert config["format_version"] == 4
    with pytest.raises(ModelError, match="Upgrade"):
        AutoConfig.for_model(**config | {"format_version": 5})


def test_the_processor_and_forward_give_the_scores_of_predict(model_dir):
    model = AutoModel.from_pretrained(model_dir)
    bags = [["nice shot", "you clown"], ["hi"]]
    batch = AutoProcessor.from_pretrained(model_dir)(bags)
    assert batch["lengths"].tolist() == [[4, 4], [3, 0]]
    output = model(**batch, labels=torch.tensor([1, 0]))
    first, second = model.predict(bags, precision="fp32")
    assert output.logits.sigmoid().tolist() == [
        [pytest.approx(first["score"])],
        [pytest.approx(second["score"])],
    ]
    assert output.loss.item() == pytest.approx(
        -torch.tensor([first["score"], 1 - second["score"]]).log().mean().item(), abs=1e-6
    )
    assert [message["flagged"] for message in first["instances"]] == [False, True]
    assert (first["id"], first["flagged"], second["id"], second["flagged"]) == ("0", True, "1", False)


def test_bf16_stays_near_fp32(model_dir):
    model = AutoModel.from_pretrained(model_dir)
    bags = toys.planted_bags(8)
    exact = toys.scores(model.predict(bags, precision="fp32"))
    assert toys.scores(model.predict(bags, precision="bf16")) == pytest.approx(exact, abs=0.05)
    assert toys.scores(model.to(torch.bfloat16).predict(bags)) == pytest.approx(exact, abs=0.05)


@pytest.mark.parametrize(
    ("capabilities", "expected"), [({"avx2": True}, "fp32"), ({"avx512_bf16": True}, "bf16")]
)
def test_precision_follows_the_hardware(monkeypatch, capabilities, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    assert choose_precision(torch.device("cpu")) == expected


def test_a_special_token_in_a_message_is_only_text():
    ids = model_with("score_max").processor([["hi [SEP] [PAD] \ud83d"]])["input_ids"][0].tolist()
    assert ids.count(2) == 1 and 1 not in ids


@pytest.mark.parametrize(
    ("bags", "message"),
    [(["a", "b"], "list of bags"), ("a", "list of bags"), ([[]], "empty"), ([[1]], "string")],
)
def test_predict_shows_the_right_call(bags, message):
    with pytest.raises(ModelError, match=message):
        model_with("score_max").predict(bags)


def test_a_checkpoint_stands_alone(model_dir, encoder_dir):
    script = """
import json, sys
sys.modules["modeling_mil"] = sys.modules["datasets_scripts"] = None  # importing them now fails
from transformers import AutoModel, AutoProcessor
bags = json.loads(sys.argv[1])
for number, folder in enumerate(sys.argv[2:]):
    model = AutoModel.from_pretrained(folder, trust_remote_code=True)
    processor = AutoProcessor.from_pretrained(folder, trust_remote_code=True)
    model.save_pretrained(f"again{number}")
    again = AutoModel.from_pretrained(f"again{number}", trust_remote_code=True)
    print(json.dumps([model.predict(bags), again.predict(bags), model(**processor(bags)).logits.tolist()]))
"""
    bags = [["nice shots", "you clown"], ["hi"]]
    kinds = ["tfidf", "noun_counts"]
    models = BertForMultiInstanceClassification
    models.from_pretrained(encoder_dir, corpus_features=kinds, corpus=bags[0]).save_pretrained("both")
    models.without_encoder(bags[0]).save_pretrained("snn")
    done = toys.python("-c", script, json.dumps(bags), model_dir, "both", "snn", input="")
    for folder, printed in zip((model_dir, "both", "snn"), toys.read_jsonl(done.stdout), strict=True):
        model = AutoModel.from_pretrained(folder)
        assert printed == [
            model.predict(bags),
            model.predict(bags),
            model(**model.processor(bags)).logits.tolist(),
        ]
    assert "[transformers]" not in done.stderr
