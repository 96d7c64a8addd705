"""Sizes past which input is refused. They lie far above real exports, and catch the wrong file."""

MESSAGE_CHARACTERS = 1_000_000
BAG_MESSAGES = 1_000_000
LINE_CHARACTERS = 200_000_000
JSON_DEPTH = 200
# An archive may unpack to the larger of these. Real exports shrink by 5 to 30 times.
UNPACKED_BYTES, UNPACKED_RATIO = 256_000_000, 300


def most_unpacked(packed_bytes: int) -> int:
    return max(UNPACKED_BYTES, UNPACKED_RATIO * packed_bytes)
