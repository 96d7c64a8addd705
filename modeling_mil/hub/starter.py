"""The model that ships in the package: a low-rank adapter and a head, over a public encoder."""

import hashlib
import json
from pathlib import Path

import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path
from safetensors.torch import load_file

from ..atomic import staged
from ..model.modeling import BertForMultiInstanceClassification
from ..notes import note

STARTER = "starter"
PACKAGED = Path(__file__).parents[1] / STARTER
MODEL_CODE = Path(__file__).parents[1] / "model"
SETTINGS, WEIGHTS, CARD = "settings.json", "adapter.safetensors", "README.md"
# A layer's weight gains `up @ down`. A tensor with neither suffix is a whole weight.
UP, DOWN = ".up", ".down"


def starter_path() -> str:
    """The folder of the starter model. The first call downloads its encoder, and merges it into the cache."""
    # The merged copy holds the card and the model's code too, so an upgrade of either makes a new one.
    sources = [*(PACKAGED / file for file in (SETTINGS, WEIGHTS, CARD)), *sorted(MODEL_CODE.glob("*.py"))]
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    folder = cached_assets_path("modeling_mil", STARTER) / digest.hexdigest()[:16]
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            note("Setting up the starter model. This downloads its encoder, once.")
            with torch.random.fork_rng(devices=[]), staged(folder) as draft:
                merged(PACKAGED).save_pretrained(draft)
                (draft / CARD).write_bytes((PACKAGED / CARD).read_bytes())
    return str(folder)


def merged(adapter: Path) -> BertForMultiInstanceClassification:
    settings = json.loads((adapter / SETTINGS).read_bytes())
    model = BertForMultiInstanceClassification.from_pretrained(settings["base_encoder"], **settings)
    tensors = {name: tensor.float() for name, tensor in load_file(adapter / WEIGHTS).items()}
    with torch.no_grad():
        for name, tensor in tensors.items():
            if name.endswith(UP):
                layer = name.removesuffix(UP)
                model.get_parameter(f"{layer}.weight").add_(tensor @ tensors[layer + DOWN])
            elif not name.endswith(DOWN):
                model.get_parameter(name).copy_(tensor)
    return model
