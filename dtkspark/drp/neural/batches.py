"""Sentences as numbers, in batches of about one length, so that little of a batch is padding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.drp.neural.design import END, START, UNKNOWN
from dtkspark.drp.spans import Ints


class Numbered(NamedTuple):
    """Token i of the batch has the table rows ``rows[tokens[i]]``, its tag's first."""

    rows: NDArray[np.int32]
    tokens: Ints
    lengths: Ints


@dataclass(frozen=True)
class Ragged:
    """Item i has ``lengths[i]`` rows of ``values``, from ``starts[i]``."""

    values: NDArray[np.int32]
    starts: Ints
    lengths: Ints

    @classmethod
    def of(cls, values: NDArray[np.int32], lengths: Sequence[int] | Ints) -> Ragged:
        sizes = np.asarray(lengths, np.int64)
        return cls(values, np.cumsum(sizes) - sizes, sizes)

    def rows(self, items: Ints) -> tuple[Ints, Ints, NDArray[np.int32]]:
        """For each row of these items: which of them has it, its place there, and its values."""
        owners, places = spread(self.lengths[items])
        return owners, places, self.values[self.starts[items][owners] + places]

    def padded(self, items: Ints) -> Ints:
        """(items, longest + 2, columns): START, the tokens, END and padding."""
        lengths = self.lengths[items]
        tokens = np.full((len(items), lengths.max() + 2, self.values.shape[1]), UNKNOWN, np.int64)
        owners, places, values = self.rows(items)
        tokens[:, 0], tokens[owners, places + 1], tokens[np.arange(len(items)), lengths + 1] = (
            START,
            values,
            END,
        )
        return tokens


def spread(counts: Ints) -> tuple[Ints, Ints]:
    """Each index i, ``counts[i]`` times, and beside it the numbers from 0."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def by_length(order: Ints, lengths: Ints, size: int) -> Iterator[Ints]:
    """Runs of ``order``, which rises in length, with about ``size`` tokens each once padded."""
    first = longest = 0
    for i, length in enumerate(lengths[order].tolist()):
        longest = max(longest, length)
        if (i - first + 1) * (longest + 2) > size and i > first:
            yield order[first:i]
            first, longest = i, length
    if first < len(order):
        yield order[first:]
