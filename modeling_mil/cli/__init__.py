"""The `mil` command. Data goes to stdout, and notes go to stderr."""

import atexit
import os
import sys
from importlib import import_module

import torch

from datasets_scripts.sources import SourceError

from ..errors import InputError
from ..model.errors import ModelError

USER_ERRORS = (InputError, ModelError, SourceError)
COMMANDS = {
    "train": "train a model on labelled conversations",
    "predict": "score conversations, and flag their messages",
    "review": "make the review page from saved predictions",
    "evaluate": "measure a model on labelled conversations",
    "export": "write an int8 model that scores faster on a CPU",
    "mentions": "check whether a model flags the mere naming of a group",
    "drift": "test whether two files use words differently",
    "build": "build a research dataset",
    "push": "publish a model or a dataset to the Hub",
    "demo": "train on the bundled toy sample, and show the result",
}
USAGE = "usage: mil COMMAND [--help]\n\n" + "\n".join(f"  {name:10}{job}" for name, job in COMMANDS.items())


def main(argv: list[str] | None = None) -> int:
    command, *arguments = (sys.argv[1:] if argv is None else argv) or [""]
    if command in ("-h", "--help"):
        print(USAGE)
        return 0
    if command not in COMMANDS:
        print(USAGE, file=sys.stderr)
        return 2
    atexit.register(_leave_process_group)
    try:
        import_module(f".{command}", __name__).run(arguments)
    except USER_ERRORS as error:
        print(f"mil {command}: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader left, as `head` does. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _leave_process_group() -> None:
    """Else its threads may outlive the interpreter, and abort a process whose work is done."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
