"""From the inputs that a user names to the files to read, each with its detected format."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.location import PathLike
from dtkspark.io.readers.detect import detect
from dtkspark.io.readers.files import File, list_files
from dtkspark.io.readers.kept import with_kept_columns
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.options import ReadOptions

__all__ = ["Listing", "Source", "find_sources"]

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
    sources, kept_schema = with_kept_columns(detected, options.keep)
    return Listing(sources, skipped, kept_schema)


def _detect_all(files: list[File], options: ReadOptions) -> list[Source | None]:
    def detect_one(file: File) -> Source | None:
        return detect(file.name, file.size, file.mtime_ns, options)

    if all(file.is_local for file in files):
        return list(map(detect_one, files))
    with ThreadPoolExecutor(_REMOTE_THREADS) as pool:
        return list(pool.map(detect_one, files))
