"""Expand files, folders and globs into a list of files."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import filterfalse

from pyarrow import fs as arrow_fs

from dtkspark.errors import DtkError, MachineFailure, StoreFailure
from dtkspark.io.batching import in_threads
from dtkspark.io.folders.ownership import STAGING, output_marks
from dtkspark.io.folders.vector_folder import MANIFEST, SUCCESS, check_parts, holds_assignments, read_manifest
from dtkspark.io.location import Location, PathLike, locate

_WILDCARD = re.compile(r"[*?[]")
_DOCUMENTATION = re.compile(
    r"(?:\d*read_?me|licen[cs]e|copying|copyright|notice|changelog|changes|citation|contents|manifest"
    r"|contributing|authors|(?:md5|sha\d+)sums?)(?:[-_.][a-z]{2,3})?(?:\.(?:txt|md|rst|html|cff|1st))?"
    r"|(?:readme|licen[cs]e)\b.*",
    re.IGNORECASE,
)
_NOT_DATA = re.compile(
    r".*(?:\.(?:crc|md5|sha\d+|pdf|png|jpe?g|gif|svg|py|pyc|sh|ipynb|dtd|bak|swp|tmp)|~|_\$folder\$)"
    r"|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
_UD_SPLIT = re.compile(r"[^._].*-ud-(?:train|dev|test)[^.]*\.conllu(?:\.\w+)?")
_NEVER_ENTERED = ("hidden", "marker")

Entries = dict[str, arrow_fs.FileInfo]


@dataclass(frozen=True, slots=True)
class File:
    name: str
    size: int
    mtime_ns: int
    is_local: bool


def list_files(inputs: Sequence[PathLike]) -> tuple[list[File], list[tuple[str, str]]]:
    """The files in input order, each once, and what was passed over with the reason."""
    walk = _Walk()
    for name in inputs:
        location = locate(name)
        try:
            info = location.info()
            if info.type != arrow_fs.FileType.NotFound:
                walk.add(location, info)
            elif not _WILDCARD.search(location.path):
                raise DtkError(f"{location}: no such file or folder; check the path")
            elif not walk.add_glob(location):
                raise DtkError(f"{location}: no file matches; check the pattern")
        except StoreFailure as failure:
            raise MachineFailure(str(failure)) from None
        except OSError as error:
            raise DtkError(
                f"{location}: cannot be listed ({error}); check the path and its permissions"
            ) from None
    taken = {file.name for file in walk.files}
    return walk.files, [(name, why) for name, why in walk.skipped.items() if name not in taken]


def _why_skipped(base_name: str) -> str | None:
    if base_name.startswith("."):
        return "hidden"
    if base_name.startswith("_") and "=" not in base_name:  # a partition's column may start with one
        return "marker"
    if base_name.endswith("._COPYING_"):  # by hdfs dfs -put
        return "still being copied"
    if _DOCUMENTATION.fullmatch(base_name):
        return "documentation"
    return "not corpus data" if _NOT_DATA.fullmatch(base_name) else None


def _base_name(location: Location) -> str:
    return location.path.rpartition("/")[2]


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """Sorts part-2 before part-10."""
    pieces = re.split(r"([0-9]+)", name)
    return [int(piece) if position % 2 else piece for position, piece in enumerate(pieces)], name


def _checked_children(folder: Location, entries: Entries) -> list[tuple[Location, arrow_fs.FileInfo]]:
    marks = output_marks(folder, entries)
    if SUCCESS not in entries and marks & {MANIFEST, STAGING}:
        raise DtkError(
            f"{folder}: this output is incomplete (it has no _SUCCESS); finish its job with --resume"
        )
    if MANIFEST in marks and not holds_assignments(folder):
        check_parts(folder, read_manifest(folder))
    if ".hoodie" in entries or ("_delta_log" in entries and _has_removed_files(folder / "_delta_log")):
        raise DtkError(
            f"{folder}: this Delta or Hudi table may keep the files of deleted and replaced rows; "
            "export it as plain Parquet"
        )
    return [(folder / name, entries[name]) for name in sorted(entries, key=_natural_order) if name]


def _has_removed_files(delta_log: Location) -> bool:
    """A checkpoint, which sums up older commits, is taken to have some."""
    return any(
        "checkpoint" in name or (name.endswith(".json") and b'"remove":' in (delta_log / name).read_bytes())
        for name in delta_log.entries()
    )


class _Walk:
    def __init__(self) -> None:
        self.files: list[File] = []
        self.skipped: dict[str, str] = {}
        self._seen: set[object] = set()
        self._listed: dict[str, Entries] = {}
        """Folders that were listed to see whether they are wanted, until their turn comes."""

    def add(self, root: Location, root_info: arrow_fs.FileInfo) -> None:
        waiting = [(root, root_info)]
        while waiting:
            location, info = waiting.pop()
            if info.type not in (arrow_fs.FileType.File, arrow_fs.FileType.Directory):
                raise DtkError(
                    f"{location}: this is a pipe, a device or a broken link; save the data to a file"
                )
            # Real paths also end the loops that symbolic links can make.
            identity = os.path.realpath(location.path) if location.is_local else location.name
            if identity in self._seen:
                continue
            self._seen.add(identity)
            if info.is_file:
                self.files.append(File(location.name, info.size, info.mtime_ns or 0, location.is_local))
            else:
                children = self._corpus_in(location)
                self._list_together(children)
                waiting += reversed([child for child in children if self._wanted(*child)])

    def add_glob(self, pattern: Location) -> bool:
        """Add what matches, and say whether anything did. ``**`` stands for any depth of folders."""
        text = pattern.path if pattern.is_local else pattern.name
        wildcard = _WILDCARD.search(text)
        cut = text.rfind("/", 0, wildcard.start() if wildcard else None)
        root = locate(text[:cut] or "/")
        waiting = [(root, root.info(), text[cut + 1 :].split("/"))]
        matches = []
        expanded = set()
        while waiting:
            location, info, parts = waiting.pop()
            if not parts:
                matches.append((location, info))
                continue
            identity = (os.path.realpath(location.path) if location.is_local else location.name, len(parts))
            if info.type != arrow_fs.FileType.Directory or identity in expanded:
                continue
            expanded.add(identity)
            part, rest = parts[0], parts[1:]
            if part == "**":
                waiting.append((location, info, rest))
            children = self._children(location)
            self._list_together([each for each in children if fnmatchcase(_base_name(each[0]), part)])
            for child, child_info in children:
                if part == "**" and rest and not child_info.is_file and self._wanted(child, child_info):
                    waiting.append((child, child_info, parts))
                elif part != "**" and fnmatchcase(_base_name(child), part):
                    spelled_out = not _WILDCARD.match(part)
                    if spelled_out or self._wanted(child, child_info):
                        waiting.append((child, child_info, rest))
        for match in sorted(matches, key=lambda match: _natural_order(match[0].name)):
            self.add(*match)
        return bool(matches)

    def _children(self, folder: Location) -> list[tuple[Location, arrow_fs.FileInfo]]:
        entries = self._entries(folder)
        del self._listed[folder.name]
        return _checked_children(folder, entries)

    def _corpus_in(self, folder: Location) -> list[tuple[Location, arrow_fs.FileInfo]]:
        """A UD treebank comes with reports, and with copies of its sentences as text or in subfolders."""
        children = self._children(folder)
        names = [_base_name(child) for child, _ in children]
        if "stats.xml" not in names or not any(map(_UD_SPLIT.fullmatch, names)):
            return children
        own = dict(zip(names, children, strict=True))
        for name in filterfalse(_UD_SPLIT.fullmatch, names):
            self.skipped[own.pop(name)[0].name] = _why_skipped(name) or "no part of the treebank"
        return list(own.values())

    def _entries(self, folder: Location) -> Entries:
        if folder.name not in self._listed:
            self._listed[folder.name] = folder.entries()
        return self._listed[folder.name]

    def _list_together(self, children: list[tuple[Location, arrow_fs.FileInfo]]) -> None:
        """On a remote store each folder costs a round trip."""
        folders = [
            child
            for child, info in children
            if info.type == arrow_fs.FileType.Directory
            and not child.is_local
            and _why_skipped(_base_name(child)) not in _NEVER_ENTERED
        ]
        if len(folders) > 1:
            list(in_threads(self._entries, folders))

    def _wanted(self, location: Location, info: arrow_fs.FileInfo) -> bool:
        why = _why_skipped(_base_name(location))
        if why and (info.is_file or why in _NEVER_ENTERED):
            self.skipped[location.name] = why
            return False
        # Or a job whose --out lies inside its input would read its own results.
        if info.type == arrow_fs.FileType.Directory and output_marks(location, self._entries(location)):
            self.skipped[location.name] = "dtkspark's output"
            return False
        return True
