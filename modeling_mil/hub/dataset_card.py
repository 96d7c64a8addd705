"""A built dataset's card. Its metadata is what makes `load_dataset` find the splits."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from datasets import Dataset, DatasetInfo
from huggingface_hub import DatasetCard, DatasetCardData

FORMAT_VERSION = 1
MARKER = "modeling_mil"  # the metadata key that only our folders have


class Part(NamedTuple):
    """One split of one config."""

    config: str
    split: str
    path: str
    bags: Dataset


def dataset_card(name: str, parts: list[Part], info: DatasetInfo, settings: Mapping[str, Any]) -> DatasetCard:
    """Write the card of a built dataset.

    The first config is the default.
    """
    configs = [
        {
            "config_name": config,
            "default": config == parts[0].config,
            "data_files": [
                {"split": part.split, "path": part.path} for part in parts if part.config == config
            ],
        }
        for config in dict.fromkeys(part.config for part in parts)
    ]
    metadata = DatasetCardData(
        pretty_name=name,
        language="en",
        license=info.license or "unknown",
        task_categories=["text-classification"],
        tags=["multiple-instance-learning", "not-for-all-audiences"],
        configs=configs,
    )
    metadata[MARKER] = {"format_version": FORMAT_VERSION, "builder": name, **settings}
    titles = [f"{part.config} {part.split}" if len(configs) > 1 else part.split for part in parts]
    rows = "\n".join(_statistics(title, part.bags) for title, part in zip(titles, parts, strict=True))
    return DatasetCard(
        f"""---
{metadata.to_yaml()}
---

# {name}

**This dataset holds offensive text.**

{info.description}
## Statistics

| split | bags | offensive bags | instances | offensive instances | witness rate |
|---|---|---|---|---|---|
{rows}

The witness rate is the share of offensive instances within offensive bags.

## Fields

Each row is a bag: its `id`, its `texts`, its `label` (1 is offensive), and for each text an entry in
`instance_labels` and `instance_ids`.
"""
    )


def _statistics(split: str, bags: Dataset) -> str:
    labels = list(bags["instance_labels"])
    offensive = [bag for bag, label in zip(labels, bags["label"], strict=True) if label]
    instances = sum(map(len, labels))
    witness_rate = sum(map(sum, offensive)) / max(sum(map(len, offensive)), 1)
    return (
        f"| {split} | {len(labels):,} | {len(offensive) / len(labels):.1%} | {instances:,} | "
        f"{sum(map(sum, labels)) / instances:.1%} | {witness_rate:.1%} |"
    )
