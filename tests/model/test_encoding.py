import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_mil import MultiInstanceCollator
from modeling_mil.model.encoding import split_into_windows
from tests import toys

BAGS = [*toys.planted_bags(5), {"texts": ["", "nice game " * 12, "you play well " * 7], "label": 1}]


def values_and_gradients(model):
    model.train().zero_grad()
    output = model(**MultiInstanceCollator(model.processor)(BAGS))
    output.loss.backward()
    return dict(output) | {name: weight.grad.clone() for name, weight in model.named_parameters()}


@pytest.mark.parametrize("family", toys.FAMILIES)
@pytest.mark.parametrize("pooling", ["first", "mean", "attention"])
def test_unpadded_equals_padded_in_values_and_gradients(family, pooling):
    fast, plain = (
        toys.new_model(family, pooling=pooling, unpadded=on, fusion="mutual_attention")
        for on in (True, False)
    )
    torch.testing.assert_close(values_and_gradients(fast), values_and_gradients(plain), atol=2e-5, rtol=1e-3)
    assert toys.scores(fast.predict(BAGS, precision="fp32")) == pytest.approx(
        toys.scores(plain.predict(BAGS, precision="fp32")), abs=1e-5
    )


def test_attention_pooling_is_a_softmax_over_the_encoders_own_tokens():
    model = toys.new_model(pooling="attention")
    query = torch.nn.init.normal_(model.encoder.token_attention.weight)[0]
    texts = ["you clown", "nice shot see you today", ""]
    expected = []
    for text in texts:
        [hidden] = model.encoder(model.processor([[text]])["input_ids"]).last_hidden_state
        expected.append((hidden @ query).softmax(0) @ hidden)
    torch.testing.assert_close(
        model.encode(**model.processor([texts])), torch.stack(expected), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("family", toys.FAMILIES)
def test_no_linear_layer_sees_padding(family):
    model = toys.new_model(family, fusion="score_attention")
    rows = set()
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.register_forward_pre_hook(lambda _, inputs: rows.add(inputs[0].shape[:-1].numel()))
    batch = model.processor(BAGS)
    model.train()(**batch)
    assert rows == {int(batch["lengths"].sum()), int((batch["lengths"] > 0).sum())}


def test_another_family_takes_the_padded_path():
    model = toys.new_model("electra")
    alone = [model.predict([bag], precision="fp32")[0] for bag in BAGS]
    assert toys.scores(model.predict(BAGS, precision="fp32")) == pytest.approx(toys.scores(alone), abs=1e-5)


@pytest.mark.parametrize("unpadded", [True, False])
def test_saving_memory_changes_no_gradient(unpadded):
    plain = values_and_gradients(toys.new_model(unpadded=unpadded))
    in_pieces = toys.new_model(unpadded=unpadded, tokens_per_pass=16)
    checkpointed = toys.new_model(unpadded=unpadded)
    checkpointed.activation_checkpointing_enable()
    for model in (in_pieces, checkpointed):
        torch.testing.assert_close(values_and_gradients(model), plain, atol=5e-5, rtol=1e-3)


def test_checkpointing_really_recomputes_on_the_fast_path():
    model = toys.new_model()
    calls = []
    model.activation_checkpointing_enable()
    model.encoder.encoder.layer[0].intermediate.register_forward_pre_hook(lambda *_: calls.append(1))
    values_and_gradients(model)
    assert len(calls) == 2


def test_the_fast_path_keeps_attention_dropout():
    model = toys.new_model().train()
    batch = model.processor(BAGS)
    without = model(**batch).logits
    model.encoder.encoder.layer[0].attention.self.dropout.p = 0.5
    assert not torch.allclose(model(**batch).logits, without)


@given(length=st.integers(2, 200), window=st.integers(8, 40))
def test_windows_hold_every_pair_of_neighbouring_tokens(length, window):
    windows = [part.tolist() for part in split_into_windows(torch.arange(length), window, True)]
    assert all(len(part) <= window and (part[0], part[-1]) == (0, length - 1) for part in windows)
    pairs = {pair for part in windows for pair in zip(part, part[1:], strict=False)}
    assert pairs >= {(token, token + 1) for token in range(length - 1)}


@pytest.mark.parametrize("fusion", ["score_noisy_or", "text"])
def test_a_long_text_scores_as_its_worst_window(fusion):
    model = toys.new_model(fusion=fusion, window=10)
    words = toys.WORDS + toys.INSULTS  # 14 words: windows of 8 start at 0 and 6
    whole, *parts = model.predict([[" ".join(w)] for w in (words, words[:8], words[6:])], precision="fp32")
    assert whole["score"] == pytest.approx(max(part["score"] for part in parts), abs=1e-6)


def test_text_fusion_is_the_classifier_on_the_joined_text():
    model = toys.new_model(fusion="text")

    def plain(*tokens):
        ids = torch.tensor([model.processor.tokenizer.convert_tokens_to_ids(["[CLS]", *tokens, "[SEP]"])])
        return model.head.classifier(model.encoder(input_ids=ids).last_hidden_state[:, 0]).sigmoid().item()

    expected = [plain("nice", "shot", "[SEP]", "fool"), plain("nice", "shot"), plain("fool")]
    assert toys.scores(model.predict([["nice shot", "fool"]], precision="fp32")) == pytest.approx(
        expected, abs=1e-5
    )


def test_text_fusion_learns_from_the_end_of_a_long_bag():
    model = toys.new_model(fusion="text", window=10)
    start = ["nice game"] * 20
    scores = {model.predict([[*start, last]], precision="fp32")[0]["score"] for last in toys.WORDS}
    assert len(scores) > 1
