"""From the inputs that a user names to the files to read, each with its detected format."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import pyarrow as pa

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.location import PathLike
from dtkspark.io.readers.detect import Detected, detect
from dtkspark.io.readers.files import File, list_files
from dtkspark.io.readers.formats import jsonl
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.options import ReadOptions

__all__ = ["Listing", "Source", "find_sources"]

OUTPUT_COLUMNS = ("source", "offset", "text", "vector", "tokens", "tags")
_REMOTE_THREADS = 32
_SKIPPED_SHOWN = 10


@dataclass(frozen=True)
class Listing:
    sources: list[Source]
    skipped: list[tuple[str, str]]
    """Names of the files and folders that were passed over, each with the reason."""
    kept_schema: pa.Schema
    """The --keep columns. One named like an output column gets the prefix ``input_``."""

    def warn_of_skipped(self, stacklevel: int = 2) -> None:
        if self.skipped:
            shown = ", ".join(f"{name} ({why})" for name, why in self.skipped[:_SKIPPED_SHOWN])
            more = len(self.skipped) - _SKIPPED_SHOWN
            warnings.warn(f"skipped {shown}" + f" and {more:,} more" * (more > 0), DtkWarning, stacklevel + 1)


def find_sources(inputs: Sequence[PathLike], options: ReadOptions) -> Listing:
    """List the inputs and detect how each file is to be read."""
    files, skipped = list_files(inputs)
    results = _detect_all(files, options)
    skipped += [(file.name, "empty") for file, result in zip(files, results, strict=True) if result is None]
    detected = [result for result in results if result is not None]
    if not detected:
        passed_over = "".join(f"; skipped {name} ({why})" for name, why in skipped[:5])
        names = ", ".join(map(str, inputs[:5])) or "the input"
        raise DtkError(f"no records in {names}{passed_over}; name a file or folder that holds data")
    detected = _share_json_types(detected)
    return Listing([result.source for result in detected], skipped, _kept_schema(detected, options))


def _detect_all(files: list[File], options: ReadOptions) -> list[Detected | None]:
    def detect_one(file: File) -> Detected | None:
        return detect(file.name, file.size, file.mtime_ns, options)

    if all(file.is_local for file in files):
        return list(map(detect_one, files))
    with ThreadPoolExecutor(_REMOTE_THREADS) as pool:
        return list(pool.map(detect_one, files))


def _share_json_types(detected: list[Detected]) -> list[Detected]:
    """Give each kept column one type in all JSON Lines files."""
    per_file = [result.source.layout.kept_types for result in detected if result.source.format == "jsonl"]
    types = tuple(map(jsonl.common_type, zip(*per_file, strict=True)))
    return [
        Detected(replace(result.source, layout=replace(result.source.layout, kept_types=types)))
        if result.source.format == "jsonl"
        else result
        for result in detected
    ]


def _kept_types(result: Detected) -> list[pa.DataType]:
    layout = result.source.layout
    if result.source.format == "jsonl":
        return [jsonl.ARROW_TYPES[name] for name in layout.kept_types]
    return result.parquet_types or [pa.string()] * len(layout.kept)


def _kept_schema(detected: list[Detected], options: ReadOptions) -> pa.Schema:
    # Spark compares column names without regard to letter case.
    names = [f"input_{name}" if name.lower() in OUTPUT_COLUMNS else name for name in options.keep]
    if len({name.lower() for name in names}) < len(names):
        raise DtkError(f"--keep would give two columns one name ({', '.join(names)}); keep only one of them")
    types = _kept_types(detected[0])
    for result in detected[1:]:
        for position, found in enumerate(_kept_types(result)):
            known = types[position]
            if pa.types.is_null(known) or {known, found} == {pa.string(), pa.large_string()}:
                types[position] = found
            elif found != known and not pa.types.is_null(found):
                raise DtkError(
                    f"{result.source.name}: column {options.keep[position]!r} is {found} here but {known} in "
                    "earlier files; give it one type, or run these files separately"
                )
    types = [pa.string() if pa.types.is_null(kind) else kind for kind in types]
    return pa.schema(list(zip(names, types, strict=True)))
