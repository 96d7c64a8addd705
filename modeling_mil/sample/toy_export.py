"""The toy training conversations, as a platform would export them."""

import io
import json
from pathlib import Path

from ..atomic import staged
from ..data.spreadsheets import write_rows
from . import SAMPLE

AUTHORS = 23


def write_toy_export(folder: Path) -> Path:
    """Write `export.csv` with `reported.txt` beside it, and give the first.

    A file that is already there is kept.
    """
    bags = list(map(json.loads, (SAMPLE / "train.jsonl").read_text(encoding="utf-8").splitlines()))
    messages = [(bag["id"], text) for bag in bags for text in bag["texts"]]
    rows = [(thread, f"m{n}", f"user{n % AUTHORS}", text) for n, (thread, text) in enumerate(messages)]
    table = io.StringIO()
    write_rows(table, ("thread_id", "message_id", "author", "text"), rows)
    reported = "".join(f"{bag['id']}\n" for bag in bags if bag["label"])
    for name, text in (("export.csv", table.getvalue()), ("reported.txt", reported)):
        if not (folder / name).exists():
            with staged(folder / name) as draft:
                draft.write_bytes(text.encode())
    return folder / "export.csv"
