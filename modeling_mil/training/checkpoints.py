"""Saving often, and finding the last checkpoint that was saved whole."""

import json
from pathlib import Path
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from ..atomic import check_writable
from ..errors import InputError

STATE_FILE = "trainer_state.json"
DEFINING_SETTINGS = (
    "base_encoder",
    "fusion",
    "fusion_settings",
    "corpus_features",
    "feature_width",
    "pooling",
)


class SaveWithinEpochs(TrainerCallback):
    """An epoch can take hours, so save every `save_steps` too."""

    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        if args.save_strategy != "epoch":
            return
        if state.global_step >= state.max_steps:
            control.should_save = False  # the epoch's end saves, once it has been validated
        elif state.global_step % state.save_steps == 0 and not float(state.epoch or 0).is_integer():
            control.should_save = True


def is_whole(checkpoint: Path) -> bool:
    """Trainer writes its state last."""
    try:
        json.loads((checkpoint / STATE_FILE).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    return True


def last_checkpoint(output_dir: Path) -> Path | None:
    whole = [
        (int(step), path)
        for path in output_dir.glob("checkpoint-*")
        if (step := path.name.removeprefix("checkpoint-")).isdigit() and is_whole(path)
    ]
    return max(whole)[1] if whole else None


def checkpoint_to_resume(asked: str | bool, output_dir: Path) -> Path:
    """`asked` is a checkpoint, a folder of checkpoints, or true for the output folder."""
    folder = output_dir if str(asked).lower() == "true" else Path(str(asked))
    if found := last_checkpoint(folder):
        return found
    if is_whole(folder) and not (folder / "train_results.json").exists():
        return folder
    raise InputError(
        f"There is no whole checkpoint in {folder}. Give the run's output folder, or leave out "
        "--resume_from_checkpoint to start anew."
    )


def check_same_model(checkpoint: Path, config: Any) -> None:
    """Trainer would load what fits of another model's weights, and only warn."""
    saved, own = _defining(type(config).from_json_file(checkpoint / "config.json")), _defining(config)
    for key in saved:
        if saved[key] != own[key]:
            raise InputError(
                f"{checkpoint} has {key} {saved[key]!r}, and this run has {own[key]!r}. To "
                "resume, repeat the whole command that started the run."
            )


def _defining(config: Any) -> dict[str, Any]:
    layers = getattr(config.encoder_config, "num_hidden_layers", 0)
    return {key: getattr(config, key) for key in DEFINING_SETTINGS} | {"encoder_layers": layers}


def check_output_dir(output_dir: Path, resume: str | bool | None) -> None:
    """Refuse to train over a model, or over checkpoints, that this run does not go on from."""
    if resume and checkpoint_to_resume(resume, output_dir).resolve().parent == output_dir.resolve():
        return
    if (
        any(output_dir.glob("config.json"))
        or any(output_dir.glob("*.safetensors"))
        or last_checkpoint(output_dir)
    ):
        raise InputError(
            f"{output_dir} already holds a model or a checkpoint. Give another --output_dir, or go on "
            f"with --resume_from_checkpoint {output_dir}"
        )
    check_writable(output_dir)
