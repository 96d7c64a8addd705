"""The words that made a message's score.

Under mean pooling and a linear head, a message's logit is the mean of its tokens' own logits. A word
stands out when one of its tokens lies `margin` above that mean, and is itself above 0.
"""

import math
import re
from collections.abc import Sequence

from tokenizers import Encoding

from .correction import Array
from .prediction import Highlight

PUNCTUATION = re.compile(r"^[!-/:-@\[-`{-~▁…“”«»،।、。]+$")
# That, or a token of Thai and its neighbours, Japanese or Chinese, where no space ends a word.
STANDS_ALONE = re.compile(rf"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff]|{PUNCTUATION.pattern}")


def find_highlights(
    text: str, encoding: Encoding, places: Sequence[int], logits: Array, margin: float, at_least_one: bool
) -> list[Highlight]:
    """Find the words of a text that stand out.

    `logits` are those of the tokens at `places`.
    """
    excess = logits - logits.mean() - margin
    chosen = ((excess >= 0) & (logits >= 0)).nonzero()[0].tolist()
    if not (len(encoding) and (chosen or at_least_one)):
        return []
    words = encoding.word_ids
    pieces = encoding.tokens
    offsets = encoding.offsets

    def is_word(token: int) -> bool:
        return words[places[token]] is not None and not PUNCTUATION.match(pieces[places[token]])

    def end_of_word(place: int, step: int) -> int:
        while 0 <= place + step < len(words) and words[place + step] == words[place]:
            if STANDS_ALONE.search(pieces[place]) or STANDS_ALONE.search(pieces[place + step]):
                break
            place += step
        return place

    chosen = [*filter(is_word, chosen)]
    if at_least_one and not chosen:
        chosen = [*filter(is_word, (-excess).argsort().tolist())][:1]

    found: list[Highlight] = []
    for token in chosen:
        start = offsets[end_of_word(places[token], -1)][0]
        end = offsets[end_of_word(places[token], 1)][1]
        strength = (1 + math.tanh(excess[token] / 2)) / 2
        if found and not text[found[-1]["end"] : start].strip():  # the same word, or the next
            found[-1].update({"end": max(end, found[-1]["end"]), "score": max(strength, found[-1]["score"])})
        else:
            found.append({"start": start, "end": end, "score": strength})
    return found
