"""The n-grams that a DRP knows, and where they occur in a batch of sentences."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, repeat

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import sparse

from dtkspark.corpus.records import Sentence
from dtkspark.drp.ngrams import NOTHING, Ints, NgramTrie

# The three sizes were chosen on CRAFT's dev split.
_COUNT_COLUMNS = 6000
_FUNCTION_WORDS = 80
_MIN_COUNT = 2
# A tag is a closed class when it has this many tokens for each distinct word.
_TOKENS_A_CLOSED_WORD = 50


@dataclass(frozen=True)
class Matches:
    """Sentence i has the trie nodes ``nodes[starts[i]:starts[i + 1]]``, one for each position."""

    nodes: Ints
    starts: Ints
    unknown_tags: Counter[str]


@dataclass(frozen=True)
class NgramFeatures:
    """A token's class is its tag, or its own if it is one of the ``function_words``.

    Classes are numbered: the tags, the function words, then the start and the end of a sentence.
    """

    tags: list[str]
    function_words: list[tuple[str, str]]
    """Lower-case word and tag."""
    trie: NgramTrie

    @classmethod
    def for_counts(cls, sample: Sequence[Sentence], tags: list[str], max_ngram: int) -> NgramFeatures:
        """The ``linear`` recipe's columns, which include sentence boundaries and function words."""
        features = cls(tags, _function_words(sample), _EMPTY)
        stream = features._stream(sample)[0]
        return replace(features, trie=NgramTrie.most_frequent(stream, max_ngram, _COUNT_COLUMNS, _MIN_COUNT))

    @classmethod
    def for_table(cls, sample: Sequence[Sentence], tags: list[str], max_ngram: int, size: int) -> NgramFeatures:
        """The commonest tag n-grams, whose rows the ``paper`` recipe computes ahead."""
        stream = cls(tags, [], _EMPTY)._stream(sample)[0]
        stream[stream >= len(tags)] = NOTHING
        return cls(tags, [], NgramTrie.most_frequent(stream, max_ngram, size))

    @property
    def n_classes(self) -> int:
        return len(self.tags) + len(self.function_words) + 2

    def check(self) -> None:
        self.trie.check(self.n_classes)
        if not {tag for _, tag in self.function_words} <= set(self.tags):
            raise ValueError("its function words have unknown tags")

    def match(self, sentences: Sequence[Sentence]) -> Matches:
        stream, starts, unknown = self._stream(sentences)
        return Matches(self.trie.longest_matches(stream), starts, unknown)

    def counts(self, sentences: Sequence[Sentence]) -> sparse.csr_array:
        """S: how often each known n-gram occurs in each sentence."""
        matches = self.match(sentences)
        rows = np.repeat(np.arange(len(sentences)), np.diff(matches.starts))
        found = matches.nodes != NOTHING
        cells = rows[found], matches.nodes[found]
        longest = sparse.csr_array((np.ones(found.sum()), cells), shape=(len(sentences), len(self.trie)))
        return longest @ self.trie.prefixes

    def covered_lengths(self, matches: Matches) -> Ints:
        """For each token, the length of the longest known n-gram that starts at it."""
        is_token = np.ones(len(matches.nodes), bool)
        is_token[np.concatenate([matches.starts[:-1], matches.starts[1:] - 1, matches.starts[1:] - 2])] = False
        return self.trie.lengths[matches.nodes[is_token]]

    def _stream(self, sentences: Sequence[Sentence]) -> tuple[Ints, Ints, Counter[str]]:
        tag_numbers, word_numbers, classes = self._lookups
        tags = list(chain.from_iterable([sentence.tags for sentence in sentences]))
        words = chain.from_iterable([sentence.words for sentence in sentences])
        tag_ids = np.fromiter(map(tag_numbers.get, tags, repeat(NOTHING)), np.int64, len(tags))
        word_ids = np.fromiter(map(word_numbers.get, words, repeat(NOTHING)), np.int64, len(tags))
        lengths = np.array([len(sentence.tags) for sentence in sentences], np.int64)
        unknown = Counter(tags[i] for i in np.flatnonzero(tag_ids == NOTHING))
        return *_with_boundaries(classes[word_ids, tag_ids], lengths, self.n_classes - 2), unknown

    @cached_property
    def _lookups(self) -> tuple[dict[str, int], dict[str, int], Ints]:
        """The class of a token is ``classes[word, tag]``. ``NOTHING`` indexes the last row and column."""
        tag_numbers = {tag: number for number, tag in enumerate(self.tags)}
        words = sorted({word for word, _ in self.function_words})
        classes = np.tile(np.append(np.arange(len(self.tags)), NOTHING), (len(words) + 1, 1))
        for number, (word, tag) in enumerate(self.function_words, len(self.tags)):
            classes[words.index(word), tag_numbers[tag]] = number
        # Listing the usual spellings saves lower-casing every token.
        spellings = {case(word): row for row, word in enumerate(words) for case in (str.upper, str.title, str)}
        return tag_numbers, spellings, classes


_EMPTY = NgramTrie(np.empty(0, np.int64), np.empty(0, np.int64))


def _function_words(sample: Sequence[Sentence]) -> list[tuple[str, str]]:
    """The commonest words of closed classes. No tag set is assumed."""
    counts = Counter((word.lower(), tag) for sentence in sample for word, tag in sentence.pairs())
    counts_of_tag = defaultdict(list)
    for (_, tag), count in counts.items():
        counts_of_tag[tag].append(count)
    closed = {
        tag
        for tag, each in counts_of_tag.items()
        # A word that all but owns its tag adds nothing to it.
        if sum(each) >= _TOKENS_A_CLOSED_WORD * len(each) and max(each) < 0.9 * sum(each)
    }
    candidates = sorted((-count, token) for token, count in counts.items() if token[1] in closed)
    return [token for count, token in candidates[:_FUNCTION_WORDS] if -count >= _TOKENS_A_CLOSED_WORD]


@njit(cache=True, nogil=True)
def _with_boundaries(classes: Ints, lengths: Ints, start_class: int) -> tuple[Ints, NDArray[np.int64]]:
    """Each sentence as start, tokens, end, ``NOTHING``. A sentence of no tokens has no n-grams at all."""
    stream = np.full(len(classes) + 3 * len(lengths), NOTHING)
    starts = np.zeros(len(lengths) + 1, np.int64)
    for row, length in enumerate(lengths):
        start = starts[row]
        starts[row + 1] = start + length + 3
        if length:
            stream[start], stream[start + length + 1] = start_class, start_class + 1
        for i in range(length):
            stream[start + 1 + i] = classes[start - 3 * row + i]
    return stream, starts
