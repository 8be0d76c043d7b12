"""All that detection learns about a file, so that every split of it is read the same way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


class LayoutError(Exception):
    """The layout changes at this line of a split. Skipping the line would misread all that follows."""

    def __init__(self, reason: str, line: int) -> None:
        super().__init__(reason)
        self.line = line


@dataclass(frozen=True)
class Storage:
    """How text is stored in a file."""

    compression: str | None = None
    encoding: str = "utf-8"
    transcoded: bool = False
    """Line ends are not single bytes in this encoding, so the stream is turned into UTF-8 first."""

    @property
    def seekable(self) -> bool:
        return self.compression is None and not self.transcoded


@dataclass(frozen=True)
class Layout:
    """How records are arranged in a file. Each format uses the fields that concern it."""

    style: str = ""
    """The format's variant. For a table, what its cells hold."""
    separator: str = ""
    columns: tuple[str, ...] = ()
    """Names of the record's columns, as the file spells them."""
    kept: tuple[str, ...] = ()
    kept_types: tuple[str, ...] = ()
    """JSON Lines: the type of each kept column."""
    from_path: tuple[tuple[int, Any], ...] = ()
    """Kept values that the file's folders give, each with its place among all kept values."""
    types: tuple[Any, ...] = ()
    """Until the kept columns are chosen: each column's JSON type, or its Arrow field in Parquet."""
    delimiter: str = ""
    quotings: tuple[str, ...] = ()
    """CSV: the ways of quoting that the start of the file leaves possible."""
    header: tuple[str, ...] = ()
    """The names of all columns."""
    body_offset: int = 0
    """CSV: rows that start before this offset are the title and the header."""
    positions: tuple[int, ...] = ()
    """CoNLL: the word's column, then the tag's columns in order of preference."""
    arc_positions: tuple[int, ...] = ()
    """CoNLL that is read as trees: the head's column and the relation's."""
    shows_spacing: bool = False
    """CoNLL that is read as trees: the file marks tokens that have no space after them."""
    index_position: int | None = None
    first_index: int = 1
    has_words: bool = False
    """Trees: the first ones have words, so one with none is damaged."""
    rows: int = 0
    row_groups: int = 0


@dataclass(frozen=True)
class Source:
    """One input file."""

    name: str
    size: int
    mtime_ns: int
    format: str
    kind: str
    """What its records are: "tree", "sentence" or "text"."""
    length: int
    """Bytes once decompressed and transcoded. An estimate unless the file is plain text."""
    storage: Storage = Storage()
    layout: Layout = Layout()
