"""``cluster`` in this process, for notebooks."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse, vstack

from dtkspark.analysis.clusters.corpus import Corpus, HeldCounts, open_folders
from dtkspark.analysis.clusters.passes import Passes
from dtkspark.analysis.clusters.result import DOCUMENT, Clusters, Earlier
from dtkspark.analysis.clusters.steps import ClusterSettings, analyse, decoder_for
from dtkspark.analysis.clusters.stored import check_suits, open_clusters
from dtkspark.analysis.explain import TreebankLike
from dtkspark.analysis.queries import as_numbers
from dtkspark.analysis.rows import InMemory, open_rows
from dtkspark.analysis.vector_space import ModelLike, VectorSpace
from dtkspark.drp.contract import Parses
from dtkspark.drp.estimator import DRP
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.errors import DtkError, DtkWarning, Setting
from dtkspark.features.counts import FragmentCounter
from dtkspark.features.patterns import storable
from dtkspark.features.vocabulary import Limits
from dtkspark.io.folders.cluster_folder import CENTROIDS
from dtkspark.io.folders.vector_folder import VectorFolder, names_apart_from
from dtkspark.io.location import PathLike, is_remote, locate
from dtkspark.io.readers.records import Document, Value
from dtkspark.messages.checks import check_flag
from dtkspark.pipeline.groups import SENTENCES
from dtkspark.pipeline.values import Reading, are_documents, text_of
from dtkspark.syntax.items import convert_all


class _Rows(NamedTuple):
    corpus: Corpus
    fragments: pa.Array | None
    space: VectorSpace | None


def cluster(
    items: Any,
    model: ModelLike | None = None,
    *,
    k: int | None = None,
    reduce: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    keep: Any = None,
    keep_length: bool = False,
    documents: bool | None = None,
    using: Clusters | PathLike | None = None,
    treebank: TreebankLike | None = None,
    components: int | None = None,
) -> Clusters:
    """Group sentences or documents by syntax, with k-means by cosine, and name the groups. It needs no Java.

    Args:
        items: sentences, documents, a matrix of vectors, what ``read_vectors`` or ``read_counts`` gives, or
            one or several folders of vectors or counts, which are streamed.
        model: a DRP, its folder or an encoder. Vectors can do without one, but then get no names.
        k: the number of clusters. By default, the one up to 32 at which more stop paying.
        reduce: k-means sees this many numbers a row: 128 of a vector, or 50 of counts. 0 keeps all.
        sample: about how many rows k-means is fitted on. By default up to 2²⁵ numbers. All are assigned.
        keep: a Series, or a dict or table of columns, by whose values the clusters are broken down.
        keep_length: let sentences group by their length too.
        documents: whether the items are documents, whose fragments are then counted. By default they are if
            most hold several sentences.
        using: earlier clusters, or their folder. The items are assigned to those, and nothing is fitted.
        treebank: trees, or their path, whose fragments are sought in place of those that the DRP kept.
        components: K, if the vectors are the DRP's first K components. A folder records its own.
    """
    settings, earlier = ClusterSettings(k, reduce, sample, seed, keep_length), None
    settings.check(is_fitted=using is None)
    if documents is not None:
        check_flag("documents", documents)
    if using is not None:
        earlier = open_clusters(using)
    if paths := _paths_in(items):
        corpus, fragments, space = _stored(paths, model, components)
    else:
        space = _space_of(using) if model is None and components is None else None
        corpus, fragments, space = _held(items, space, model, components, documents, earlier)
    corpus = corpus if keep is None else _with_kept(corpus, keep)
    if earlier:
        known = corpus.folders[0].manifest["space"] if corpus.folders else space and space.fingerprint
        check_suits(earlier, corpus, known or None)
    else:
        settings.check_rows(corpus.rows)
    held = corpus.parts[0]
    if treebank is None and isinstance(held, InMemory) and space and not space.drp:
        treebank = held.items if type(space.encoder) is TreeEncoder else None
    decoder = None if corpus.has_counts else decoder_for(space, treebank)
    clusters, labels = analyse(Passes(corpus), fragments, settings, decoder, _labels, earlier)
    for caution in clusters.cautions:
        warnings.warn(caution, DtkWarning, stacklevel=2)
    clusters.labels, clusters.space = np.concatenate(labels), space
    return clusters


def _stored(paths: list[PathLike], model: ModelLike | None, components: int | None) -> _Rows:
    corpus, fragments = open_folders(paths)
    folder = corpus.folders[0]
    if components not in (None, folder.manifest["settings"].get("components")):
        raise DtkError(f"{folder.location} records its own components; leave that argument out")
    space = None if corpus.has_counts else VectorSpace.of_folder_if_known(folder, model)
    return _Rows(corpus, fragments, space)


def _held(
    items: Any,
    space: VectorSpace | None,
    model: ModelLike | None,
    components: int | None,
    documents: bool | None,
    earlier: Earlier | None,
) -> _Rows:
    """``space`` is that of the earlier clusters, if it stands in for ``model`` and ``components``."""
    if issparse(items):
        raise DtkError("counts need their fragments' names; give the documents, or what read_counts gives")
    is_read = isinstance(items, tuple) and len(items) > 1 and isinstance(items[0], pa.Table)
    if is_read and len(items) == 3:
        return _Rows(*_read_counts(*items), None)
    if not is_read and as_numbers(items, None) is None:
        space, items = space or VectorSpace.of(model, components), convert_all(items, lambda item: item)
        if rows := _as_documents(items, space, documents, earlier):
            return rows
    if space:
        model, components = space.drp or space.encoder, space.components
    held, space = open_rows(items, model, components)
    assert isinstance(held, InMemory)
    return _Rows(Corpus.of(held), None, space)


def _as_documents(
    items: list[Any], space: VectorSpace, documents: bool | None, earlier: Earlier | None
) -> _Rows | None:
    """None if the items are sentences. New rows are made as those of the earlier clusters were."""
    were_counts = earlier is not None and earlier.centres.fragments is not None
    if earlier and documents is None:
        documents = were_counts or (earlier.unit == DOCUMENT and space.drp is not None)
    if documents is False or not items:
        return None
    if earlier and not were_counts and space.drp:
        return _Rows(_pooled(items, space.drp, space.components), None, space)
    if space.drp and isinstance(space.drp.model_.predictor, Parses):
        step = FragmentCounter(space.drp.model_)
        return _Rows(*_counted(items, step), space) if documents or _may_be_documents(items, step) else None
    if documents:
        raise DtkError("only a model that parses can count the fragments of {setting}", Setting("documents"))
    return None


def _paths_in(items: Any) -> list[PathLike]:
    if isinstance(items, str) and " " in items and not (is_remote(items) or os.path.exists(items)):
        raise DtkError(f"{items[:60]!r} is no folder; name one, or give a list of sentences or documents")
    if isinstance(items, str | os.PathLike):
        return [items]
    return list(items) if isinstance(items, list | tuple) and items and all(map(_is_folder, items)) else []


def _is_folder(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    is_in_store = is_remote(item) and " " not in item and not item.lower().startswith("http")
    return is_in_store or os.path.isdir(item)


def _space_of(using: Clusters | PathLike | None) -> VectorSpace | None:
    """That in which new text must be read for earlier clusters, if it is known."""
    if using is None or isinstance(using, Clusters):
        return None if using is None else using.space
    centroids = VectorFolder.open(locate(using) / CENTROIDS)
    if "encoder" in centroids.manifest["settings"]:
        return VectorSpace.of_folder_if_known(centroids, None)
    return VectorSpace.of(centroids.manifest.get("model", {}).get("name"))


def _pooled(items: list[Any], drp: DRP, components: int | None) -> Corpus:
    def n_sentences(value: Value) -> int:
        if isinstance(value, str):
            return len(drp.split(value))
        return len(value) if isinstance(value, Document) else 1

    values = drp.model_.reading().documents(items)
    table = pa.table({"text": _texts(values), SENTENCES.name: list(map(n_sentences, values))})
    return Corpus.of(InMemory(table, drp.transform_documents(items, components=components)))


def _counted(items: list[Any], step: FragmentCounter) -> tuple[Corpus, pa.Array]:
    values = Reading(step.labels).documents(items)
    totals = [batch.result for batch in step.over(values, splits=True)]
    choice = Limits().choice(((each.values.names, each.values.frequencies) for each in totals), len(values))
    names = choice.names  # any that it cuts are rarer than those that clustering would cut
    columns = {
        "text": _texts(values),
        SENTENCES.name: np.concatenate([each.sentences for each in totals]),
        "words": np.concatenate([each.values.words for each in totals]),
    }
    counts = vstack([each.values.numbered(names) for each in totals], "csr")
    return Corpus.of(HeldCounts(pa.table(columns), counts)), names


def _texts(values: list[Value]) -> pa.Array:
    return pa.array([text and storable(text) for text in map(text_of, values)], pa.large_string())


def _may_be_documents(items: list[Any], step: FragmentCounter) -> bool:
    """Most are texts of several sentences, or lists of sentences or trees, as against lists of words."""

    def has_sentences(item: Any) -> bool:
        value = Reading(step.labels).document(item) if isinstance(item, list) else None
        return isinstance(value, Document) and any(" " in text_of(each) for each in value)

    some = items[:: max(len(items) // 64, 1)]
    texts = [item if isinstance(item, str) else "" for item in items]
    return 2 * sum(map(has_sentences, some)) > len(some) or are_documents(texts, step.split)


def _read_counts(table: pa.Table, counts: Any, names: Iterable[str]) -> tuple[Corpus, pa.Array]:
    fragments = pa.array(list(names), pa.string())
    has_columns = {"text", SENTENCES.name, "words"} <= set(table.column_names)
    if not (has_columns and issparse(counts) and counts.shape == (len(table), len(fragments))):
        raise DtkError("the table, the counts and the names do not match; give all three as read_counts does")
    return Corpus.of(HeldCounts(table, csr_matrix(counts))), fragments


def _with_kept(corpus: Corpus, keep: Any) -> Corpus:
    held = corpus.parts[0]
    if not isinstance(held, InMemory | HeldCounts):
        raise DtkError("a folder has its own kept columns; leave out {setting}", Setting("keep"))
    if hasattr(keep, "to_frame"):  # one column of a DataFrame
        keep = keep.to_frame()
    try:
        kept = pa.table(
            {str(name): list(own) for name, own in keep.items()} if isinstance(keep, Mapping) else keep
        )
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise DtkError(
            f"{{setting}} must be a dict or a table of columns ({error})", Setting("keep")
        ) from None
    kept = kept.drop_columns([name for name in kept.column_names if name.startswith("__index_level_")])
    if len(kept) != held.rows:
        raise DtkError(
            f"there are {held.rows:,} items, but {len(kept):,} rows in {{setting}}", Setting("keep")
        )
    names = names_apart_from([*held.table.column_names, SENTENCES.name, "offset"], kept.column_names)
    table = pa.table([*held.table.columns, *kept.columns], [*held.table.column_names, *names])
    return Corpus.of(replace(held, table=table))


def _labels(task: int, assignments: Iterator[pa.Table]) -> NDArray[np.int32]:
    return np.concatenate([table["cluster"].to_numpy() for table in assignments])
