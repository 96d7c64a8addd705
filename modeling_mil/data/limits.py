"""Sizes past which input is refused. They lie far above real exports, and catch the wrong file."""

MESSAGE_CHARACTERS = 1_000_000
BAG_MESSAGES = 1_000_000
LINE_CHARACTERS = 200_000_000
JSON_DEPTH = 200
# An archive may unpack to the larger of these. Real exports shrink by 5 to 30 times.
UNPACKED_BYTES = 256_000_000
UNPACKED_RATIO = 300


def most_unpacked(packed_bytes: int) -> int:
    """Give the most bytes that a file of this size may unpack to."""
    return max(UNPACKED_BYTES, UNPACKED_RATIO * packed_bytes)
