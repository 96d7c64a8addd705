"""The error for a model, a setting or an input that can't be used."""


class ModelError(ValueError):
    """The caller's mistake. The message gives the cause and the cure."""
