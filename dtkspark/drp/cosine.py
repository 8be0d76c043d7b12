"""How near a predictor comes to the true vectors."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dtkspark.algebra.run import Scaled, non_finite_rows
from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.contract import Predictor
from dtkspark.drp.examples import BLOCK_ROWS, Example, target_vectors
from dtkspark.io.batching import in_batches
from dtkspark.syntax.sentence import Sentence


def mean_cosine(predictor: Predictor, examples: Sequence[Example]) -> float | None:
    """Over the trees that have a vector. None if no tree has."""
    total, count = 0.0, 0
    for block in in_batches(examples, BLOCK_ROWS):
        gold = target_vectors(block, predictor.settings).directions()[0]
        total += np.einsum(
            "ij,ij->", gold, unit_predictions(predictor, [e.sentence for e in block]), dtype=float
        )
        count += gold.any(axis=1).sum()
    return float(total / count) if count else None


def unit_predictions(predictor: Predictor, sentences: Sequence[Sentence]) -> Floats:
    predicted = np.empty((len(sentences), predictor.width), np.float32)
    predictor.predict(sentences, predicted)
    predicted[non_finite_rows(predicted)] = 0
    return Scaled.of(predicted).directions()[0]
