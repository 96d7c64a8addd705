import pytest
import torch

from modeling_mil import cores


@pytest.fixture
def machine(monkeypatch):
    """Torch starts with four threads. A second passes on each reading, with as many cores free as is set."""
    state = {"threads": 4, "free": 4, "time": 0, "available": 0}

    def clocks():
        state["time"] += 1
        state["available"] += state["free"]
        return state["time"], state["available"]

    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setattr(cores, "_clocks", clocks)
    monkeypatch.setattr(torch, "get_num_threads", lambda: state["threads"])
    monkeypatch.setattr(torch, "set_num_threads", lambda count: state.update(threads=count))
    return state


def test_the_threads_follow_the_free_cores_and_are_put_back(machine):
    seen = []
    with cores.following_free_cores() as follow:
        for machine["free"] in (3.9, 2.2, 16, 0.3):
            follow()
            seen.append(machine["threads"])
    assert (seen, machine["threads"]) == ([4, 2, 4, 1], 4)


def test_a_number_that_the_user_set_is_kept(machine, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    machine["free"] = 1
    with cores.following_free_cores() as follow:
        follow()
        assert machine["threads"] == 4


def test_training_looks_between_its_steps(machine, mil, train_command):
    mil(*train_command, "--max_steps", 20, "--output_dir", "model")
    assert machine["time"] > 20
