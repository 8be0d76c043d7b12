"""The paper's DRP for one S and several T: ``S_test·V_k·Λ_k⁻¹·(S·V_k)ᵀ·T``, with k chosen on dev.

This is the ``paper`` recipe, arranged for a grid. One decomposition and one ``S·V`` serve every T, and
directions are added a block at a time, so most of those beyond the best k are never computed.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dtkspark.algebra.run import Scaled
from dtkspark.algebra.table_sum import Floats
from dtkspark.evaluation.measures import cosines
from dtkspark.research.reproduction.loops import eigh

_RANKS_TRIED = 40
_ALWAYS_TRIED = 1024
"""Above this rank, the search ends once the dev cosine has been below its best twice in a row."""
_MAX_FLOAT64_WIDTH = 4096
"""A wider S is decomposed in float32, in half the time and memory."""
_NOISE_FLOORS = {np.float64: 1e-12, np.float32: 1e-7}
_GRAM_ROWS = 4096
_NEGLIGIBLE_BITS = 60


@dataclass(frozen=True)
class Truncation:
    rank: int
    dev_scores: dict[int, float]
    predicted: Floats
    """For test, up to one positive factor."""


def truncated_fits(
    inputs: Floats, golds: Sequence[Scaled], rows: Mapping[str, slice]
) -> Iterator[Truncation]:
    """One fit for each of ``golds``. All matrices have the rows of train, dev and test."""
    values, vectors = _decompose(inputs[rows["train"]])
    ranks = np.unique(np.geomspace(1, len(values), _RANKS_TRIED).round().astype(int)).tolist()
    blocks = [[rank for rank in ranks if rank <= _ALWAYS_TRIED]]
    blocks += [[rank] for rank in ranks if rank > _ALWAYS_TRIED]
    searches = [_Search(gold[rows["train"]], gold[rows["dev"]]) for gold in golds]
    start = 0
    for block in blocks:
        going = [search for search in searches if not start or search.may_rise]
        if not going:
            break
        columns, start = slice(start, block[-1]), block[-1]
        train = inputs[rows["train"]] @ vectors[:, columns] / values[columns]
        dev = inputs[rows["dev"]] @ vectors[:, columns]
        for search in going:
            search.extend(train, dev, block)
    test = inputs[rows["test"]] @ vectors[:, : max(search.best for search in searches)]
    return (search.result(test) for search in searches)


def _decompose(inputs: Floats) -> tuple[Floats, Floats]:
    """Λ and V of ``SᵀS``, the largest first, down to the rounding noise."""
    kind = np.float64 if inputs.shape[1] <= _MAX_FLOAT64_WIDTH else np.float32
    gram: np.ndarray = np.zeros((inputs.shape[1],) * 2, kind)
    for start in range(0, len(inputs), _GRAM_ROWS):
        block: np.ndarray = inputs[start : start + _GRAM_ROWS].astype(kind, copy=False)
        gram += block.T @ block
    values, vectors = eigh(gram.T)
    rank = min(len(inputs), int(np.count_nonzero(values > _NOISE_FLOORS[kind] * values[-1])))
    return values[::-1][:rank].astype(np.float32), np.asfortranarray(vectors[:, ::-1][:, :rank], np.float32)


class _Search:
    """The rows of ``Λ⁻¹·VᵀSᵀT`` so far for one T, and the dev cosine at each rank."""

    def __init__(self, train: Scaled, dev: Scaled) -> None:
        self._train, self._dev = train.vectors, dev
        # Relative to the largest tree, since the true scale may be beyond float32.
        exponents = train.exponents - train.exponents.max()
        self._scales = (np.ldexp(1.0, exponents) * (exponents > -_NEGLIGIBLE_BITS)).astype(np.float32)
        self._weights: list[Floats] = []
        self._predicted = np.zeros_like(dev.vectors)
        self._scores: dict[int, float] = {}

    @property
    def best(self) -> int:
        return max(self._scores, key=self._scores.__getitem__)

    @property
    def may_rise(self) -> bool:
        return self.best in list(self._scores)[-2:]

    def extend(self, train: Floats, dev: Floats, ranks: Sequence[int]) -> None:
        """Take the next columns of ``S·V·Λ⁻¹`` and of ``S_dev·V``, which end at the last of ``ranks``."""
        weights = (train * self._scales[:, None]).T @ self._train
        self._weights.append(weights)
        start, done = ranks[-1] - len(weights), 0
        for rank in ranks:
            self._predicted += dev[:, done : rank - start] @ weights[done : rank - start]
            self._scores[rank] = float(np.nanmean(cosines(Scaled.of(self._predicted), self._dev)))
            done = rank - start

    def result(self, test: Floats) -> Truncation:
        weights = np.vstack(self._weights)[: self.best]
        self._weights.clear()
        return Truncation(self.best, self._scores, test[:, : self.best] @ weights)
