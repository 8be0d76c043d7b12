"""The tokens of a batch of sentences, as flat arrays."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np

from dtkspark.text.edits import Edited, Ints


class Tokens(NamedTuple):
    """Token i is ``words[numbers[i]]``. The sentences follow one another."""

    words: list[str]
    """The distinct tokens, in no promised order."""
    numbers: Ints
    lengths: Ints
    """How many tokens each sentence has."""
    starts: Ints | None = None
    ends: Ints | None = None
    """If they were asked for, each token's place in its text, as Python counts characters."""

    @classmethod
    def of(cls, sentences: Sequence[Sequence[str]]) -> Tokens:
        lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
        known: dict[str, int] = defaultdict(count().__next__)
        numbers = np.fromiter(map(known.__getitem__, chain.from_iterable(sentences)), np.int64, lengths.sum())
        return cls(list(known), numbers, lengths)

    @property
    def bounds(self) -> Ints:
        """Sentence i has the tokens from ``bounds[i]`` up to ``bounds[i + 1]``."""
        return np.append(0, self.lengths.cumsum())

    def sentences(self) -> list[list[str]]:
        tokens = np.array(self.words, object)[self.numbers].tolist()
        return [tokens[start:end] for start, end in pairwise(self.bounds.tolist())]

    def placed(self, starts: Ints, ends: Ints, cleaned: Mapping[int, Edited]) -> Tokens:
        """With these places, which are in the clean texts. ``cleaned`` has those that changed, by row."""
        bounds = self.bounds
        for row, edited in cleaned.items():
            own = slice(bounds[row], bounds[row + 1])
            starts[own], ends[own] = edited.places(starts[own], ends[own])
        return self._replace(starts=starts, ends=ends)


def text_ends(texts: Sequence[str]) -> Ints:
    """Where each text ends, when each is followed by one character."""
    return (np.fromiter(map(len, texts), np.int64, len(texts)) + 1).cumsum() - 1


def places_of(sizes: Ints, visible: Ints, lengths: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The starts and ends, each in its own text, of tokens that take ``sizes`` characters in turn.

    ``visible`` are the places of all but white space in the joined texts, and ``ends`` their ``text_ends``.
    """
    taken, firsts = sizes.cumsum(), np.append(0, ends + 1)[:-1].repeat(lengths)
    return visible[taken - sizes] - firsts, visible[taken - 1] + 1 - firsts
