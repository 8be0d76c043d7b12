"""Word vectors from a corpus: the truncated SVD of neighbours' positive pointwise mutual information."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dtkspark.algebra.space import hashed
from dtkspark.errors import DtkError, RecordError
from dtkspark.messages.checks import check_whole
from dtkspark.syntax.items import as_sentence, as_tree, convert_all
from dtkspark.syntax.tree import Tree
from dtkspark.text.tokenizer import Conventions, Tokenizer

MAX_SIZE = 1024
MAX_WINDOW = 50
MAX_WORDS = 100_000
# Flattens the contexts' distribution, or rare contexts would have the largest PMI.
CONTEXT_POWER = 0.75
_DENSE_WORDS = 500
_TOKENS_PER_BLOCK = 2**22
_GAP = -1


def learn_word_vectors(
    sentences: Iterable[Any], size: int = 100, window: int = 2, min_count: int = 2
) -> dict[str, NDArray[np.float32]]:
    """Unit vectors for a corpus's lower-cased words, most frequent first: the rows of ``U·√Σ`` of its PPMI.

    Args:
        sentences: trees, lists of (word, tag), lists of words, or raw strings.
        size: k, the length of a vector.
        window: words this close in a sentence are neighbours.
        min_count: leave out rarer words.
    """
    check_whole("size", size, 2, MAX_SIZE)
    check_whole("window", window, 1, MAX_WINDOW)
    check_whole("min_count", min_count, 1)
    tokens, words = _number_words(sentences, window, min_count)
    information = ppmi(neighbour_counts(tokens, len(words), window))
    if not information.nnz:
        raise DtkError(
            f"too few neighbours occur {min_count} times or more; give more text, or lower min_count"
        )
    vectors = truncated_svd(information, size)
    lengths = np.linalg.norm(vectors, axis=1)
    # What the truncation leaves of the other words is rounding error.
    kept = np.flatnonzero(lengths > 1e-6 * lengths.max())
    return {words[row]: (vectors[row] / lengths[row]).astype(np.float32) for row in kept}


def neighbour_counts(tokens: NDArray[np.int32], n_words: int, window: int) -> sparse.csr_array:
    counts = sparse.csr_array((n_words, n_words), dtype=np.float64)
    for start in range(0, len(tokens), _TOKENS_PER_BLOCK):
        for distance in range(1, window + 1):
            right = tokens[start + distance : start + distance + _TOKENS_PER_BLOCK]
            left = tokens[start : start + len(right)]
            both = (left != _GAP) & (right != _GAP)
            counts += sparse.csr_array((np.ones(both.sum()), (left[both], right[both])), counts.shape)
    return counts + counts.T


def ppmi(counts: sparse.csr_array) -> sparse.csr_array:
    """``max(0, log(P(c | w) / P(c)))``, with ``P(c)`` proportional to the count of c to the power 0.75."""
    cells, totals = counts.tocoo(), counts.sum(axis=1)
    contexts = totals**CONTEXT_POWER
    values = np.log(cells.data / totals[cells.row] * contexts.sum() / contexts[cells.col])
    positive = values > 0
    return sparse.csr_array((values[positive], (cells.row[positive], cells.col[positive])), counts.shape)


def truncated_svd(matrix: sparse.csr_array, size: int) -> NDArray[np.float64]:
    """``U·√Σ`` for the largest singular values, with zero columns if there are too few."""
    n_words = matrix.shape[0]
    if n_words <= max(_DENSE_WORDS, 2 * size):
        left, values, _ = np.linalg.svd(matrix.toarray())
    else:
        from scipy.sparse.linalg import svds  # late, or every Spark worker would load it

        start = np.frombuffer(hashed(0, "svd", "start", n_words), np.uint8) - 127.5
        left, values, _ = svds(matrix, size, v0=start, return_singular_vectors="u")
    largest = np.argsort(-values, kind="stable")[:size]
    vectors = left[:, largest] * np.sqrt(values[largest])
    # A singular vector's sign is arbitrary.
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(largest))])
    return np.pad(vectors, ((0, 0), (0, size - len(largest))))


def _number_words(
    sentences: Iterable[Any], window: int, min_count: int
) -> tuple[NDArray[np.int32], list[str]]:
    """The corpus as indices into the kept words, with gaps for the others and between sentences."""
    numbers: dict[str, int] = defaultdict(count().__next__)
    stream = array("i")

    def append(sentence: Any) -> None:
        stream.extend([numbers[word.lower()] for word in _words_of(sentence)] + [_GAP] * window)

    convert_all(sentences, append)
    tokens = np.frombuffer(stream, np.int32)
    counts = np.bincount(tokens[tokens != _GAP], minlength=len(numbers)).tolist()
    frequent = (word for word, number in numbers.items() if counts[number] >= min_count)
    words = sorted(frequent, key=lambda word: (-counts[numbers[word]], word))[:MAX_WORDS]
    renumbered = np.full(len(numbers) + 1, _GAP, np.int32)
    renumbered[[numbers[word] for word in words]] = np.arange(len(words))
    return renumbered[tokens], words


def _words_of(sentence: Any) -> list[str]:
    if isinstance(sentence, str):
        try:
            # Raw text may be in brackets too, but then it has no bracket within a bracket.
            words = as_tree(sentence).leaves() if sentence.count("(") > 1 else []
        except RecordError:
            words = []
        return words or _plain_tokenizer().tokenize(sentence)
    if isinstance(sentence, Tree):
        return sentence.leaves()
    if type(sentence) in (list, tuple) and all(isinstance(word, str) for word in sentence):
        return list(sentence)
    return as_sentence(sentence).words


@cache
def _plain_tokenizer() -> Tokenizer:
    return Tokenizer(Conventions.learn([]))
