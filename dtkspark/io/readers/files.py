"""Expand files, folders and globs into a list of files."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

from pyarrow.fs import FileInfo, FileType

from dtkspark.errors import DtkError, MachineFailure, StoreFailure
from dtkspark.io.batching import in_threads
from dtkspark.io.folders.ownership import STAGING, output_marks
from dtkspark.io.folders.vector_folder import MANIFEST, SUCCESS, check_parts, holds_assignments, read_manifest
from dtkspark.io.location import Location, PathLike, locate
from dtkspark.io.readers.layout import Source

_WILDCARD = re.compile(r"[*?[]")
_SKIPPED = {
    "hidden": r"\..*",
    "marker": r"_[^=]*",  # a partition's column may start with _
    "still being copied": r".*\._COPYING_",
    # All but a README must be in capitals, since an essay may be called changes.txt.
    "documentation": r"(?i:\d*read_?me(\.\w{2,3}){0,2})|(LICEN[CS]E(-[\w.]+)?|COPYING|(MD5|SHA\d+)SUMS)"
    r"(\.txt|\.md)?|(NOTICE|CHANGELOG|CHANGES|CITATION|CONTRIBUTING|AUTHORS)(\.md|\.rst|\.cff)?",
    "not corpus data": r"(?i).*(\.(crc|md5|sha\d+|pdf|png|jpe?g|gif|svg|pyc?|sh|ipynb|dtd|bak|swp|tmp)|~"
    r"|_\$folder\$)|~\$.*|thumbs\.db|desktop\.ini",
}
_UD_SPLIT = re.compile(r"[^._].*-ud-(?:train|dev|test)[^.]*\.conllu(?:\.\w+)?")


class _Entry(NamedTuple):
    location: Location
    info: FileInfo

    @property
    def identity(self) -> str:
        """Real paths also end the loops that symbolic links can make."""
        return os.path.realpath(self.location.path) if self.location.is_local else self.location.name


def list_files(inputs: Sequence[PathLike]) -> tuple[list[Source], list[tuple[str, str]]]:
    """The files in input order, each once, and what was passed over with the reason."""
    walk = _Walk()
    for location in map(locate, inputs):
        try:
            for entry in walk.named_by(location):
                walk.add(entry)
        except StoreFailure as failure:
            raise MachineFailure(str(failure)) from None
        except OSError as error:
            raise DtkError(f"{location}: cannot be listed ({error}); check its permissions") from None
    taken = {file.name for file in walk.files}
    return walk.files, [(name, why) for name, why in walk.skipped.items() if name not in taken]


def _natural_order(entry: _Entry) -> list[str | int]:
    """Sorts part-2 before part-10."""
    pieces = re.split(r"([0-9]+)", entry.location.name)
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)]


def _refuse_table(folder: Location) -> None:
    """Only the log of such a table says which of its files count."""
    metadata = " ".join((folder / "metadata").entries()) if (folder / "metadata").is_folder() else ""
    if "metadata.json" in metadata or (folder / "_delta_log").exists() or (folder / ".hoodie").exists():
        raise DtkError(
            f"{folder}: a Delta, Iceberg or Hudi table keeps files that are no part of it, such as those of "
            "deleted rows; export it as plain Parquet"
        )


class _Walk:
    def __init__(self) -> None:
        self.files: list[Source] = []
        self.skipped: dict[str, str] = {}
        self._seen: set[str] = set()
        self._listings: dict[str, dict[str, FileInfo]] = {}

    def named_by(self, location: Location) -> list[_Entry]:
        """The file or folder of this name, or else those that match it as a pattern."""
        info, text = location.info(), location.path if location.is_local else location.name
        root, parts = location, []
        if info.type == FileType.NotFound:
            if not (wildcard := _WILDCARD.search(text)):
                raise DtkError(f"{location}: no such file or folder; check the path")
            cut = text.rfind("/", 0, wildcard.start())
            root, parts = locate(text[:cut] or "/"), text[cut + 1 :].split("/")
        above = root
        while not info.is_file and re.search(r"/(?:data|[^/]*=[^/]*)$", above.path):  # it may be in a table
            with suppress(OSError):  # the user may have no right to look above the input
                _refuse_table(above := above.parent)
        if not (found := list(self._matches(_Entry(root, root.info() if parts else info), parts, set()))):
            raise DtkError(f"{location}: no file matches; check the pattern")
        return sorted(found, key=_natural_order)

    def _matches(self, entry: _Entry, parts: list[str], seen: set[tuple[str, int]]) -> Iterator[_Entry]:
        """``**`` stands for any depth of folders."""
        if not parts:
            yield entry
        elif entry.info.type == FileType.Directory and (entry.identity, len(parts)) not in seen:
            seen.add((entry.identity, len(parts)))
            is_deep = parts[0] == "**"
            if is_deep:
                yield from self._matches(entry, parts[1:], seen)
            for child in self._children(entry.location, parts[0]):
                yield from self._matches(child, parts if is_deep else parts[1:], seen)

    def add(self, entry: _Entry) -> None:
        location, info = entry
        if info.type not in (FileType.File, FileType.Directory):
            raise DtkError(f"{location}: this is a pipe, a device or a broken link; save the data to a file")
        if (identity := entry.identity) not in self._seen:
            self._seen.add(identity)
            if info.is_file:
                self.files.append(Source(location.name, info.size, info.mtime_ns or 0, "auto", "", info.size))
            for child in [] if info.is_file else self._children(location, is_whole=True):
                self.add(child)

    def _children(self, folder: Location, pattern: str = "*", is_whole: bool = False) -> list[_Entry]:
        """The wanted entries that match, in order. A name that is spelled out is always wanted."""
        entries = self._entries(folder)
        marks = output_marks(folder, entries)
        if SUCCESS not in entries and marks & {MANIFEST, STAGING}:
            raise DtkError(f"{folder}: this output is incomplete (no _SUCCESS); finish its job with --resume")
        if MANIFEST in marks and not holds_assignments(folder):
            check_parts(folder, read_manifest(folder))
        if entries.keys() & {"_delta_log", ".hoodie", "metadata"}:
            _refuse_table(folder)
        # A UD treebank comes with reports, and with copies of its sentences as text or in subfolders.
        is_treebank = is_whole and "stats.xml" in entries and any(map(_UD_SPLIT.fullmatch, entries))
        names = [name for name, info in entries.items() if name and (pattern != "**" or not info.is_file)]
        if MANIFEST in marks and _WILDCARD.match(pattern):  # our own side files are not worth a warning
            names = [name for name in names if not name.startswith("_")]
        children = [_Entry(folder / name, entries[name]) for name in names if fnmatchcase(name, pattern)]
        if _WILDCARD.match(pattern):
            each: Any = map if folder.is_local else in_threads  # a remote folder costs a round trip
            judged = list(zip(children, each(partial(self._why_skipped, is_treebank), children), strict=True))
            self.skipped |= {child.location.name: why for child, why in judged if why}
            children = [child for child, why in judged if not why]
        return sorted(children, key=_natural_order)

    def _entries(self, folder: Location) -> dict[str, FileInfo]:
        if folder.name not in self._listings:
            self._listings[folder.name] = folder.entries()
        return self._listings[folder.name]

    def _why_skipped(self, in_treebank: bool, entry: _Entry) -> str | None:
        name, is_folder = entry.location.path.rpartition("/")[2], entry.info.type == FileType.Directory
        why = next((why for why, pattern in _SKIPPED.items() if re.fullmatch(pattern, name)), None)
        if why in ("hidden", "marker") or (why and not is_folder):
            return why
        if in_treebank and not _UD_SPLIT.fullmatch(name):
            return "no part of the treebank"
        # Or a job whose --out lies inside its input would read its own results.
        is_output = is_folder and output_marks(entry.location, self._entries(entry.location))
        return "dtkspark's output" if is_output else None
