from pathlib import Path

import pytest

from modeling_mil import MultiInstanceTrainer
from tests import toys
from tests.training.test_trainer import same_weights

# Dies with no clean-up in the middle of its second save, once the weights are written.
KILLED = """
import os, sys, torch
from modeling_mil.cli import main
save = torch.save
torch.save = lambda value, path: os._exit(9) if "checkpoint-14" in str(path) else save(value, path)
main(sys.argv[1:])
"""


@pytest.fixture
def command(train_command, tmp_path):
    with_dropout = toys.save_encoder(tmp_path / "encoder", dropout=0.1)
    flags = ["--num_train_epochs", "2", "--save_steps", "7", "--metric_for_best_model", "loss"]
    return [*train_command, "--model_name_or_path", str(with_dropout), *flags]


@pytest.mark.slow
def test_a_run_killed_during_a_save_resumes_to_the_same_weights(mil, command):
    mil(*command, "--output_dir", "whole")
    assert toys.python("-c", KILLED, *command, "--output_dir", "killed", check=False).returncode == 9
    assert Path("killed/checkpoint-14/model.safetensors").exists()
    assert "--resume_from_checkpoint killed" in mil(*command, "--output_dir", "killed", code=2).err
    mil(*command, "--output_dir", "killed", "--resume_from_checkpoint", "killed")
    assert same_weights("whole", "killed")


def test_resuming_as_another_model_is_refused(mil, train_command):
    command = [*train_command, "--output_dir", "out", "--max_steps", 1]
    mil(*command, "--fusion", "score_max")
    assert "repeat the whole command" in mil(*command, "--resume_from_checkpoint", "out", code=2).err


@pytest.mark.parametrize(("stop", "checkpoint"), [(20, "checkpoint-19"), (30, "checkpoint-28")])
def test_ctrl_c_says_how_to_go_on_and_that_is_exact(mil, command, monkeypatch, stop, checkpoint):
    mil(*command, "--output_dir", "whole")
    step = MultiInstanceTrainer.training_step

    def interrupted(trainer, *arguments):
        if trainer.state.global_step == stop:
            raise KeyboardInterrupt
        return step(trainer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(MultiInstanceTrainer, "training_step", interrupted)
        message = mil(*command, "--output_dir", "out", code=130).err
    assert f"from {checkpoint}, add: --resume_from_checkpoint out" in message
    mil(*command, "--output_dir", "out", "--resume_from_checkpoint", "out")
    assert same_weights("whole", "out")
