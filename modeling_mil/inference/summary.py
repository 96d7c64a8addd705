"""What a run found, in a sentence."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ..model.prediction import Message, Prediction


class Summary:
    """Counts what a run scored and flagged, for its last line."""

    def __init__(self) -> None:
        self.conversations = 0
        self.flagged_conversations = 0
        self.messages = 0
        self.flags = 0
        self.kinds: Counter[str] = Counter()

    def counting(self, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
        """Yield the predictions, and count their flags on the way."""
        for bag in predictions:
            self.conversations += 1
            self.flagged_conversations += bag["flagged"]
            self.messages += len(bag["instances"])
            for message in bag["instances"]:
                if message["flagged"]:
                    self.flags += 1
                    self.kinds.update(_kinds_of(message))
            yield bag

    def __str__(self) -> str:
        ranked = sorted(self.kinds.items(), key=lambda pair: (-pair[1], pair[0]))
        kinds = ", ".join(f"{name} {count:,}" for name, count in ranked)
        return (
            f"Scored {_counted(self.messages, 'message')} in {_counted(self.conversations, 'conversation')}. "
            f"Flagged {_counted(self.flags, 'message')} ({self.flags / max(self.messages, 1):.1%}) in "
            f"{_counted(self.flagged_conversations, 'conversation')}{': ' if kinds else ''}{kinds}."
        )


def _kinds_of(message: Message) -> set[str]:
    """Name the categories of a flagged message, and a listed phrase if one flagged it."""
    kinds = set(message.get("category_flags", ()))
    for reason in message["flagged_by"]:
        if reason.startswith("category:"):
            kinds.add(reason.removeprefix("category:"))
        elif reason.startswith("phrase:"):
            kinds.add("a listed phrase")
    return kinds


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
