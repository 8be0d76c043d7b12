"""S for j = 1, 2, … as a running sum ``S_j = S_(j−1) + X_j·E_j``.

X_j counts the distinct n-grams of length j, and E_j has their vectors, so each is composed only once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, pairwise

import numpy as np
from scipy import sparse

from dtkspark.algebra.run import Scaled, run
from dtkspark.algebra.table_sum import Floats
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.kernels.sentence import SentenceEncoder, ngram_circuit
from dtkspark.research.reproduction.loops import add_product
from dtkspark.syntax.sentence import Sentence

_NGRAMS_A_CIRCUIT = 256


@dataclass(frozen=True)
class _Ngrams:
    """Those of one length. They are sorted, so that the ones in a circuit share their prefixes."""

    length: int
    lexical: bool
    keys: list[tuple[str, ...]]
    """Tags, or a word and its tag."""
    counts: sparse.csc_array

    @classmethod
    def of(cls, sentences: Sequence[Sentence], length: int, lexical: bool) -> _Ngrams:
        found = [
            each.pairs() if lexical else list(zip(*(each.tags[i:] for i in range(length)), strict=False))
            for each in sentences
        ]
        keys: list[tuple[str, ...]] = sorted(set(chain.from_iterable(found)))
        numbers = dict(zip(keys, count()))
        columns = np.fromiter(map(numbers.__getitem__, chain.from_iterable(found)), np.int32)
        rows = np.repeat(np.arange(len(found), dtype=np.int32), list(map(len, found)))
        counts = sparse.csc_array((np.ones(len(rows), np.float32), (rows, columns)), (len(found), len(keys)))
        return cls(length, lexical, keys, counts)

    def blocks(self, encoder: SentenceEncoder) -> Iterator[tuple[sparse.csr_array, Floats]]:
        """Some columns of X, with their rows of E."""
        encoder = SentenceEncoder(
            encoder.dim, self.length, self.lexical, encoder.composition, seed=encoder.seed
        )
        for start, end in pairwise([*range(0, len(self.keys), _NGRAMS_A_CIRCUIT), len(self.keys)]):
            ngrams = [
                Sentence([key[0]], [key[1]]) if self.lexical else Sentence(list(key), list(key))
                for key in self.keys[start:end]
            ]
            shorter = np.full(len(ngrams) * self.length, self.length - 1)
            vectors = Scaled.zeros(len(ngrams), encoder.dim)
            run(ngram_circuit(encoder, ngrams, shorter), Kernel(encoder).space, vectors)
            yield self.counts[:, start:end].tocsr(), vectors.into_float32()[0]


def sentence_matrices(sentences: Sequence[Sentence], encoder: SentenceEncoder) -> Iterator[Floats]:
    """For each j up to the encoder's, a new matrix whose rows have the dot products of the ``D_j(s)``.

    While the n-grams are few, the rows are coordinates in the narrow space that those span.
    """
    total = np.zeros((len(sentences), encoder.dim), np.float32)
    lengths: list[_Ngrams] = []
    for length in range(1, encoder.max_ngram + 1):
        lengths.append(_Ngrams.of(sentences, length, encoder.lexical and length == 1))
        total = total.copy()
        for counts, vectors in lengths[-1].blocks(encoder):
            add_product(counts.indptr, counts.indices, counts.data, vectors, total)
        is_narrow = sum(len(ngrams.keys) for ngrams in lengths) <= encoder.dim // 2
        yield _coordinates(lengths, encoder) if is_narrow else total


def _coordinates(lengths: Sequence[_Ngrams], encoder: SentenceEncoder) -> Floats:
    """With ``Eᵀ = QR``, ``S·Q = X·Rᵀ``."""
    counts, vectors = zip(*chain.from_iterable(ngrams.blocks(encoder) for ngrams in lengths), strict=True)
    triangle = np.asarray(np.linalg.qr(np.vstack(vectors, dtype=np.float64).T, mode="r"))
    return np.asarray(sparse.hstack(counts, "csr") @ triangle.T, np.float32)
