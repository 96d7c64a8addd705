"""Train and score the runs of a grid. Run it again after a kill, and it goes on."""

import json
import subprocess
from contextlib import chdir
from pathlib import Path
from typing import Any

from modeling_mil.atomic import staged
from modeling_mil.cli import build
from modeling_mil.cli.train import train
from modeling_mil.errors import InputError
from modeling_mil.hub.loading import import_fusion_file, load_model
from modeling_mil.model.precision import has_accelerator
from modeling_mil.notes import note
from modeling_mil.training.checkpoints import last_checkpoint

from .grid import Run, read_grid
from .scoring import score_model

# The datasets that need the annotator, and how `mil build` makes them.
ANNOTATED = {"minor": "minor", "toxichat_relabelled": "toxichat"}


def run_grid(grid: Path, work_dir: Path, results_dir: Path, only: str = "") -> None:
    for run in read_grid(grid):
        result_file = results_dir / f"{run.name}.json"
        if only not in run.name:
            continue
        if result_file.exists():
            if json.loads(result_file.read_bytes())["settings"] != run.settings:
                raise InputError(f"{result_file} has other settings. Give the grid a new `recipe` name.")
            continue
        note(f"== {run.name}")
        if fusion_file := run.settings.get("fusion_file"):
            import_fusion_file(str(grid.parent / fusion_file))
        # Each recipe has its own folder, and so its own annotator and the datasets that it labels.
        (work_dir / run.recipe).mkdir(parents=True, exist_ok=True)
        with chdir(work_dir / run.recipe):
            result = _result(run)
        with staged(result_file) as draft:
            draft.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")


def _result(run: Run) -> dict[str, Any]:
    dataset = run.dataset
    for name in (dataset, *run.transfer_to):
        if name in ANNOTATED and not Path(name).exists():
            build.run([ANNOTATED[name], "--annotator", str(build.ANNOTATOR), "--output_dir", name])
    folder = Path(run.settings.get("output_dir", f"runs/{run.name}"))
    start = _train(run, folder)
    trained = json.loads((folder / "train_results.json").read_bytes())
    model = load_model(str(folder), trained=True)
    if has_accelerator():
        model.to("cuda")
    own_test = "toxichat" if dataset == "toxichat_relabelled" else dataset
    return {
        "recipe": run.recipe,
        "dataset": dataset,
        "method": run.method,
        "seed": run.settings["seed"],
        "settings": run.settings,
        **start,
        "hardware": trained["hardware"],
        "precision": trained["precision"],
        "train_seconds": round(trained["train_runtime"]),  # since the last resume, if `resumed`
        "validation_bag_f1": round(trained["validation"]["bag_f1"], 4),
        "tests": score_model(model, dataset, [own_test, *run.transfer_to]),
    }


def _train(run: Run, folder: Path) -> dict[str, Any]:
    """Train what is left, and give the commit that it was trained at."""
    stamp = folder / "started.json"
    if not (folder / "config.json").exists():
        resumed = last_checkpoint(folder) is not None
        folder.mkdir(parents=True, exist_ok=True)
        stamp.write_text(json.dumps({"commit": _commit(), "resumed": resumed}), encoding="utf-8")
        settings = {key: value for key, value in run.settings.items() if key != "fusion_file"}
        train(
            settings | {"output_dir": str(folder), "resume_from_checkpoint": str(folder) if resumed else None}
        )
    return json.loads(stamp.read_bytes()) if stamp.exists() else {"commit": "unknown", "resumed": False}


def _commit() -> str:
    def git(*arguments: str) -> str:
        done = subprocess.run(
            ["git", *arguments], cwd=Path(__file__).parents[1], capture_output=True, text=True
        )
        return done.stdout.strip()

    edited = git("status", "--porcelain", "--", "*.py")
    return (git("rev-parse", "--short=12", "HEAD") or "unknown") + ("+edits" if edited else "")
