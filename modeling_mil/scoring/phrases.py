"""Finding a policy's phrases in messages, as whole words, after the starter's cleaning."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from ..hub.starter import CLEANING, PACKAGED
from ..model.bag_input import encodable

# In a script with no spaces each character is a word, and so is each mark of punctuation.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
WORD = rf"{UNSPACED}\p{{M}}*|[\p{{L}}\p{{M}}\p{{N}}&&[^{UNSPACED}]]+|\S"
REMEMBERED, LONGEST_REMEMBERED = 4096, 300


class Phrases:
    """Its time does not grow with their number."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.phrases = tuple(phrases)
        cleaning = {"normalizer": json.loads((PACKAGED / CLEANING).read_bytes())}
        blank = Tokenizer(models.WordLevel({"": 0}, ""))
        self._tokenizer = Tokenizer.from_str(json.dumps(json.loads(blank.to_str()) | cleaning))
        self._splitter = pre_tokenizers.Split(Regex(WORD), "removed", invert=True)
        self._tokenizer.pre_tokenizer = self._splitter

        numbers, clean = {"": 0}, self._tokenizer.normalizer.normalize_str
        self._by_words: dict[tuple[int, ...], str] = {}
        self._lengths: dict[int, set[int]] = defaultdict(set)  # of the phrases that start with a word
        for phrase in self.phrases:
            words = self._splitter.pre_tokenize_str(clean(encodable(phrase)))
            if not (key := tuple(numbers.setdefault(word, len(numbers)) for word, _ in words)):
                raise ValueError(f"{phrase!r} holds no word")
            self._by_words.setdefault(key, phrase)
            self._lengths[key[0]].add(len(key))
        self._tokenizer.model = models.WordLevel(numbers, "")
        self._remembered = lru_cache(REMEMBERED)(lambda text: list(self._search(text)))

    def __repr__(self) -> str:
        return f"Phrases({self.phrases!r})"

    def found_in(self, text: str) -> list[str]:
        return list(dict.fromkeys(phrase for phrase, _, _ in self._matches(text)))

    def hidden_in(self, text: str) -> str:
        """Spaces take their place."""
        for _, start, end in self._matches(text):
            text = text[:start] + " " * (end - start) + text[end:]
        return text

    def _matches(self, text: str) -> Iterable[tuple[str, int, int]]:
        return (self._remembered if len(text) <= LONGEST_REMEMBERED else self._search)(text)

    def _search(self, text: str) -> Iterator[tuple[str, int, int]]:
        encoding = self._tokenizer.encode(encodable(text))
        words = tuple(encoding.ids)
        if self._lengths.keys().isdisjoint(words):
            return
        offsets = encoding.offsets
        for place, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                if place + length <= len(words) and (
                    found := self._by_words.get(words[place : place + length])
                ):
                    yield found, offsets[place][0], offsets[place + length - 1][1]
