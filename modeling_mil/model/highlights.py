"""The words that made a message's score.

Under mean pooling and a linear head, a message's logit is the mean of its tokens' own logits. A word
stands out when one of its tokens lies `highlight_margin` above that mean, and is itself above 0.
"""

import math
from collections.abc import Sequence

from tokenizers import Encoding

from .correction import Array
from .prediction import Highlight
from .settings import Settings


def find_highlights(
    settings: Settings, text: str, encoding: Encoding, places: Sequence[int], logits: Array, score: float
) -> list[Highlight]:
    """`logits` are those of the tokens at `places`.

    A message that passes its threshold has its top word at least.
    """
    excess = logits - logits.mean() - settings.highlight_margin
    chosen = ((excess >= 0) & (logits >= 0)).nonzero()[0].tolist()
    passes = score >= settings.instance_threshold
    if not (chosen or passes):
        return []
    words = encoding.word_ids
    chosen = [token for token in chosen if words[places[token]] is not None]
    if passes and not chosen:
        chosen = [token for token in (-excess).argsort().tolist() if words[places[token]] is not None][:1]

    found: list[Highlight] = []
    for token in chosen:
        start, end = encoding.word_to_chars(words[places[token]]) or (0, 0)
        strength = (1 + math.tanh(excess[token] / 2)) / 2
        if found and not text[found[-1]["end"] : start].strip():  # the same word, or the next
            found[-1].update({"end": max(end, found[-1]["end"]), "score": max(strength, found[-1]["score"])})
        else:
            found.append({"start": start, "end": end, "score": strength})
    return found
