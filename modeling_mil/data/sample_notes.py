"""What a sample remembers of the run that it was drawn from, in one cell that a labeller can't read.

So an audit measures the very flags that were run, while the labels stay blind.
"""

import base64
import struct
import unicodedata
import zlib

import xxhash

from ..records import Drawing

LAYOUT = struct.Struct("<8s8sIddBI")
PREFIX = "n"  # so that no spreadsheet takes the cell for a number or a formula


def encode_note(drawing: Drawing, text: str) -> str:
    """Pack how a message was drawn, and a checksum of its text, into one cell."""
    flags = drawing["flagged"] | drawing["always"] << 1 | drawing["never"] << 2
    names = (bytes.fromhex(drawing[name]) for name in ("traffic", "draw"))  # type: ignore[literal-required]
    numbers = (drawing["order"], drawing["score"], drawing["threshold"] or 0, flags, _checksum(text))
    packed = LAYOUT.pack(*names, *numbers)
    return PREFIX + base64.b32encode(_masked(packed[:-4], packed[-4:]) + packed[-4:]).decode().rstrip("=")


def decode_note(cell: str, text: str) -> tuple[Drawing, bool]:
    """Give what the cell holds, and whether `text` is still the one that was drawn. Raises `ValueError`."""
    letters = cell.strip().removeprefix(PREFIX).upper()
    packed = base64.b32decode(letters + "=" * (-len(letters) % 8))
    if len(packed) != LAYOUT.size:
        raise ValueError("it is cut short")
    unmasked = _masked(packed[:-4], packed[-4:]) + packed[-4:]
    traffic, draw, order, score, threshold, flags, checksum = LAYOUT.unpack(unmasked)
    if not 0 <= score <= 1:
        raise ValueError("it was changed")
    drawing = Drawing(
        traffic=traffic.hex(),
        draw=draw.hex(),
        order=order,
        score=score,
        threshold=threshold or None,
        flagged=bool(flags & 1),
        always=bool(flags & 2),
        never=bool(flags & 4),
    )
    return drawing, checksum == _checksum(text)


def _masked(packed: bytes, seed: bytes) -> bytes:
    """Scramble by the text's checksum, so that flagged rows don't look alike. Masking twice undoes it."""
    mask = b"".join(xxhash.xxh3_128_digest(seed, part) for part in range(3))
    return bytes(byte ^ other for byte, other in zip(packed, mask, strict=False))


def _checksum(text: str) -> int:
    """Hash a text's letters and emoji alone, since a spreadsheet rewrites numbers, spaces and line ends."""
    kept = [
        character
        for character in text.casefold()
        if character.isalpha() or unicodedata.category(character) == "So"
    ]
    return zlib.crc32("".join(kept).encode())
