"""What each cluster is made of, by the values of the kept columns."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MAX_VALUES = 1000
MEAN = "mean"
_MOST_NUMBERS = 20  # a column with more distinct numbers is a quantity
_LONGEST_VALUE = 200


class MakeUp:
    """Its size is bounded, and that of different rows adds up."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[tuple[int, str]] | None] = {}
        """Each cluster's rows with each value. None once a column has too many values."""
        self.sums: dict[str, Counter[int]] = defaultdict(Counter)
        self.numbers: dict[str, Counter[int]] = defaultdict(Counter)

    def add(self, labels: NDArray[np.int32], table: pa.Table) -> None:
        for name, column in zip(table.column_names, table.columns, strict=True):
            is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
            if not is_number and self.counts.get(name, True) is None:
                continue
            cells = zip(labels.tolist(), column.to_pylist(), strict=True)
            assigned = [(label, value) for label, value in cells if label >= 0]
            self._count(name, Counter((label, _as_text(value)) for label, value in assigned))
            if is_number:
                self._sum(name, assigned)

    def merge(self, other: MakeUp) -> None:
        for name, counts in other.counts.items():
            self._count(name, counts)
        for own, theirs in (self.sums, other.sums), (self.numbers, other.numbers):
            for name, values in theirs.items():
                own[name].update(values)

    def by_cluster(self, k: int) -> list[dict[str, dict[str, Any]]]:
        """For each column: the rows with each value, the commonest first, or for a quantity its mean."""
        result: list[dict[str, dict[str, Any]]] = [{} for _ in range(k)]
        for name, counts in self.counts.items():
            n_values = math.inf if counts is None else len({value for _, value in counts})
            if n_values > _MOST_NUMBERS and name in self.numbers:
                for label, size in self.numbers[name].items():
                    result[label][name] = {MEAN: float(f"{self.sums[name][label] / size:.6g}")}
            elif counts is not None and (n_values > 1 or name != "source"):
                for (label, value), size in sorted(counts.items(), key=lambda each: (-each[1], each[0])):
                    result[label].setdefault(name, {})[value] = size
        return result

    @property
    def left_out(self) -> list[str]:
        """The columns with too many values."""
        return [name for name, counts in self.counts.items() if counts is None and name not in self.numbers]

    def _count(self, name: str, more: Counter[tuple[int, str]] | None) -> None:
        counts = self.counts.setdefault(name, Counter())
        if counts is not None and more is not None:
            counts.update(more)
        if counts is None or more is None or len({value for _, value in counts}) > MAX_VALUES:
            self.counts[name] = None

    def _sum(self, name: str, cells: list[tuple[int, Any]]) -> None:
        for label, value in cells:
            if value is not None and math.isfinite(value):
                self.sums[name][label] += value
                self.numbers[name][label] += 1


def _as_text(value: object) -> str:
    """The end of a long value is kept, since that is what tells paths apart."""
    return "" if value is None else str(value)[-_LONGEST_VALUE:]
