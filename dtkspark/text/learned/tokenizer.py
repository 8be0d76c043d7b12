"""A sentence into the words of a dependency treebank: cut the text, and then read each piece."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from dtkspark.text import cleaning
from dtkspark.text.code_points import code_points
from dtkspark.text.learned.boundaries import Boundaries
from dtkspark.text.learned.characters import are_spaces
from dtkspark.text.learned.lessons import Lesson
from dtkspark.text.learned.marks import learn_characters, learn_marks, respell_marks
from dtkspark.text.learned.readings import Readings
from dtkspark.text.tokens import Tokens, places_of, text_ends

_TEXTS_CUT_AT_ONCE = 256


@dataclass(eq=False, repr=False)
class LearnedTokenizer:
    characters: dict[str, str]
    boundaries: Boundaries
    marks: dict[str, list[str]]
    readings: Readings

    def __post_init__(self) -> None:
        steps = *cleaning.FOR_ANY_LANGUAGE, cleaning.characters(self.characters), cleaning.ACCENTS
        self._cleaner = cleaning.Cleaner(*steps)

    def __reduce__(self) -> tuple[Any, ...]:
        return LearnedTokenizer, (self.characters, self.boundaries, self.marks, self.readings)

    @classmethod
    def learn(cls, lessons: Sequence[Lesson]) -> LearnedTokenizer:
        counts = Counter(piece for lesson in lessons for piece in lesson.pieces)
        return cls(
            learn_characters(counts), Boundaries.learn(lessons), learn_marks(counts), Readings.learn(lessons)
        )

    def tokenize(self, text: str) -> list[str]:
        """The words of one sentence."""
        return self.tokenize_all([text])[0]

    def tokenize_all(self, texts: Sequence[str]) -> list[list[str]]:
        return list(map(self.readings.read, self._pieces(list(map(self.cleaned, texts)))[1]))

    def tokenize_batch(self, texts: Sequence[str], places: bool = False) -> Tokens:
        """The words of a piece that stands for several, such as Portuguese ``do``, share its place."""
        if not places:
            return Tokens.of(self.tokenize_all(texts))
        edits = list(map(self._cleaner.clean, texts))
        texts = [edited.text for edited in edits]
        written, respelled = self._pieces([" ".join(text.split()) for text in texts])
        readings = [[self.readings.of(pieces, at) for at in range(len(pieces))] for pieces in respelled]
        sizes = np.array([len(piece) - piece.count(" ") for piece in chain.from_iterable(written)], np.int64)
        visible = np.flatnonzero(~are_spaces(code_points(" ".join(texts))))
        lengths = np.fromiter(map(len, written), np.int64, len(written))
        starts, ends = places_of(sizes, visible, lengths, text_ends(texts))
        counts = np.fromiter(map(len, chain.from_iterable(readings)), np.int64)
        tokens = Tokens.of([list(chain.from_iterable(each)) for each in readings])
        changed = {row: edited for row, edited in enumerate(edits) if edited.is_changed}
        return tokens.placed(starts.repeat(counts), ends.repeat(counts), changed)

    def cleaned(self, text: str) -> str:
        """With single spaces."""
        return " ".join(self._cleaner.clean(text).text.split())

    def _pieces(self, texts: list[str]) -> tuple[list[list[str]], list[list[str]]]:
        """The pieces of each clean text as they are written, and with the treebank's marks."""
        batches = (texts[at : at + _TEXTS_CUT_AT_ONCE] for at in range(0, len(texts), _TEXTS_CUT_AT_ONCE))
        written = list(chain.from_iterable(map(self.boundaries.cut, batches)))
        return written, [
            pieces if self.marks.keys().isdisjoint(pieces) else respell_marks(pieces, text, self.marks)
            for text, pieces in zip(texts, written, strict=True)
        ]

    def respell(self, words: Sequence[str]) -> list[str]:
        """Words from elsewhere stay as they are. One that is a multiword token is not expanded."""
        return list(words)
