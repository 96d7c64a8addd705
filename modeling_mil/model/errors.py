"""The error for a model, a setting or an input that can't be used."""


class ModelError(ValueError):
    """The caller's mistake. The message gives the cause and the cure."""


def only_pickles(name: str) -> ModelError:
    """Give the error for a classifier that has no safetensors file."""
    return ModelError(
        f"{name} has no model.safetensors. Weights in a .bin file are a pickle, which can run code, so we "
        "don't load them. If you trust the model, convert it once, and give the new folder:\n"
        "    from transformers import AutoModelForSequenceClassification, AutoTokenizer\n"
        f"    AutoModelForSequenceClassification.from_pretrained({name!r}).save_pretrained('converted')\n"
        f"    AutoTokenizer.from_pretrained({name!r}).save_pretrained('converted')"
    )
