"""Choose the fragments that get a column, in bounded memory."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.errors import DtkError, DtkWarning, Setting, Spelling
from dtkspark.messages.checks import check_number, check_whole
from dtkspark.pipeline.groups import Ints

_LABELS_SHARED, _LABELS_SHOWN = 0.2, 4
DEFAULT_FEATURES = 1_000_000
MAX_FEATURES = 4_000_000
_CANDIDATES_PER_FEATURE = 2
_FEWEST_CANDIDATES = 2_000_000
_SMALLEST_MERGE = 500_000

Frequencies = tuple[pa.Array, Ints]
"""Fragments, and the number of documents that have each."""


@dataclass(frozen=True)
class Choice:
    names: pa.Array
    """In alphabetical order."""
    is_cut: bool
    """Whether ``max_features`` has left any out."""
    is_approximate: bool = False

    def cautions(self, spelling: Spelling) -> list[str]:
        """Warn of what the vocabulary lacks, and give the same in short."""
        remedies = {}
        if self.is_cut:
            finding = f"the vocabulary is cut to the {len(self.names):,} commonest fragments"
            remedies[finding] = f"to keep more, raise {spelling(Setting('max_features'))}"
        if self.is_approximate:
            finding = (
                "there are too many distinct fragments to hold, so the choice of rare ones is approximate"
            )
            remedies[finding] = "every count is exact"
        for finding, remedy in remedies.items():
            warnings.warn(f"{finding}; {remedy}", DtkWarning, stacklevel=4)
        return list(remedies)


@dataclass(frozen=True)
class Limits:
    min_df: float = 1
    """A number of documents, or if it is a float a share of them."""
    max_features: int = DEFAULT_FEATURES

    def __post_init__(self) -> None:
        if isinstance(self.min_df, Integral):
            check_whole("min_df", self.min_df, 1)
        else:
            check_number("min_df, as a share of the documents,", self.min_df, 0, 1)
        check_whole("max_features", self.max_features, 1, MAX_FEATURES)

    def fewest(self, n_documents: int) -> int:
        return int(self.min_df) if isinstance(self.min_df, Integral) else math.ceil(self.min_df * n_documents)

    def none_left(self, n_documents: int) -> DtkError:
        return DtkError(
            f"no fragment occurs in {max(self.fewest(n_documents), 1):,} or more of the {n_documents:,} "
            "documents; give more text, or lower {setting}",
            Setting("min_df"),
        )

    def choice(self, batches: Iterable[Frequencies], n_documents: int) -> Choice:
        """With more distinct fragments than there is room for, the rarest so far are dropped along the way.

        That can only change which of those near the cut are chosen, and never a count.
        """
        room = max(_CANDIDATES_PER_FEATURE * self.max_features, _FEWEST_CANDIDATES)
        held: list[Frequencies] = [(pa.array([], pa.string()), np.zeros(0, np.int64))]
        waiting, is_approximate = 0, False
        for batch in batches:
            held.append(batch)
            waiting += len(batch[0])
            if waiting > max(len(held[0][0]), _SMALLEST_MERGE):  # so all merging takes linear time
                names, frequencies = _summed(held)
                is_approximate |= len(names) > room
                held, waiting = [_commonest(names, frequencies, room)], 0
        names, frequencies = _summed(held)
        kept = np.flatnonzero(frequencies >= self.fewest(n_documents))
        names, _ = _commonest(names.take(kept), frequencies[kept], self.max_features)
        return Choice(names.take(pc.array_sort_indices(names)), len(kept) > len(names), is_approximate)


def _summed(batches: list[Frequencies]) -> Frequencies:
    distinct = pa.concat_arrays([names for names, _ in batches]).dictionary_encode()
    sums = np.bincount(distinct.indices.to_numpy(), np.concatenate([each for _, each in batches]))
    return distinct.dictionary, sums.astype(np.int64)


def _commonest(names: pa.Array, frequencies: Ints, most: int) -> Frequencies:
    """Ties go by name, so that the order of the documents does not matter."""
    if len(names) <= most:
        return names, frequencies
    least = np.partition(frequencies, -most)[-most]
    above, tied = np.flatnonzero(frequencies > least), np.flatnonzero(frequencies == least)
    room = most - len(above)
    first = pc.partition_nth_indices(names.take(tied), pivot=room).to_numpy()[:room]
    kept = np.concatenate([above, tied[first]])
    return names.take(kept), frequencies[kept]


def warn_if_foreign(vocabulary: pa.Array, found: pa.Array) -> None:
    """Dependency trees and phrases have other labels, so a vocabulary of one gives zeros for the other."""
    labels = found.filter(pc.invert(pc.match_substring(found, " ")))
    if pc.is_in(vocabulary, labels).true_count >= _LABELS_SHARED * len(labels):
        return
    known = pc.extract_regex(vocabulary, r"^\(?(?P<label>[^ ]+)").field(0).unique()
    if pc.is_in(known, labels).true_count < _LABELS_SHARED * min(len(known), len(labels)):
        ours, theirs = (" ".join(sorted(each.to_pylist())[-_LABELS_SHOWN:]) for each in (labels, known))
        warnings.warn(
            f"nearly all counts are 0, since these trees have labels such as {ours}, and the vocabulary has "
            f"{theirs}; parse text with a model of the trees that the vocabulary came from",
            DtkWarning,
            stacklevel=5,
        )
