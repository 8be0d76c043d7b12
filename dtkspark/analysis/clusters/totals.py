"""Assign rows to centres, and keep of them only what the report needs."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, diags

from dtkspark.analysis.clusters.kmeans import Floats, sums_by_label
from dtkspark.analysis.clusters.make_up import MakeUp
from dtkspark.pipeline.groups import Ints, adder_of

UNASSIGNED = -1
"""The cluster of a zero vector, which has no direction."""
TYPICAL_ROWS = 5
_LONGEST_TEXT = 400

Typical = tuple[float, int, str]
"""A row's cosine with its centre, its number and its text."""


class ClusterTotals:
    """Its size does not grow with the rows, and totals of different rows add up."""

    def __init__(self, k: int, width: int, named: csr_matrix | None = None) -> None:
        self.sizes = np.zeros(k, np.int64)
        self.points, self.directions = np.zeros((2, k, width))
        """The sums of the rows at length 1, with and without the control for length."""
        self.words = np.zeros(k)
        self.counts, self.rates, self.roots = np.zeros((3, k, 0 if named is None else named.shape[1]))
        """The sums of each construction's counts, of its rates in the rows, and of their square roots."""
        self.make_up = MakeUp()
        self.typical: list[list[Typical]] = [[] for _ in range(k)]

    def assign(
        self, centres: Floats, first_row: int, texts: list[str], rows: Floats
    ) -> tuple[NDArray[np.int32], Floats]:
        """Counts a batch in. Gives each row's nearest centre, and its cosine with it."""
        scores = rows @ centres.T
        nearest, cosines = scores.argmax(axis=1), scores.max(axis=1)
        labels = np.where(rows.any(axis=1), nearest, UNASSIGNED).astype(np.int32)
        self.points += sums_by_label(rows, nearest, len(centres))
        for label in np.unique(labels[labels != UNASSIGNED]).tolist():
            members = np.flatnonzero(labels == label)
            self.sizes[label] += len(members)
            # Rounded, so that the choice between equal rows does not depend on how they were batched.
            ranks = cosines[members].astype(np.float64).round(4).tolist()
            found = zip(ranks, members.tolist(), strict=True)
            self._offer(label, ((rank, first_row + row, _cut(texts[row])) for rank, row in found))
        return labels, cosines

    def describe(
        self, labels: NDArray[np.int32], directions: Floats, words: Ints, counts: csr_matrix | None
    ) -> None:
        """Adds what else the report says of a batch. ``counts`` are those of the constructions."""
        adder = adder_of(labels.astype(np.int64), len(self.sizes), np.float64)
        self.directions += adder @ directions
        self.words += adder @ words
        if counts is not None:
            rates = diags(1 / np.maximum(words, 1)) @ counts
            self.counts += (adder @ counts).toarray()
            self.rates += (adder @ rates).toarray()
            self.roots += (adder @ rates.sqrt()).toarray()

    def add(self, other: ClusterTotals) -> None:
        for name in "sizes", "points", "directions", "words", "counts", "rates", "roots":
            getattr(self, name)[...] += getattr(other, name)
        self.make_up.merge(other.make_up)
        for label, typical in enumerate(other.typical):
            self._offer(label, typical)

    def _offer(self, label: int, rows: Iterable[Typical]) -> None:
        """Corpora repeat sentences, and one copy of each is enough."""
        kept: dict[str | int, Typical] = {}
        for each in sorted([*self.typical[label], *rows], key=lambda each: (-each[0], each[1])):
            kept.setdefault(each[2] or each[1], each)
            if len(kept) == TYPICAL_ROWS:
                break
        self.typical[label] = list(kept.values())


def _cut(text: str | None) -> str:
    return text[: _LONGEST_TEXT - 1] + "…" if text and len(text) > _LONGEST_TEXT else text or ""
