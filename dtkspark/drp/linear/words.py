"""The fragments with words in them, which the lexical ``linear`` recipe composes and does not regress."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dtkspark.algebra.run import add_to
from dtkspark.algebra.table_sum import Floats
from dtkspark.algebra.tape import COLLECT, Circuit
from dtkspark.drp.expected import expected_circuits
from dtkspark.drp.linear.occurrences import Streams
from dtkspark.drp.linear.phrases import FlatPhrases
from dtkspark.encoders.base import Encoder, Kernel
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import WORD, Tree

_SENTENCES_PER_CIRCUIT = 128


def add_word_fragments(
    encoder: Encoder[Any],
    phrases: FlatPhrases | None,
    sentences: Sequence[Sentence],
    streams: Streams,
    out: Floats,
    basis: Floats | None = None,
) -> None:
    """Add each ``(tag word)`` to its sentence's row, and each likely flat phrase, times its probability."""
    if phrases is None:
        circuits = _one_word_trees(encoder, sentences)
    else:
        assert isinstance(encoder, TreeEncoder)
        spans = phrases.spans(streams)
        circuits = expected_circuits(encoder, sentences, spans, phrases.chains, nested=False)
    for rows, circuit in circuits:
        if basis is None:
            add_to(circuit, Kernel(encoder).space, out[rows])
        else:
            add_to(circuit, Kernel(encoder).space, whole := np.zeros((circuit.rows, encoder.dim), np.float32))
            out[rows] += whole @ basis


def _one_word_trees(encoder: Encoder[Any], sentences: Sequence[Sentence]) -> Iterator[tuple[slice, Circuit]]:
    arities = [WORD, 1]
    for start in range(0, len(sentences), _SENTENCES_PER_CIRCUIT):
        chunk = sentences[start : start + _SENTENCES_PER_CIRCUIT]
        circuit = Kernel(encoder).circuit([Tree([*token], arities) for s in chunk for token in s.pairs()])
        sentence_of_token = np.repeat(np.arange(len(chunk)), [len(s.tags) for s in chunk])
        verbs = circuit.steps[0]
        collects = verbs[:, 0] == COLLECT
        verbs[collects, 2] = sentence_of_token[verbs[collects, 2]]
        yield slice(start, start + len(chunk)), replace(circuit, rows=len(chunk))
