"""``dtkspark cluster``: the analysis of folders of vectors or counts, which writes each row's cluster."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from dtkspark.analysis.clusters.corpus import Corpus
from dtkspark.analysis.clusters.passes import Passes
from dtkspark.analysis.clusters.result import Clusters, Earlier
from dtkspark.analysis.clusters.steps import ClusterSettings, analyse
from dtkspark.analysis.clusters.stored import check_suits
from dtkspark.analysis.explain import Decoder
from dtkspark.errors import MachineFailure, unshared, write_failure
from dtkspark.io.digests import digest
from dtkspark.io.folders.cluster_folder import CENTRES, REPORT, ClusterFolder, stage_part
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.location import locate
from dtkspark.pipeline.executor import Launch
from dtkspark.pipeline.job import Output, Summary
from dtkspark.pipeline.staged import Files

_PAYLOAD_MB = 512  # a wave of results passes through the JVM in several copies


@dataclass(frozen=True)
class ClusterJob:
    corpus: Corpus
    fragments: pa.Array | None
    settings: ClusterSettings
    earlier: Earlier | None
    output: Output

    def check(self) -> None:
        if self.earlier:
            check_suits(self.earlier, self.corpus, self.corpus.folders[0].manifest["space"])
        else:
            self.settings.check_rows(self.corpus.rows)
        for folder in self.corpus.folders:
            ClusterFolder(locate(self.output.path)).check(folder, self.output.overwrite)

    def run(
        self, decoder: Decoder | None, launch: Launch, partitions: int | None
    ) -> tuple[Summary, Clusters]:
        target = ClusterFolder(locate(self.output.path))
        passes = Passes(self.corpus, launch(self.corpus.is_small, _PAYLOAD_MB), partitions)
        started, keep = time.perf_counter(), partial(_staged, target.out.name)
        with target.staged():
            clusters, files = analyse(passes, self.fragments, self.settings, decoder, keep, self.earlier)
            extras = {REPORT: clusters.page().to_bytes(), CENTRES: clusters.centres.to_bytes()}
            summary = clusters.summary() | {"folders": [each.location.name for each in self.corpus.folders]}
            if self.fragments is not None:  # the space of the counts, which later folders are checked against
                summary["space"] = (
                    self.earlier.space if self.earlier else self.corpus.folders[0].manifest["space"]
                )
            target.commit(self._source(clusters), files, clusters.centroids, summary, extras)
        seconds, caution = time.perf_counter() - started, "; ".join(clusters.cautions)
        return Summary(target.out.name, self.corpus.rows, 0, seconds, caution=caution), clusters

    def _source(self, clusters: Clusters) -> VectorFolder:
        """The first folder, as if it held all the rows. Counts' centroids are in a space of their own."""
        first = self.corpus.folders[0]
        manifest = first.manifest | {"counts": {"rows": self.corpus.rows}}
        if self.fragments is not None:
            space = digest(clusters.centres.centres.tolist())
            manifest |= {"space": space, "width": clusters.centroids.shape[1], "settings": {}}
        return replace(first, manifest=manifest)


def _staged(out: str, task: int, assignments: Iterator[pa.Table]) -> Files:
    staging = ClusterFolder(locate(out)).assignments
    if not staging.folder.exists():
        raise unshared(locate(out))
    try:
        return stage_part(staging, task, assignments)
    except OSError as error:
        raise MachineFailure(write_failure(out, error)) from None
