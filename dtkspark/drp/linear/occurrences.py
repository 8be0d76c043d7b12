"""The n-grams that a DRP knows, and where they occur in a batch of sentences."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from dtkspark.algebra.compiled import njit
from dtkspark.caching import cached_property
from dtkspark.drp.linear.ngrams import NOTHING, Ints, NgramTrie
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.sentence import Sentence

# These were chosen on CRAFT's dev split. The decomposition's time grows with the cube of the columns.
_TAG_COLUMNS = 4000
_WORD_COLUMNS = 2200
_COMMON_WORDS = 150
_MIN_WORD_COUNT = 10
_MIN_NGRAM_COUNT = 2
_FEW_SENTENCES = 10  # among so few, perhaps no n-gram occurs twice
_NO_NGRAMS = NgramTrie(np.empty(0, np.int64), np.empty(0, np.int64))


class Streams(NamedTuple):
    """Token classes, with boundaries. Sentence i has the positions from ``starts[i]`` up to the next."""

    tags: Ints
    words: Ints
    """The same, but a common word has a class of its own."""
    starts: Ints
    unknown_tags: Counter[str]


@dataclass(frozen=True)
class NgramFeatures:
    """N-grams of tags, then short n-grams in which a common word stands in place of its tag.

    Token classes are numbered: the tags, the start and the end of a sentence, then the common words.
    """

    tags: list[str]
    common_words: list[tuple[str, str]]
    """Lower-case word and tag."""
    of_tags: NgramTrie = _NO_NGRAMS
    with_words: NgramTrie = _NO_NGRAMS

    def __len__(self) -> int:
        return len(self.of_tags) + len(self.with_words)

    @classmethod
    def for_counts(cls, sample: Sequence[Sentence], tags: list[str], max_ngram: int) -> NgramFeatures:
        """The ``linear`` recipe's columns."""
        features = cls(tags, _common_words(sample))
        tag_stream, word_stream, *_ = features.streams(sample)
        min_count = _MIN_NGRAM_COUNT if len(sample) >= _FEW_SENTENCES else 1
        short = NgramTrie.most_frequent(word_stream, min(max_ngram, 2), len(word_stream), min_count)
        useful = np.flatnonzero(features._has_word(short) | (short.parents == NOTHING))
        return replace(
            features,
            of_tags=NgramTrie.most_frequent(tag_stream, max_ngram, _TAG_COLUMNS, min_count),
            with_words=short.only(useful[:_WORD_COLUMNS]),
        )

    @classmethod
    def for_table(
        cls, sample: Sequence[Sentence], tags: list[str], max_ngram: int, size: int
    ) -> NgramFeatures:
        """The commonest tag n-grams, whose rows the ``paper`` recipe computes ahead."""
        stream = cls(tags, []).streams(sample).tags
        stream[stream >= len(tags)] = NOTHING
        return cls(tags, [], NgramTrie.most_frequent(stream, max_ngram, size))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        tries = {"of_tags": self.of_tags, "with_words": self.with_words}
        arrays = {name: np.stack([trie.parents, trie.classes]) for name, trie in tries.items()}
        return {"tags": self.tags, "common_words": self.common_words}, arrays

    @classmethod
    def from_parts(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> NgramFeatures:
        tags, words = list(meta["tags"]), [(word, tag) for word, tag in meta["common_words"]]
        if not {tag for _, tag in words} <= set(tags):
            raise ValueError("its common words have unknown tags")
        tries = [NgramTrie(*arrays[name].astype(np.int64)) for name in ("of_tags", "with_words")]
        for trie in tries:
            trie.check(len(tags) + 2 + len(words))
        return cls(tags, words, *tries)

    @cached_property
    def prefixes(self) -> sparse.csr_array:
        """Row i marks column i and its prefixes: all that occurs where i is the longest match."""
        return sparse.csr_array(sparse.block_diag([self.of_tags.prefixes, self.with_words.prefixes]))

    def match(self, streams: Streams) -> Ints:
        """(positions, 2): the longest known n-gram that starts there, of tags and with words."""
        with_words = self._word_columns[self.with_words.longest_matches(streams.words)]
        return np.column_stack([self.of_tags.longest_matches(streams.tags), with_words])

    def counts(self, sentences: Sequence[Sentence]) -> sparse.csr_array:
        """S: how often each known n-gram occurs in each sentence."""
        columns = self.match(streams := self.streams(sentences))
        positions, _ = found = np.nonzero(columns != NOTHING)
        cells = np.searchsorted(streams.starts, positions, side="right") - 1, columns[found]
        return sparse.csr_array((np.ones(len(positions)), cells), (len(sentences), len(self))) @ self.prefixes

    def covered_lengths(self, columns: Ints, starts: Ints) -> Ints:
        """For each token, the length of the longest known tag n-gram that starts at it."""
        padding = np.concatenate([starts[:-1], starts[1:] - 1, starts[1:] - 2])
        return self.of_tags.lengths[np.delete(columns[:, 0], padding)]

    def _has_word(self, trie: NgramTrie) -> np.ndarray:
        return np.asarray(trie.prefixes @ (trie.classes >= len(self.tags) + 2)) > 0

    @cached_property
    def _word_columns(self) -> Ints:
        """A bare tag is in ``with_words`` only as a prefix. Matching it would cost a row and add nothing."""
        columns = len(self.of_tags) + np.arange(len(self.with_words))
        return np.append(np.where(self._has_word(self.with_words), columns, NOTHING), NOTHING)

    def streams(self, sentences: Sequence[Sentence]) -> Streams:
        tag_numbers, word_numbers, classes = self._lookups
        tokens = SentenceBatch.of(sentences).tokens
        tag_ids = tokens.numbered(tokens.tags, tag_numbers, NOTHING)
        word_ids, lengths = tokens.numbered(tokens.words, word_numbers, NOTHING), tokens.lengths
        return Streams(
            _with_boundaries(tag_ids, lengths, len(self.tags)),
            _with_boundaries(classes[word_ids, tag_ids], lengths, len(self.tags)),
            np.append(0, np.cumsum(lengths + 3)),
            Counter(tokens.tags[i] for i in tokens.indices[tag_ids == NOTHING].tolist()),
        )

    @cached_property
    def _lookups(self) -> tuple[dict[str, int], dict[str, int], Ints]:
        """The class of a token is ``classes[word, tag]``. ``NOTHING`` indexes the last row and column."""
        tag_numbers = {tag: number for number, tag in enumerate(self.tags)}
        words = sorted({word for word, _ in self.common_words})
        classes = np.tile(np.append(np.arange(len(self.tags)), NOTHING), (len(words) + 1, 1))
        for number, (word, tag) in enumerate(self.common_words, len(self.tags) + 2):
            classes[words.index(word), tag_numbers[tag]] = number
        # Listing the usual spellings saves lower-casing every token.
        spellings = {
            case(word): row for case in (str.upper, str.title, str) for row, word in enumerate(words)
        }
        return tag_numbers, spellings, classes


def _common_words(sample: Sequence[Sentence]) -> list[tuple[str, str]]:
    """Mostly function words. No tag set is assumed."""
    counts = Counter((word.lower(), tag) for sentence in sample for word, tag in sentence.pairs())
    tag_counts = Counter(tag for sentence in sample for tag in sentence.tags)
    # A word that all but owns its tag adds nothing to it.
    telling = [
        token for token, count in counts.items() if _MIN_WORD_COUNT <= count < 0.9 * tag_counts[token[1]]
    ]
    return sorted(telling, key=lambda token: (-counts[token], token))[:_COMMON_WORDS]


@njit(cache=True, nogil=True)
def _with_boundaries(classes: Ints, lengths: Ints, start_class: int) -> Ints:
    """Each sentence as start, tokens, end, ``NOTHING``. A sentence of no tokens has no n-grams at all."""
    stream = np.full(len(classes) + 3 * len(lengths), NOTHING)
    start = 0
    for row, length in enumerate(lengths):
        if length:
            stream[start], stream[start + length + 1] = start_class, start_class + 1
        for i in range(length):
            stream[start + 1 + i] = classes[start - 3 * row + i]
        start += length + 3
    return stream
