"""All that detection learns about a file, so that every split of it is read the same way."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class LayoutError(Exception):
    """The layout changes at a line of a split. Skipping the line would misread all that follows."""


class Kept(NamedTuple):
    """Where a file has a value of --keep: in one of its columns, or else in the name of a folder."""

    column: str | None
    constant: Any = None
    json_type: str = ""
    """The Arrow type that a value must fit, since JSON has no schema."""


@dataclass(frozen=True)
class Storage:
    """How text is stored in a file."""

    compression: str | None = None
    encoding: str = "utf-8"
    transcoded_from: str | None = None
    """A file's own encoding, if its line ends are not single bytes. It is turned into UTF-8 first."""

    @property
    def seekable(self) -> bool:
        return not (self.compression or self.transcoded_from)


@dataclass(frozen=True)
class Layout:
    """How records are arranged in a file. Each format uses the fields that concern it."""

    style: str = ""
    """The format's variant. For a table, what its cells hold."""
    separator: str = ""
    columns: tuple[str, ...] = ()
    """Names of the record's columns, as the file spells them."""
    kept: tuple[Kept, ...] = ()
    types: tuple[Any, ...] = ()
    """Until the kept columns are chosen: each column's Arrow field."""
    delimiter: str = ""
    quotings: tuple[str, ...] = ()
    """CSV: the ways of quoting that the start of the file leaves possible."""
    header: tuple[str, ...] = ()
    """The names of all columns."""
    body_offset: int = 0
    """Rows that start before this offset are the title and the header."""
    positions: tuple[int, ...] = ()
    """CoNLL: the word's column, then the tag's columns in order of preference."""
    arc_positions: tuple[int, ...] = ()
    """CoNLL that is read as trees: the head's column and the relation's."""
    shows_spacing: bool = False
    """CoNLL: the file marks tokens that have no space after them."""
    index_position: int | None = None
    first_index: int = 1
    indent: int = 0
    sheet: str = ""
    rows: int = 0
    """How many there are, if offsets count rows. Otherwise they count bytes."""
    row_groups: int = 1


@dataclass(frozen=True)
class Source:
    """One input file."""

    name: str
    size: int
    mtime_ns: int
    format: str
    kind: str
    """What its records are: "tree", "sentence", "words" or "text"."""
    length: int
    """Bytes once decompressed and transcoded. An estimate unless the file is plain text."""
    storage: Storage = Storage()
    layout: Layout = Layout()
