"""Finding a policy's phrases in messages, as whole words, after the starter's cleaning."""

import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from tokenizers import Regex, Tokenizer, models, pre_tokenizers

from ..hub.starter_files import CLEANING, PACKAGED
from ..model.bag_input import encodable

# In a script with no spaces each character is a word, and so is each mark of punctuation.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
WORD = rf"{UNSPACED}\p{{M}}*|[\p{{L}}\p{{M}}\p{{N}}&&[^{UNSPACED}]]+|\S"
STRETCH = re.compile(r"([^\W\d])\1\1")
REMEMBERED = 4096
LONGEST_REMEMBERED = 300


class Phrases:
    """A list of phrases to find in messages. A search takes no longer for more phrases."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self.phrases = tuple(phrases)
        cleaning = {"normalizer": json.loads((PACKAGED / CLEANING).read_bytes())}
        cleaning["normalizer"]["normalizers"].pop()  # the step that ends a lone word with a full stop
        blank = Tokenizer(models.WordLevel({"": 0}, ""))
        self._tokenizer = Tokenizer.from_str(json.dumps(json.loads(blank.to_str()) | cleaning))
        self._splitter = pre_tokenizers.Split(Regex(WORD), "removed", invert=True)
        self._tokenizer.pre_tokenizer = self._splitter

        numbers = {"": 0}
        clean = self._tokenizer.normalizer.normalize_str
        self._by_words: dict[tuple[int, ...], list[str]] = defaultdict(list)
        self._lengths: dict[int, set[int]] = defaultdict(set)  # of the phrases that start with a word
        for phrase in self.phrases:
            words = self._splitter.pre_tokenize_str(clean(encodable(phrase)))
            if not (key := tuple(numbers.setdefault(word, len(numbers)) for word, _ in words)):
                raise ValueError(f"{phrase!r} holds no word")
            self._by_words[key].append(phrase)
            self._lengths[key[0]].add(len(key))
        self._tokenizer.model = models.WordLevel(numbers, "")
        self._remembered = lru_cache(REMEMBERED)(lambda text: list(self._search(text)))

    def __repr__(self) -> str:
        return f"Phrases({self.phrases!r})"

    def __reduce__(self) -> tuple[type["Phrases"], tuple[tuple[str, ...]]]:
        return Phrases, (self.phrases,)

    def found_in(self, text: str) -> list[str]:
        """List the phrases that stand in a text."""
        return list(dict.fromkeys(phrase for phrase, _, _ in self._matches(text)))

    def hidden_in(self, text: str) -> str:
        """Put spaces in the place of the phrases in a text."""
        for _, start, end in self._matches(text):
            text = text[:start] + " " * (end - start) + text[end:]
        return text

    def _matches(self, text: str) -> Iterable[tuple[str, int, int]]:
        return self._remembered(text) if len(text) <= LONGEST_REMEMBERED else self._search(text)

    def _search(self, text: str) -> Iterator[tuple[str, int, int]]:
        encoding = self._tokenizer.encode(encodable(text))
        words = tuple(encoding.ids)
        if self._lengths.keys().isdisjoint(words):
            return
        offsets = encoding.offsets
        for place, word in enumerate(words):
            for length in self._lengths.get(word, ()):
                end = place + length
                if end > len(words) or not (phrases := self._by_words.get(words[place:end])):
                    continue
                # Up to the next word, since the letters that the cleaning dropped have no offsets.
                written = text[offsets[place][0] : offsets[end][0] if end < len(words) else len(text)]
                if found := next(
                    (phrase for phrase in phrases if _is_stretched_alike(phrase, written)), None
                ):
                    yield found, offsets[place][0], offsets[end - 1][1]


def _is_stretched_alike(phrase: str, written: str) -> bool:
    """The cleaning shortens a letter that stands three times.

    Where the phrase has that, the text must too.
    """
    return {*STRETCH.findall(_letters(phrase))} <= {*STRETCH.findall(_letters(written))}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
