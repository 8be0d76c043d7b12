"""The paper's sentence encoder: a bag of tag n-grams."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.run import Scaled, run
from dtkspark.algebra.space import LABEL_ROLE, WORD_ROLE, Space, Symbol
from dtkspark.algebra.tape import Circuit, Steps, collect, compose, finish, new_tape, symbol
from dtkspark.encoders.base import Encoder, Pairs
from dtkspark.encoders.forest import Ints, number_labels
from dtkspark.messages.checks import check_flag, check_whole
from dtkspark.syntax.items import as_sentence
from dtkspark.syntax.sentence import Sentence

MAX_NGRAM = 5
_NGRAMS_A_CIRCUIT = 1024


@dataclass
class SentenceEncoder(Encoder[Sentence]):
    """``D_j(s) = Σ t₁∘…∘tₙ`` over the tag n-grams of s with n ≤ j. Items are lists of (word, tag).

    Args:
        max_ngram: j, from 1 to 5.
        lexical: put ``tag∘word`` in place of each unigram.

    The other settings are those of ``TreeEncoder``.

    >>> SentenceEncoder(max_ngram=2).exact([[("A", "DT"), ("cat", "NN")]])
    array([[3.]])
    """

    _name: ClassVar[str] = "sentence"
    _reads: ClassVar[tuple[str, ...]] = ("sentence", "tree")
    dim: int = 4096
    max_ngram: int = 3
    lexical: bool = False
    composition: str = "product"
    normalize: bool = False
    seed: int = 0

    def _check(self) -> None:
        super()._check()
        check_whole("max_ngram", self.max_ngram, 1, MAX_NGRAM)
        check_flag("lexical", self.lexical)

    def _convert(self, item: Any) -> Sentence:
        return as_sentence(item)

    def _circuit(self, structures: Sequence[Sentence]) -> Circuit:
        return ngram_circuit(self, structures)

    def _kernel(self, structures: Sequence[Sentence], pairs: Pairs) -> NDArray[np.float64]:
        columns: dict[tuple[Any, ...], int] = {}
        counts = Counter(
            (row, columns.setdefault(feature, len(columns)))
            for row, sentence in enumerate(structures)
            for feature in self._features(sentence)
        )
        cells = np.array(list(counts), np.int64).reshape(-1, 2).T
        bags = sparse.csr_array((list(counts.values()), cells), (len(structures), len(columns)), np.float64)
        rows, row_of_pair = np.unique(pairs[0], return_inverse=True)
        if len(rows) == len(row_of_pair):
            return np.asarray(bags[pairs[0]].multiply(bags[pairs[1]]).sum(axis=1))
        return np.asarray((bags[rows] @ bags.T).toarray()[row_of_pair, pairs[1]])

    def _features(self, sentence: Sentence) -> list[tuple[Any, ...]]:
        tags = sentence.tags
        unigrams = [(token,) for token in (sentence.pairs() if self.lexical else tags)]
        lengths = range(2, self.max_ngram + 1)
        return unigrams + [tuple(tags[i : i + n]) for n in lengths for i in range(len(tags) - n + 1)]


def ngram_circuit(
    encoder: SentenceEncoder, sentences: Sequence[Sentence], covered: Ints | None = None
) -> Circuit:
    """``covered[i]`` leaves out the n-grams up to that length that start at token i."""
    tags, words, symbols = token_symbols(sentences, encoder.lexical)
    ends = np.cumsum([len(sentence.tags) for sentence in sentences], dtype=np.int64)
    covered = np.zeros_like(tags) if covered is None else covered
    return Circuit(_distributed(tags, words, ends, covered, int(encoder.max_ngram)), symbols, len(ends))


def token_symbols(sentences: Sequence[Sentence], lexical: bool) -> tuple[Ints, Ints, list[Symbol]]:
    """Each token's tag and word as indices into the list of symbols. No words unless ``lexical``."""
    tags, tag_labels = number_labels([tag for sentence in sentences for tag in sentence.tags])
    words, word_labels = number_labels([word for s in sentences for word in s.words] if lexical else [])
    symbols = [(LABEL_ROLE, tag) for tag in tag_labels] + [(WORD_ROLE, word) for word in word_labels]
    return tags, words + len(tag_labels), symbols


@njit(cache=True)
def _distributed(tags: Ints, words: Ints, ends: Ints, covered: Ints, max_ngram: int) -> Steps:
    tape = new_tape()
    start = 0
    for row, end in enumerate(ends):
        for first in range(start, end):
            longest = min(max_ngram, end - first)
            ngram = symbol(tags[first])
            if covered[first] == 0:
                collect(tape, row, 1.0, compose(tape, ngram, symbol(words[first])) if len(words) else ngram)
            for length in range(2, longest + 1 if covered[first] < longest else 0):
                ngram = compose(tape, ngram, symbol(tags[first + length - 1]))
                collect(tape, row, 1.0 if length > covered[first] else 0.0, ngram)
        start = end
    return finish(tape)


def ngram_vectors(
    prefixes: Ints, last_tags: Ints, symbols: list[Symbol], space: Space
) -> NDArray[np.float32]:
    """The vectors of n-grams, each given as the index of its prefix, or -1, and its last tag."""
    result = Scaled.zeros(len(prefixes), space.dim)
    for start in range(0, len(prefixes), _NGRAMS_A_CIRCUIT):
        end = min(start + _NGRAMS_A_CIRCUIT, len(prefixes))
        run(
            Circuit(_single_ngrams(prefixes, last_tags, start, end), symbols, end - start),
            space,
            result[start:end],
        )
    return result.into_float32()[0]


@njit(cache=True)
def _single_ngrams(prefixes: Ints, last_tags: Ints, start: int, end: int) -> Steps:
    tape = new_tape()
    for row in range(start, end):
        path = [row]
        while prefixes[path[-1]] >= 0:
            path.append(prefixes[path[-1]])
        ngram = symbol(last_tags[path.pop()])
        while path:
            ngram = compose(tape, ngram, symbol(last_tags[path.pop()]))
        collect(tape, row - start, 1.0, ngram)
    return finish(tape)
