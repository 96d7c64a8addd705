import re

import pytest

from modeling_mil import read_bags
from modeling_mil.sample import SAMPLE


def test_the_sample_has_no_training_message_label_and_its_splits_share_no_wording():
    train, validation, test = (
        read_bags(SAMPLE / f"{name}.jsonl") for name in ("train", "validation", "test")
    )
    assert not any("instance_labels" in bag for bag in train + validation)
    wordings = [
        {re.sub(r"\W", "", text.lower()) for bag in bags for text in bag["texts"]}
        for bags in (train, validation, test)
    ]
    assert len(set.union(*wordings)) == sum(map(len, wordings))


def test_the_demo_can_be_run_again(mil, encoder_dir):
    first, second = (mil("demo", "--model_name_or_path", encoder_dir) for _ in range(2))
    assert first.out == second.out and "Does anyone know if the ridge trail is open?" in first.out
    assert "Delete the folder" in second.err


@pytest.mark.slow
def test_the_demo_finds_unseen_insults(mil):
    assert float(re.search(r"instance F1 (\d\.\d+)", mil("demo").out)[1]) >= 0.8
