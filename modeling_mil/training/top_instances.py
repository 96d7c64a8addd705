"""Training on each long bag's highest-scoring instances, where a witness is if there is one."""

import json
from collections.abc import Sequence
from typing import Any

import torch
from accelerate import PartialState
from accelerate.utils import gather_object
from tqdm.auto import tqdm
from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..model.modeling import BertForMultiInstanceClassification
from ..notes import hides_progress
from .sampler import EpochBags

STATE_KEY = "top_instances"
TEXTS_PER_BATCH = 512


class TopInstances(TrainerCallback, torch.utils.data.Dataset[dict[str, Any]]):
    """The training bags, each cut down to `count` instances that are chosen again every epoch."""

    def __init__(self, bags: Any, count: int, epoch_bags: EpochBags) -> None:
        self.bags = bags
        self.count = count
        self.epoch_bags = epoch_bags
        self.known_logits: dict[str, float] = {}  # under the present weights
        self.kept: dict[int, list[int]] = {}

    def __len__(self) -> int:
        return len(self.bags)

    def __getitem__(self, index: int) -> dict[str, Any]:
        bag = self.bags[index]
        if index not in self.kept:
            return bag
        lists = {
            key: [bag[key][place] for place in self.kept[index]]
            for key in ("texts", "instance_labels")
            if bag.get(key)
        }
        return {"id": bag.get("id"), "label": bag["label"], **lists}

    def on_epoch_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        """Choose each long bag's top instances for this epoch."""
        # The choice is saved with each checkpoint, since weights from mid-epoch would choose otherwise.
        saved: Any = state.stateful_callbacks
        epoch = int(state.epoch or 0)
        if saved.get(STATE_KEY, {}).get("epoch") != epoch:
            saved[STATE_KEY] = {"epoch": epoch, "kept": json.dumps(self._choose(kwargs["model"], epoch))}
        self.kept = dict(json.loads(saved[STATE_KEY]["kept"]))

    def _choose(self, model: BertForMultiInstanceClassification, epoch: int) -> list[tuple[int, list[int]]]:
        indices = self.epoch_bags.of_epoch(epoch).tolist()
        long = {index: texts for index in indices if len(texts := self.bags[index]["texts"]) > self.count}
        texts = [text for of_bag in long.values() for text in of_bag]
        known = self.known_logits
        self.known_logits = {}
        known |= logits_alone(model, [text for text in texts if text not in known])
        bags = torch.tensor([known[text] for text in texts]).split([len(of_bag) for of_bag in long.values()])
        kept = []
        for index, logits in zip(long, bags, strict=False):
            labelled = labelled_places(self.bags[index]) if model.config.instance_loss_weight else []
            kept.append((index, sorted({*logits.topk(self.count).indices.tolist(), *labelled})))
        return kept


def labelled_places(bag: dict[str, Any]) -> list[int]:
    """List the places of a bag's labelled messages."""
    return [place for place, label in enumerate(bag.get("instance_labels") or []) if label is not None]


@torch.no_grad()
def logits_alone(model: BertForMultiInstanceClassification, texts: Sequence[str]) -> dict[str, float]:
    """Give each distinct text's logit, as a bag of one."""
    processes = PartialState()
    share = list(dict.fromkeys(texts))[processes.process_index :: processes.num_processes]
    logits = []
    assert model.processor is not None
    model.eval()
    for start in tqdm(
        range(0, len(share), TEXTS_PER_BATCH), "Scoring messages", leave=False, disable=hides_progress()
    ):
        inputs = model.processor([[text] for text in share[start : start + TEXTS_PER_BATCH]])
        logits += model(**inputs.to(model.device)).instance_logits[:, 0, 0].tolist()
    return dict(gather_object(list(zip(share, logits, strict=True))))
