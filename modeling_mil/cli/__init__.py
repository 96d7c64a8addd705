"""The `mil` command. Data goes to stdout, and notes go to stderr."""

import atexit
import os
import sys
from importlib import import_module

from datasets_scripts.errors import SourceError

from .. import __version__
from ..errors import InputError, is_disk_full, is_out_of_memory
from ..model.errors import ModelError
from ..notes import notes_on_stderr, printable

USER_ERRORS = (InputError, ModelError, SourceError)
COMMANDS_BY_JOB = {
    "Try it": {
        "demo": "score a toy export, train on it, and show the results",
    },
    "Score messages": {
        "predict": "score conversations, and flag their messages",
        "authors": "rank accounts by their flagged messages",
        "serve": "score live messages over HTTP, and serve the shared queue",
    },
    "Review the flags": {
        "review": "make the review page, or fill the shared queue",
        "reviewers": "give reviewers their own keys to the queue",
    },
    "Measure a model": {
        "sample": "draw messages by chance, for a person to label",
        "audit": "measure the flags on a labelled sample",
        "evaluate": "measure a model on labelled conversations",
        "behaviour": "check a model against known kinds of mistake",
        "mentions": "check whether a model flags the mere naming of a group",
        "drift": "test whether two files use words differently",
    },
    "Learn from labels": {
        "adapt": "correct a model by your reports or decisions",
        "train": "train a model on labelled conversations",
        "build": "build a research dataset",
    },
    "Share a model": {
        "export": "write an int8 model that scores faster on a CPU",
        "push": "publish a model or a dataset to the Hub",
    },
}
COMMANDS = [name for commands in COMMANDS_BY_JOB.values() for name in commands]
SECTIONS = [
    "\n".join([f"{job}:", *(f"  {name:11}{purpose}" for name, purpose in commands.items())])
    for job, commands in COMMANDS_BY_JOB.items()
]
USAGE = "\n\n".join(["usage: mil COMMAND [--help] [--quiet], or mil --version", *SECTIONS])
ANSWERS = {"-h": USAGE, "--help": USAGE, "--version": f"modeling-mil {__version__}"}


def main(argv: list[str] | None = None) -> int:
    """Run a command, and give its exit code. A user's mistake gives 2, and one message with no traceback."""
    given = sys.argv[1:] if argv is None else argv
    command, *arguments = [argument for argument in given if argument != "--quiet"] or [""]
    if command in ANSWERS:
        print(ANSWERS[command])
        return 0
    if command not in COMMANDS:
        print(USAGE, file=sys.stderr)
        return 2
    atexit.register(_leave_process_group)
    try:
        with notes_on_stderr(quiet="--quiet" in given):
            import_module(f".{command}", __name__).run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader left, as `head` does
        _discard_output()
        return 141
    except Exception as error:
        if not (message := _plain_words(error)):
            raise
        print(f"mil {command}: error: {printable(message)}", file=sys.stderr)
        _discard_output()
        return 2
    return 0


def _plain_words(error: Exception) -> str | None:
    """Give the message for a user's mistake. A fault of our own gets None, and keeps its traceback."""
    if is_disk_full(error) and not isinstance(error, InputError):
        return (
            "No space is left on the disk. Free some, or write elsewhere, and run again. Earlier "
            "files are whole."
        )
    if is_out_of_memory(error):
        return (
            "There is not enough memory. Close other programs or raise the limit, or use a smaller model "
            "or batch."
        )
    if (
        isinstance(error, ModuleNotFoundError)
        and (name := str(error.name).partition(".")[0]) != "modeling_mil"
    ):
        return (
            f"This needs {name}, which is not installed. The light runtime only scores and serves an "
            "export. For the rest, install the whole package: in a checkout, pip install '.[serve]'"
        )
    if isinstance(error, OSError) and error.strerror:
        return (
            f"{error.filename or 'A file'} can't be used ({error.strerror}). Check the path and its "
            "permissions."
        )
    return str(error) if isinstance(error, USER_ERRORS) else None


def _discard_output() -> None:
    """Discard the rest of stdout once it is closed, or Python would complain again as it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _leave_process_group() -> None:
    """End torch's process group, whose threads could otherwise abort a process whose work is done."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        distributed.destroy_process_group()
