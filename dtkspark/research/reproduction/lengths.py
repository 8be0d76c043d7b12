"""Running time by sentence length, as the CPU time of one thread, which other load disturbs little."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.io.batching import in_batches
from dtkspark.syntax.sentence import Sentence

UPPER_LENGTHS = (10, 20, 30, 40, 50, 60, 80)
"""The last bin has all longer sentences."""
_BATCH = 1024
_REPEATS = 3


def length_bins(sentences: Sequence[Sentence]) -> list[NDArray[np.intp]]:
    """The rows in each bin that has any."""
    bins = np.searchsorted(UPPER_LENGTHS, [len(sentence.tags) for sentence in sentences])
    return [np.flatnonzero(bins == number) for number in np.unique(bins)]


def describe_bins(sentences: Sequence[Sentence]) -> list[dict[str, Any]]:
    lengths = np.array([len(sentence.tags) for sentence in sentences])
    return [
        {
            "shortest": int(lengths[rows].min()),
            "longest": int(lengths[rows].max()),
            "mean": float(lengths[rows].mean()),
            "sentences": len(rows),
        }
        for rows in length_bins(sentences)
    ]


def seconds_an_item(
    work: Callable[[list[Any]], Any], items: Sequence[Any], bins: Sequence[NDArray[np.intp]]
) -> list[float]:
    """For each bin, the least of a few passes, since the first also compiles code and fills caches."""

    def one_pass(rows: NDArray[np.intp]) -> float:
        batches = list(in_batches((items[row] for row in rows), _BATCH))
        started = time.thread_time()
        for batch in batches:
            work(batch)
        return (time.thread_time() - started) / len(rows)

    return [min(one_pass(rows) for _ in range(_REPEATS)) for rows in bins]
