"""One group set against the reference: which documents take part, and each feature's statistics."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix
from scipy.special import xlogy

from dtkspark.features.comparison.groups import FEWEST_DOCUMENTS, Groups, shown
from dtkspark.features.comparison.significance import Side, intervals, log_ratios, p_values, paired_p_values
from dtkspark.messages.plurals import counted
from dtkspark.pipeline.groups import Doubles, Ints, adder_of

_FEW_DOCUMENTS = 20
_UNLIKE_LENGTHS = 5
STATISTICS = np.dtype(
    [("feature", "i8")]
    + [(name, "f8") for name in ("rate_a", "rate_b", "log_ratio", "low", "high", "p", "q", "deviance")]
    + [(name, "f8") for name in ("count_a", "count_b", "documents_a", "documents_b")]
)
"""What is not known is NaN."""


@dataclass(eq=False)
class Contrast:
    group: int
    rows: tuple[Ints, Ints]
    """The documents of the group, and those of the reference."""
    adders: tuple[csr_matrix, csr_matrix]
    """These turn all documents into each side's observations: its documents, or its halves of the pairs."""
    are_paired: bool
    is_tested: bool = True
    cautions: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, groups: Groups, group: int, members: Ints, pairs: Ints, words: Doubles) -> Contrast:
        """``members`` and ``pairs`` number each document's group and pair, or are -1."""
        a, b = (np.flatnonzero(members == each) for each in (group, groups.reference))
        units = np.arange(len(a)), np.arange(len(b))
        if groups.are_paired:
            whole = np.setdiff1d(np.intersect1d(pairs[a], pairs[b]), [-1])
            a, b = (each[np.isin(pairs[each], whole)] for each in (a, b))
            units = np.searchsorted(whole, pairs[a]), np.searchsorted(whole, pairs[b])
        contrast = cls(
            group,
            (a, b),
            (_adder(a, units[0], len(words)), _adder(b, units[1], len(words))),
            groups.are_paired,
        )
        contrast._judge(groups, members, words)
        return contrast

    @property
    def n_observations(self) -> tuple[int, int]:
        return self.adders[0].shape[0], self.adders[1].shape[0]

    def statistics(
        self, features: Ints, counts: csr_matrix, sizes: Doubles, is_asked: np.ndarray
    ) -> np.ndarray:
        """Of the features that the user named, and of those that are common enough in these two groups."""
        having = [np.bincount(counts[rows].indices, minlength=len(features)) for rows in self.rows]
        sums = [csc_matrix(adder @ counts) for adder in self.adders]
        found = sum(having) if self.is_tested else sum(np.ravel(each.sum(axis=0)) for each in sums)
        kept = np.flatnonzero(is_asked | (found >= FEWEST_DOCUMENTS))
        a, b = (Side(own[:, kept], adder @ sizes) for own, adder in zip(sums, self.adders, strict=True))
        result = np.zeros(len(kept), STATISTICS)
        result[list(STATISTICS.names or ())[1:]] = np.nan
        result["feature"], result["count_a"], result["count_b"] = features[kept], a.totals, b.totals
        result["documents_a"], result["documents_b"] = (each[kept] for each in having)
        for name, side in ("rate_a", a), ("rate_b", b):
            result[name] = side.rates if side.size else np.nan
        if not (a.size and b.size):
            return result
        pooled = np.maximum(a.totals + b.totals, 1) / (a.size + b.size)
        result["log_ratio"] = log_ratios(a, b)
        result["deviance"] = sum(xlogy(side.totals, side.rates / pooled) for side in (a, b))
        if self.is_tested and min(np.count_nonzero(side.sizes) for side in (a, b)) >= FEWEST_DOCUMENTS:
            result["p"] = (paired_p_values if self.are_paired else p_values)(a, b)
            result["low"], result["high"] = intervals(a, b, self.are_paired)
        return result

    def _judge(self, groups: Groups, members: Ints, words: Doubles) -> None:
        """Say whether it can be tested, and what a reader should know."""
        both = self.group, groups.reference
        names, unit = [shown(groups.names[each]) for each in both], "document"
        if self.are_paired:
            unit, left_out = "pair", int(np.isin(members, both).sum()) - sum(map(len, self.rows))
            if left_out:
                self.cautions.append(
                    f"{names[0]} and {names[1]} have {counted(left_out, 'document')} unpaired, left out"
                )
        for group, name, size in zip(both, names, self.n_observations, strict=True):
            if group in groups.doubts:
                self.is_tested = False  # the groups' own cautions say why
            elif size < FEWEST_DOCUMENTS:
                self.is_tested = False
                self.cautions.append(
                    f"there is no q or interval for {name}: it has only {counted(size, unit)}, and the test "
                    f"needs {FEWEST_DOCUMENTS} independent ones"
                )
            elif size < _FEW_DOCUMENTS:
                self.cautions.append(
                    f"{name} has only {size} {unit}s, too few to show any but the largest differences"
                )
            if self.are_paired:  # both sides have the same number
                break
        if self.is_tested and not self.are_paired:
            lengths = [float(np.median(words[rows])) for rows in self.rows]
            if max(lengths) > _UNLIKE_LENGTHS * min(lengths):
                self.cautions.append(
                    f"a typical document has {lengths[0]:,.0f} words in {names[0]} and {lengths[1]:,.0f} in "
                    f"{names[1]}, so the test is cautious, and will miss real differences"
                )


def _adder(rows: Ints, units: Ints, n_rows: int) -> csr_matrix:
    of_all = np.full(n_rows, -1)
    of_all[rows] = units
    return adder_of(of_all, units.max(initial=-1) + 1, np.float64)
