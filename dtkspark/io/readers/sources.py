"""From the inputs that a user names to the files to read, each with its detected format."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.batching import in_batches, in_threads
from dtkspark.io.location import PathLike, is_remote
from dtkspark.io.readers.detect import detect
from dtkspark.io.readers.files import list_files
from dtkspark.io.readers.kept import with_kept_columns
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.tree_folder import stored_trees
from dtkspark.messages.progress import step

FILES_WORTH_SPREADING = 5_000
_FILES_A_TASK = 1_000
_SKIPPED_SHOWN = 10

Spread = Callable[[str, Sequence[Any], Callable[[Any], Any]], list[Any]]
"""Given a label for the progress bar, it does the work on each item as a task, and gives the results."""


@dataclass(frozen=True)
class Listing:
    sources: list[Source]
    skipped: list[tuple[str, str]]
    """Names of the files and folders that were passed over, each with the reason."""
    kept_schema: pa.Schema
    """The --keep columns. One named like an output column gets the prefix ``input_``."""

    @property
    def has_tables(self) -> bool:
        """Whether any document is a table's row, or was before it was parsed."""
        return any(map(stored_trees.is_table, self.sources))

    @property
    def has_several_files(self) -> bool:
        return len(self.file_names()) > 1

    def file_names(self) -> frozenset[str]:
        """Each ``source`` of the records. For a tree folder, those are the files that were parsed."""
        return frozenset(name for each in self.sources for name in stored_trees.original_names(each))

    def warn_of_skipped(self, stacklevel: int = 2) -> None:
        if self.skipped:
            shown = ", ".join(f"{name} ({why})" for name, why in self.skipped[:_SKIPPED_SHOWN])
            more = len(self.skipped) - _SKIPPED_SHOWN
            warnings.warn(f"skipped {shown}" + f" and {more:,} more" * (more > 0), DtkWarning, stacklevel + 1)


def find_sources(inputs: Sequence[PathLike], options: ReadOptions, spread: Spread | None = None) -> Listing:
    """List the inputs and detect how each file is to be read."""
    files, skipped = list_files(inputs)
    results = _detect_all(files, options, spread)
    skipped += [(file.name, "empty") for file, result in zip(files, results, strict=True) if result is None]
    detected = [result for result in results if result is not None]
    if not detected:
        passed_over = "".join(f"; skipped {name} ({why})" for name, why in skipped[:5])
        names = ", ".join(map(str, inputs[:5])) or "the input"
        raise DtkError(f"no records in {names}{passed_over}; name a file or folder that holds data")
    sources, kept_schema = with_kept_columns(detected, stored_trees.with_their_kept(options.keep, detected))
    return Listing(sources, skipped, kept_schema)


def _detect_all(files: list[Source], options: ReadOptions, spread: Spread | None) -> list[Source | None]:
    """Every file is looked at, since a guess from its neighbours could misread it silently."""
    label, batches = f"Looking at {len(files):,} files", list(in_batches(files, _FILES_A_TASK))
    work, sources = partial(_detect_some, options), list[Source | None]()
    spread = spread if len(files) >= FILES_WORTH_SPREADING else None
    with nullcontext() if spread or len(batches) < 2 else step(label, len(files), sources.__len__):
        for found in spread(label, batches, work) if spread else map(work, batches):
            sources += found
    return sources


def _detect_some(options: ReadOptions, files: list[Source]) -> list[Source | None]:
    shared = cache(lambda layout: layout)  # most files are alike, and one copy halves what the driver holds
    each: Any = in_threads if any(is_remote(file.name) for file in files) else map
    found = each(lambda file: detect(file.name, file.size, file.mtime_ns, options), files)
    return [source and replace(source, layout=shared(source.layout)) for source in found]
