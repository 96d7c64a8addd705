"""Copies of a text as someone who dodges a filter would write it. No cleaning rule catches every way."""

import random
import re

SWAPS = {"a": "4@ä", "e": "3", "i": "1!*ı", "o": "0*ö", "s": "$5z", "t": "7+", "u": "*v", "l": "1", "c": "k"}
EMOJI = "😂🤣😭💀🔥👍🙄😡😊🙏👀💯😅🤔"


def disguised(text: str, rng: random.Random) -> str:
    """One or two words are changed, the longer ones more often."""
    for _ in range(rng.choice([1, 1, 2])):
        if words := list(re.finditer(r"[A-Za-z]{3,}", text)):
            [word] = rng.choices(words, [len(word[0]) ** 2 for word in words])
            change = rng.choice([_spaced, _swapped, _swapped, _stretched, _stretched, _misspelt, _decorated])
            text = text[: word.start()] + change(word[0], rng) + text[word.end() :]
    return text


def _spaced(word: str, rng: random.Random) -> str:
    if rng.random() < 0.3:
        cut = rng.randrange(1, len(word))
        return word[:cut] + rng.choice(" .-") + word[cut:]
    return rng.choice([" ", " ", ".", "-", "_", "  ", ". ", "/"]).join(word)


def _swapped(word: str, rng: random.Random) -> str:
    share = rng.choice([0.3, 0.6, 1])
    return "".join(rng.choice(SWAPS[c]) if c in SWAPS and rng.random() < share else c for c in word.lower())


def _stretched(word: str, rng: random.Random) -> str:
    place = rng.choice([n for n, letter in enumerate(word) if letter in "aeiou"] + [len(word) - 1])
    return word[:place] + word[place] * rng.randint(2, 6) + word[place + 1 :]


def _misspelt(word: str, rng: random.Random) -> str:
    if len(word) < 5:
        return word
    place = rng.randrange(1, len(word) - 2)
    middle = rng.choice([word[place + 1], word[place + 1] + word[place]])
    return word[:place] + middle + word[place + 2 :]


def _decorated(word: str, rng: random.Random) -> str:
    return rng.choice([word + rng.choice(EMOJI), rng.choice(EMOJI) + word])
