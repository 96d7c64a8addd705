"""Copies of a text as someone who dodges a filter would write it. No cleaning rule catches every way."""

import random
import re

SWAPS = {"a": "4@ä", "e": "3", "i": "1!*ı", "o": "0*ö", "s": "$5z", "t": "7+", "u": "*v", "l": "1", "c": "k"}
EMOJI = "😂🤣😭💀🔥👍🙄😡😊🙏👀💯😅🤔"


def disguised(text: str, chance: random.Random) -> str:
    """One or two words are changed, the longer ones more often."""
    for _ in range(chance.choice([1, 1, 2])):
        if words := list(re.finditer(r"[A-Za-z]{3,}", text)):
            [word] = chance.choices(words, [len(word[0]) ** 2 for word in words])
            change = chance.choice(
                [_spaced, _swapped, _swapped, _stretched, _stretched, _misspelt, _decorated]
            )
            text = text[: word.start()] + change(word[0], chance) + text[word.end() :]
    return text


def _spaced(word: str, chance: random.Random) -> str:
    if chance.random() < 0.3:
        cut = chance.randrange(1, len(word))
        return word[:cut] + chance.choice(" .-") + word[cut:]
    return chance.choice([" ", " ", ".", "-", "_", "  ", ". ", "/"]).join(word)


def _swapped(word: str, chance: random.Random) -> str:
    share = chance.choice([0.3, 0.6, 1])
    return "".join(
        chance.choice(SWAPS[c]) if c in SWAPS and chance.random() < share else c for c in word.lower()
    )


def _stretched(word: str, chance: random.Random) -> str:
    place = chance.choice([n for n, letter in enumerate(word) if letter in "aeiou"] + [len(word) - 1])
    return word[:place] + word[place] * chance.randint(2, 6) + word[place + 1 :]


def _misspelt(word: str, chance: random.Random) -> str:
    if len(word) < 5:
        return word
    place = chance.randrange(1, len(word) - 2)
    middle = chance.choice([word[place + 1], word[place + 1] + word[place]])
    return word[:place] + middle + word[place + 2 :]


def _decorated(word: str, chance: random.Random) -> str:
    return chance.choice([word + chance.choice(EMOJI), chance.choice(EMOJI) + word])
