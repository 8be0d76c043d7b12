"""Emoji and currency signs, by Unicode's properties, and the familiar tokens that stand in for them."""

from __future__ import annotations

from collections.abc import Iterable

import regex

# The signs that are left out belong to words and formulas.
_PICTURE = r"[[\p{Emoji}\p{Extended_Pictographic}\u2600-\u27bf]--[\x00-\xff™♭♮♯\u2190-\u21ff]]"
_ELEMENT = rf"{_PICTURE}[\ufe0e\ufe0f\p{{Emoji_Modifier}}\U000e0020-\U000e007f]*+"
EMOJI = regex.compile(
    rf"""( \p{{Regional_Indicator}}{{2}}
         | [0-9\#*]\ufe0f?\u20e3
         | \p{{Emoji}}(?<=[\xa0-\u21ff])\ufe0f
         | {_ELEMENT}(?:\u200d(?:{_ELEMENT}|[↔↕]\ufe0f?))*+ )""",
    regex.VERBOSE | regex.VERSION1,
)
"""One emoji as a reader sees it: a flag, a keycap, or pictures with their skin tones and joiners."""
EMOJI_PART = (
    "[\u2600-\u27bf\u2b00-\u2b55\u231a-\u23fa\U0001f000-\U0001faff][\ufe0f\u200d\U000e0020-\U000e007f]*+"
)
"""Near enough for a sentence splitter, and in the syntax of ``re``, which is quicker."""

COUNTRY = "(?:[A-Z]{1,3}|Mex)"
"""The letters of ``US$`` and ``R$``."""
_CURRENCY = regex.compile(rf"{COUNTRY}?\p{{Sc}}")
_EMOTICON = ":-RRB-"


def stand_ins(words: Iterable[str]) -> list[str]:
    """The spelling under which a model of Penn-style trees should look each word up.

    Such treebanks have few currency signs but ``$``, and no emoji, which are used as ``:)`` is.
    """
    return [word if word.isascii() and "$" not in word else _stand_in(word) for word in words]


def _stand_in(word: str) -> str:
    if _CURRENCY.fullmatch(word):
        return "$"
    return _EMOTICON if EMOJI.fullmatch(word) else word
