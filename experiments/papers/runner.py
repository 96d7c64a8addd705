"""Train and score the runs of a grid.

Run it again after a kill, and it goes on. Several runners may share a grid: each takes the next free run.
"""

import json
import logging
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from modeling_mil.atomic import staged
from modeling_mil.cli import build
from modeling_mil.cli.train_flags import train_what_is_left
from modeling_mil.errors import InputError
from modeling_mil.hub.dataset_folder import BUILDERS, open_dataset
from modeling_mil.hub.files import import_fusion_file
from modeling_mil.hub.loading import load_model
from modeling_mil.model.precision import has_accelerator
from modeling_mil.training.checkpoints import last_checkpoint

from .grid import SIMULATED, Run, read_grid
from .scoring import encode_validation, score_model, validation_figures
from .simulation import Platform

logger = logging.getLogger(__name__)
# The datasets that need the annotator, and how `mil build` makes them.
ANNOTATED = {"minor": "minor", "toxichat_relabelled": "toxichat"}


def run_grid(grid: Path, work_dir: Path, results_dir: Path, only: str = "") -> None:
    """Train and score each run whose name holds `only`, unless it has a result."""
    for run in read_grid(grid):
        if only in run.name:
            if fusion_file := run.settings.get("fusion_file"):
                import_fusion_file(str(grid.parent / fusion_file))
            # Each recipe has its own folder, and so its own annotator and the datasets that it labels.
            _run_if_free(run, work_dir.resolve() / run.recipe, results_dir / f"{run.name}.json")


def _run_if_free(run: Run, folder: Path, result_file: Path) -> None:
    lock = FileLock(folder / "locks" / run.folder.name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return
    try:
        if not result_file.exists():
            logger.info(f"== {run.name}")
            with chdir(folder):
                result = _result(run)
            with staged(result_file) as draft:
                draft.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
        elif json.loads(result_file.read_bytes())["settings"] != run.settings:
            raise InputError(f"{result_file} has other settings. Give the grid a new `recipe` name.")
    finally:
        lock.release()


def _result(run: Run) -> dict[str, Any]:
    dataset = run.dataset
    for name in (dataset.partition(" ")[0], *run.transfer_to):
        _build(name, run)
    start = _train(run)
    trained = json.loads((run.folder / "train_results.json").read_bytes())
    model = load_model(str(run.folder), trained=True)
    if has_accelerator():
        model.to("cuda")
    validation = encode_validation(model, dataset)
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
        "validation": validation_figures(validation),
        "tests": score_model(validation, dataset, run.transfer_to) if run.settings.get("test", True) else {},
    }


def _build(name: str, run: Run) -> None:
    with FileLock(Path("locks", Path(name).name)):
        if Path(name).exists():
            return
        if name in ANNOTATED:
            _wait_for_annotator(name)
            build.run([ANNOTATED[name], "--annotator", str(build.ANNOTATOR), "--output_dir", name])
        elif name.startswith(SIMULATED):
            Platform(**run.settings["simulate"]).write(Path(name))
        elif name in BUILDERS:
            open_dataset(name)


def _wait_for_annotator(dataset: str) -> None:
    """Another runner may be training it."""
    with FileLock(Path("locks", build.ANNOTATOR.name)):
        if not (build.ANNOTATOR / "config.json").exists():
            raise InputError(
                f"{dataset} needs the annotator, and {build.ANNOTATOR.resolve()} holds none. Run the whole "
                "grid with a new --results_dir, so that all its results rest on one annotator."
            )


def _train(run: Run) -> dict[str, Any]:
    """Train what is left, and give the commit that it was trained at."""
    folder = run.folder
    stamp = folder / "started.json"
    if not (folder / "config.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        start = {"commit": _commit(), "resumed": last_checkpoint(folder) is not None}
        stamp.write_text(json.dumps(start), encoding="utf-8")
    train_what_is_left(run.train_settings, folder)
    for checkpoint in folder.glob("checkpoint-*"):  # a grid's would fill a disk
        shutil.rmtree(checkpoint)
    return json.loads(stamp.read_bytes()) if stamp.exists() else {"commit": "unknown", "resumed": False}


def _commit() -> str:
    def git(*arguments: str) -> str:
        done = subprocess.run(
            ["git", *arguments], cwd=Path(__file__).parents[2], capture_output=True, text=True
        )
        return done.stdout.strip()

    edited = git("status", "--porcelain", "--", "*.py")
    return (git("rev-parse", "--short=12", "HEAD") or "unknown") + ("+edits" if edited else "")
