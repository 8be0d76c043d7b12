"""The fragments that a tagged sentence determines without any parsing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.circuits.run import Scaled, run
from dtkspark.circuits.tape import COLLECT
from dtkspark.corpus.records import Sentence
from dtkspark.corpus.tree import WORD, Tree
from dtkspark.encoders.base import Encoder

_SENTENCES_A_CIRCUIT = 128


def word_fragments(encoder: Encoder[Any], sentences: Sequence[Sentence]) -> NDArray[np.float32]:
    """For each sentence, the sum of the vectors of its one-word trees ``(tag word)``."""
    result = Scaled.zeros(len(sentences), encoder.dim)
    arities = [WORD, 1]
    for start in range(0, len(sentences), _SENTENCES_A_CIRCUIT):
        chunk = sentences[start : start + _SENTENCES_A_CIRCUIT]
        circuit = encoder._circuit([Tree([*token], arities) for s in chunk for token in s.pairs()])
        sentence_of_token = np.repeat(np.arange(len(chunk)), [len(s.tags) for s in chunk])
        verbs = circuit.steps[0]
        collects = verbs[:, 0] == COLLECT
        verbs[collects, 2] = sentence_of_token[verbs[collects, 2]]
        run(replace(circuit, rows=len(chunk)), encoder._space, result[start : start + len(chunk)])
    return result.into_float32()[0]
