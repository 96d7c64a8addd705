"""The starter's cleaning, as a `tokenizers` normaliser.

It is saved in `tokenizer.json`, so it is the same in training and in every back end, needs none of our
code, and keeps offsets into the text as it was given.
"""

import unicodedata
from typing import Any

from tokenizers import Regex, normalizers

from modeling_mil.errors import require_extra

LEET = {"a": "4@", "e": "3", "i": "1!", "o": "0", "s": "5$", "t": "7"}
SIGN, LETTER = "[013457@$!]", "[a-z]"
ALONE_BEFORE, ALONE_AFTER = r"(?<![\w'’]..)", r"(?![\w'’])"  # the first looks past a letter and a gap
GAP = r"[ ._*/-]"
SKIN_TONES = [chr(code) for code in range(0x1F3FB, 0x1F400)]


def cleaning_normalizer() -> Any:
    rules = [
        (r"\s{2,}", " "),
        *((_standing_for(signs), letter) for letter, signs in LEET.items()),
        (_gaps_between_letters(), ""),
        # A stretched letter is left double, unless English hardly ever doubles it.
        (r"([aiuyh])\K\1{2,}", ""),
        (r"(\D)\1\K\1+", ""),
    ]
    return normalizers.Sequence(
        [
            normalizers.NFKC(),
            normalizers.Replace(Regex(r"(\p{So})\K(?: ?\1)+"), ""),
            _table(_emoji_names() | _look_alikes()),
            normalizers.BertNormalizer(lowercase=True, strip_accents=True),  # drops invisible characters too
            *(normalizers.Replace(Regex(pattern), replacement) for pattern, replacement in rules),
        ]
    )


def _standing_for(signs: str) -> str:
    """A digit or a symbol that is part of a word. `1st`, `mp3`, `@name` and `wow!` stay as they are."""
    own = f"[{signs}]"
    inside = f"(?:(?<={LETTER}.)|(?<={LETTER}{SIGN}.))(?={SIGN}{{0,2}}{LETTER})"
    first = f"(?<![@!])(?<![\\w$].)(?={LETTER}(?:{LETTER}|{SIGN}){{2}})"
    last = f"(?<![!1])(?<={LETTER}{{3}}.)(?![\\w.])"
    doubled = f"(?:(?<={LETTER}[5$])(?=[5$])|(?<={LETTER}[5$]{{2}}))(?!\\d\\d)"
    before_doubled = r"(?<=[4@])(?=[s5$]{2}(?!\d))(?<!\d.)"
    return f"{own}(?:{inside}|{first}|{last}|{doubled}|{before_doubled})"


def _gaps_between_letters() -> str:
    """The gaps in a run of three or more lone letters. An `a` before such a run is a word of its own."""
    opening = f"(?<={LETTER}.){ALONE_BEFORE}(?={LETTER}{GAP}{LETTER}{ALONE_AFTER})"
    later = f"(?<={LETTER}{GAP}{LETTER}.)(?<![\\w'’]....)(?={LETTER}{ALONE_AFTER})"
    article = f"(?<=a )(?<!\\b{LETTER} a )(?![sr] s)"
    return f"{GAP}(?!{article})(?:{opening}|{later})"


def _look_alikes() -> dict[str, str]:
    """Letters of other scripts that Unicode lists as confusable with a Latin one, and fancy Latin letters."""
    confusables = require_extra("confusable_homoglyphs.confusables", "experiments").confusables_data
    to_ascii = require_extra("anyascii", "experiments").anyascii
    table = {}
    for character in map(chr, range(0xA0, 0x1F200)):
        name = unicodedata.name(character, "")
        if "LATIN" in name:
            twins = [to_ascii(character)]
        elif name.startswith(("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE")):
            twins = [twin["c"] for twin in confusables.get(character, [])]
        else:
            continue
        if letters := [twin for twin in twins if len(twin) == 1 and twin.isascii() and twin.isalpha()]:
            # Unicode files a capital I's twins under the small L.
            table[character] = "i" if letters[0] == "l" and character.isupper() else letters[0]
    return table


def _emoji_names() -> dict[str, str]:
    """To the encoder an emoji is an unknown token, and so is any word that touches it."""
    known = require_extra("emoji", "experiments").EMOJI_DATA
    names = {e: f" {data['en'].strip(':').replace('_', ' ')} " for e, data in known.items() if len(e) == 1}
    return {e: name for e, name in names.items() if ord(e) > 0x2200} | dict.fromkeys(SKIN_TONES, " ")


def _table(replacements: dict[str, str]) -> Any:
    """One pass for thousands of replacements, in SentencePiece's compiled form."""
    sentencepiece = require_extra("sentencepiece", "experiments")
    spec = require_extra("sentencepiece.sentencepiece_model_pb2", "experiments").NormalizerSpec()
    compiled = sentencepiece.SentencePieceNormalizer(norm_map=sorted(replacements.items()))
    spec.ParseFromString(compiled.serialized_normalizer_spec())
    return normalizers.Precompiled(spec.precompiled_charsmap)
