"""What the user says about the input."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from dtkspark.errors import DtkError

FORMATS = ("auto", "trees", "tagged", "conll", "conllu", "text", "parquet", "jsonl", "csv")
READINGS = ("trees", "tagged")
QUOTINGS = ("double", "backslash", "none")


@dataclass(frozen=True)
class ReadOptions:
    """The flags --format, --encoding, --raw-labels, --column, --keep and --split-sentences.

    --header, --delimiter and --quoting settle what a CSV file leaves ambiguous.
    """

    format: str = "auto"
    encoding: str | None = None
    raw_labels: bool = False
    column: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    documents: bool = False
    header: int | None = None
    """The header's line, counted from 1, or 0 if there is none."""
    delimiter: str | None = None
    quoting: str | None = None
    keeps_empty: bool = False
    """Whether an empty cell of text is a record, as it is for a job that writes a row for each document."""
    read_as: str | None = None
    """--read-as: what to take from CoNLL that has heads. Without it, ``prefers_trees`` decides."""
    prefers_trees: bool = False
    known_tags: tuple[str, ...] = ()
    """If given: of CoNLL's two columns of tags, read the one that has more of these."""

    @property
    def wants_trees(self) -> bool:
        return self.read_as == "trees" if self.read_as else self.prefers_trees

    @property
    def describes_csv(self) -> bool:
        return self.header is not None or bool(self.delimiter or self.quoting)

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise DtkError(f"unknown --format {self.format!r}; choose from {', '.join(FORMATS)}")
        if self.read_as not in (None, *READINGS):
            raise DtkError(f"unknown --read-as {self.read_as!r}; choose from {', '.join(READINGS)}")
        if len(self.column) > 2:
            raise DtkError("--column takes one column, or two: the tokens and then the tags")
        if len(set(self.keep)) < len(self.keep):
            raise DtkError("--keep names a column twice; name each once")
        if self.header is not None and (type(self.header) is not int or self.header < 0):
            raise DtkError("--header takes the header's line, counted from 1, or 0 if there is none")
        if self.delimiter not in (None, "tab", "\\t", "none") and not re.fullmatch(
            r'[^"\\\n\r ]', self.delimiter or ""
        ):
            raise DtkError(
                "--delimiter takes tab, none, or one character other than a space, quote or backslash"
            )
        if self.quoting not in (None, *QUOTINGS):
            raise DtkError(f"unknown --quoting {self.quoting!r}; choose from {', '.join(QUOTINGS)}")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)("replace").decode(b"a")
            except (LookupError, ValueError):
                raise DtkError(
                    f"unknown --encoding {self.encoding!r}; use a name such as utf-8, latin-1 or cp1252"
                ) from None
