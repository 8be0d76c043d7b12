"""A vector folder: Parquet parts, ``_manifest.json`` that lists them in input order, and ``_SUCCESS``."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dtkspark._version import __version__
from dtkspark.caching import cached_property
from dtkspark.errors import DtkError
from dtkspark.io.batching import in_threads
from dtkspark.io.folders.checksums import VerifiedFile, damaged, footer_checksum, open_parquet, parquet_writer
from dtkspark.io.folders.ownership import REJECTS, STAGING
from dtkspark.io.location import Location, PathLike, as_paths, locate

FORMAT = "dtkspark-vectors"
ASSIGNMENTS_FORMAT = "dtkspark-assignments"
COUNTS_FORMAT = "dtkspark-counts"
MATCHES_FORMAT = "dtkspark-matches"
COMPARISON_FORMAT = "dtkspark-comparison"
CONCORDANCE_FORMAT = "dtkspark-concordance"
TREES_FORMAT = "dtkspark-trees"
MEASURES_FORMAT = "dtkspark-measures"
TEMPLATES_FORMAT = "dtkspark-templates"
TABLE_FORMAT = "dtkspark-table"
CONTENTS = {
    FORMAT: "vectors",
    COUNTS_FORMAT: "fragment counts",
    MATCHES_FORMAT: "the matches of a search",
    COMPARISON_FORMAT: "a comparison",
    CONCORDANCE_FORMAT: "a concordance",
    TREES_FORMAT: "trees",
    MEASURES_FORMAT: "measures",
    TEMPLATES_FORMAT: "templates",
    TABLE_FORMAT: "a table",
}
"""The folders that share this layout, its commit and its version number."""
VOCABULARY, COMPARISON, REPORT = "_vocabulary.parquet", "comparison.parquet", "report.html"
EMPTY_DOCUMENTS = "_empty_documents.parquet"
COMPARISON_CSV, COMPARISON_SVG, UNFOLDED = "comparison.csv", "comparison.svg", "unfolded.parquet"
TEMPLATES_CSV, TEMPLATES_REPORT = "_templates.csv", "_report.html"
_OF_COMPARISONS = COMPARISON, REPORT, COMPARISON_CSV, COMPARISON_SVG, UNFOLDED
EXTRAS = VOCABULARY, EMPTY_DOCUMENTS, *_OF_COMPARISONS, TEMPLATES_CSV, TEMPLATES_REPORT
FORMAT_VERSION = 1
MANIFEST = "_manifest.json"
SUCCESS = "_SUCCESS"
PART = re.compile(r"part-\d{5,}-\d+-[0-9a-f]{8}\.parquet")

VECTOR = pa.field("vector", pa.list_(pa.field("element", pa.float32(), nullable=False)), nullable=False)
_KEYS = [pa.field("source", pa.string(), False), pa.field("offset", pa.int64(), False), ("text", pa.string())]
SPACE_KEY = b"dtkspark.space"
_SMALL_FLOATS = 2**28
_MISCOUNTED = "it does not hold the rows that its manifest counts"

RowNumbers = Sequence[int] | NDArray[np.int64]
"""Places in a folder's input order, from 0 and rising."""


def header(kind: str, version: int = FORMAT_VERSION) -> dict[str, Any]:
    """The first keys of a manifest, by which a folder is known as ours."""
    return {"format": kind, "format_version": version, "written_by": __version__}


def folder_schema(
    other_columns: Sequence[pa.Field], space: str, values: Sequence[pa.Field] = (VECTOR,)
) -> pa.Schema:
    return pa.schema([*_KEYS, *other_columns, *values], metadata={SPACE_KEY: space})


def vector_column(vectors: NDArray[np.float32]) -> pa.Array:
    """The matrix as a list column, with no copy."""
    offsets = np.arange(len(vectors) + 1, dtype=np.int32) * vectors.shape[1]
    return pa.ListArray.from_arrays(offsets, vectors.reshape(-1), type=VECTOR.type)


def names_apart_from(results: Collection[str], kept: Sequence[str]) -> list[str]:
    """The names of kept columns, of which one that has a result's name becomes ``input_NAME``."""
    names = list(kept)
    for index, name in enumerate(names):
        if name.lower() in map(str.lower, results):
            while name.lower() in map(str.lower, names):  # Spark ignores case
                name = f"input_{name}"
            names[index] = name
    return names


def with_columns(table: pa.Table, place: int, **columns: Any) -> pa.Table:
    """Rows of a folder, with results added at this place."""
    table = table.rename_columns(names_apart_from(columns, table.column_names)).replace_schema_metadata()
    for name, values in reversed(columns.items()):
        table = table.add_column(place, name, pa.array(values))
    return table


def part_writer(stream: Any, schema: pa.Schema) -> pq.ParquetWriter:
    """Floats neither compress nor repeat, so trying only costs time. Trees do."""
    return parquet_writer(
        stream,
        schema,
        compression={"tree": "snappy"},
        use_dictionary=["source"],
        write_statistics=["source", "offset"],
        write_batch_size=2**16,  # twice as fast as the default on long lists
    )


@dataclass(frozen=True)
class VectorFolder:
    location: Location
    manifest: dict[str, Any]

    @classmethod
    def open(cls, path: PathLike | Location, kind: str = FORMAT) -> VectorFolder:
        """Refuses a folder that is incomplete, damaged, or mixed with other files."""
        location = locate(path)
        writer = "`dtkspark count`" if kind == COUNTS_FORMAT else "`dtkspark encode` or `apply`"
        entries = location.entries() if location.is_folder() else {}
        if not entries.keys() & {MANIFEST, STAGING}:
            cause = f"has no {MANIFEST}" if location.exists() else "does not exist"
            raise DtkError(f"{location} {cause}; name a folder that {writer} wrote")
        if SUCCESS not in entries or MANIFEST not in entries:
            raise DtkError(f"{location} is incomplete: it has no {SUCCESS}. Run its job again with --resume.")
        if holds_assignments(location):
            raise DtkError(f"{location} holds assignments, not vectors; name the folder that was clustered")
        manifest = read_manifest(location)
        if manifest["format"] != kind:
            raise DtkError(
                f"{location} holds {CONTENTS[manifest['format']]}, not {CONTENTS[kind]}; "
                f"name a folder that {writer} wrote"
            )
        for name in (
            entries.keys() - {part["name"] for part in manifest["parts"]} - {*manifest.get("extras", ())}
        ):
            if name.endswith(".parquet") and not name.startswith((".", "_")):
                raise DtkError(
                    f"{location / name} is not in the manifest, and may be of another space; move it out"
                )
        check_parts(location, manifest)
        return cls(location, manifest)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the file system with its own settings, and need not count the rows again."""
        return _located, (self.location.name, self.manifest), {"_part_starts": self._part_starts}

    @property
    def parts(self) -> list[str]:
        return [part["name"] for part in self.manifest["parts"]]

    @property
    def rows(self) -> int:
        return int(self.manifest["counts"]["rows"])

    @property
    def width(self) -> int:
        return int(self.manifest["width"])

    @property
    def is_small(self) -> bool:
        """Whether one core goes through it in about the time that Spark takes to start."""
        return self.rows * self.width <= _SMALL_FLOATS

    @contextmanager
    def open_part(self, name: str) -> Iterator[VerifiedFile]:
        with open_parquet(self.location / name) as part:
            space = (part.schema_arrow.metadata or {}).get(SPACE_KEY)
            if space is not None and space != self.manifest["space"].encode():
                raise damaged(self.location / name, "its vectors are of another space than the folder's")
            yield part

    def tables(self, columns: list[str] | None = None) -> Iterator[pa.Table]:
        """All the rows in input order, a row group at a time."""
        for name in self.parts:
            with self.open_part(name) as part:
                for group in range(part.num_row_groups):
                    yield part.read_row_group(group, columns, use_threads=False)

    def batches(self, name: str) -> Iterator[tuple[pa.Table, NDArray[np.float32]]]:
        """One part, a few megabytes at a time: the other columns, and the vectors."""
        with self.open_part(name) as part:
            for group in range(part.num_row_groups):
                yield self.split(part.read_row_group(group))

    def select(self, rows: RowNumbers) -> Iterator[tuple[pa.Table, NDArray[np.float32]]]:
        """These rows, in batches. Only the row groups that hold them are read."""
        for name, (start, end) in zip(self.parts, pairwise(self._part_starts), strict=True):
            if bisect_left(rows, start) == bisect_left(rows, end):
                continue
            with self.open_part(name) as part:
                sizes = (part.metadata.row_group(group).num_rows for group in range(part.num_row_groups))
                for group, (first, stop) in enumerate(pairwise(accumulate(sizes, initial=start))):
                    wanted = rows[bisect_left(rows, first) : bisect_left(rows, stop)]
                    if len(wanted):
                        table, vectors = self.split(part.read_row_group(group))
                        if not np.isfinite(vectors).all():
                            raise damaged(self.location / name, "a vector is not finite")
                        places = np.array(wanted) - first
                        is_whole = len(wanted) == len(table)
                        yield (table, vectors) if is_whole else (table.take(places), vectors[places])

    @cached_property
    def _part_starts(self) -> list[int]:
        starts = [0]
        for name in self.parts:
            with self.open_part(name) as part:
                starts.append(starts[-1] + part.metadata.num_rows)
        if starts[-1] != self.rows:
            raise damaged(self.location, _MISCOUNTED)
        return starts

    def split(self, table: pa.Table) -> tuple[pa.Table, NDArray[np.float32]]:
        values = table["vector"].combine_chunks().flatten().to_numpy()
        if len(values) != len(table) * self.width:
            raise damaged(self.location, f"a vector does not have {self.width} elements")
        return table.drop_columns("vector"), values.reshape(len(table), self.width)


def check_parts(location: Location, manifest: dict[str, Any]) -> None:
    entries = location.entries()
    sizes = {part["name"]: part["bytes"] for part in manifest["parts"]} | manifest.get("extras", {})
    for name, size in sizes.items():
        if name not in entries or entries[name].size != size:
            raise damaged(location / name, "it is missing or has changed in size")
    footers = {name: stated for name, stated in manifest.get("footers", {}).items() if name in sizes}
    for name, found in zip(
        footers, in_threads(footer_checksum, map(location.__truediv__, footers)), strict=True
    ):
        if found != footers[name]:
            raise damaged(location / name, "its footer does not match its checksum")


def check_whole(location: Location, manifest: dict[str, Any]) -> None:
    """Refuse a finished job's folder that has lost any of its files, or gained a part."""
    VectorFolder.open(location, manifest["format"])
    if manifest["counts"].get("rejects") and not (location / REJECTS).exists():
        raise damaged(location / REJECTS, "it is missing")


def holds_assignments(location: Location) -> bool:
    """The assignments of ``cluster`` have a manifest too."""
    return holds(location, ASSIGNMENTS_FORMAT)


def holds(location: Location, kind: str) -> bool:
    """A manifest starts with the name of its format."""
    with (location / MANIFEST).open_input() as stream:
        return f'"format": "{kind}"'.encode() in stream.read(64)


def _located(name: str, manifest: dict[str, Any]) -> VectorFolder:
    return VectorFolder(locate(name), manifest)


def read_manifest(location: Location) -> dict[str, Any]:
    try:
        manifest: dict[str, Any] = (location / MANIFEST).read_json()
        is_newer = manifest["format_version"] > FORMAT_VERSION
        if not is_newer:
            if manifest["format"] not in CONTENTS or not all(
                PART.fullmatch(p["name"]) for p in manifest["parts"]
            ):
                raise ValueError("it is not a dtkspark manifest")
            _ = manifest["space"], manifest["width"], manifest["counts"]["rows"], manifest["settings"]
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(location / MANIFEST, repr(error)) from None
    if is_newer:
        raise DtkError(
            f"{location} is in format {manifest['format_version']}, which is too new; upgrade dtkspark"
        )
    return manifest


def read_vectors(path: PathLike | Sequence[PathLike]) -> tuple[pa.Table, NDArray[np.float32]]:
    """A vector folder as a table of its other columns and an (n, dim) matrix, in input order.

    Several folders are read one after another, if their vectors are of one space.
    """
    folders = [VectorFolder.open(each) for each in as_paths(path)]
    if not folders:
        raise DtkError("no folder to read; name one that `dtkspark encode` or `apply` wrote")
    for folder in folders[1:]:
        if folder.manifest["space"] != folders[0].manifest["space"]:
            raise DtkError(
                f"{folder.location} and {folders[0].location} hold vectors of different spaces, which cannot "
                "be compared; make both with the same settings and seed"
            )
    matrix = np.empty((sum(folder.rows for folder in folders), folders[0].width), np.float32)
    tables, end = [], 0
    for folder in folders:
        start, end = end, end + folder.rows
        for table, vectors in (batch for name in folder.parts for batch in folder.batches(name)):
            matrix[start:end][: len(vectors)] = vectors[: max(end - start, 0)]
            tables.append(table)
            start += len(vectors)
        if start != end:
            raise damaged(folder.location, _MISCOUNTED)
    try:
        return pa.concat_tables(tables, promote_options="permissive").replace_schema_metadata(), matrix
    except pa.ArrowException as error:
        raise DtkError(f"the folders' kept columns do not agree ({error}); read them one at a time") from None
