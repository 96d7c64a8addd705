"""The error for a user's mistake."""


class InputError(ValueError):
    """A file or an argument that can't be used. The message gives the cause and the cure."""
