"""Smaller steps for an encoder's lower layers, which hold what pretraining taught it."""

import re
from collections import defaultdict
from typing import Any

LAYER = re.compile(r"^encoder\..*?layers?\.(\d+)\.")


def groups_by_depth(model: Any, groups: list[dict[str, Any]], decay: float) -> list[dict[str, Any]]:
    """Split an optimiser's groups. The head keeps their rate, and each layer below has `decay` times it."""
    names = {weight: name for name, weight in model.named_parameters()}
    layers = {name: int(found[1]) + 1 for name in names.values() if (found := LAYER.match(name))}
    top = max(layers.values(), default=0) + 1
    split = []
    for group in groups:
        by_depth = defaultdict(list)
        for weight in group["params"]:
            name = names[weight]
            by_depth[top - layers.get(name, 0 if "embeddings" in name else top)].append(weight)
        split += [group | {"params": own, "lr": group["lr"] * decay**n} for n, own in by_depth.items()]
    return split
