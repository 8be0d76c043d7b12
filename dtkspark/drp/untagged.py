"""Sentences from raw text, which stay as flat arrays all the way from the tokeniser to a predictor."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from dtkspark.caching import cached_property
from dtkspark.drp.contract import UNTAGGED
from dtkspark.drp.spans import Ints
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.tokens import Tokens


class UntaggedSentences(Sequence[Sentence]):
    """A predictor may read ``tokens``. A ``Sentence`` is made only for one that asks."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.lengths = tokens, tokens.lengths

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self._sentences)

    def __getitem__(self, rows: Any) -> Any:
        if not isinstance(rows, slice) or rows.step is not None:
            return self._sentences[rows]
        first, end, _ = rows.indices(len(self))
        if end - first == len(self):
            return self
        numbers = self.tokens.numbers[self.lengths[:first].sum() : self.lengths[: max(first, end)].sum()]
        is_used = np.bincount(numbers, minlength=len(self.tokens.words)) > 0
        words = list(map(self.tokens.words.__getitem__, np.flatnonzero(is_used).tolist()))
        return UntaggedSentences(Tokens(words, (np.cumsum(is_used) - 1)[numbers], self.lengths[rows]))

    @cached_property
    def _sentences(self) -> list[Sentence]:
        return [Sentence(words, [UNTAGGED] * len(words)) for words in self.tokens.sentences()]


def tokens_of(sentences: Sequence[Sentence]) -> Tokens:
    if isinstance(sentences, UntaggedSentences):
        return sentences.tokens
    return Tokens.of([sentence.words for sentence in sentences])


def lengths_of(sentences: Sequence[Sentence]) -> Ints:
    if isinstance(sentences, UntaggedSentences):
        return sentences.lengths
    return np.array([len(sentence.words) for sentence in sentences], np.int64)


def has_tags(sentences: Sequence[Sentence]) -> bool:
    """Whether the user tagged any of the sentences."""
    if isinstance(sentences, UntaggedSentences):
        return False
    return any(sentence.tags and sentence.tags[0] != UNTAGGED for sentence in sentences)
