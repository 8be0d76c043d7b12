"""Sentences a batch at a time, so that Python handles each distinct token and not each occurrence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dtkspark.caching import cached_property
from dtkspark.syntax.sentence import Sentence, TaggedLine, token_gap

Ints = NDArray[np.int64]


@dataclass(frozen=True)
class Tokens:
    """Token i of the batch is ``words[indices[i]]`` with ``tags[indices[i]]``."""

    words: list[str]
    tags: list[str]
    indices: NDArray[np.integer]
    lengths: Ints
    """The number of tokens in each sentence."""

    def numbered(self, labels: list[str], numbers: Mapping[str, int], default: int) -> Ints:
        """The number of each token's word or tag, given ``words`` or ``tags`` as the labels."""
        return np.fromiter(map(numbers.get, labels, repeat(default)), np.int64, len(labels))[self.indices]


class SentenceBatch(list[Sentence]):
    """A list that must not change once ``tokens`` has been read."""

    @classmethod
    def of(cls, sentences: Sequence[Sentence]) -> SentenceBatch:
        return sentences if isinstance(sentences, SentenceBatch) else cls(sentences)

    @cached_property
    def tokens(self) -> Tokens:
        if self._lines is None:
            words = list(chain.from_iterable([sentence.words for sentence in self]))
            tags = list(chain.from_iterable([sentence.tags for sentence in self]))
            return Tokens(words, tags, np.arange(len(tags)), self.lengths)
        lines, separator = self._lines
        split = pc.split_pattern(pa.array(lines, pa.large_string()), token_gap(separator))
        distinct = split.flatten().dictionary_encode()
        parts = (
            pc.split_pattern(distinct.dictionary, separator, max_splits=1, reverse=True).flatten().to_pylist()
        )
        lengths = np.diff(split.offsets.to_numpy()).astype(np.int64)
        return Tokens(parts[::2], parts[1::2], distinct.indices.to_numpy(), lengths)

    @property
    def lengths(self) -> Ints:
        return self.tokens.lengths if self._lines else np.array([len(s.tags) for s in self], np.int64)

    def texts(self) -> list[str]:
        """Each sentence's words, joined by spaces."""
        if self._lines is None:
            return [" ".join(sentence.words) for sentence in self]
        tokens = self.tokens
        words = pa.array(tokens.words, pa.large_string()).take(tokens.indices)
        sentences = pa.LargeListArray.from_arrays(np.append(0, np.cumsum(tokens.lengths)), words)
        return pc.binary_join(sentences, pa.scalar(" ", pa.large_string())).to_pylist()

    @cached_property
    def _lines(self) -> tuple[list[str], str] | None:
        """The batch as word/TAG lines with their separator, unless that would cost more than it saves."""
        separator = next((each.separator for each in self if type(each) is TaggedLine), None)
        if separator is None:
            return None
        lines = [
            each.line
            if type(each) is TaggedLine and each.separator == separator
            else _as_line(each, separator)
            for each in self
        ]
        return (lines, separator) if all(lines) else None


def _as_line(sentence: Sentence, separator: str) -> str:
    """Empty if the line would not read back as this sentence."""
    gap = token_gap(separator)
    if gap in "".join(sentence.words + sentence.tags) or separator in "".join(sentence.tags):
        return ""
    return gap.join(map(separator.join, sentence.pairs()))
