"""What is known of a character before any training: its kind, and the form in which features see it."""

from __future__ import annotations

import re
import unicodedata

import numpy as np

from dtkspark.text.code_points import CharacterTable

# Stored models depend on these numbers. The kinds from LOWER to DIGIT make up words.
(SPACE, LOWER, UPPER, CASELESS, HAN, HAN_NUMERAL, HIRAGANA, KATAKANA, UNSPACED, ACCENT, DIGIT) = range(1, 12)
(PERIOD, COMMA, STOP, HYPHEN, DASH, APOSTROPHE, QUOTE, OPENER, CLOSER, MARK, SYMBOL, PICTURE) = range(12, 24)
ATTACHED = 24
"""Always part of the token before it: an emoji's skin tone, or any but the first character of an address."""
KINDS = 32
"""A character's *fact* is its folded code point times this, plus its kind."""

WITHOUT_SPACES = frozenset([HAN, HAN_NUMERAL, HIRAGANA, KATAKANA, UNSPACED])

_MARKS = {
    PERIOD: ".",
    COMMA: ",",
    STOP: "?!…。？！｡؟۔।॥։።፧။។",
    HYPHEN: "-‐‑",
    DASH: "—–―",
    APOSTROPHE: "'’‘",
    QUOTE: '"“”„«»‹›',
}
STOPS = _MARKS[PERIOD] + _MARKS[STOP]
_KIND_OF_MARK = {mark: kind for kind, marks in _MARKS.items() for mark in marks}
_SCRIPTS = {"CJK": HAN, "IDEOGRAPHIC": HAN, "HIRAGANA": HIRAGANA, "KATAKANA": KATAKANA}
_SCRIPTS |= dict.fromkeys(["THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN"], UNSPACED)
_CATEGORIES = {"Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "Nd": DIGIT, "Ps": OPENER, "Pe": CLOSER, "So": PICTURE}
_CATEGORIES |= {"No": DIGIT, "Cn": PICTURE, "Cf": ACCENT}
_GROUPS = {"L": CASELESS, "N": CASELESS, "M": ACCENT, "P": MARK}
_MODIFIER = re.compile("[\ufe0e\ufe0f\u20e3\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_LETTER = r"0-9A-Za-z_\u00c0-\u052f"  # not those of scripts that put no space after an address
_WHOLE = re.compile(
    rf"""(?:https?://|ftp://|www\.|mailto:)[{_LETTER}/.:?=&%#~+@;,!$-]*[{_LETTER}/]
      | (?<![{_LETTER}.+%-])[{_LETTER}][{_LETTER}.+%-]{{0,63}}+@[{_LETTER}-]++(?:\.[{_LETTER}-]++)++
      | (?:(?<!\w)@|(?<!&)\#)(?!\d)[{_LETTER}]++(?:-\d++)?
      | [^\w\s][\ufe0f\U0001f3fb-\U0001f3ff]?(?:\u200d[^\w\s][\ufe0f\U0001f3fb-\U0001f3ff]?)++
      | [\U0001f1e6-\U0001f1ff]{{2}}""",
    re.VERBOSE,
)
"""One token in any language: a web or mail address, a user's name, a hashtag, a joined emoji or a flag."""
_HINTS_OF_WHOLE = [re.compile(re.escape(hint)) for hint in ("://", "www.", "@", "#", "\u200d")]
_FIRST_FLAG, _LAST_FLAG = 0x1F1E6, 0x1F1FF
BETWEEN_TEXTS = "\r"


def kind_of(character: str) -> int:
    return _FACTS[character] % KINDS


def are_spaces(codes: np.ndarray) -> np.ndarray:
    return _FACTS.of(codes) % KINDS == SPACE


def facts_of(text: str, codes: np.ndarray) -> np.ndarray:
    facts = _FACTS.of(codes)
    # The search is slow, so it is made only in those of the texts that have a hint.
    hints = [found.start() for hint in _HINTS_OF_WHOLE for found in hint.finditer(text)]
    hints += np.flatnonzero((codes >= _FIRST_FLAG) & (codes <= _LAST_FLAG)).tolist()
    end = 0
    for hint in sorted(hints):
        if hint >= end:
            end = text.find(BETWEEN_TEXTS, hint) % (len(text) + 1)  # none means the end
            for whole in _WHOLE.finditer(text, text.rfind(BETWEEN_TEXTS, 0, hint) + 1, end):
                facts[whole.start() + 1 : whole.end()] = ATTACHED
    return facts


def cuts_by_default(left: int, right: int) -> bool:
    """Whether a token ends between characters of these kinds, until a treebank shows otherwise."""
    if right in (ATTACHED, ACCENT):
        return False
    if left <= DIGIT and right <= DIGIT:
        return left != ACCENT and (left in WITHOUT_SPACES) != (right in WITHOUT_SPACES)
    return not (left == right and left in (PERIOD, HYPHEN))


def _fact(character: str) -> int:
    kind = _kind(character)
    if kind in (HYPHEN, DASH, APOSTROPHE, QUOTE):
        character = _MARKS[kind][0]
    return ord("0" if kind == DIGIT else character.lower()[0]) * KINDS + kind


_FACTS = CharacterTable(_fact)


def _kind(character: str) -> int:
    if character.isspace():
        return SPACE
    if character in _KIND_OF_MARK:
        return _KIND_OF_MARK[character]
    if _MODIFIER.match(character):
        return ATTACHED
    category = unicodedata.category(character)
    if category in ("Lo", "Lm", "Nl"):
        script = _SCRIPTS.get(re.split("[ -]", unicodedata.name(character, ""))[0], CASELESS)
        return HAN_NUMERAL if script == HAN and character.isnumeric() else script
    return _CATEGORIES.get(category) or _GROUPS.get(category[0], SYMBOL)
