"""Clusters that were found earlier, for new rows."""

from __future__ import annotations

from typing import Any

from dtkspark.analysis.clusters.corpus import Corpus, warn_if_cut
from dtkspark.analysis.clusters.embedding import Centres, Embedding
from dtkspark.analysis.clusters.kmeans import units
from dtkspark.analysis.clusters.result import SENTENCE, Clusters, Earlier
from dtkspark.errors import DtkError, Setting
from dtkspark.io.folders.checksums import damaged
from dtkspark.io.folders.cluster_folder import CENTRES, CENTROIDS, FORMAT, FORMAT_VERSION, SUMMARY
from dtkspark.io.folders.vector_folder import read_vectors
from dtkspark.io.location import PathLike, locate


def open_clusters(using: Clusters | PathLike) -> Earlier:
    if isinstance(using, Clusters):
        using.summary()  # which checks the names
        space = using.space.fingerprint if using.space else None
        return Earlier(using.centres, using.names, using.unit, space, "earlier clusters")
    folder = locate(using)
    if not (file := folder / SUMMARY).exists():
        raise DtkError(
            f"{folder} has no {SUMMARY}; give {{setting}} a folder that `cluster` wrote", Setting("using")
        )
    try:
        summary: dict[str, Any] = file.read_json()
        names, space = [str(each["name"]) for each in summary["clusters"]], summary["space"]
        is_newer = summary["format"] == FORMAT and summary["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(file, repr(error)) from None
    if is_newer:
        raise DtkError(
            f"{folder} is in format {summary['format_version']}, which is too new; upgrade dtkspark"
        )
    if "unit" in summary:
        centres = Centres.read(folder / CENTRES)
    else:  # the first releases kept only the centroids, which are near the centres
        centres = Centres(units(read_vectors((folder / CENTROIDS).name)[1]), Embedding())
    if centres.k != len(names):
        raise damaged(file, f"it has {len(names)} clusters for {centres.k} centres")
    return Earlier(centres, names, summary.get("unit", SENTENCE), space, folder.name)


def check_suits(earlier: Earlier, corpus: Corpus, space: str | None) -> None:
    """``space`` is the fingerprint of the new rows, if it is known."""
    were_counts = earlier.centres.fragments is not None
    if not corpus.rows:
        raise DtkError("there are no rows to assign; check the input")
    if were_counts != corpus.has_counts:
        kind, command = ("counts", "count") if were_counts else ("vectors", "apply")
        raise DtkError(
            f"{earlier.source} came from {kind}; give what `dtkspark {command}` makes of the new text"
        )
    if were_counts:
        warn_if_cut([each for each in corpus.folders if each.manifest["space"] != earlier.space])
    elif corpus.width != earlier.centres.width or (space and earlier.space and space != earlier.space):
        raise DtkError(
            f"{earlier.source} came from vectors of another space; "
            "make the new ones with the same model and settings"
        )
