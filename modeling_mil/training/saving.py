"""How our Trainer saves and publishes: a whole model with its card, and no pickle."""

import copy
import logging
import tempfile
from pathlib import Path
from typing import Any

from transformers import Trainer

from ..hub.model_card import model_card
from ..hub.publishing import open_repo, publish
from ..model.modeling import BertForMultiInstanceClassification
from ..model.settings import holds_users_words
from .arguments import MultiInstanceTrainingArguments
from .recipe import RECIPE_FILE, Recipe

logger = logging.getLogger(__name__)


class SavingTrainer(Trainer):
    """A Trainer that saves the recipe and the card beside the model."""

    args: MultiInstanceTrainingArguments
    model: BertForMultiInstanceClassification
    recipe: Recipe
    hub_model_id: Any
    dataset_name: str | None
    results: dict[str, dict[str, float]]  # by split, for the card

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Save without `training_args.bin`, which is a pickle and would hold the Hub token."""
        folder = Path(output_dir or self.args.output_dir)
        if self.args.should_save:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".saving-", dir=folder) as draft:
                # A checkpoint keeps a PEFT adapter apart, to resume from. The final model is whole.
                is_merged = hasattr(self.model, "merge_and_unload") and not folder.name.startswith(
                    "checkpoint-"
                )
                model: Any = copy.deepcopy(self.model).merge_and_unload() if is_merged else self.model  # type: ignore[operator]
                model.save_pretrained(draft)
                self._write_card(Path(draft), str(folder))
                Path(draft, RECIPE_FILE).write_text(self.recipe.to_json(), encoding="utf-8")
                # The config goes last, so a folder that has one holds a whole model.
                for path in sorted(Path(draft).iterdir(), key=lambda path: path.name == "config.json"):
                    path.replace(folder / path.name)
        if self.args.push_to_hub and not _internal_call:
            self.push_to_hub()

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Write our card, in the place of Trainer's."""
        if self.is_world_process_zero():
            self._write_card(Path(self.args.output_dir), self.args.output_dir)

    def init_hf_repo(self, token: str | None = None, private: bool | None = None) -> None:
        """Create the repo. It is private by default if the model holds users' words."""
        if self.is_world_process_zero():
            name = self.args.hub_model_id or Path(self.args.output_dir).absolute().name
            private = self.args.hub_private_repo if private is None else private
            if private is None and holds_users_words(self.model.config.to_dict()):
                private = True
            self.hub_model_id = open_repo(name, "model", private, token or self.args.hub_token)
            self.push_in_progress = None

    def push_to_hub(
        self,
        commit_message: str | None = None,
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        private: bool | None = None,
        **kwargs: Any,
    ) -> Any:
        """Save, then publish as `mil push` does. It always blocks."""
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        self.init_hf_repo(token, private)
        commit = publish(
            Path(self.args.output_dir),
            str(self.hub_model_id),
            revision=revision or self.args.hub_revision,
            token=token or self.args.hub_token,
            message=commit_message,
        )
        logger.info("Published %s.", self.hub_model_id)
        return commit

    def _write_card(self, folder: Path, location: str) -> None:
        model_card(self.model.config.to_dict(), location, self.dataset_name, self.results).save(
            folder / "README.md"
        )
