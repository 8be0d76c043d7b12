"""Where a model does well and badly, in a summary whose size does not grow with the treebank."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.evaluation.measures import Doubles
from dtkspark.syntax.sentence import Sentence

UPPER_LENGTHS = (5, 10, 20, 30, 40, 50, 60, 80)
"""The last bin has all longer sentences."""
SHOWN = 10
MIN_BEST_TOKENS = 6
"""Otherwise the best sentences would all be headings."""
_STEPS = 1000
_STEPS_PER_BAR = 25
_CHARACTERS_SHOWN = 400


class _Case(NamedTuple):
    cosine: float
    text: str
    tokens: int


def length_bins(sentences: Sequence[Sentence]) -> NDArray[np.intp]:
    return np.searchsorted(UPPER_LENGTHS, [len(sentence.tags) for sentence in sentences])


def bin_sums(bins: NDArray[np.intp], values: Doubles) -> Doubles:
    """(bins, 3): the sums of the values' powers 0, 1 and 2. A NaN is left out."""
    sums, known = np.zeros((len(UPPER_LENGTHS) + 1, 3)), ~np.isnan(values)
    np.add.at(sums, bins[known], values[known, None] ** np.arange(3))
    return sums


def mean_and_std(sums: Doubles) -> tuple[float | None, float | None]:
    count, total, squares = sums.tolist()
    if not count:
        return None, None
    return total / count, max(squares / count - (total / count) ** 2, 0.0) ** 0.5


def by_length(sums: Doubles, **others: Doubles) -> list[dict[str, Any]]:
    """A row for each bin that has trees, with the mean of each of the ``others`` under its name."""
    return [
        {"shortest": lower + 1, "longest": upper, "rows": int(sums[number, 0])}
        | dict(zip(("cosine", "cosine_std"), mean_and_std(sums[number]), strict=True))
        | {name: mean_and_std(other[number])[0] for name, other in others.items()}
        for number, (lower, upper) in enumerate(zip((0, *UPPER_LENGTHS), (*UPPER_LENGTHS, None), strict=True))
        if sums[number, 0]
    ]


@dataclass
class Breakdown:
    """Those of partitions add up, to the same result however the treebank was cut."""

    sums: Doubles = field(default_factory=lambda: np.zeros((len(UPPER_LENGTHS) + 1, 3)))
    steps: Counter[int] = field(default_factory=Counter)
    """How many cosines round to each thousandth."""
    best: list[_Case] = field(default_factory=list)
    worst: list[_Case] = field(default_factory=list)

    @classmethod
    def of(cls, sentences: Sequence[Sentence], cosines: Doubles) -> Breakdown:
        cases = [
            _Case(round(cosine, 4), _text(sentence), len(sentence.tags))
            for sentence, cosine in zip(sentences, cosines.tolist(), strict=True)
            if not np.isnan(cosine)
        ]
        steps = Counter(np.rint(cosines[~np.isnan(cosines)] * _STEPS).astype(int).tolist())
        return cls(bin_sums(length_bins(sentences), cosines), steps, *_extremes(cases))

    def __add__(self, other: Breakdown) -> Breakdown:
        best, worst = _extremes(self.best + other.best + self.worst + other.worst)
        return Breakdown(self.sums + other.sums, self.steps + other.steps, best, worst)

    def figures(self) -> dict[str, Any]:
        steps, counts = np.array(sorted(self.steps.items())).T
        ranks = {str(percent): percent * counts.sum() / 100 for percent in (10, 25, 50, 75, 90)}
        # A cosine of 1 belongs to the last bar.
        bars = np.minimum(steps, _STEPS - 1) // _STEPS_PER_BAR
        lowest = min(bars[0], 0)
        heights = np.bincount(bars - lowest, counts, _STEPS // _STEPS_PER_BAR - lowest)
        return {
            "cosine_percentiles": {
                name: int(steps[np.searchsorted(counts.cumsum(), rank)]) / _STEPS
                for name, rank in ranks.items()
            },
            "cosine_histogram": {
                "edges": (np.arange(lowest * _STEPS_PER_BAR, _STEPS + 1, _STEPS_PER_BAR) / _STEPS).tolist(),
                "rows": heights.astype(int).tolist(),
            },
            "best": [case._asdict() for case in self.best],
            "worst": [case._asdict() for case in self.worst],
        }


def _text(sentence: Sentence) -> str:
    text = " ".join(sentence.words)
    return text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"


def _extremes(cases: list[_Case]) -> tuple[list[_Case], list[_Case]]:
    worst_first = sorted(cases)
    best_first = (case for case in reversed(worst_first) if case.tokens >= MIN_BEST_TOKENS)
    return _distinct(best_first), _distinct(worst_first)


def _distinct(cases: Iterable[_Case]) -> list[_Case]:
    firsts: dict[str, _Case] = {}
    for case in cases:
        firsts.setdefault(case.text, case)
    return list(firsts.values())[:SHOWN]
