"""What the user says about the input."""

from __future__ import annotations

import codecs
from dataclasses import dataclass

from dtkspark.errors import DtkError

FORMATS = ("auto", "trees", "tagged", "conll", "conllu", "text", "parquet", "jsonl", "csv")


@dataclass(frozen=True)
class ReadOptions:
    """The flags --format, --encoding, --raw-labels, --column, --keep and --split-sentences."""

    format: str = "auto"
    encoding: str | None = None
    raw_labels: bool = False
    column: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    documents: bool = False

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise DtkError(f"unknown --format {self.format!r}; choose from {', '.join(FORMATS)}")
        if len(self.column) > 2:
            raise DtkError("--column takes one column, or two: the tokens and then the tags")
        if len(set(self.keep)) < len(self.keep):
            raise DtkError("--keep names a column twice; name each once")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)("replace").decode(b"a")
            except (LookupError, ValueError):
                raise DtkError(
                    f"unknown --encoding {self.encoding!r}; use a name such as utf-8, latin-1 or cp1252"
                ) from None
