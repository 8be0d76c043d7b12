"""What is counted in each document, and the list of features that are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, hstack

from dtkspark.caching import cached_property
from dtkspark.features.comparison.sample import first_drawn
from dtkspark.features.counts import Counts, CountSums
from dtkspark.measures import words
from dtkspark.measures.definitions import Column, columns_of
from dtkspark.measures.measuring import Measures, Subtotals
from dtkspark.pipeline.groups import Doubles, Ints, Sums

FRAGMENT, MEASURE, PATTERN = "fragment", "measure", "pattern"
PER_WORDS = 1000
_VARIETY = "sample"
_SAMPLES = pa.field("_samples", pa.list_(pa.string()))


class Evidence(NamedTuple):
    counts: Counts
    samples: list[list[str]]
    """The ``first_drawn`` sentences of each document."""
    subtotals: Subtotals | None


class EvidenceSums(Sums[Evidence]):
    def __init__(self, measures: Measures | None) -> None:
        self._counts, self._measures = CountSums(), measures
        of_measures = measures.staged_fields if measures else ()
        self.staged_fields = self.finished_fields = (*self._counts.staged_fields, _SAMPLES, *of_measures)

    def merged(self, blocks: Sequence[Evidence], adder: csr_matrix) -> Evidence:
        subtotals = [block.subtotals for block in blocks if block.subtotals]
        samples = [sample for block in blocks for sample in block.samples]
        members = np.split(adder.indices, adder.indptr[1:-1])
        return Evidence(
            self._counts.merged([block.counts for block in blocks], adder),
            [first_drawn(each for row in rows for each in samples[row]) for rows in members],
            self._measures.merged(subtotals, adder) if self._measures else None,
        )

    def staged(self, values: Evidence) -> list[pa.Array]:
        of_measures = self._measures.staged(values.subtotals) if self._measures and values.subtotals else []
        return [*self._counts.staged(values.counts), pa.array(values.samples, _SAMPLES.type), *of_measures]

    def restored(self, table: pa.Table) -> Evidence:
        subtotals = self._measures.restored(table) if self._measures else None
        return Evidence(self._counts.restored(table), table[_SAMPLES.name].to_pylist(), subtotals)


@dataclass(frozen=True, eq=False)
class Features:
    """The measures and patterns, then the fragments that were looked up, and then the others.

    Each is a rate: a sum over documents, divided by another. The first divisor is the number of words.
    """

    measures: Measures | None
    looked_up: Sequence[str]
    fragments: pa.Array

    @property
    def columns(self) -> list[Column]:
        return self.measures.columns if self.measures else []

    @property
    def n_asked(self) -> int:
        """How many the user named."""
        return len(self.columns) + len(self.looked_up)

    @property
    def title(self) -> str:
        """A heading for those that the user named."""
        kinds = self.kinds[: self.n_asked].unique().to_pylist()
        titles = {(MEASURE,): "Measures", (PATTERN,): "Patterns"}
        return titles.get(tuple(kinds), "Named features")

    @cached_property
    def names(self) -> pa.Array:
        return pa.concat_arrays([pa.array([each.name for each in self.columns], pa.string()), self._counted])

    @cached_property
    def kinds(self) -> pa.Array:
        built_in = sum(len(columns_of(name)) for name in self.measures.sets) if self.measures else 0
        sizes = built_in, len(self.columns) - built_in, len(self._counted)
        return pa.array([MEASURE, PATTERN, FRAGMENT]).take(np.repeat([0, 1, 2], sizes))

    @cached_property
    def divisors(self) -> Ints:
        """For each feature, its column among the sizes that ``tabulate`` gives."""
        own = [self._below.index(each.below) for each in self.columns]
        return np.append(own, np.zeros(len(self._counted))).astype(np.int64)

    @cached_property
    def scales(self) -> Doubles:
        own = [each.scale if each.below else PER_WORDS for each in self.columns]
        return np.append(own, np.full(len(self._counted), PER_WORDS))

    def tabulate(self, evidence: Evidence) -> tuple[csr_matrix, Doubles]:
        """For each document, what each feature has above the line, and the sizes below it."""
        counts, tokens = evidence.counts.numbered(self._counted), evidence.counts.words.astype(float)
        if not (self.measures and evidence.subtotals):
            return counts, tokens[:, None]
        sums = self.measures.named_sums(evidence.subtotals)
        # A text that is shorter than the sample seems more varied for that reason alone.
        is_short = sums[_VARIETY] < words.SAMPLE
        above = [sums[each.above] * ~(is_short & (each.below == _VARIETY)) for each in self.columns]
        sums[_VARIETY] = sums[_VARIETY] * ~is_short
        sizes = [tokens if name is None else sums[name] for name in self._below]
        return hstack([csr_matrix(np.column_stack(above)), counts], "csr"), np.column_stack(sizes)

    @cached_property
    def _below(self) -> list[str | None]:
        return list(dict.fromkeys([None, *(each.below for each in self.columns)]))

    @cached_property
    def _counted(self) -> pa.Array:
        return pa.concat_arrays([pa.array(self.looked_up, pa.string()), self.fragments])
