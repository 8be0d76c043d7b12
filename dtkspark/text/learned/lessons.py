"""A treebank's sentence as something to learn from: its text, cut into pieces, and the words of each."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from dtkspark.syntax.written import Written
from dtkspark.text.cleaning import composed
from dtkspark.text.learned import characters
from dtkspark.text.learned.characters import WITHOUT_SPACES, kind_of

_SHORT = 3
_CLOSING = frozenset([characters.PERIOD, characters.COMMA, characters.STOP, characters.CLOSER])


@dataclass(frozen=True, slots=True)
class Lesson:
    text: str
    starts: list[int]
    pieces: list[str]
    """The tokens, with a multiword token cut wherever its spelling allows: ``fazê`` and ``-lo``."""
    readings: list[tuple[str, ...]]
    """The words of each piece: ``lo`` for ``-lo``, and ``de`` and ``o`` for ``do``."""

    @classmethod
    def of(cls, written: Written, words: Sequence[str]) -> Lesson | None:
        """None if the tokens are not the text's, or not the words', as when a tree was pruned."""
        if sum(written.sizes) != len(words) or not words:
            return None
        text, at, first = plain(written.text), 0, 0
        lesson = cls(text, [], [], [])
        for token, size in zip(map(plain, written.tokens), written.sizes, strict=True):
            at += text.startswith(" ", at)
            if not token or not size or not text.startswith(token, at):
                return None
            for piece, reading in _pieces(token, tuple(words[first : first + size])):
                lesson.starts.append(at)
                lesson.pieces.append(piece)
                lesson.readings.append(reading)
                at += len(piece)
            first += size
        return lesson if at == len(text) else None


def plain(text: str) -> str:
    """With composed accents, and single spaces."""
    return " ".join(composed(text).split())


def running_text(lessons: Sequence[Lesson]) -> tuple[Lesson, list[int]]:
    """The sentences in a row, and where each ends."""
    text, starts, ends = "", list[int](), []
    for lesson in lessons:
        if text and not (is_wide(text[-1]) or (text[-1] in "”’" and is_wide(text[-2:][0]))):
            text += " "
        starts += [len(text) + start for start in lesson.starts]
        text += lesson.text
        ends.append(len(text))
    pieces = [piece for lesson in lessons for piece in lesson.pieces]
    return Lesson(text, starts, pieces, [each for lesson in lessons for each in lesson.readings]), ends


def is_wide(mark: str) -> bool:
    """Whether this is punctuation of the kind that brings its own space, as in Chinese."""
    return not mark.isalnum() and unicodedata.east_asian_width(mark) in "WFH" and mark <= "\uffff"


def guess_writing(words: Sequence[str], tight: bool) -> Written:
    """The words as most languages would space them. A hyphen or slash gets no spaces if ``tight``."""
    text, is_quoting = words[0], words[0] == '"'
    for before, word in pairwise(words):
        left, right = kind_of(before[-1]), kind_of(word[0])
        is_mark = not any(map(str.isalnum, word))
        is_attached = (
            (is_mark and (right in _CLOSING or word[0] in ":;%»”" or (word == '"' and is_quoting)))
            or left == characters.OPENER
            or before in ("«", "“", "¿", "¡")
            or (before == '"' and is_quoting)
            or (right == characters.APOSTROPHE and not is_mark)
            or (left == characters.APOSTROPHE and before[0].isalpha())
            or (tight and not {before, word}.isdisjoint("-/"))
            or not WITHOUT_SPACES.isdisjoint((left, right))
            or is_wide(before[-1])
            or is_wide(word[0])
        )
        is_quoting ^= word == '"'
        text += word if is_attached else f" {word}"
    return Written(text, list(words), [1] * len(words))


def _pieces(token: str, words: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    # A short contraction such as ``ao`` is looked up, which serves ``AO`` too.
    is_short = len(token) <= _SHORT and token.isalpha() and token.lower() != token.upper()
    while len(words) > 1 and " " not in token and not is_short:
        word = plain(words[0])
        size = len(word) + (kind_of(token[0]) == characters.HYPHEN and not token.startswith(word))
        if size >= len(token) or not word or not token[:size].endswith(word):
            break
        yield token[:size], words[:1]
        token, words = token[size:], words[1:]
    yield token, words
