import numpy as np

from modeling_mil.training.sampler import BalancedSampler, EpochBags, thin_validation


def order(costs, batch_size, batches, epoch=0):
    bags = EpochBags([n % 2 for n in range(len(costs))], [1] * len(costs), seed=0)
    return list(BalancedSampler(bags, costs, batch_size, batches, lambda: epoch))


def test_steps_hold_the_same_bags_however_they_are_dealt():
    costs = [n**2 for n in range(30)]
    whole = order(costs, 8, 1)
    dealt = order(costs, 4, 2)
    assert set(whole) == set(range(30))
    for start in range(0, 32, 8):
        assert sorted(dealt[start : start + 8]) == sorted(whole[start : start + 8])
    assert order(costs, 8, 1, epoch=1) != whole


def test_processes_get_equal_loads_where_that_can_be():
    costs = [100, 90, 11, 1]
    for epoch in range(5):
        dealt = order(costs, 2, 2, epoch)
        assert sum(costs[n] for n in dealt[:2]) == sum(costs[n] for n in dealt[2:]) == 101


def test_a_swamped_epoch_takes_every_offensive_bag_and_fresh_clear_ones_of_like_size():
    sizes = np.array([40] * 20 + [2, 40] * 1000)
    bags = EpochBags([1] * 20 + [0] * 2000, sizes, seed=0)
    first, second = (bags.of_epoch(epoch) for epoch in (0, 1))
    assert len(first) == len(bags) == 40 and set(sizes[first]) == {40}
    assert set(range(20)) <= set(first) & set(second) and len(set(first) & set(second)) < 24


def test_one_clear_bag_of_like_size_is_not_drawn_again_and_again():
    bags = EpochBags([1] * 20 + [0] * 200, [40] * 21 + [2] * 199, seed=0)
    assert len(set(bags.of_epoch(0))) > 28


def test_a_thinned_validation_keeps_the_true_rate():
    kept, repeats = thin_validation([1] * 50 + [0] * 5000)
    assert kept[:50] == list(range(50)) and (len(kept) - 50, repeats) == (1000, 5)
    assert thin_validation([1, 0, 0]) == ([0, 1, 2], 1)
