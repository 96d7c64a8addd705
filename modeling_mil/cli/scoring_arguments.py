"""The flags that `mil predict` and `mil evaluate` share."""

from dataclasses import dataclass
from pathlib import Path

from ..atomic import check_writable
from ..data.options import option
from ..errors import InputError
from ..hub.loading import import_fusion_file, load_model
from ..inference.file_scoring import Scorer
from ..model.precision import PRECISIONS
from ..model.scoring import BATCH_SIZE


@dataclass
class ScoringArguments:
    model: str | None = option(None, "A trained model's folder or Hub id.", aliases=["--model_name_or_path"])
    output: str | None = option(None, "The file to write. Default: standard output.")
    batch_size: int = option(BATCH_SIZE, "Conversations scored at once.")
    precision: str = option("auto", "auto is bf16 where the hardware has it.", choices=PRECISIONS)
    use_cpu: bool = option(False, "Use the CPU even if there is a GPU.")
    fusion_file: str | None = option(None, "The Python file of the model's head, if it is your own.")

    def scorer(self) -> Scorer:
        if self.model is None:
            raise InputError("Name a trained model with --model. `mil train` or `mil demo` makes one.")
        import_fusion_file(self.fusion_file)
        return Scorer(load_model(self.model, trained=True), self.batch_size, self.precision, self.use_cpu)

    def output_path(self, suffixes: list[str], source: str) -> Path | None:
        if self.output in (None, "-"):
            return None
        path = Path(str(self.output))
        if path.suffix.lower() not in suffixes or path.is_dir():
            raise InputError(f"Can't write {path}. Give a file name that ends in {' or '.join(suffixes)}.")
        if path.exists() and Path(source).exists() and path.samefile(source):
            raise InputError(f"{path} is the input. Give another --output.")
        check_writable(path.parent)
        return path
