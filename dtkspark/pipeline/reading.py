"""A job's input: what to read, how it is cut into tasks, and what becomes of bad records."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from dtkspark.errors import DtkError, DtkWarning, MachineFailure, unshared
from dtkspark.io.batching import in_threads
from dtkspark.io.folders.vector_folder import REJECTS
from dtkspark.io.location import Location, is_remote, locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import KIND_NAMES, Document, Record, Reject, Value
from dtkspark.io.readers.sources import Listing, Source, Spread, find_sources
from dtkspark.io.readers.splits import FILE_COST_BYTES, Split, input_bytes, most_splits, whole
from dtkspark.io.stretches import Stretch
from dtkspark.pipeline.rejects import TaskReject, write_rejects
from dtkspark.pipeline.values import AUTO, Reading, are_documents, size_of
from dtkspark.syntax.items import evenly_spaced
from dtkspark.syntax.tags import Labels

_TASKS_PER_CORE = 4
_MIN_TASK_BYTES = 2**16
_MAX_TASK_BYTES = 2**23
_SMALL_BYTES = 2**21
_READ_AHEAD_BYTES = 2**19
_USUAL_WIDTH = 4096
_SAMPLED_FILES = 8
_SAMPLED_RECORDS = 256
_SAMPLED_CHARACTERS_PER_FILE = 2**16


@dataclass(frozen=True)
class Input:
    listing: Listing
    options: ReadOptions
    skips_errors: bool = False
    partitions: int | None = None

    @classmethod
    def find(
        cls,
        paths: Sequence[str],
        options: ReadOptions,
        skips_errors: bool = False,
        partitions: int | None = None,
        spread: Spread | None = None,
    ) -> Input:
        listing = find_sources(paths, options, spread)
        listing.warn_of_skipped()
        return cls(listing, options, skips_errors, partitions)

    def labelled_like(self, raw_labels: bool | None, what: str) -> Input:
        return replace(self, options=labelled_like(self.options, raw_labels, what))

    @property
    def other_than_trees(self) -> list[Source]:
        return [source for source in self.listing.sources if source.kind != "tree"]

    @property
    def _work_bytes(self) -> int:
        """The size once decompressed, but a tiny file counts for what it costs to open."""
        return sum(max(source.length, FILE_COST_BYTES) for source in self.listing.sources)

    def is_small(self, width: int = 0) -> bool:
        """Whether one core turns it into vectors of this width in about the time of Spark's start."""
        return self._work_bytes * max(width, _USUAL_WIDTH) <= _SMALL_BYTES * _USUAL_WIDTH

    def sample(self) -> list[Value]:
        """The first values of a few files, for what the driver judges before the work."""
        files = evenly_spaced(self.listing.sources, _SAMPLED_FILES)
        return [value for file in files for value in _first_values(file, self.options, len(files))]

    def holds_documents(self, split: Callable[[str], list[str]]) -> bool:
        """Whether most lines or rows of text hold several sentences, by the start of a few files."""
        files = evenly_spaced([each for each in self.listing.sources if each.kind == "text"], _SAMPLED_FILES)
        if any(file.format == "docx" for file in files):
            return True
        lines: list[Value] = []
        rows: list[Value] = []
        for file in files:
            is_plain = file.format == "text"
            values = _first_values(file, replace(self.options, documents=not is_plain), len(files))
            if is_plain and not values:  # its lines are too long to be sentences
                return True
            (lines if is_plain else rows).extend(values)
        return (
            are_documents(lines, split, are_lines=True)
            if len(lines) > len(rows)
            else are_documents(rows, split)
        )

    def apart_from(self, dev: Input) -> Input:
        """Trees that are both learned and tuned on would choose far too little ridge."""
        names = {source.name for source in dev.listing.sources}
        rest = [source for source in self.listing.sources if source.name not in names]
        if len(rest) < len(self.listing.sources):
            outcome = "they are left out of training" if rest else "the dev score will be far too high"
            warnings.warn(f"--dev names files of the treebank itself: {outcome}", DtkWarning, stacklevel=2)
        return replace(self, listing=replace(self.listing, sources=rest or self.listing.sources))

    def check_outside(self, out: str) -> None:
        folder = (out if is_remote(out) else locate(out).name).rstrip("/") + "/"
        for source in self.listing.sources:
            if source.name.startswith(folder):
                raise DtkError(f"{source.name} is an input, but lies inside --out; choose another --out")

    def require(self, kinds: Sequence[str], user: str) -> None:
        for source in self.listing.sources:
            if source.kind not in kinds:
                is_headless = self.options.wants_trees and source.format in ("conll", "conllu")
                held = KIND_NAMES[source.kind] + " with no heads" * is_headless
                raise DtkError(
                    f"{source.name} holds {held}, but {user} needs "
                    f"{' or '.join(KIND_NAMES[kind] for kind in kinds)}. If it was misread, set --format "
                    "or --column. For vectors from sentences with no trees, use `dtkspark apply`."
                )

    def task_bytes(self, parallelism: int) -> int:
        """Several tasks a core even out the load. The cap bounds what a retry or a resume repeats."""
        if self.partitions:
            return max(1, math.ceil(input_bytes(self.listing.sources) / self.partitions))
        total = self._work_bytes
        # A whole number of tasks for each core, so that none waits through a last, half-empty round.
        rounds = max(math.ceil(total / (_MAX_TASK_BYTES * parallelism)), _TASKS_PER_CORE)
        return max(math.ceil(total / (rounds * parallelism)), _MIN_TASK_BYTES)

    def warn_of_idle_cores(self, parallelism: int) -> None:
        """Name a file whose smallest splits are well over one core's share."""
        if self.partitions:
            return
        share = max(self._work_bytes // parallelism, _MAX_TASK_BYTES)
        for source in self.listing.sources:
            if source.length > 1.25 * share * (most := most_splits(source)):
                reason = f"a stream gives only {most} tasks. Save it as plain UTF-8, or in parts."
                if source.format == "parquet":
                    reason = f"its row groups give only {most:,} tasks. Write it with more of them."
                message = f"{source.name} cannot keep {parallelism:,} cores busy: {reason}"
                warnings.warn(message, DtkWarning, stacklevel=2)
                return

    def no_records(self, first_reject: dict[str, Any] | None) -> DtkError:
        names = ", ".join(f"{source.name} (read as {source.format})" for source in self.listing.sources[:3])
        if first_reject:
            where = f"{first_reject['source']}, line {first_reject['line']}"
            return DtkError(f"no records in {names}: all were rejected. {where}: {first_reject['reason']}")
        return DtkError(f"no records in {names}; check the contents and --format")


def labelled_like(options: ReadOptions, raw_labels: bool | None, what: str) -> ReadOptions:
    """Trees must be read as those were that ``what`` came from. ``raw_labels`` is None if unknown."""
    if raw_labels is False and options.raw_labels:
        raise DtkError(f"{what} came from normalised trees; leave out --raw-labels")
    return replace(options, raw_labels=True) if raw_labels else options


def reading_of(options: ReadOptions, labels: Labels | None) -> Reading | None:
    """How a step with these labels judges what a reader took for text. None if the user said what it is."""
    if labels is None or options.format == "text" or options.read_as == "text":
        return None
    return Reading(labels, AUTO, options.raw_labels)


@dataclass
class TaskReader:
    """The good records of one task."""

    splits: Sequence[Split]
    options: ReadOptions
    skips_errors: bool
    rejects: list[TaskReject] = field(default_factory=list)
    line_counts: list[int] = field(default_factory=list)
    seen: list[list[Stretch]] = field(default_factory=list)
    """For each split, the bytes that its records depend on. Files of rows have none."""
    n_items: int = 0
    """Records read, good and bad."""

    def __iter__(self) -> Iterator[Record]:
        each = in_threads if sum(map(_is_read_ahead, self.splits)) > 1 else map
        for index, (reader, items) in enumerate(each(self._opened, self.splits)):
            for item in items:
                self.n_items += 1
                if isinstance(item, Record):
                    item.split = index
                    yield item
                else:
                    self.reject(index, item)
            self.line_counts.append(reader.line_count)
            self.seen.append(reader.lines.seen)

    def _opened(self, split: Split) -> tuple[SplitReader, Iterable[Record | Reject]]:
        _check_same_file(split.source)
        reader = SplitReader(split, self.options)
        return reader, list(reader) if _is_read_ahead(split) else reader

    def reject(self, index: int, item: Reject) -> None:
        if not self.skips_errors:
            where = SplitReader(self.splits[index], self.options).where(item.line)
            remedy = "To set such records aside, pass --on-error skip."
            raise DtkError(f"{item.reason.rstrip('.')}. {remedy}", place=where)
        self.rejects.append(TaskReject.of(index, item))


def _is_read_ahead(split: Split) -> bool:
    """Small remote files are read before their turn, so that the task's core does not wait for each."""
    return max(split.source.size, split.source.length) <= _READ_AHEAD_BYTES and is_remote(split.source.name)


def _first_values(source: Source, options: ReadOptions, n_files: int) -> list[Value]:
    values, size = list[Value](), 0
    with suppress(DtkError, OSError):  # the job reports bad input, with its place
        for item in islice(SplitReader(whole(source), options), _SAMPLED_RECORDS // n_files):
            if isinstance(item, Record):
                values += item.value if isinstance(item.value, Document) else [item.value]
                if (size := size + size_of(item.value)) > _SAMPLED_CHARACTERS_PER_FILE:
                    break
    return values


def _check_same_file(source: Source) -> None:
    """On another machine, a local path may name another file or none."""
    location = locate(source.name)
    if not location.is_local:
        return
    size = location.info().size
    if size is None:
        raise unshared(location)
    if size != source.size:
        failure = MachineFailure(f"{location} changed during the job, from {source.size:,} bytes to {size:,}")
        failure.on_executor = f"{failure}, or else the machines do not share it"
        raise failure


def save_rejects(rejects: Sequence[dict[str, Any]], folder: Location) -> None:
    """Put this run's rejects beside its output, in place of any earlier run's."""
    if rejects:
        write_rejects(rejects, buffer := io.BytesIO())
        (folder / REJECTS).write_bytes(buffer.getvalue())
    else:
        (folder / REJECTS).delete()
