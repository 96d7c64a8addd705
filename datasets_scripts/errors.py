"""The error for raw data that can't be used."""


class SourceError(ValueError):
    """Raw data that is absent or wrong. The message gives the cause and the cure."""
