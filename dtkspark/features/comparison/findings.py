"""From the groups' counts to a table of differences, whichever engine did the counting."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dtkspark.caching import cached_property
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.features.comparison.columns import ColumnStore
from dtkspark.features.comparison.contrast import STATISTICS, Contrast
from dtkspark.features.comparison.diversity import Diversity, diversities
from dtkspark.features.comparison.evidence import Evidence, Features
from dtkspark.features.comparison.groups import Groups, shown
from dtkspark.features.comparison.listing import Listing, Row
from dtkspark.features.comparison.sample import Sampler, TreeSample
from dtkspark.features.comparison.significance import q_values
from dtkspark.features.vocabulary import Limits
from dtkspark.messages.plurals import counted
from dtkspark.pipeline.groups import Doubles, Ints
from dtkspark.syntax.dependency_form import are_mostly_dependency_trees

TESTED = Limits(min_df=5, max_features=100_000)
"""The choice does not look at which group a document is in, so it leaves the tests valid."""
_BYTES_IN_MEMORY = 2**27
_TREES_LOOKED_AT = 50


class Block(NamedTuple):
    """Some documents, each with its group and its pair, if it has them."""

    groups: Sequence[str | None]
    pairs: Sequence[str | None]
    evidence: Evidence


class Size(NamedTuple):
    documents: int
    words: int


@dataclass(frozen=True, eq=False)
class Findings:
    groups: Groups
    features: Features
    sizes: list[Size]
    samples: list[TreeSample]
    listings: list[Listing]
    """One for each group but the reference."""
    cautions: list[str]

    @cached_property
    def table(self) -> pa.Table:
        return Row.table([row for listing in self.listings for row in listing.rows])

    @property
    def unfolded(self) -> pa.Table:
        return pa.concat_tables(listing.unfolded for listing in self.listings)

    @cached_property
    def diversity(self) -> list[Diversity] | None:
        return diversities(*self.samples)


class _Documents(NamedTuple):
    members: Ints
    """The group of each, or -1 if it has none, or no words."""
    pairs: Ints
    sizes: Doubles
    samples: list[TreeSample]
    n_without_group: int


def find_differences(
    blocks: Iterable[Block], groups: Groups, features: Features, entries: int, cautions: list[str]
) -> Findings:
    """``entries`` is about how many counts the blocks hold. ``cautions`` are those known already."""
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as file:
        store = ColumnStore(file, len(features.names), entries)
        members, pairs, sizes, samples, n_without_group = _gather(blocks, groups, features, store)
        _check_one_kind_of_tree(groups.names, samples)
        contrasts = [Contrast.of(groups, group, members, pairs, sizes[:, 0]) for group in groups.others]
        statistics = _statistics(store, contrasts, features, sizes)
    _add_q(statistics, features)
    listings = [Listing(*each, groups, features, samples) for each in zip(contrasts, statistics, strict=True)]
    of_contrasts = dict.fromkeys(caution for each in contrasts for caution in each.cautions)
    cautions = [*cautions, *groups.cautions, *of_contrasts]
    if n_without_group:
        cautions.append(f"the group is not given for {counted(n_without_group, 'document')}, left out")
    for caution in cautions:
        warnings.warn(caution, DtkWarning, stacklevel=4)
    of_groups = [sizes[members == group, 0] for group in range(len(groups.names))]
    totals = [Size(len(words), int(words.sum())) for words in of_groups]
    return Findings(groups, features, totals, samples, listings, cautions)


def _gather(blocks: Iterable[Block], groups: Groups, features: Features, store: ColumnStore) -> _Documents:
    numbers = {name: number for number, name in enumerate(groups.names)}
    samplers, known_pairs = [Sampler(len(numbers)) for _ in numbers], dict[str, int]()
    members, pairs, sizes, n_without_group = [], [], [], 0
    for block in blocks:
        counts, own_sizes = features.tabulate(block.evidence)
        store.add(counts)
        sizes.append(own_sizes)
        own = np.array([-1 if name is None else numbers.get(name, -1) for name in block.groups], np.int64)
        n_without_group += int(np.count_nonzero(own_sizes[own < 0, 0]))
        members.append(np.where(own_sizes[:, 0] > 0, own, -1))
        keys = [-1 if key is None else known_pairs.setdefault(key, len(known_pairs)) for key in block.pairs]
        pairs.append(np.array(keys, np.int64))
        for group, sentences in zip(own.tolist(), block.evidence.samples, strict=True):
            if group >= 0:
                samplers[group].add(sentences)
    samples = [each.sample() for each in samplers]
    return _Documents(
        np.concatenate(members), np.concatenate(pairs), np.vstack(sizes), samples, n_without_group
    )


def _statistics(
    store: ColumnStore, contrasts: Sequence[Contrast], features: Features, sizes: Doubles
) -> list[np.ndarray]:
    found: list[list[np.ndarray]] = [[np.zeros(0, STATISTICS)] for _ in contrasts]
    for columns, counts in store.slices():
        for divisor in np.unique(features.divisors[columns]).tolist():
            own = np.flatnonzero(features.divisors[columns] == divisor)
            chosen, is_asked = counts[:, own].tocsr(), columns[own] < features.n_asked
            for parts, contrast in zip(found, contrasts, strict=True):
                parts.append(contrast.statistics(columns[own], chosen, sizes[:, divisor], is_asked))
    return [np.concatenate(parts) for parts in found]


def _add_q(statistics: Sequence[np.ndarray], features: Features) -> None:
    """What the user named is one family of tests, and the other fragments are another.

    The rate is to hold in each group and in all together, so the larger of the two q counts.
    """
    for is_asked in True, False:
        families = [
            ((own["feature"] < features.n_asked) == is_asked) & ~np.isnan(own["p"]) for own in statistics
        ]
        p = [own["p"][family] for own, family in zip(statistics, families, strict=True)]
        overall = np.split(q_values(np.concatenate(p)), np.cumsum(list(map(len, p))))
        for own, family, own_p, q in zip(statistics, families, p, overall, strict=False):
            own["q"][family] = np.maximum(q_values(own_p), q)


def _check_one_kind_of_tree(names: Sequence[str], samples: Sequence[TreeSample]) -> None:
    kinds = {
        are_mostly_dependency_trees(sample.trees[:_TREES_LOOKED_AT]): shown(name)
        for name, sample in zip(names, samples, strict=True)
        if sample.trees
    }
    if len(kinds) > 1:
        raise DtkError(
            f"{kinds[True]} has dependency trees and {kinds[False]} has trees of phrases, which have "
            "other fragments. Give trees of one kind, and a model of that kind for any text."
        )
