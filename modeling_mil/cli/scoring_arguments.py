"""The flags that the commands which score share."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from ..atomic import claimed, output_file
from ..data.options import option, paths_read
from ..hub.files import OFFENSIVE_LABEL_HELP, STARTER, STARTERS, import_fusion_file, model_files
from ..hub.resolve import names_a_classifier
from ..inference.distributed import Processes
from ..inference.file_scoring import FileScorer
from ..inference.loading import BACKENDS, load
from ..inference.reflagging import check_choice, for_share
from ..inference.scorer import Scorer
from ..model.scoring import BATCH_SIZE, PRECISIONS, check_batch_size
from .parser import print_report

logger = logging.getLogger(__name__)


@dataclass
class PolicyFlags:
    """The flags that choose what is flagged."""

    TITLE: ClassVar[str] = "what is flagged"

    policy: str | None = option(None, "A policy.toml. The flags below win over it.", reads=True)
    threshold: float | None = option(None, "Flag messages from this score. Default: the model's own.")
    ignore_category: list[str] | None = option(None, "Don't flag a message that is only of this kind.")


@dataclass
class ModelFlags(PolicyFlags):
    """The flags that choose a model and load it."""

    TITLE: ClassVar[str] = "the model, and what it flags"

    model: str = option(STARTER, "starter, starter-tiny, or the folder or Hub id of a model or a classifier.")
    offensive_label: list[str] | None = option(None, OFFENSIVE_LABEL_HELP)
    backend: str = option(
        "auto",
        "auto is onnx for an export and on a CPU for the starters and stock classifiers.",
        choices=BACKENDS,
    )
    precision: str = option(
        "auto", "auto is int8 in onnx, and bf16 where the hardware has it.", choices=PRECISIONS
    )
    use_cpu: bool = option(False, "Use the CPU even if there is a GPU.")
    fusion_file: str | None = option(
        None, "The Python file of the model's head, if it is your own.", reads=True
    )

    @property
    def arithmetic(self) -> str:
        """The precision that the model computes in. In `mil audit`, `--precision` means something else."""
        return self.precision

    def scorer(self, model: str | None = None, threads: int | None = None) -> Scorer:
        """Load `--model`. A command that compares two models names each, and gives both the same settings."""
        name = model or self.model
        # Of two models, --offensive_label is for the one that is a stock classifier.
        labels = self.offensive_label or []
        if labels and model is not None and not names_a_classifier(name):
            labels = []
        if name in STARTERS:
            logger.info(
                "Using the starter model. One adapted to your own reports will suit your platform better."
            )
        import_fusion_file(self.fusion_file)
        return load(
            name,
            self.backend,
            precision=self.arithmetic,
            use_cpu=self.use_cpu,
            policy=self.policy,
            threshold=self.threshold,
            ignore_categories=self.ignore_category or (),
            threads=threads,
            offensive_labels=labels,
        )

    def files_read(self, baseline: str | None = None) -> list[str | Path]:
        """List the files that these flags name, which no output may overwrite."""
        models = [file for name in (self.model, baseline) if name for file in model_files(Path(name))]
        return [*paths_read(self), *models]


@dataclass
class ScoringArguments(ModelFlags):
    """The flags of a command that scores a file and writes an output."""

    TITLE: ClassVar[str] = "the model, what it flags, and the output"

    output: str | None = option(None, "The file to write. Default: standard output.")
    flag_share: float | None = option(None, "Flag this share of the messages: 0.005 is half a percent.")
    batch_size: int = option(BATCH_SIZE, "Conversations scored at once.")

    def __post_init__(self) -> None:
        check_choice(self.threshold, self.flag_share)
        check_batch_size(self.batch_size)

    @cached_property
    def processes(self) -> Processes:
        """The processes of this run, of which there are several under `accelerate launch`."""
        return Processes(self.use_cpu)

    def file_scorer(self, model: str | None = None) -> FileScorer:
        """Load the model, ready to score a file."""
        processes = self.processes  # first, since it chooses this process's GPU
        scorer = self.scorer(model)
        logger.info(
            "Scoring in %s, processes: %d. The model is %s.",
            scorer.computes,
            processes.count,
            scorer.fingerprint,
        )
        return FileScorer(scorer, processes, self.batch_size, flag_share=self.flag_share)

    def run_check(self, texts: list[str], check: Callable[[Scorer], dict[str, Any]]) -> dict[str, Any]:
        """Run a check of written cases, and print its report. --flag_share is a share of their `texts`."""
        with self.claimed_output([".json"], []) as output:
            scorer = self.file_scorer().scorer
            if self.flag_share is not None:
                predictions = scorer.predict([text] for text in texts)
                scorer = scorer.with_policy(for_share(predictions, scorer.policy, self.flag_share))
            report = check(scorer)
            if self.processes.is_main:
                print_report(report, output)
        return report

    @contextmanager
    def claimed_output(
        self, suffixes: list[str], reads: list[str], baseline: str | None = None
    ) -> Iterator[Path | None]:
        """Claim the output file for this run. None stands for standard output."""
        output = None if self.output in (None, "-") else output_file(str(self.output), suffixes)
        if output is None or not self.processes.is_main:
            yield output
            return
        with claimed(output, [*reads, *self.files_read(baseline)]):
            yield output
