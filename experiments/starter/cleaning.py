"""The starter's cleaning, as a `tokenizers` normaliser.

It is saved in `tokenizer.json`, so it is the same in training and in every back end, needs none of our
code, and keeps offsets into the text as it was given.
"""

import unicodedata
from typing import Any

from tokenizers import Regex, normalizers

from modeling_mil.errors import require_extra

LEET = {"a": "4@", "e": "3", "i": "1!", "o": "0", "s": "5$", "t": "7"}
SIGN = "[013457@$!]"
LETTER = "[a-z]"
ALONE_BEFORE = r"(?<![\w'’]..)"  # it looks past a letter and a gap
ALONE_AFTER = r"(?![\w'’])"
GAP = r"[ ._*/-]"
SKIN_TONES = [chr(code) for code in range(0x1F3FB, 0x1F400)]
KEPT_ACCENTS = "åäöñı"  # without them, everyday words of Swedish, Spanish and Turkish become rude ones
CYRILLIC_TWINS = dict(zip("aeopcyxABEKMHOPCTX", "аеорсухАВЕКМНОРСТХ", strict=True))
MARK = "\u034f"  # invisible, and joins the letter before it, so that the table reads the two as one
# `Precompiled` shifts every offset when it deletes a text's first characters, so these go before it.
UNSEEN = rf"[\p{{Cf}}\p{{Me}}\ufe00-\ufe0f\ufffd{MARK}\u0640[\p{{Cc}}&&\S]]|\|\||~~"


def cleaning_normalizer() -> Any:
    """Build the tokenizer's steps that undo disguises."""
    look_alikes = _look_alikes()
    marked = {letter + MARK: twin for letter, twin in (look_alikes | CYRILLIC_TWINS).items()}
    rules = [
        (r"(?<![\p{L}\p{M}&&\P{Latin}])[\u0300-\u036f]+", ""),
        (r"\s{2,}", " "),
        *((_standing_for(signs), letter) for letter, signs in LEET.items()),
        (_gaps_between_letters(), ""),
        # A stretched letter is left double, unless English hardly ever doubles it.
        (r"([aiuyh])\K\1{2,}", ""),
        (r"(\D)\1\K\1+", ""),
        # The vocabulary knows a word best after a space. It also keeps a typed `<pad>` from being one.
        (r"""[,;:!?("“«¿¡\[<>/#@=]\K(?=[\p{Latin}\p{Cyrillic}])|[a-z]{2}\.+\K(?=[a-z]{3})""", " "),
    ]
    return normalizers.Sequence(
        [
            normalizers.NFKC(),
            normalizers.Replace(Regex(UNSEEN), ""),
            normalizers.Replace(Regex(r"(\p{So})\K(?: ?\1)+"), ""),
            normalizers.Replace(Regex(_after_strangers("".join(look_alikes))), MARK),
            _table(_emoji_names() | _plain_latin() | marked),
            normalizers.Lowercase(),
            *(normalizers.Replace(Regex(pattern), replacement) for pattern, replacement in rules),
        ]
    )


def folding() -> Any:
    """The part of the cleaning that goes letter by letter, for the pieces of a vocabulary."""
    return normalizers.Sequence([_table(_plain_latin()), normalizers.Lowercase()])


def _after_strangers(look_alikes: str) -> str:
    """The place after a look-alike in a word that is otherwise Latin, or a Latin one in a Cyrillic word."""
    latin = r"\p{Latin}"
    twins = "".join(CYRILLIC_TWINS)
    cyrillic = rf"[\p{{Cyrillic}}&&[^{look_alikes}]]"
    in_latin = _among(latin, f"[{latin}{look_alikes}]")
    in_cyrillic = _among(cyrillic, rf"[\p{{Cyrillic}}{twins}]")
    # The first test is the cheapest, and spares English the rest.
    return rf"[{look_alikes}]{in_latin}\K|[{twins}](?:(?=\p{{Cyrillic}})|(?<=\p{{Cyrillic}}.)){in_cyrillic}\K"


def _among(native: str, allowed: str) -> str:
    """In a word of `allowed` letters, one of which is `native`. Bounds keep the time linear."""
    near = f"(?:(?={allowed}{{0,12}}{native})|(?<={native}{allowed}{{1,12}}))"
    other = rf"[\p{{L}}&&[^{allowed}]]"
    return f"{near}(?!{allowed}{{0,12}}{other})(?<!{other}{allowed}{{1,12}})"


def _standing_for(signs: str) -> str:
    """A digit or a symbol that is part of a word. `1st`, `mp3`, `@name` and `wow!` stay as they are."""
    one_of = f"[{signs}]"
    inside = f"(?:(?<={LETTER}.)|(?<={LETTER}{SIGN}.))(?={SIGN}{{0,2}}{LETTER})"
    first = f"(?<![@!])(?<![\\w$].)(?={LETTER}(?:{LETTER}|{SIGN}){{2}})"
    last = f"(?<![!1])(?<={LETTER}{{3}}.)(?![\\w.])"
    doubled = f"(?:(?<={LETTER}[5$])(?=[5$])|(?<={LETTER}[5$]{{2}}))(?!\\d\\d)"
    before_doubled = r"(?<=[4@])(?=[s5$]{2}(?!\d))(?<!\d.)"
    return f"{one_of}(?:{inside}|{first}|{last}|{doubled}|{before_doubled})"


def _gaps_between_letters() -> str:
    """The gaps in a run of three or more lone letters. An `a` before such a run is a word of its own."""
    opening = f"(?<={LETTER}.){ALONE_BEFORE}(?={LETTER}{GAP}{LETTER}{ALONE_AFTER})"
    later = f"(?<={LETTER}{GAP}{LETTER}.)(?<![\\w'’]....)(?={LETTER}{ALONE_AFTER})"
    article = f"(?<=a )(?<!\\b{LETTER} a )(?![sr] s)"
    return f"{GAP}(?!{article})(?:{opening}|{later})"


def _named_letters() -> dict[str, str]:
    return {letter: unicodedata.name(letter, "") for letter in map(chr, range(0xA0, 0x1F200))}


def _plain_latin() -> dict[str, str]:
    """Accented and fancy Latin letters to plain ones."""
    to_ascii = require_extra("anyascii", "experiments").anyascii
    twins = {letter: to_ascii(letter) for letter, name in _named_letters().items() if "LATIN" in name}
    plain = {
        letter: twin
        for letter, twin in twins.items()
        if len(twin) == 1 and twin.isalpha() and letter.lower() not in KEPT_ACCENTS
    }
    return plain | {"’": "'", "‘": "'"}


def _look_alikes() -> dict[str, str]:
    """Letters of other scripts that Unicode lists as confusable with a Latin one."""
    confusables = require_extra("confusable_homoglyphs.confusables", "experiments").confusables_data
    table = {}
    for letter, name in _named_letters().items():
        if letter.isalpha() and name.startswith(("CYRILLIC", "GREEK", "ARMENIAN", "CHEROKEE")):
            twins = [twin["c"] for twin in confusables.get(letter, [])]
            if found := [twin for twin in twins if len(twin) == 1 and twin.isascii() and twin.isalpha()]:
                # Unicode files a capital I's twins under the small L.
                table[letter] = "i" if found[0] == "l" and letter.isupper() else found[0]
    return table | dict(zip("вкмнтεκτ", "bkmhtekt", strict=True))


def _emoji_names() -> dict[str, str]:
    """The encoder knows few emoji, and it knows their names."""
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
