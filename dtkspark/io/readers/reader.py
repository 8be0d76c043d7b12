"""Read records: from one split on a worker, or from whole inputs in this process."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from dtkspark.errors import DtkError
from dtkspark.io.location import PathLike, as_paths
from dtkspark.io.readers.formats import (
    conll_blocks,
    conll_trees,
    delimited,
    jsonl,
    parquet,
    tagged,
    text,
    trees,
)
from dtkspark.io.readers.layout import LayoutError
from dtkspark.io.readers.lines import Lines
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import KIND_NAMES, Record, Reject
from dtkspark.io.readers.sources import Listing, Source, find_sources
from dtkspark.io.readers.splits import Split, whole
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

Inputs = PathLike | Sequence[PathLike]

_LINE_READERS = {
    "trees": trees.read,
    "tagged": tagged.read,
    "conll": conll_blocks.read,
    "conllu": conll_blocks.read,
    "text": text.read,
    "jsonl": jsonl.read,
    "csv": delimited.read,
}


class SplitReader:
    """The records and rejects of one split. They do not depend on how the file was cut."""

    def __init__(self, split: Split, options: ReadOptions) -> None:
        self.split = split
        self.options = options
        self._lines = Lines(split.source, split.start, split.end)

    def __iter__(self) -> Iterator[Record | Reject]:
        return self._with_path_values() if self.split.source.layout.from_path else self._items()

    def _with_path_values(self) -> Iterator[Record | Reject]:
        for item in self._items():
            if isinstance(item, Record):
                for position, value in self.split.source.layout.from_path:
                    item.kept = (*item.kept[:position], value, *item.kept[position:])
            yield item

    def _items(self) -> Iterator[Record | Reject]:
        source = self.split.source
        if source.format == "parquet":
            yield from parquet.read(source, self.split.start, self.split.end, self.options)
            return
        read = conll_trees.read if source.layout.arc_positions else _LINE_READERS[source.format]
        try:
            yield from read(self._lines, self.options)
        except LayoutError as error:
            raise DtkError(f"{self.where(error.line)}: {error}") from None

    @property
    def line_count(self) -> int:
        """The lines, or Parquet rows, that start in this split. Known once it has been read."""
        if self.split.source.format == "parquet":
            return self.split.end - self.split.start
        return self._lines.count

    def where(self, line: int) -> str:
        """The place of an item's ``line`` in its file. This reads the file up to the split."""
        source, start = self.split.source, self.split.start
        if source.format == "parquet":
            return f"{source.name}, row {start + line + 1}"
        earlier = Lines(source, 0, start)
        if start:
            deque(earlier.owned(), maxlen=0)
        return f"{source.name}, line {earlier.count + line + 1}"


def read_records(
    inputs: Inputs | Listing, options: ReadOptions, on_reject: Callable[[str], None] | None = None
) -> Iterator[tuple[Source, Record]]:
    """Every record in input order. A bad one is an error, unless ``on_reject`` takes its message."""
    listing = inputs if isinstance(inputs, Listing) else find_sources(as_paths(inputs), options)
    found = False
    for source in listing.sources:
        reader = SplitReader(whole(source), options)
        for item in reader:
            if isinstance(item, Record):
                found = True
                yield source, item
                continue
            message = f"{reader.where(item.line)}: {item.reason}"
            if on_reject is None:
                raise DtkError(message)
            on_reject(message)
    if not found:
        names = ", ".join(f"{source.name} (read as {source.format})" for source in listing.sources[:3])
        raise DtkError(f"no records in {names}; check the contents and --format")


def read_trees(
    inputs: Inputs,
    *,
    format: str = "auto",
    encoding: str | None = None,
    raw_labels: bool = False,
    column: str | Sequence[str] | None = None,
    header: int | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
) -> list[Tree]:
    """The trees in files, folders or globs, normalised unless ``raw_labels``. CoNLL has dependency trees."""
    options = _options(
        format, encoding, raw_labels, column, header=header, delimiter=delimiter, quoting=quoting
    )
    listing = _list_and_warn(inputs, replace(options, prefers_trees=True))
    for source in listing.sources:
        if source.kind != "tree" and source.format in ("conll", "conllu"):
            raise DtkError(
                f"{source.name}: holds tagged sentences with no heads, not trees; use read_sentences, "
                "or give the columns of CoNLL-U with HEAD and DEPREL filled in"
            )
        if source.kind != "tree":
            held = KIND_NAMES[source.kind]
            raise DtkError(
                f"{source.name}: holds {held}, not trees; use read_sentences, "
                "or set format='trees' or column= to where the trees are"
            )
    return [record.value for _, record in read_records(listing, options) if isinstance(record.value, Tree)]


def read_sentences(
    inputs: Inputs,
    *,
    format: str = "auto",
    encoding: str | None = None,
    raw_labels: bool = False,
    column: str | Sequence[str] | None = None,
    header: int | None = None,
    delimiter: str | None = None,
    quoting: str | None = None,
) -> list[list[tuple[str, str]] | list[str] | str]:
    """Each sentence as (word, tag) pairs, as untagged words, or as raw text. Trees give their words."""
    options = _options(
        format, encoding, raw_labels, column, header=header, delimiter=delimiter, quoting=quoting
    )
    values = (record.value for _, record in read_records(_list_and_warn(inputs, options), options))
    return [
        value.pos() if isinstance(value, Tree) else value.pairs() if isinstance(value, Sentence) else value
        for value in values
    ]


def _options(
    format: str, encoding: str | None, raw_labels: bool, column: str | Sequence[str] | None, **csv: Any
) -> ReadOptions:
    columns = [column] if isinstance(column, str | int) else column or []
    return ReadOptions(format, encoding, raw_labels, tuple(map(str, columns)), **csv)


def _list_and_warn(inputs: Inputs, options: ReadOptions) -> Listing:
    listing = find_sources(as_paths(inputs), options)
    listing.warn_of_skipped(stacklevel=3)
    return listing
