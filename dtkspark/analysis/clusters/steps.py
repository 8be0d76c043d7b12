"""The steps of a cluster analysis, which the function and the command share."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.analysis.clusters.kmeans import (
    Floats,
    Labels,
    Trial,
    bend,
    by_size,
    leading_directions,
    mean_cosine,
    silhouette,
    spherical_kmeans,
    units,
)
from dtkspark.analysis.clusters.passes import Keeper, Passes, RowSample
from dtkspark.analysis.clusters.result import Clusters
from dtkspark.analysis.clusters.totals import ClusterTotals
from dtkspark.analysis.explain import Decoder, Explanation, NoFragments, TreebankLike
from dtkspark.analysis.vector_space import VectorSpace
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.messages.checks import check_whole
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import step

T = TypeVar("T")
MAX_K = 500
REDUCED_WIDTH = 128
_CANDIDATES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32)
_FLOATS_FITTED = 2**25
_FLOATS_GLANCED = 2**24
_ROWS_GLANCED = 4096
_ROWS_PER_CLUSTER = 10  # the fewest with which a k is tried unasked
_FRAGMENTS = 6


@dataclass(frozen=True)
class ClusterSettings:
    k: int | None = None
    reduce: int = REDUCED_WIDTH
    sample: int | None = None
    seed: int = 0

    def check(self, rows: int) -> None:
        if self.k is not None:
            check_whole("k", self.k, 2, MAX_K)
        check_whole("reduce", self.reduce, 0, 1024)
        if self.reduce == 1:
            raise DtkError(
                "reducing to one number leaves no direction to cluster by; give more, or 0 to keep all"
            )
        if self.sample is not None:
            check_whole("sample", self.sample, _ROWS_PER_CLUSTER * (self.k or _CANDIDATES[-1]))
        check_whole("seed", self.seed, 0, 2**31 - 1)
        if rows < (self.k or 2):
            remedy = "give more rows, or lower k" if rows > 1 else "give more rows"
            raise DtkError(f"{counted(rows, 'row')} cannot make {self.k or 2} clusters; {remedy}")

    def fitted_shape(self, rows: int, width: int) -> tuple[int, int]:
        """About how many rows k-means sees, and how wide they are."""
        width = min(self.reduce or width, width)
        most = self.sample or max(_FLOATS_FITTED // width, _ROWS_PER_CLUSTER * (self.k or _CANDIDATES[-1]))
        return min(rows, most), width


def decoder_for(space: VectorSpace | None, treebank: TreebankLike | None) -> Decoder | None:
    """Clusters can do without fragments, unless the user asked for those of a treebank."""
    try:
        if space is None:
            raise NoFragments("the vectors' space is not known; name the model that made them")
        return Decoder(space, treebank)
    except NoFragments as error:
        if treebank is not None:
            raise
        warnings.warn(f"the clusters get no fragments or names: {error}", DtkWarning, stacklevel=3)
        return None


def analyse(
    passes: Passes, settings: ClusterSettings, decoder: Decoder | None, keep: Keeper[T]
) -> tuple[Clusters, list[T]]:
    """The clusters, and what ``keep`` made of each task's assignments.

    A glance at a few thousand rows gives the reduction, k and the map. k-means runs here, on a larger sample.
    """
    rows, width, rng = passes.vectors.rows, passes.vectors.width, np.random.default_rng(settings.seed)
    fitted_rows, fitted_width = settings.fitted_shape(rows, width)
    glance = passes.collect(RowSample(min(_ROWS_GLANCED, _FLOATS_GLANCED / width) / rows, settings.seed))
    if len(glance) < 2:
        raise DtkError(
            "nearly all the vectors are zero, so there is nothing to cluster; check the input and the model"
        )
    with step("Trying values of k"):
        basis = leading_directions(glance, fitted_width, rng) if fitted_width < width else None
        sample = RowSample(fitted_rows / rows, settings.seed, basis)
        trials = _trials(glance, sample, settings.k)
    k = settings.k or max(bend(trials), 2)
    centres = restored(_centres(passes.collect(sample), k, settings.seed), basis)
    if len(centres) < 2:
        raise DtkError("the vectors all point the same way, so there is nothing to cluster; check the input")
    if len(centres) < k:
        message = f"too few vectors differ for {k} clusters, so there are {len(centres)}"
        warnings.warn(message, DtkWarning, stacklevel=3)
    totals, kept = passes.assign(centres, keep)
    with step("Describing the clusters"):
        fragments = [Explanation()] * len(centres)
        if decoder:
            fragments = decoder.decode(_contrasts(totals), _FRAGMENTS, only_positive=True)
        clusters = Clusters(
            names=_names(fragments),
            sizes=totals.sizes,
            centroids=(totals.sums / np.maximum(totals.sizes, 1)[:, None]).astype(np.float32),
            fragments=fragments,
            typical=[[text or f"Row {row}" for _, row, text in each] for each in totals.typical],
            rows=rows,
            trials=trials,
            plane=_map(glance, centres, rng),
            settings={
                "k": k,
                "k_was_given": settings.k is not None,
                "reduce": None if basis is None else basis.shape[1],
                "sample": fitted_rows,
                "seed": settings.seed,
            },
            has_fragments=decoder is not None,
        )
    return clusters, kept


def _centres(rows: Floats, k: int, seed: int) -> Floats:
    """Those of up to k clusters, the largest first."""
    with step(f"k-means, k = {k}"):
        centres = spherical_kmeans(rows, k, np.random.default_rng(seed))
    return by_size(centres, np.bincount((rows @ centres.T).argmax(axis=1), minlength=len(centres)))


def restored(centres: Floats, basis: Floats | None) -> Floats:
    """A row is nearest to the same centre before and after it is reduced."""
    return units(centres if basis is None else centres @ basis.T)


def _trials(glance: Floats, sample: RowSample, given: int | None) -> list[Trial]:
    """Each k is fitted on the reduced rows, and judged on the full ones."""
    reduced, trials = sample.reduce(glance), {}
    candidates = [k for k in _CANDIDATES if k * _ROWS_PER_CLUSTER <= len(glance)] or [2]
    for k in sorted({1, *candidates, given or 1}):
        rng = np.random.default_rng([sample.seed, k])
        centres = restored(spherical_kmeans(reduced, k, rng), sample.basis)
        labels = (glance @ centres.T).argmax(axis=1)
        trials[len(centres)] = Trial(len(centres), silhouette(glance, labels), mean_cosine(glance, centres))
    return list(trials.values())


def _contrasts(totals: ClusterTotals) -> NDArray[np.float64]:
    """Each cluster's mean, less that of all other rows."""
    inside = totals.sums / np.maximum(totals.sizes, 1)[:, None]
    others = totals.sizes.sum() - totals.sizes
    outside = (totals.sums.sum(axis=0) - totals.sums) / np.maximum(others, 1)[:, None]
    return np.where(totals.sizes[:, None] > 0, inside - outside, 0)


def _names(fragments: list[Explanation]) -> list[str]:
    """A cluster's strongest fragment, and its next ones for as long as another cluster has the same name."""
    names = [""] * len(fragments)
    for length in range(1, _FRAGMENTS + 1):
        counts = Counter(names)
        names = [
            " + ".join(list(each)[:length]) if not name or counts[name] > 1 else name
            for name, each in zip(names, fragments, strict=True)
        ]
    return [name or f"Cluster {number}" for number, name in enumerate(names)]


def _map(glance: Floats, centres: Floats, rng: np.random.Generator) -> tuple[Floats, Labels]:
    """The plane in which the clusters differ most. Two clusters leave its second axis to the rows."""
    labels = (glance @ centres.T).argmax(axis=1)
    shares = np.bincount(labels, minlength=len(centres))[:, None] / len(labels)
    spread = np.sqrt(shares) * (centres - shares.T @ centres)
    axes = leading_directions(spread.astype(np.float32), min(2, len(centres) - 1), rng)
    points = glance @ axes
    if points.shape[1] < 2:
        rest = glance - points @ axes.T
        rest -= rest.mean(axis=0)
        points = np.column_stack([points, rest @ leading_directions(rest, 1, rng)])
    return points, labels
