import pytest
import torch

from modeling_mil.model.dropout import drop


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_each_value_is_dropped_on_its_own_and_the_mean_is_kept(share):
    torch.manual_seed(0)
    ones = torch.ones(50_001, 4, requires_grad=True)
    values = drop(ones, share)
    assert values.unique().tolist() == pytest.approx([0, 1 / (1 - share)], rel=1e-4)
    assert (values == 0).float().mean(0).tolist() == pytest.approx([share] * 4, abs=0.01)
    torch.testing.assert_close(values.T.corrcoef(), torch.eye(4), atol=0.02, rtol=0)
    assert torch.equal(torch.autograd.grad(values.sum(), ones)[0], values)


def test_the_ends():
    values = torch.tensor([1.0, 2.0, 3.0])
    assert (drop(values, 0).tolist(), drop(values, 1).tolist()) == ([1, 2, 3], [0, 0, 0])
