"""The forms in which the network reads a word. Stored models depend on each detail.

With each digit as 0, the first seven are: the word in lower case, the word itself if it has capitals, its
last two, three and four characters, its first three, and its shape, such as ``Aa-0``. A model of a dependency
treebank reads eight more, for long endings, stems, and scripts with a syllable to a character.

A language with rich morphology has a new word in every third place, so all this is compiled.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import inner, njit
from dtkspark.drp.spans import Ints
from dtkspark.text.code_points import CharacterTable, Codes, code_points, text_of

N_FIRST_FORMS, N_FORMS, N_SUBWORDS = COUNTS = 3, 7, 15
"""How many are read by a network of model format 1, by one for phrases, and by one for dependencies."""
_WHOLE = 1 << 30
_CASED, _SHAPE, _LAST_JAMO = 1, 6, 12
# The others are slices of the lower case: start, stop, and the least length of a word that has the form.
_SLICES = np.array(
    [
        *[(0, _WHOLE, 0), (0, 0, 0), (-2, _WHOLE, 0), (-3, _WHOLE, 0), (-4, _WHOLE, 0), (0, 3, 0), (0, 0, 0)],
        *[
            (-1, _WHOLE, 0),
            (-5, _WHOLE, 6),
            (0, 1, 0),
            (0, 2, 0),
            (0, 5, 5),
            (0, 0, 0),
            (-2, -1, 0),
            (-4, -2, 0),
        ],
    ]
)
_SHAPED_CHARACTERS, _LONGEST_SHAPE = 24, 5
_KNOWN, _LETTER, _CAPITAL, _DIGIT, _PART = 1, 2, 4, 8, 16
_ZERO, _UPPER_MARK, _LOWER_MARK, _ASCII = ord("0"), ord("A"), ord("a"), 128
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_RUNS = [
    (re.compile(pattern), mark) for pattern, mark in (("[A-Z]+", "A"), (r"[^\W\dA-Z]+", "a"), (r"\d+", "0"))
]


class Forms(NamedTuple):
    """Form j of word i lies in ``codes`` between the two numbers of ``bounds[i, j]``."""

    codes: Codes
    bounds: Ints

    @classmethod
    def of(cls, words: Sequence[str], count: int) -> Forms:
        if count == N_FIRST_FORMS:
            return cls.of_strings([form for word in words for form in _first_forms(word)], count)
        codes, spans = cls.of_strings([*words, *map(str.lower, words)], 1)
        traits, bounds = _TRAITS.of(codes), np.empty((len(words), N_SUBWORDS, 2), np.int64)
        codes = np.append(codes, np.empty(len(words) * (_LONGEST_SHAPE + 1), np.int32))
        _find_forms(codes, traits, spans, count, bounds)
        return cls(codes, bounds if count == N_SUBWORDS else bounds[:, :count].copy())

    @classmethod
    def of_strings(cls, forms: Sequence[str], count: int) -> Forms:
        ends = np.fromiter(chain([0], map(len, forms)), np.int64, len(forms) + 1).cumsum()
        return cls(code_points("".join(forms)).copy(), ends.repeat(2)[1:-1].reshape(-1, count, 2))

    def strings(self, column: int) -> list[str]:
        text = text_of(self.codes)
        return [text[start:end] for start, end in self.bounds[:, column].tolist()]


class FormRows:
    """A hash table from each known value of each form to its row. The keys have 64 bits, so none collide."""

    def __init__(self, values: Sequence[Sequence[str]], first_row: int, other_row: int) -> None:
        size, self._count = 2 ** (2 * sum(map(len, values)) + 1).bit_length(), len(values)
        self._keys, self._rows = np.zeros(size, np.uint64), np.full(size, other_row, np.int32)
        for column, own in enumerate(values):
            places = _places(*Forms.of_strings(own, 1), column, self._keys, True)[:, 0]
            self._rows[places] = np.arange(first_row, first_row := first_row + len(own))

    def of(self, words: Sequence[str]) -> NDArray[np.int32]:
        """A row for each form of each word."""
        return self._rows.take(_places(*Forms.of(words, self._count), 0, self._keys, False))


def _first_forms(word: str) -> tuple[str, str, str]:
    shape = word[:_SHAPED_CHARACTERS]
    for run, mark in _RUNS:
        shape = run.sub(mark, shape)
    return word.lower(), word[-3:].lower(), shape[:4]


def _traits(character: str) -> int:
    """Its flags, and above them its last part. That of a Korean syllable may be a whole suffix."""
    flags = _LETTER * character.isalpha() + _CAPITAL * character.isupper() + _DIGIT * character.isdecimal()
    last = "0" if character.isdecimal() else unicodedata.normalize("NFD", character)[-1]
    return _KNOWN + flags + _PART * ord(last)


_TRAITS = CharacterTable(_traits)


@njit(cache=True, nogil=True, _nrt=False)
def _find_forms(codes: Codes, traits: Codes, spans: Ints, count: int, bounds: Ints) -> None:
    """``spans`` are the words and then their lower cases. Shapes and jamo go after them in ``codes``."""
    for at in range(len(traits)):
        codes[at] = _ZERO if traits[at] & _DIGIT else codes[at]
    for at in range(len(traits), len(codes)):
        codes[at] = _ZERO
    for word in range(len(bounds)):
        start, end = spans[word, 0, 0], spans[word, 0, 1]
        lower, lower_end = spans[len(bounds) + word, 0, 0], spans[len(bounds) + word, 0, 1]
        size = lower_end - lower
        for form in range(count):
            for side in range(2):
                place = _SLICES[form, side] if size >= _SLICES[form, 2] else 0
                bounds[word, form, side] = lower + (max(size + place, 0) if place < 0 else min(place, size))
        is_lower, is_alphabetic, is_ascii = end - start == size, size > 0, True
        for i in range(end - start):
            is_lower = is_lower and codes[start + i] == codes[lower + i]
            is_alphabetic = is_alphabetic and traits[start + i] & _LETTER != 0
        for at in range(lower, lower_end):
            is_ascii = is_ascii and codes[at] < _ASCII
        spare = len(traits) + word * (_LONGEST_SHAPE + 1)
        if is_lower and is_alphabetic:
            codes[spare], shape_end = _LOWER_MARK, spare + 1
        else:
            shape_end = _write_shape(codes, traits, start, min(end, start + _SHAPED_CHARACTERS), spare)
        bounds[word, _CASED, 0], bounds[word, _CASED, 1] = start, start if is_lower else end
        bounds[word, _SHAPE, 0], bounds[word, _SHAPE, 1] = spare, shape_end
        bounds[word, _LAST_JAMO, 0], bounds[word, _LAST_JAMO, 1] = shape_end, shape_end + (not is_ascii)
        if not is_ascii:
            codes[shape_end] = traits[lower_end - 1] // _PART


@inner(forceinline=True)
def _write_shape(codes: Codes, traits: Codes, start: int, end: int, first: int) -> int:
    """Each capital is A and each other letter a, with no repeats. Gives the shape's end."""
    place = first
    for at in range(start, end):
        mark = _UPPER_MARK if traits[at] & _CAPITAL else _LOWER_MARK if traits[at] & _LETTER else codes[at]
        if place == first or (place < first + _LONGEST_SHAPE and mark != codes[place - 1]):
            codes[place], place = mark, place + 1
    return place


@njit(cache=True, nogil=True)
def _places(codes: Codes, bounds: Ints, first_column: int, keys: NDArray[np.uint64], enters: bool) -> Ints:
    """Where each form is in the table, or else an empty place."""
    hashes = np.empty(bounds.shape[:2], np.uint64)
    for word in range(len(bounds)):
        for form in range(bounds.shape[1]):
            key = np.uint64(first_column + form + 1) * _SPREAD
            for at in range(bounds[word, form, 0], bounds[word, form, 1]):
                key = (key ^ (key >> np.uint64(32)) ^ np.uint64(codes[np.uintp(at)])) * _SPREAD
            hashes[word, form] = key | np.uint64(1)
    # Apart from the hashing, so that the processor can wait for many places at once.
    places, mask = np.empty(hashes.shape, np.int64), len(keys) - 1
    for word in range(len(bounds)):
        for form in range(bounds.shape[1]):
            key = hashes[word, form]
            place = np.int64(key >> np.uint64(32)) & mask
            while keys[place] and keys[place] != key:
                place = (place + 1) & mask
            if enters:
                keys[place] = key
            places[word, form] = place
    return places
