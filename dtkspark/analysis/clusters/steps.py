"""The steps of a cluster analysis, which the function and the command share."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.analysis.clusters import naming
from dtkspark.analysis.clusters.corpus import Corpus, renumbered
from dtkspark.analysis.clusters.embedding import (
    Centres,
    Embedding,
    common_fragments,
    embedding_of_counts,
)
from dtkspark.analysis.clusters.kmeans import (
    Floats,
    Labels,
    Trial,
    WardStart,
    bend,
    by_size,
    leading_directions,
    mean_cosine,
    silhouette,
    spherical_kmeans,
    units,
)
from dtkspark.analysis.clusters.make_up import MAX_VALUES
from dtkspark.analysis.clusters.passes import Glance, Keeper, Passes, RowSample
from dtkspark.analysis.clusters.result import DOCUMENT, SENTENCE, Clusters, Earlier
from dtkspark.analysis.explain import Decoder, Explanation, NoFragments, TreebankLike
from dtkspark.analysis.vector_space import VectorSpace
from dtkspark.errors import DtkError, DtkWarning, Setting
from dtkspark.features.vocabulary import warn_if_foreign
from dtkspark.messages.checks import check_flag, check_whole
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import step

T = TypeVar("T")
MAX_K = 500
REDUCED_WIDTH, WIDTH_OF_COUNTS, _WIDEST = 128, 50, 1024
_CANDIDATES = (2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32)
_FLOATS_FITTED = 2**25
_FLOATS_GLANCED = 2**24
_ROWS_GLANCED = 4096
_ROWS_PER_CLUSTER = 10  # the fewest with which a k is tried unasked
_FEWEST_GLANCED = 256
_FLOATS_OF_COUNTS_GLANCED = 2**27
_SENTENCES_IN_DOCUMENTS = 1.5


@dataclass(frozen=True)
class ClusterSettings:
    k: int | None = None
    reduce: int | None = None
    sample: int | None = None
    seed: int = 0
    keep_length: bool = False

    def check(self, is_fitted: bool) -> None:
        if not is_fitted and self != ClusterSettings():
            message = "with {setting} nothing is fitted, so leave out k and the other settings of a fit"
            raise DtkError(message, Setting("using"))
        if self.k is not None:
            check_whole("k", self.k, 2, MAX_K)
        if self.reduce is not None:
            check_whole("reduce", self.reduce, 0, _WIDEST)
        check_flag("keep_length", self.keep_length)
        if self.reduce == 1:
            raise DtkError(
                "reducing to one number leaves no direction to cluster by; give more, or 0 to keep all"
            )
        if self.sample is not None:
            check_whole("sample", self.sample, _ROWS_PER_CLUSTER * (self.k or _CANDIDATES[-1]))
        check_whole("seed", self.seed, 0, 2**31 - 1)

    def check_rows(self, rows: int) -> None:
        if rows < (self.k or 2):
            remedy = "give more rows, or lower k" if rows > 1 else "give more rows"
            raise DtkError(f"{counted(rows, 'row')} cannot make {self.k or 2} clusters; {remedy}")

    def fitted_shape(self, rows: int, width: int) -> tuple[int, int]:
        """About how many rows k-means sees, and how wide they are."""
        width = min((REDUCED_WIDTH if self.reduce is None else self.reduce) or width, width)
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


@dataclass(frozen=True, eq=False)
class _Fit:
    """The centres, and the glance at the rows that the report draws."""

    passes: Passes
    """Over the columns that the centres use."""
    centres: Centres
    points: Floats
    unit: str
    settings: dict[str, Any]
    trials: list[Trial] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)


def analyse(
    passes: Passes,
    fragments: pa.Array | None,
    settings: ClusterSettings,
    decoder: Decoder | None,
    keep: Keeper[T],
    earlier: Earlier | None = None,
) -> tuple[Clusters, list[T]]:
    """The clusters, and what ``keep`` made of each task's assignments. ``fragments`` name columns of counts.

    A glance at a few thousand rows gives the space, k and the map. k-means runs here, on a larger sample.
    """
    corpus, rng = passes.corpus, np.random.default_rng(settings.seed)
    glance = passes.glance(RowSample(_share_glanced(corpus), settings.seed))
    if earlier:
        fit = _reused(passes, glance, fragments, earlier)
    else:
        fit = _fitted(passes, glance, fragments, settings, rng)
    centres, basis, used = fit.centres.centres, fit.centres.embedding.basis, fit.centres.fragments
    constructions, named = ([], None) if used is None else naming.named_constructions(used)
    totals, kept = fit.passes.assign(fit.centres, named, keep)
    with step("Describing the clusters"):
        contrasts = naming.contrasts(totals.points, totals.sizes)
        strongest = [Explanation()] * len(centres)
        if basis is not None:
            strongest = [
                naming.strongest_fragments(each, basis, used) for each in contrasts.astype(np.float32)
            ]
        elif decoder:
            strongest = decoder.decode(contrasts, naming.FRAGMENTS, only_positive=True)
        features, sizes = naming.features_of(totals, constructions), np.maximum(totals.sizes, 1)
        many = [
            f"{name!r} has over {MAX_VALUES:,} values, so the clusters are not broken down by it"
            for name in totals.make_up.left_out
        ]
        clusters = Clusters(
            names=list(earlier.names) if earlier else naming.names_of(features, strongest),
            sizes=totals.sizes,
            centroids=(totals.directions / sizes[:, None]).astype(np.float32),
            fragments=strongest,
            features=features,
            typical=[[text or f"Row {row}" for _, row, text in each] for each in totals.typical],
            make_up=totals.make_up.by_cluster(len(centres)),
            words=totals.words / sizes,
            rows=corpus.rows,
            unit=fit.unit,
            trials=fit.trials,
            plane=_map(fit.points, centres, rng),
            settings=fit.settings,
            cautions=fit.cautions + many,
            has_fragments=decoder is not None or basis is not None,
            centres=fit.centres,
        )
    return clusters, kept


def _share_glanced(corpus: Corpus) -> float:
    """Long rows allow fewer, within the driver's memory."""
    floats = _FLOATS_OF_COUNTS_GLANCED if corpus.has_counts else _FLOATS_GLANCED
    affordable = max(floats / max(corpus.floats, 1), _FEWEST_GLANCED / corpus.rows)
    return min(_ROWS_GLANCED / corpus.rows, affordable)


def _fitted(
    passes: Passes,
    glance: Glance,
    fragments: pa.Array | None,
    settings: ClusterSettings,
    rng: np.random.Generator,
) -> _Fit:
    rows, unit, embedding, cautions = passes.corpus.rows, _unit(glance), Embedding(), []
    if fragments is not None:
        columns, n_cut = common_fragments(glance.matrix, fragments)
        chosen = fragments.take(columns)
        passes, glance = _over(chosen, passes, glance, fragments)
        counts = glance.matrix[np.diff(glance.matrix.indptr) > 0]
        _check_some(counts.shape[0])
        width = WIDTH_OF_COUNTS if settings.reduce is None else settings.reduce or _WIDEST
        with step("Reducing the counts"):
            embedding, fragments = embedding_of_counts(counts, width, rng), chosen
        cautions += [f"only the {len(chosen):,} commonest fragments are used"] if n_cut else []
    directions = embedding.directions(glance.matrix)
    if unit == SENTENCE and not settings.keep_length:
        embedding = embedding.controlling_length(directions, glance.words)
    points = RowSample(1, 0).reduce(embedding.points(directions, glance.words))
    _check_some(len(points))
    fitted_rows, width = settings.fitted_shape(rows, points.shape[1])
    with step("Trying values of k"):
        basis = leading_directions(points, width, rng) if width < points.shape[1] else None
        sample = RowSample(fitted_rows / rows, settings.seed, basis)
        trials = _trials(points, sample, settings.k, unit)
    k = settings.k or max(bend(trials), 2)
    centres = _restored(_centres(passes.collect(sample, embedding, width), k, settings.seed, unit), basis)
    if len(centres) < 2:
        raise DtkError("the vectors all point the same way, so there is nothing to cluster; check the input")
    if len(centres) < k:
        message = f"too few vectors differ for {k} clusters, so there are {len(centres)}"
        warnings.warn(message, DtkWarning, stacklevel=4)
    about: dict[str, Any] = {"k": k, "k_was_given": settings.k is not None, "seed": settings.seed}
    about |= {"reduce": None if basis is None and fragments is None else width, "sample": fitted_rows}
    about |= {"glance": len(glance.words), "controls_length": embedding.trend is not None}
    return _Fit(passes, Centres(centres, embedding, fragments), points, unit, about, trials, cautions)


def _reused(passes: Passes, glance: Glance, fragments: pa.Array | None, earlier: Earlier) -> _Fit:
    centres, unit = earlier.centres, _unit(glance)
    if fragments is not None:
        warn_if_foreign(centres.fragments, fragments)
        passes, glance = _over(centres.fragments, passes, glance, fragments)
    if unit != earlier.unit:
        message = f"these rows are mostly {unit}s, but the clusters were made of {earlier.unit}s"
        warnings.warn(message, DtkWarning, stacklevel=4)
    points = centres.embedding.points(centres.embedding.directions(glance.matrix), glance.words)
    about = {
        "k": len(earlier.names),
        "using": earlier.source,
        "controls_length": centres.embedding.trend is not None,
    }
    return _Fit(passes, centres, points, unit, about)


def _over(chosen: pa.Array, passes: Passes, glance: Glance, fragments: pa.Array) -> tuple[Passes, Glance]:
    """With the chosen fragments as their columns."""
    places = pc.index_in(fragments, chosen).fill_null(-1).to_numpy()
    passes = replace(passes, corpus=passes.corpus.with_columns(places, len(chosen)))
    return passes, glance._replace(matrix=renumbered(glance.matrix, places, len(chosen)))


def _unit(glance: Glance) -> str:
    mean = glance.sentences.sum() / max(np.count_nonzero(glance.sentences), 1)
    return DOCUMENT if mean >= _SENTENCES_IN_DOCUMENTS else SENTENCE


def _check_some(rows: int) -> None:
    if rows < 2:
        raise DtkError(
            "nearly all the vectors are zero, or all the counts alike, so there is nothing to cluster; "
            "check the input and the model"
        )


def _kmeans(rows: Floats, unit: str, seed: int) -> Callable[[int, Any], Floats]:
    """Gives centres for a k, and a seed for random starts."""
    if unit == DOCUMENT and len(rows) > 1:
        start = WardStart(rows, np.random.default_rng(seed))
        return lambda k, _: start.centres(k)
    return lambda k, own_seed: spherical_kmeans(rows, k, np.random.default_rng(own_seed))


def _centres(rows: Floats, k: int, seed: int, unit: str) -> Floats:
    """Those of up to k clusters, the largest first."""
    with step(f"k-means, k = {k}"):
        centres = _kmeans(rows, unit, seed)(k, seed)
    return by_size(centres, np.bincount((rows @ centres.T).argmax(axis=1), minlength=len(centres)))


def _restored(centres: Floats, basis: Floats | None) -> Floats:
    """A row is nearest to the same centre before and after it is reduced."""
    return units(centres if basis is None else centres @ basis.T)


def _trials(points: Floats, sample: RowSample, given: int | None, unit: str) -> list[Trial]:
    """Each k is fitted on the reduced rows, and judged on the full ones."""
    fit, trials = _kmeans(sample.reduce(points), unit, sample.seed), {}
    candidates = [k for k in _CANDIDATES if k * _ROWS_PER_CLUSTER <= len(points)] or [2]
    for k in sorted({1, *candidates, given or 1}):
        centres = _restored(fit(k, [sample.seed, k]), sample.basis)
        labels = (points @ centres.T).argmax(axis=1)
        trials[len(centres)] = Trial(len(centres), silhouette(points, labels), mean_cosine(points, centres))
    return list(trials.values())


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
