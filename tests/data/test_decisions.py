import copy

import pytest
from transformers import AutoModel

from modeling_mil import MultiInstanceTrainer
from modeling_mil.data.decisions import apply_decisions
from modeling_mil.data.message_keys import first_format_keys, instance_keys
from modeling_mil.errors import InputError
from modeling_mil.review.db.sources import read_decisions
from tests import toys
from tests.training.test_trainer import same_weights


def decision(bag, place, label, day=1):
    key = first_format_keys(bag)[place]
    return {
        "bag_id": bag["id"],
        "instance_key": key,
        "label": label,
        "decided_at": f"2026-01-0{day}T00:00:00Z",
    }


def test_keys_outlast_new_messages_and_tell_twins_apart():
    before, after = (instance_keys({"texts": texts}) for texts in (["a", "b", "a"], ["new", "a", "b", "a"]))
    assert before == after[1:] and len(set(before)) == 3


def test_the_later_decision_wins_and_validation_gets_none(caplog):
    train = [{"id": "t", "texts": ["a", "b", "c"], "instance_ids": ["1", "2", "3"], "label": 0}]
    validation = [{"id": "v", "texts": ["a"], "label": 0}]
    untouched = copy.deepcopy(validation)
    late = toys.write_jsonl("late.jsonl", [decision(train[0], 0, 1, day=2), decision(validation[0], 0, 1)])
    gone = {"id": "gone", "texts": ["z"]}
    early = toys.write_jsonl(
        "early.jsonl", [decision(train[0], 0, 0), decision(train[0], 1, 0), decision(gone, 0, 1)]
    )
    apply_decisions(read_decisions([late, early]), train, validation)
    assert (train[0]["instance_labels"], train[0]["label"], validation) == ([1, 0, None], 1, untouched)
    assert "1 decisions match no message, such as [('gone'" in caplog.text
    with pytest.raises(InputError, match="No decision matches"):
        apply_decisions(read_decisions([early]), [], validation)


def test_decisions_add_a_loss_and_let_no_other_message_label_in(mil, train_command):
    bags = toys.planted_bags(24)
    command = [
        *train_command,
        "--validation_file",
        toys.write_jsonl("validation.jsonl", toys.planted_bags(10, 1)),
    ]
    decided = ["--decisions", toys.write_jsonl("decisions.jsonl", [decision(bags[0], 0, 0)])]
    labelled = toys.write_jsonl("labelled.jsonl", bags)
    bare = toys.write_jsonl("bare.jsonl", [bag | {"instance_labels": None} for bag in bags])
    mil(*command, "--train_file", labelled, *decided)
    mil(*command, "--train_file", bare, *decided)
    mil(*command, "--train_file", bare, "--output_dir", "undecided")
    assert same_weights("runs/labelled", "runs/bare") and not same_weights("runs/bare", "undecided")
    assert AutoModel.from_pretrained("runs/bare").config.instance_loss_weight == 1


def test_a_decision_is_in_every_epoch_of_long_rare_bags(mil, train_command, monkeypatch):
    bags = toys.long_bags(100, 8)
    step = MultiInstanceTrainer.training_step
    known = []

    def watched(trainer, model, batch, *arguments):
        known.append(int((batch["instance_labels"] == 0).sum()))
        return step(trainer, model, batch, *arguments)

    monkeypatch.setattr(MultiInstanceTrainer, "training_step", watched)
    decisions = toys.write_jsonl("decisions.jsonl", [decision(bag, 7, 0) for bag in bags[-8:]])
    files = ["--train_file", toys.write_jsonl("long.jsonl", bags), "--validation_file", "long.jsonl"]
    mil(*train_command, *files, "--decisions", decisions, "--num_train_epochs", 2)
    assert (len(known), sum(known)) == (6, 16)


def test_going_on_from_a_supervised_model_keeps_the_files_labels_beside_decisions(mil, train_command):
    decided = toys.write_jsonl("decisions.jsonl", [decision(bag, 0, 0) for bag in toys.planted_bags(20)[::2]])
    mil(*train_command, "--fusion", "supervised", "--max_steps", 1, "--output_dir", "first")
    command = [*train_command, "--model_name_or_path", "first", "--decisions", decided, "--max_steps", 2]
    mil(*command, "--output_dir", "unnamed")
    mil(*command, "--fusion", "supervised", "--output_dir", "named")
    assert same_weights("unnamed", "named")
