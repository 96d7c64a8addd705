import copy
import warnings

import pytest
import torch

from modeling_mil.model.packed_attention import PackedTexts
from tests import toys
from tests.model.plain_heads import FUSIONS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
BAGS = [["nice shot " * 9, "you clown", ""], ["hi"], ["see the game today " * 30, "good team play well"]]


def outputs_and_gradient(model, bf16):
    batch = model.processor(BAGS).to(model.device)
    with torch.autocast("cuda", torch.bfloat16, enabled=bf16):
        vectors = model.encode(**batch)
    (vectors * torch.linspace(-1, 1, vectors.shape[1], device=model.device)).sum().backward()
    return vectors.cpu(), torch.cat([weight.grad.flatten().cpu() for weight in model.encoder.parameters()])


@pytest.mark.parametrize("pooling", ["first", "mean", "attention"])
@pytest.mark.parametrize("family", toys.FAMILIES)
@pytest.mark.parametrize(("bf16", "tolerance"), [(False, 1e-4), (True, 0.03)])
def test_vectors_and_gradients_equal_the_padded_path_on_the_cpu(family, pooling, bf16, tolerance):
    model = toys.new_model(family, spread=0.15, pooling=pooling)
    model._score_alone = lambda vectors: -torch.arange(len(vectors), device=vectors.device).float()
    on_gpu = copy.deepcopy(model).cuda()
    model.config.unpadded = False
    pairs = zip(outputs_and_gradient(on_gpu, bf16), outputs_and_gradient(model, False), strict=True)
    for found, expected in pairs:
        assert (found - expected).norm() / expected.norm() < tolerance


@pytest.mark.parametrize("fusion", FUSIONS)
def test_every_head_scores_as_on_the_cpu(fusion):
    model = toys.new_model(fusion=fusion)
    expected = toys.scores(model.predict(BAGS, precision="fp32"))
    assert toys.scores(model.cuda().predict(BAGS, precision="fp32")) == pytest.approx(expected, abs=2e-3)


def test_bf16_attends_without_padding_and_with_dropout():
    texts = PackedTexts([300, 100], torch.device("cuda"))
    ones = torch.ones(400, 2, 16, device="cuda", dtype=torch.bfloat16)
    assert texts.attend(ones, ones, ones, dropout=0.0).float().std() < 0.01
    dropped = texts.attend(ones, ones, ones, dropout=0.5).float()
    assert dropped.std() > 0.03 and dropped.mean().item() == pytest.approx(1, abs=0.02)
    assert "groups" not in vars(texts)


def test_more_bags_add_no_synchronisation():
    model = toys.new_model().cuda().train()

    def waits(bags):
        batch = model.processor(bags).to("cuda")
        labels = torch.ones(len(bags), device="cuda")
        with warnings.catch_warnings(record=True) as caught, torch.autocast("cuda", torch.bfloat16):
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
            model(**batch, labels=labels).loss.backward()
            torch.cuda.set_sync_debug_mode("default")
        return sum("called a synchronizing" in str(warning.message) for warning in caught)

    assert 0 < waits(BAGS) == waits(BAGS * 20)
