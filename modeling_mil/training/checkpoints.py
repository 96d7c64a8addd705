"""Saving often, and finding the last checkpoint that was saved whole."""

import json
from pathlib import Path
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..errors import InputError
from ..hub.files import CONFIG, model_files
from .recipe import RECIPE_FILE, Recipe

STATE_FILE = "trainer_state.json"


class SaveWithinEpochs(TrainerCallback):
    """An epoch can take hours, so save every `save_steps` too."""

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        """Ask for a checkpoint when one is due."""
        if args.save_strategy != "epoch":
            return
        if state.global_step >= state.max_steps:
            control.should_save = False  # the epoch's end saves, once it has been validated
        elif state.global_step % state.save_steps == 0 and not float(state.epoch or 0).is_integer():
            control.should_save = True


def is_whole(checkpoint: Path) -> bool:
    """Say whether a checkpoint was saved to its end. Trainer writes its state last."""
    try:
        json.loads((checkpoint / STATE_FILE).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    return True


def last_checkpoint(output_dir: Path) -> Path | None:
    """Find the latest whole checkpoint in a folder."""
    whole = [
        (int(step), path)
        for path in output_dir.glob("checkpoint-*")
        if (step := path.name.removeprefix("checkpoint-")).isdigit() and is_whole(path)
    ]
    return max(whole)[1] if whole else None


def checkpoint_to_resume(asked: str | bool, output_dir: Path) -> Path:
    """Find the checkpoint to go on from.

    `asked` is a checkpoint, a folder of checkpoints, or true for the output folder.
    """
    folder = output_dir if str(asked).lower() == "true" else Path(str(asked))
    if found := last_checkpoint(folder):
        return found
    if is_whole(folder) and not (folder / "train_results.json").exists():
        return folder
    raise InputError(
        f"There is no whole checkpoint in {folder}. Give the run's output folder, or leave out "
        "--resume_from_checkpoint to start anew."
    )


def check_resumable(checkpoint: Path, recipe: Recipe) -> None:
    """Refuse a checkpoint that this run can't go on from.

    Trainer would take what fits of another run, or start the optimiser anew, and at most warn.
    """
    if not (checkpoint / "optimizer.pt").is_file():
        raise InputError(
            f"{checkpoint} has no optimiser state, as after --save_only_model, so its run can't go on. To "
            f"start a new run from its weights, give --model_name_or_path {checkpoint} and another "
            "--output_dir."
        )
    current = json.loads(recipe.to_json())
    if (checkpoint / RECIPE_FILE).is_file():
        saved = json.loads((checkpoint / RECIPE_FILE).read_bytes())
    else:  # the first release saved no recipe, and its config has a part of one
        config = json.loads((checkpoint / CONFIG).read_bytes())
        saved = {key: config[key] for key in ("base_encoder", "fusion", "fusion_settings", "pooling")}
    if differences := [
        f"{key} {saved[key]!r}, and this run has {current[key]!r}"
        for key in saved
        if saved[key] != current[key]
    ]:
        raise InputError(
            f"{checkpoint} has {'; it has '.join(differences)}. To resume, repeat the whole command that "
            "started the run, on the same data."
        )


def check_output_dir(output_dir: Path, resume: str | bool | None) -> None:
    """Refuse to write over a model's files or checkpoints that this run does not go on from."""
    if resume and checkpoint_to_resume(resume, output_dir).resolve().parent == output_dir.resolve():
        return
    if (output_dir / CONFIG).exists() or any(output_dir.glob("*.safetensors")) or last_checkpoint(output_dir):
        raise InputError(
            f"{output_dir} already holds a model or a checkpoint. Give another --output_dir, or go on "
            f"with --resume_from_checkpoint {output_dir}"
        )
    if files := [*model_files(output_dir), *output_dir.glob(RECIPE_FILE)]:
        raise InputError(f"Training would overwrite {files[0]}. Give another --output_dir.")
