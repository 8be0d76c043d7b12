"""The forms in which the network reads a word. Stored models depend on each detail.

With each digit as 0, the first seven are: the word in lower case, the word itself if it has capitals, its
last two, three and four characters, its first three, and its shape, such as ``Aa-0``. A model of a dependency
treebank reads eight more, for long endings, stems, and scripts with a syllable to a character.

A language with rich morphology has a new word in every third place, so all this is compiled.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import entry, inner
from dtkspark.drp.spans import Ints
from dtkspark.text.code_points import CharacterTable, Codes, code_points, text_of

N_FORMS, N_SUBWORDS = 7, 15
"""How many are read by a network for phrases, and by one for dependencies."""
_WHOLE = 1 << 30
_CASED, _SHAPE, _LAST_JAMO = 1, 6, 12
# The others are slices of the lower case: start, stop, and the least length of a word that has the form.
_SLICES = np.array([
    (0, _WHOLE, 0), (0, 0, 0), (-2, _WHOLE, 0), (-3, _WHOLE, 0), (-4, _WHOLE, 0), (0, 3, 0), (0, 0, 0),
    (-1, _WHOLE, 0), (-5, _WHOLE, 6), (0, 1, 0), (0, 2, 0), (0, 5, 5), (0, 0, 0), (-2, -1, 0), (-4, -2, 0),
])  # fmt: skip
SHAPED_CHARACTERS, _LONGEST_SHAPE = 24, 5
_KNOWN, _LETTER, _CAPITAL, _DIGIT, _PART = 1, 2, 4, 8, 16
_ZERO, _UPPER_MARK, _LOWER_MARK, _ASCII = ord("0"), ord("A"), ord("a"), 128
_SPREAD, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


class Forms(NamedTuple):
    """Form j of word i lies in ``codes`` between the two numbers of ``bounds[i, j]``."""

    codes: Codes
    bounds: Ints

    @classmethod
    def of(cls, words: Sequence[str], count: int) -> Forms:
        codes, spans = cls.of_strings([*words, *map(str.lower, words)], 1)
        traits, bounds = _TRAITS.of(codes), np.empty((len(words), N_SUBWORDS, 2), np.int64)
        codes = np.append(codes, np.full(len(words) * (_LONGEST_SHAPE + 1), _ZERO, np.int32))
        _find_forms(codes, traits, spans, _SLICES[:count], bounds)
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
        size = 2 ** (2 * sum(map(len, values)) + 1).bit_length()
        self._keys, self._rows = np.zeros(size, np.uint64), np.full(size, other_row, np.int32)
        for column, own in enumerate(values):
            places = self._places(Forms.of_strings(own, 1), column, enters=True)[:, 0]
            self._rows[places] = np.arange(first_row, first_row := first_row + len(own))

    def of(self, forms: Forms) -> NDArray[np.int32]:
        """A row for each form of each word."""
        return self._rows.take(self._places(forms, 0, enters=False))

    def _places(self, forms: Forms, first_column: int, enters: bool) -> Ints:
        """Where each form is in the table, or else an empty place."""
        hashes, places = (
            np.empty(forms.bounds.shape[:2], np.uint64),
            np.empty(forms.bounds.shape[:2], np.int64),
        )
        _hash(*forms, first_column, hashes)
        _probe(hashes.ravel(), self._keys, enters, places.ravel())
        return places


def _traits(character: str) -> int:
    """Its flags, and above them its last part. That of a Korean syllable may be a whole suffix."""
    flags = _LETTER * character.isalpha() + _CAPITAL * character.isupper() + _DIGIT * character.isdecimal()
    last = "0" if character.isdecimal() else unicodedata.normalize("NFD", character)[-1]
    return _KNOWN + flags + _PART * ord(last)


_TRAITS = CharacterTable(_traits)


@entry
def _find_forms(codes: Codes, traits: Codes, spans: Ints, slices: Ints, bounds: Ints) -> None:
    """``spans`` are the words and then their lower cases. Shapes and jamo go after them in ``codes``."""
    for at in range(len(traits)):
        codes[at] = _ZERO if traits[at] & _DIGIT else codes[at]
    for word in range(len(bounds)):
        start, end = spans[word, 0, 0], spans[word, 0, 1]
        lower, lower_end = spans[len(bounds) + word, 0, 0], spans[len(bounds) + word, 0, 1]
        size = lower_end - lower
        for form in range(len(slices)):
            for side in range(2):
                place = slices[form, side] if size >= slices[form, 2] else 0
                place = size + place if place < 0 else place
                bounds[word, form, side] = lower + (0 if place < 0 else size if place > size else place)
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
            shape_end = _write_shape(codes, traits, start, end, spare)
        bounds[word, _CASED, 0], bounds[word, _CASED, 1] = start, start if is_lower else end
        bounds[word, _SHAPE, 0], bounds[word, _SHAPE, 1] = spare, shape_end
        bounds[word, _LAST_JAMO, 0], bounds[word, _LAST_JAMO, 1] = shape_end, shape_end + (not is_ascii)
        if not is_ascii:
            codes[shape_end] = traits[lower_end - 1] // _PART


@inner(forceinline=True)
def _write_shape(codes: Codes, traits: Codes, start: int, end: int, first: int) -> int:
    """Each capital is A and each other letter a, with no repeats. Gives the shape's end."""
    place = first
    for at in range(start, end if end - start < SHAPED_CHARACTERS else start + SHAPED_CHARACTERS):
        mark = _UPPER_MARK if traits[at] & _CAPITAL else _LOWER_MARK if traits[at] & _LETTER else codes[at]
        if place == first or (place < first + _LONGEST_SHAPE and mark != codes[place - 1]):
            codes[place], place = mark, place + 1
    return place


@entry
def _hash(codes: Codes, bounds: Ints, first_column: int, hashes: NDArray[np.uint64]) -> None:
    for word in range(len(bounds)):
        for form in range(bounds.shape[1]):
            key = np.uint64(first_column + form + 1) * _SPREAD
            for at in range(bounds[word, form, 0], bounds[word, form, 1]):
                key = (key ^ (key >> _HALF) ^ np.uint64(codes[at])) * _SPREAD
            hashes[word, form] = key | np.uint64(1)


@entry
def _probe(hashes: NDArray[np.uint64], keys: NDArray[np.uint64], enters: bool, places: Ints) -> None:
    """It is apart from the hashing, so that the processor can wait for many places at once."""
    mask = len(keys) - 1
    for i in range(len(hashes)):
        place = np.int64(hashes[i] >> _HALF) & mask
        while keys[place] and keys[place] != hashes[i]:
            place = (place + 1) & mask
        if enters:
            keys[place] = hashes[i]
        places[i] = place
