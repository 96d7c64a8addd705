"""The model under the stock pipeline, the stock `Trainer` and PEFT."""

import pytest
import torch
from datasets import Dataset
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import Trainer, TrainingArguments, pipeline

import modeling_mil
from tests import toys

BAGS = [["nice shot", "you clown", "hi"], ["good team"]]


def arguments(kind=TrainingArguments):
    return kind("out", max_steps=3, learning_rate=0.01, save_strategy="no", use_cpu=True, report_to=[])


def logits(model, processor):
    return model.eval()(**processor(BAGS)).instance_logits.detach().flatten().tolist()


def test_the_text_classification_pipeline_names_the_likelier_label(small_starter):
    found = pipeline("text-classification", model=str(small_starter))(["nice shot", "you clown", "", " "])
    assert [entry["label"] for entry in found] == ["clear", "offensive", "clear", "clear"]
    assert found[0]["score"] > 0.5 and found[2]["score"] == pytest.approx(1)


@pytest.mark.parametrize("fusion", ["mutual_attention", "embedding_attention"])
def test_attention_gives_each_messages_weight_in_its_bag(fusion):
    model = toys.new_model(fusion=fusion)
    weights = model(**model.processor(BAGS), output_attentions=True).instance_weights
    assert weights.sum(-1).tolist() == pytest.approx([1, 1], abs=1e-5)
    assert weights[1].tolist() == pytest.approx([1, 0, 0]) and weights[0].std() > 0


@pytest.mark.parametrize("with_init", [False, True])
def test_trainers_train_it(with_init):
    model = toys.new_model(spread=0.1)
    before = logits(model, model.processor)
    bags = Dataset.from_list(toys.planted_bags(24))
    if with_init:
        settings = {
            "args": arguments(modeling_mil.MultiInstanceTrainingArguments),
            "train_dataset": bags,
            "eval_dataset": bags,
        }
        trainer = modeling_mil.MultiInstanceTrainer(model_init=lambda: toys.new_model(spread=0.1), **settings)
    else:
        collator = modeling_mil.MultiInstanceCollator(model.processor)
        trainer = Trainer(model, arguments(), collator, bags)
    trainer.train()
    assert logits(trainer.model, model.processor) != pytest.approx(before, abs=1e-3)


def test_lora_trains_saves_and_loads():
    model = toys.new_model(spread=0.1)
    processor = model.processor
    before = logits(model, processor)
    lora = get_peft_model(model, LoraConfig(target_modules=["query", "value"], modules_to_save=["head"]))
    Trainer(
        lora,
        arguments(),
        modeling_mil.MultiInstanceCollator(processor),
        Dataset.from_list(toys.planted_bags(24)),
    ).train()
    after = logits(lora, processor)
    assert after != pytest.approx(before, abs=1e-3)
    assert any(weight.any() for name, weight in lora.named_parameters() if "lora_B" in name)
    lora.save_pretrained("lora")
    loaded = PeftModel.from_pretrained(toys.new_model(spread=0.1), "lora")
    assert logits(loaded, processor) == pytest.approx(after, abs=1e-5)
    loaded.merge_and_unload().save_pretrained("merged")
    scores = modeling_mil.load("merged", precision="fp32").predict(BAGS)[0]["instances"]
    assert [score["score"] for score in scores] == pytest.approx(
        torch.tensor(after[:3]).sigmoid().tolist(), abs=1e-4
    )


def test_torch_compile_is_refused(mil, train_command):
    assert "--torch_compile" in mil(*train_command, "--torch_compile", code=2).err
