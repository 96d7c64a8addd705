"""Sizes past which input is refused. They lie far above real exports, and catch the wrong file."""

MESSAGE_CHARACTERS = 1_000_000
BAG_MESSAGES = 1_000_000
LINE_CHARACTERS = 200_000_000
