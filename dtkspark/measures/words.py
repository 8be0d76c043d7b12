"""Which tokens are words, how long they are, and how varied."""

from __future__ import annotations

import re
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from scipy.special import gammaln

from dtkspark.encoders.forest import FlatTrees, Ints
from dtkspark.syntax.tree import WORD
from dtkspark.text.cache import BoundedCache

N_HASHES = 2**32
SAMPLE = 100
"""The number of words in which the distinct ones are counted."""
_BRACKET = re.compile("-[LR][RSC]B-")


class Words(NamedTuple):
    vocabulary: csr_matrix
    """A row for each tree, with a 1 for each word in the column that is its hash. Case is ignored."""
    letters: Ints
    """For each tree."""


def _length_and_hash(label: str) -> int:
    """Both in one number."""
    length = len(label) if label.isalnum() else sum(map(str.isalnum, _BRACKET.sub("", label)))
    return length * N_HASHES + zlib.crc32(label.lower().encode("utf-8", "surrogatepass"))


_KNOWN = BoundedCache(_length_and_hash)


def _packed(labels: list[str]) -> Ints:
    return np.fromiter(map(_KNOWN.__getitem__, labels), np.int64, len(labels))


def word_lengths(labels: list[str]) -> Ints:
    """The letters and digits in each label. A token with none is punctuation."""
    return _packed(labels) // N_HASHES


def words_of(trees: FlatTrees) -> Words:
    lengths, hashes = np.divmod(_packed(trees.labels), N_HASHES)
    nodes = np.flatnonzero((trees.arities == WORD) & (lengths > 0)[trees.numbers])
    labels, bounds = trees.numbers[nodes], np.searchsorted(nodes, np.append(0, trees.ends))
    vocabulary = csr_matrix(
        (np.ones(len(nodes), np.int64), hashes[labels], bounds), (len(trees.ends), N_HASHES)
    )
    return Words(vocabulary, np.diff(np.append(0, lengths[labels].cumsum())[bounds]))


def added(adder: csr_matrix, vocabulary: csr_matrix) -> csr_matrix:
    """``adder @ vocabulary``, without the room for every possible column that SciPy would take."""
    hashes, columns = np.unique(vocabulary.indices, return_inverse=True)
    narrow = adder @ csr_matrix(
        (vocabulary.data, columns, vocabulary.indptr), (vocabulary.shape[0], len(hashes))
    )
    return csr_matrix((narrow.data, hashes[narrow.indices], narrow.indptr), (narrow.shape[0], N_HASHES))


def distinct_in_sample(vocabulary: csr_matrix) -> NDArray[np.float64]:
    """For each row, the expected number of distinct words among ``SAMPLE`` drawn from it, or among all.

    Unlike a count in the first words or in a moving window, it does not depend on the order of sentences.
    """
    counts = vocabulary.copy()
    counts.sum_duplicates()
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    total = np.bincount(rows, counts.data)[rows]
    others, drawn = total - counts.data, np.minimum(total, SAMPLE)
    # The hypergeometric chance that all the drawn words are other ones.
    missed = gammaln(others + 1) - gammaln(np.maximum(others - drawn, 0) + 1)
    missed -= gammaln(total + 1) - gammaln(total - drawn + 1)
    return np.bincount(rows, np.where(others < drawn, 1.0, -np.expm1(missed)), counts.shape[0]).astype(float)
