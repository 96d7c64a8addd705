import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from modeling_mil import BagLayout, Logits
from modeling_mil.model.errors import ModelError
from modeling_mil.model.fusion import HEADS, build_head, instance_loss, register_fusion
from tests.model.plain_heads import FUSIONS, PLAIN

VARIANTS = [{"lam": 0.3}, {"i2b": False}, {"b2i": False}, {"instance_score": "own"}]


def layout_of(sizes):
    return BagLayout(torch.arange(max(sizes)) < torch.tensor(sizes)[:, None])


def test_every_head_of_ours_is_tested_here():
    assert {name for name, head in HEADS.items() if head.__module__.startswith("modeling_mil")} == set(
        FUSIONS
    )


@pytest.mark.parametrize(
    ("name", "settings"), [(n, {}) for n in PLAIN] + [("mutual_attention", v) for v in VARIANTS]
)
@given(sizes=st.lists(st.integers(1, 5), min_size=1, max_size=3))
def test_a_head_equals_its_plain_loop(name, settings, sizes):
    torch.manual_seed(sum(sizes))
    head = build_head(name, 6, 1, settings).double().eval()
    vectors = 3 * torch.randn(sum(sizes), 6, dtype=torch.double)
    logits = head(vectors, layout_of(sizes))
    weights = {key: value.numpy() for key, value in head.state_dict().items()}
    plain = [PLAIN[name](weights, list(bag.numpy()), **settings) for bag in vectors.split(sizes)]
    assert logits.bags.sigmoid()[:, 0].tolist() == pytest.approx([bag for bag, _ in plain], abs=1e-9)
    assert logits.instances.sigmoid()[:, 0].tolist() == pytest.approx(
        [p for _, ps in plain for p in ps], abs=1e-9
    )


@pytest.mark.parametrize("name", PLAIN)
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_extreme_logits_give_finite_losses_and_gradients(name, dtype):
    torch.manual_seed(0)
    head = build_head(name, 4, 1, {}).to(dtype)
    layout = layout_of([1, 1, 3, 3, 2])
    signs = torch.tensor([1, -1, 1, 1, 1, -1, -1, -1, 1, -1])[:, None]
    vectors = (1e4 * signs * torch.ones(10, 4)).to(dtype).requires_grad_()
    logits = head(vectors, layout)
    losses = sum(head.loss(logits, torch.full((5, 1), label), layout).sum() for label in (0, 1))
    (losses + instance_loss(logits.instances, torch.ones(10, 1), layout).sum()).backward()
    assert all(t.isfinite().all() for t in (*logits, vectors.grad, *(p.grad for p in head.parameters())))


@pytest.mark.parametrize(("logit", "expected"), [(-200, -200 + math.log(2)), (0, math.log(3)), (200, 400)])
def test_noisy_or_stays_exact_where_probabilities_saturate(logit, expected):
    fused = build_head("score_noisy_or", 1, 1, {}).fuse(torch.full((2, 1), float(logit)), layout_of([2]))
    assert fused.item() == pytest.approx(expected)


def test_a_long_bag_sums_truly_in_bf16():
    assert layout_of([4096]).sum(torch.ones(4096, 1, dtype=torch.bfloat16)).item() == 4096


def test_loss_attentions_loss_by_hand():
    # z = (0, log 3) gives α = (1/4, 3/4) and p = (1/2, 3/4).
    logits = Logits(torch.zeros(1, 1), torch.tensor([[0.0], [math.log(3)]]))
    loss = build_head("loss_attention", 1, 1, {}).loss(logits, torch.ones(1, 1), layout_of([2]))
    assert loss.item() == pytest.approx(math.log(2) + 0.8 * (math.log(2) / 4 - 3 * math.log(0.75) / 4))


def test_an_unknown_instance_label_adds_no_loss():
    loss = instance_loss(torch.tensor([[0.0], [9.0]]), torch.tensor([[1], [-100]]), layout_of([2]))
    assert loss.item() == pytest.approx(math.log(2) / 2)


def test_leaving_out_i2b_does_not_change_training():
    full, ablated = (build_head("mutual_attention", 3, 1, {"i2b": i2b}) for i2b in (True, False))
    ablated.load_state_dict(full.state_dict())
    vectors = torch.randn(4, 3)
    assert torch.equal(full(vectors, layout_of([4])).bags, ablated(vectors, layout_of([4])).bags)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("nope", {}, "score_noisy_or"),
        ("score_max", {"lam": 1}, "no setting 'lam'"),
        ("mutual_attention", {"lam": 1}, "between"),
    ],
)
def test_bad_settings_are_refused(name, settings, message):
    with pytest.raises(ModelError, match=message):
        build_head(name, 4, 1, settings)


def test_a_name_cannot_be_taken_over():
    with pytest.raises(ModelError, match="taken"):
        register_fusion("score_max")(HEADS["score_mean"])
