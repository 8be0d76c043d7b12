"""From two corpora's counts to a table of constructions, whichever engine did the counting."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.features.comparison.diversity import Diversity, diversities
from dtkspark.features.comparison.folding import leaders
from dtkspark.features.comparison.sample import Sampler, TreeSample
from dtkspark.features.comparison.significance import Moments, log_ratios, p_values, q_values
from dtkspark.features.counts import Counts
from dtkspark.features.vocabulary import Limits
from dtkspark.messages.plurals import counted
from dtkspark.pipeline.groups import Ints
from dtkspark.syntax.dependency_form import are_mostly_dependency_trees

LEVEL = 0.05
TESTED = Limits(min_df=5, max_features=100_000)
"""The choice does not look at which corpus a document is in, so it leaves the tests valid."""
LISTED = 2500
_FEWEST_DOCUMENTS = 5
_FEW_DOCUMENTS = 20
_TREES_LOOKED_AT = 50
_SCHEMA = pa.schema(
    [
        ("fragment", pa.string()),
        *((name, pa.float64()) for name in ("rate_a", "rate_b", "log_ratio", "q")),
        *((name, pa.list_(pa.string())) for name in ("examples", "similar")),
    ]
)


@dataclass(frozen=True, eq=False)
class Findings:
    table: pa.Table
    names: Sequence[str]
    moments: Sequence[Moments]
    samples: Sequence[TreeSample]
    n_tested: int

    @cached_property
    def diversity(self) -> tuple[Diversity, Diversity] | None:
        return diversities(*self.samples)

    @property
    def caution(self) -> str:
        name, size = min(
            zip(self.names, (each.documents for each in self.moments), strict=True), key=lambda each: each[1]
        )
        if size >= _FEW_DOCUMENTS:
            return ""
        return f"{name} has only {size} documents, which is too few to show any but the largest differences"


def check_sizes(names: Sequence[str], sizes: Sequence[int], remedy: str) -> None:
    for name, size in zip(names, sizes, strict=True):
        if size < _FEWEST_DOCUMENTS:
            raise DtkError(
                f"too few documents to compare: {name} has {counted(size, 'document')} with words, and each "
                f"corpus needs at least {_FEWEST_DOCUMENTS}, since documents are the unit of the test. "
                f"{remedy}"
            )


def find_differences(
    blocks: Iterable[tuple[Ints, Counts]], fragments: pa.Array, names: Sequence[str], remedy: str
) -> Findings:
    """Each block of counts comes with the corpus, 0 or 1, of each row."""
    moments, samplers = (Moments(len(fragments)), Moments(len(fragments))), (Sampler(), Sampler())
    for sides, counts in blocks:
        matrix = counts.numbered(fragments)
        for side, own in enumerate(moments):
            own.add(matrix[sides == side], counts.words[sides == side])
        for side, trees in zip(sides.tolist(), counts.samples, strict=True):
            samplers[side].add(trees)
    check_sizes(names, [each.documents for each in moments], remedy)
    samples = [each.sample() for each in samplers]
    _check_one_kind_of_tree(names, samples)
    findings = Findings(_table(fragments, moments, samples), names, moments, samples, len(fragments))
    if findings.caution:
        warnings.warn(findings.caution, DtkWarning, stacklevel=3)
    return findings


def _check_one_kind_of_tree(names: Sequence[str], samples: Sequence[TreeSample]) -> None:
    kinds = [are_mostly_dependency_trees(sample.trees[:_TREES_LOOKED_AT]) for sample in samples]
    if kinds[0] != kinds[1]:
        raise DtkError(
            f"{names[kinds[1]]} has dependency trees and {names[kinds[0]]} has trees of phrases, which have "
            "other fragments. Give trees of one kind, and a model of that kind for any text."
        )


def _table(fragments: pa.Array, moments: Sequence[Moments], samples: Sequence[TreeSample]) -> pa.Table:
    p, ratios = p_values(*moments), log_ratios(*moments)
    q, texts = q_values(p), fragments.to_pylist()
    # Of fragments that always occur together, the one that says most comes first.
    detail = np.array([text.count(" ") - 2 * text.count("...") for text in texts], np.int64)
    listed = np.lexsort((-detail, p))[:LISTED]
    counts = [sample.counts(fragments.take(listed)) for sample in samples]
    lengths = np.concatenate([sample.lengths for sample in samples])
    leader = leaders(vstack(counts, "csr"), lengths, np.sign(ratios[listed]))
    columns, rates, rows = [each.tocsc() for each in counts], [each.rates for each in moments], []
    for place in np.unique(leader).tolist():
        own, side = listed[place], int(ratios[listed[place]] < 0)
        sentences = columns[side].indices[slice(*columns[side].indptr[place : place + 2])]
        similar = [texts[each] for each in listed[leader == place][1:]]
        examples = samples[side].examples(texts[own], sentences)
        rows.append((texts[own], rates[0][own], rates[1][own], ratios[own], q[own], examples, similar))
    return pa.table([[row[column] for row in rows] for column in range(len(_SCHEMA))], schema=_SCHEMA)
