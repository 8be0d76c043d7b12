"""What the user says about the input."""

import codecs
import re
from dataclasses import dataclass

from dtkspark.errors import DtkError
from dtkspark.messages.checks import check_choice, check_flag
from dtkspark.syntax.items import FORMS

FORMATS = ("auto", *FORMS, "conll", "conllu", "parquet", "jsonl", "json", "csv", "xlsx", "docx")
QUOTINGS = ("double", "backslash", "none")
_is_delimiter = re.compile(r'tab|\\t|none|[^"\\\n\r ]').fullmatch


@dataclass(frozen=True)
class ReadOptions:
    """The flags that say how input is read. ``documents`` is --split-sentences."""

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
    keeps_places: bool = False
    """Whether text must stay as the input has it, so that a place in it is one in the original."""
    read_as: str | None = None
    """What the records hold. Without it, ``prefers_trees`` decides for CoNLL that has heads."""
    prefers_trees: bool = False
    known_tags: tuple[str, ...] = ()
    """If given: of CoNLL's two columns of tags, read the one that has more of these."""
    sheet: str | None = None

    @property
    def by_number(self) -> bool:
        return bool(self.column) and all(map(str.isdecimal, self.column))

    @property
    def wants_trees(self) -> bool:
        return self.read_as == "trees" if self.read_as else self.prefers_trees

    def __post_init__(self) -> None:
        check_flag("raw_labels", self.raw_labels)
        for name, choices in {"format": FORMATS, "read_as": FORMS, "quoting": QUOTINGS}.items():
            if getattr(self, name) is not None or name == "format":
                check_choice(name, getattr(self, name), choices)
        if len(self.column) > 2:
            raise DtkError("--column takes one column, or two: the tokens and then the tags")
        if self.header is not None and (type(self.header) is not int or self.header < 0):
            raise DtkError("--header takes the header's line, counted from 1, or 0 if there is none")
        if self.delimiter is not None and not (type(self.delimiter) is str and _is_delimiter(self.delimiter)):
            raise DtkError("--delimiter takes tab, none, or one character but no space, quote or backslash")
        try:
            "a".encode(self.encoding or "utf-8")
            codecs.getincrementaldecoder(self.encoding or "utf-8")("replace").decode(b"a")
        except (LookupError, TypeError, ValueError):
            raise DtkError(f"unknown --encoding {self.encoding!r}; use a name such as cp1252") from None
