"""A hyphen with white space after it: a word broken at a line end, half of a compound, or a dash."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from dtkspark.text import english
from dtkspark.text.edits import Edit

WORD_LIST = "data/words.txt"
SOFT_HYPHEN = "\u00ad"
_ONLY_FOR_BREAKS = SOFT_HYPHEN + "¬"  # the second is what scanners write
HYPHENS = "-\u2010" + _ONLY_FOR_BREAKS

_LETTER = r"(?:[^\W\d_]|[\u0300-\u036f])"
_NO_BRACKET = "(?<!-[LR][RSC]B-)"
_AT_LINE_END = re.compile(
    rf"[{HYPHENS}](?<=[\w\u0300-\u036f].){_NO_BRACKET}[ \t]*+(?:\r\n?|\n)[ \t]*+(?=({_LETTER}{{1,40}})|\S)"
)
BEFORE_SPACE = re.compile(rf"-(?<={_LETTER}-)(?!\S){_NO_BRACKET}(?= ?({_LETTER}{{0,40}}))")
_LETTERS = re.compile(f"{_LETTER}+")
_BACKWARDS = re.compile(rf"({_LETTER}*)(-?)")
_CONJUNCTION = r"\s++(?:and/or|and|or|nor|to|through|versus|vs\.?|but not|as well as|rather than|&)\s"
_BEFORE_CONJUNCTION = re.compile(_CONJUNCTION)
_BEFORE_COMPOUND = re.compile(rf"{_CONJUNCTION}(?:even )?\w{{1,30}}-")
_PLAIN_WORD = re.compile(r"(?<![\w-])[^\W\d_]{2,}+(?!-)")
_NEXT_WORD = re.compile(r"^\s*\S*")
_ENGLISH_SHARE = 0.7
_VOWEL = re.compile("[aeiouy]")
_LONGEST_WORD = 40
_CONTEXT = 100
_LONGEST_STUTTER = 3


def broken_words(text: str) -> Iterator[Edit]:
    """Close up each word that runs over a line end: ``government``, but ``well-known``."""
    for found in _AT_LINE_END.finditer(text):
        at, end = found.span()
        if text[at] in _ONLY_FOR_BREAKS or _is_one_word(text, at, found[1] or ""):
            yield at, end, ""
        elif not (text.startswith(("and ", "or "), end) or _is_suspended(text, at)):
            yield at + 1, end, ""


def runs_on(line: str, following: str) -> bool:
    """Whether the hyphen that ends a line is surely inside a word."""
    if line[-1] == SOFT_HYPHEN or (line[-2:-1].isalpha() and following[0].islower()):
        return True
    left, right = _word_before(line, len(line) - 1)[0], _LETTERS.match(following)
    return bool(left and right and (left + right[0]).isupper() and _is_listed(_folded(left + right[0])))


def dashes(text: str) -> Iterator[Edit]:
    """Part a dash from the word before it, as in ``early- the``. ``pre- and`` and ``th- the`` have none."""
    for found in BEFORE_SPACE.finditer(text):
        at, following = found.start(), found[1]
        word = _word_before(text, at)[0]
        left, right = _folded(word), _folded(following)
        is_stutter = len(left) <= _LONGEST_STUTTER and right.startswith(left) and right != left
        is_no_word = word.islower() and word.isascii() and not _VOWEL.search(word)
        if len(left) == 1 or is_no_word or (is_stutter and left not in english.STARTERS):
            continue
        if following.islower() and _is_ending(right) and _is_listed(left + right):
            yield at, at + 2, ""  # its lines were joined before it came here
        elif not _is_suspended(text, at):
            yield at, at, " "


def _is_one_word(text: str, at: int, following: str) -> bool:
    """Whether the hyphen at this place was put in only to break the line."""
    word, is_in_compound = _word_before(text, at)
    if word in ("Mc", "Mac") and following:
        return True
    if len(word) < 2 or not following or (following[0].isupper() and not (word + following).isupper()):
        return False
    left, right = _folded(word), _folded(following)
    are_words = _is_listed(left) and not _is_ending(right)
    if _is_listed(left + right):
        return not (is_in_compound and are_words and left in english.SELDOM_FIRST)  # day-to-day
    if right in english.ENDINGS or left in english.CLOSED_PREFIXES:
        is_compound = _is_suspended(text, at)
    else:
        is_prefixed = left in english.PREFIXES or (word.isupper() and following.islower())
        is_compound = are_words or is_prefixed or right in ("and", "or")
    return not is_compound and _is_english(text, at - len(word), at)


def _is_english(text: str, start: int, at: int) -> bool:
    """The list cannot tell a rare English word from a foreign compound, but the words around it can."""
    before, after = text[max(start - _CONTEXT, 0) : start], text[at + 1 : at + _CONTEXT]
    near = _PLAIN_WORD.findall(before.lower()) + _PLAIN_WORD.findall(_NEXT_WORD.sub("", after.lower()))
    return sum(map(_is_listed, near)) > _ENGLISH_SHARE * len(near)


def _is_ending(part: str) -> bool:
    return part in english.ENDINGS or not _is_listed(part)


def _is_suspended(text: str, at: int) -> bool:
    """Whether the rest of the compound comes later, as in ``short- and long-term``."""
    if not _BEFORE_CONJUNCTION.match(text, at + 1):
        return False
    word = _word_before(text, at)[0].lower()
    return word in english.PREFIXES or bool(_BEFORE_COMPOUND.match(text, at + 1))


def _word_before(text: str, at: int) -> tuple[str, bool]:
    """The letters that end here, and whether a hyphen comes before them."""
    found = _BACKWARDS.match(text[max(at - _LONGEST_WORD, 0) : at][::-1])
    assert found
    return found[1][::-1], bool(found[2])


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).lower()


def _is_listed(word: str) -> bool:
    place = bisect_left(words := _words(), word)
    return words[place : place + 1] == [word]


@cache
def _words() -> list[str]:
    """In order. Most texts look up too few words to repay building a set."""
    return files("dtkspark").joinpath(WORD_LIST).read_text("ascii").split()
