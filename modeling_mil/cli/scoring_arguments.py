"""The flags that `mil predict` and `mil evaluate` share."""

from dataclasses import dataclass
from pathlib import Path

from ..atomic import output_file
from ..data.options import option
from ..hub.loading import import_fusion_file, load_model
from ..hub.starter import STARTER
from ..inference.exported import is_export, load_export
from ..inference.file_scoring import Scorer
from ..model.precision import PRECISIONS
from ..model.scoring import BATCH_SIZE
from ..notes import note


@dataclass
class ScoringArguments:
    model: str = option(
        STARTER, "A trained model's folder or Hub id, or an export.", aliases=["--model_name_or_path"]
    )
    output: str | None = option(None, "The file to write. Default: standard output.")
    batch_size: int = option(BATCH_SIZE, "Conversations scored at once.")
    precision: str = option("auto", "auto is bf16 where the hardware has it.", choices=PRECISIONS)
    use_cpu: bool = option(False, "Use the CPU even if there is a GPU.")
    fusion_file: str | None = option(None, "The Python file of the model's head, if it is your own.")

    def scorer(self, model: str | None = None) -> Scorer:
        """For `--model`, or for another model with the same settings."""
        name = model or self.model
        if name == STARTER:
            note("Using the starter model. One trained on your own reports will suit your platform better.")
        import_fusion_file(self.fusion_file)
        loaded = load_export(name) if is_export(name) else load_model(name, trained=True)
        return Scorer(loaded, self.batch_size, self.precision, self.use_cpu)

    def output_path(self, suffixes: list[str], source: str) -> Path | None:
        return None if self.output in (None, "-") else output_file(str(self.output), suffixes, Path(source))
