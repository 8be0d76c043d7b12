"""Treebank tokens back to text as people write it, to test raw input against gold trees."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dtkspark.text.spelling import unescape

_BINDS_RIGHT = frozenset([*"([{`“‘«$#~-/–", "``"])
_BINDS_LEFT = frozenset([*")]}”’»,.;:?!%′™®-/–", "''", "..."])
_CLITIC = re.compile(r"(?i)n['’]t|['’](?:s|m|d|ll|re|ve)")
_STRAIGHT_QUOTES = {"``": '"', "''": '"', "`": "'"}


def detokenize(words: Sequence[str]) -> str:
    """One sentence of raw text. Trees do not record spaces, so these are the likely ones."""
    words = _direct_quotes([unescape(word) for word in words])
    pieces: list[str] = []
    for position, word in enumerate(words):
        before = words[position - 1] if position else ""
        if word == "." and before.endswith(".") and before[0].isalpha() and position == len(words) - 1:
            break  # the period of "U.S." also ends the sentence
        if before and _spaced(before, word):
            pieces.append(" ")
        pieces.append(_STRAIGHT_QUOTES.get(word, word))
    return "".join(pieces)


def _spaced(before: str, word: str) -> bool:
    if before in _BINDS_RIGHT or word in _BINDS_LEFT or word == "'" or _CLITIC.fullmatch(word):
        return before == word == "-" or (before.endswith(".") and word.startswith("."))
    return (before.lower(), word) != ("can", "not")


def _direct_quotes(words: list[str]) -> list[str]:
    """Mark which straight quotes open. A single one does only if a later one can close it."""
    doubles = [position for position, word in enumerate(words) if word == '"']
    for number, position in enumerate(doubles):
        words[position] = "''" if number % 2 else "``"
    if "`" not in words:
        singles = [
            position
            for position, word in enumerate(words)
            if word == "'" and not (position and words[position - 1].isdigit())  # a prime, as in 5'
        ]
        for position in singles[:-1:2]:
            words[position] = "`"
    return words
