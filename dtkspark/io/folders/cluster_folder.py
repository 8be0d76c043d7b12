"""What ``cluster`` writes: two Parquet folders, a report, and last of all ``clusters.json``."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.errors import DtkError
from dtkspark.io.folders import vector_folder
from dtkspark.io.folders.checksums import parquet_writer
from dtkspark.io.folders.commit import Plan, Staging, new_id, staged_name
from dtkspark.io.folders.ownership import check_only_holds, output_marks
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.location import Location

FORMAT = "dtkspark-clusters"
FORMAT_VERSION = 1
SUMMARY, REPORT, ASSIGNMENTS, CENTROIDS = "clusters.json", "report.html", "assignments", "centroids"
CENTRES = "centres.npz"
_OURS = re.compile(
    rf"{ASSIGNMENTS}|{CENTROIDS}|(clusters\.json|report\.html|centres\.npz)(\.[0-9a-f]{{8}}\.tmp)?"
)
_OF_SPACE = "space", "width", "settings", "model"
_BYTES_PER_ROW_GROUP = 2**24


@dataclass(frozen=True)
class ClusterFolder:
    out: Location
    plan: Plan = field(default_factory=lambda: Plan({}, 0, False))

    @property
    def assignments(self) -> Staging:
        return Staging(self.out / ASSIGNMENTS)

    @property
    def _centroids(self) -> Staging:
        return Staging(self.out / CENTROIDS)

    def check(self, source: VectorFolder, overwrite: bool) -> None:
        outer, inner = sorted(f"{each.name}/" for each in (self.out, source.location))
        if inner.startswith(outer):
            raise DtkError(f"--out overlaps the vectors in {source.location}; choose a folder beside them")
        names = check_only_holds(self.out, _OURS, "a dtkspark clustering", (ASSIGNMENTS, CENTROIDS))
        for staging in (self.assignments, self._centroids):
            staging.check({}, False, overwrite=True, resume=False)  # which refuses other people's files
        if names and not self._is_ours(names):
            raise DtkError(
                f"{self.out} holds a {names[0]} that `cluster` did not write; choose another --out"
            )
        if names and not overwrite:
            raise DtkError(f"{self.out} already holds clusters; choose another --out, or pass --overwrite")
        self.out.check_can_write()

    @contextmanager
    def staged(self) -> Iterator[None]:
        """A failure before the commit leaves the folder as it was."""
        new = [each for each in (self.assignments.out, self._centroids.out, self.out) if not each.exists()]
        try:
            for staging in (self.assignments, self._centroids):
                staging.begin(self.plan, resumed=False)
            yield
        except BaseException:
            with suppress(OSError):  # the run's own failure says more
                for staging in (self.assignments, self._centroids):
                    staging.drop_if_under(2**63, self.plan)
                for folder in new:
                    if not folder.entries():
                        folder.delete()
            raise

    def commit(
        self,
        source: VectorFolder,
        files: list[dict[str, int]],
        centroids: NDArray[np.float32],
        summary: dict[str, Any],
        extras: dict[str, bytes],
    ) -> None:
        """The centroids make a vector folder in the source's space, with each cluster's name as its text."""
        names = [each["name"] for each in summary["clusters"]]
        columns = [[source.location.name] * len(names), range(len(names)), names]
        schema = vector_folder.folder_schema([], source.manifest["space"])
        table = pa.table([*columns, vector_folder.vector_column(centroids)], schema=schema)
        of_centroids = stage_part(self._centroids, 0, [table])
        space = {name: source.manifest[name] for name in _OF_SPACE if name in source.manifest}
        (self.out / SUMMARY).delete()
        header = vector_folder.header(vector_folder.ASSIGNMENTS_FORMAT, FORMAT_VERSION)
        self.assignments.publish(self.plan, files, header | _counts(source.rows), {})
        header = vector_folder.header(vector_folder.FORMAT, vector_folder.FORMAT_VERSION)
        self._centroids.publish(self.plan, [of_centroids], header | space | _counts(len(names)), {})
        for name, content in extras.items():
            (self.out / name).write_bytes(content)
        origin = {"vectors": source.location.name, "space": source.manifest["space"]}
        (self.out / SUMMARY).write_json(vector_folder.header(FORMAT, FORMAT_VERSION) | origin | summary)

    def _is_ours(self, names: list[str]) -> bool:
        """A run that was killed has no summary, but has begun its assignments."""
        if SUMMARY in names:
            return SUMMARY in output_marks(self.out, names)
        folder = self.assignments.out
        marks = output_marks(folder, folder.entries())
        return vector_folder.holds_assignments(folder) if vector_folder.MANIFEST in marks else bool(marks)


def stage_part(staging: Staging, task: int, tables: Iterable[pa.Table]) -> dict[str, int]:
    """Write one attempt's file, and give its name and size. There is at least one table."""
    attempt, groups = new_id(), _row_groups(tables)
    name, group = staged_name(task, attempt, "part"), next(groups, None)
    assert group is not None
    with (staging.folder / name).open_output() as stream, parquet_writer(stream, group.schema) as writer:
        while group is not None:
            writer.write_table(group)
            group = next(groups, None)
    return {name: (staging.folder / name).info().size}


def _row_groups(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Without their vectors, a folder's row groups are too small to read well."""
    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        size += table.nbytes
        if size >= _BYTES_PER_ROW_GROUP:
            yield pa.concat_tables(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


def _counts(rows: int) -> dict[str, Any]:
    return {"counts": {"records": rows, "rows": rows, "rejects": 0}}
