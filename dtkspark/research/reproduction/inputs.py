"""S for j = 1, 2, … as a running sum ``S_j = S_(j−1) + X_j·E_j``.

X_j counts the distinct n-grams of length j, and E_j has their vectors, so each is composed only once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, count

import numpy as np
from scipy import sparse

from dtkspark.algebra.run import Scaled, run
from dtkspark.algebra.table_sum import Floats
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.kernels.sentence import SentenceEncoder, ngram_circuit
from dtkspark.research.reproduction.loops import add_product
from dtkspark.syntax.sentence import Sentence

_NGRAMS_PER_CIRCUIT = 256
Block = tuple[sparse.csr_array, Floats]
"""Some columns of X, with their rows of E."""


def sentence_matrices(sentences: Sequence[Sentence], encoder: SentenceEncoder) -> Iterator[Floats]:
    """For each j up to the encoder's, a new matrix whose rows have the dot products of the ``D_j(s)``.

    While the n-grams are few, the rows are coordinates in the narrow space that those span.
    """
    total = np.zeros((len(sentences), encoder.dim), np.float32)
    few: list[Block] = []
    n_ngrams = 0
    for length in range(1, encoder.max_ngram + 1):
        total = total.copy()
        of_length = replace(encoder, max_ngram=length, lexical=encoder.lexical and length == 1)
        for counts, vectors in _blocks(sentences, of_length):
            add_product(counts.indptr, counts.indices, counts.data, vectors, total)
            n_ngrams += len(vectors)
            few = [*few, (counts, vectors)] if n_ngrams <= encoder.dim // 2 else []
        yield _coordinates(few) if few else total


def _blocks(sentences: Sequence[Sentence], encoder: SentenceEncoder) -> Iterator[Block]:
    """For the encoder's longest n-grams. They are sorted, so that those in a circuit share their prefixes."""
    length, lexical = encoder.max_ngram, encoder.lexical
    found = [
        each.pairs() if lexical else list(zip(*(each.tags[i:] for i in range(length)), strict=False))
        for each in sentences
    ]
    keys: list[tuple[str, ...]] = sorted(set(chain.from_iterable(found)))  # tags, or a word and its tag
    numbers = dict(zip(keys, count()))
    columns = np.fromiter(map(numbers.__getitem__, chain.from_iterable(found)), np.int32)
    rows = np.repeat(np.arange(len(found), dtype=np.int32), list(map(len, found)))
    counts = sparse.csc_array((np.ones(len(rows), np.float32), (rows, columns)), (len(found), len(keys)))
    for start in range(0, len(keys), _NGRAMS_PER_CIRCUIT):
        block = slice(start, start + _NGRAMS_PER_CIRCUIT)
        ngrams = [Sentence([k[0]], [k[1]]) if lexical else Sentence(list(k), list(k)) for k in keys[block]]
        shorter = np.full(len(ngrams) * length, length - 1)
        vectors = Scaled.zeros(len(ngrams), encoder.dim)
        run(ngram_circuit(encoder, ngrams, shorter), Kernel(encoder).space, vectors)
        yield counts[:, block].tocsr(), vectors.into_float32()[0]


def _coordinates(blocks: Sequence[Block]) -> Floats:
    """With ``Eᵀ = QR``, ``S·Q = X·Rᵀ``."""
    counts, vectors = zip(*blocks, strict=True)
    triangle = np.asarray(np.linalg.qr(np.vstack(vectors, dtype=np.float64).T, mode="r"))
    return np.asarray(sparse.hstack(counts, "csr") @ triangle.T, np.float32)
