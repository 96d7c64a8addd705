"""Notes for the user. They go to stderr, so that stdout holds data only."""

import os
import sys


def note(message: str) -> None:
    if os.environ.get("RANK", "0") == "0":
        print(message, file=sys.stderr, flush=True)
