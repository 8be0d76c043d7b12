"""``dtkspark cluster``: the analysis of a vector folder, which writes each row's cluster."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from dtkspark.analysis.clusters.passes import Passes
from dtkspark.analysis.clusters.result import Clusters
from dtkspark.analysis.clusters.steps import ClusterSettings, analyse
from dtkspark.analysis.explain import Decoder
from dtkspark.errors import MachineFailure, unshared, write_failure
from dtkspark.io.folders.cluster_folder import REPORT, ClusterFolder, stage_part
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.location import locate
from dtkspark.pipeline.executor import Launch
from dtkspark.pipeline.job import Output, Summary
from dtkspark.pipeline.staged import Files

_PAYLOAD_MB = 512  # a wave of results passes through the JVM in several copies


def cluster_folder(
    folder: VectorFolder,
    settings: ClusterSettings,
    decoder: Decoder | None,
    output: Output,
    launch: Launch,
    partitions: int | None,
) -> tuple[Summary, Clusters]:
    target = ClusterFolder(locate(output.path))
    target.check(folder, output.overwrite)
    passes = Passes(folder, launch(folder.is_small, _PAYLOAD_MB), partitions)
    started = time.perf_counter()
    with target.staged():
        clusters, files = analyse(passes, settings, decoder, partial(_staged, target.out.name))
        target.commit(
            folder, files, clusters.centroids, clusters.summary(), {REPORT: clusters.page().to_bytes()}
        )
    return Summary(target.out.name, folder.rows, 0, time.perf_counter() - started), clusters


def _staged(out: str, task: int, assignments: Iterator[pa.Table]) -> Files:
    staging = ClusterFolder(locate(out)).assignments
    if not staging.folder.exists():
        raise unshared(locate(out))
    try:
        return stage_part(staging, task, assignments)
    except OSError as error:
        raise MachineFailure(write_failure(out, error)) from None
