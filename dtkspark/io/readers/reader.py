"""Read records: from one split on a worker, or from whole inputs in this process."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from dtkspark.errors import DtkError, RecordError, naming_arguments
from dtkspark.io.location import PathLike, as_paths
from dtkspark.io.readers.detect import LINE_FORMATS
from dtkspark.io.readers.formats import parquet, whole_files
from dtkspark.io.readers.formats.tabular import row_reader
from dtkspark.io.readers.layout import LayoutError
from dtkspark.io.readers.lines import Lines, reject
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import KIND_NAMES, Items, Record
from dtkspark.io.readers.sources import Listing, Source, find_sources
from dtkspark.io.readers.splits import Split, whole
from dtkspark.io.tree_folder import stored_trees
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

Inputs = PathLike | Sequence[PathLike]
Pairs = list[tuple[str, str]]


class Settings(TypedDict, total=False):
    """The keyword arguments of ``read_trees`` and ``read_sentences``, which are the flags of those names."""

    format: str
    encoding: str | None
    raw_labels: bool
    column: str | int | Sequence[str | int] | None
    header: int | None
    delimiter: str | None
    quoting: str | None
    sheet: str | None
    read_as: str | None


class SplitReader:
    """The records and rejects of one split. They do not depend on how the file was cut."""

    def __init__(self, split: Split, options: ReadOptions) -> None:
        self.split, self.options = split, options
        self.lines = Lines(split.source, split.start, split.end)

    def __iter__(self) -> Items:
        if self.split.source.layout.style == stored_trees.STYLE:
            return stored_trees.read(self.split.source, self.split.start, self.split.end, self.options)
        return self._row_items() if self.split.source.layout.rows else self._line_items()

    def _line_items(self) -> Items:
        source = self.split.source
        constants = () if source.layout.columns else tuple(kept.constant for kept in source.layout.kept)
        try:
            for item in LINE_FORMATS[source.format].read(self.lines, self.options):
                yield replace(item, kept=constants) if constants else item
        except LayoutError as error:
            raise DtkError(f"{self.where(error.args[1])}: {error.args[0]}; give it separately") from None

    def _row_items(self) -> Items:
        source, start, end = self.split.source, self.split.start, self.split.end
        read_row = row_reader(source.layout, self.options)
        rows = parquet.rows if source.format == "parquet" else whole_files.rows
        for line, row in enumerate(rows(source, start, end)):
            try:
                if row or source.format == "json":
                    yield Record(start + line, line, *read_row(row))
            except RecordError as error:
                yield reject(start + line, line, error, str(row.get(source.layout.columns[0]) or ""))

    @property
    def line_count(self) -> int:
        """The lines or rows that start in this split. Known once it has been read."""
        return self.split.end - self.split.start if self.split.source.layout.rows else self.lines.count

    def where(self, line: int) -> str:
        """The place of an item's ``line`` in its file. This reads the file up to the split."""
        source, start = self.split.source, self.split.start
        if source.layout.rows:
            return f"{source.name}, {'paragraph' if source.format == 'docx' else 'row'} {start + line + 1}"
        earlier = sum(1 for _ in Lines(source, 0, start).owned())
        return f"{source.name}, line {earlier + line + 1}"


def read_records(
    inputs: Inputs | Listing, options: ReadOptions, on_reject: Callable[[str], None] | None = None
) -> Iterator[tuple[Source, Record]]:
    """Every record in input order. A bad one is an error, unless ``on_reject`` takes its message."""
    listing = inputs if isinstance(inputs, Listing) else find_sources(as_paths(inputs), options)
    found = False
    for source in listing.sources:
        for item in (reader := SplitReader(whole(source), options)):
            if isinstance(item, Record):
                found = True
                yield source, item
            elif on_reject is None:
                raise DtkError(f"{reader.where(item.line)}: {item.reason}")
            else:
                on_reject(f"{reader.where(item.line)}: {item.reason}")
    if not found:
        names = ", ".join(f"{source.name} (read as {source.format})" for source in listing.sources[:3])
        raise DtkError(f"no records in {names}; check the contents and --format")


@naming_arguments()
def read_trees(inputs: Inputs, **settings: Unpack[Settings]) -> list[Tree]:
    """The trees in files, folders or globs, normalised unless ``raw_labels``. CoNLL has dependency trees."""
    listing, options = _listed(inputs, settings, prefers_trees=True)
    for source in listing.sources:
        if source.kind != "tree":
            held = KIND_NAMES[source.kind] + (" with no heads" if source.format.startswith("conll") else "")
            raise DtkError(f"{source.name}: holds {held}, not trees; use read_sentences, or format=")
    return [record.value for _, record in read_records(listing, options) if isinstance(record.value, Tree)]


@naming_arguments()
def read_sentences(inputs: Inputs, **settings: Unpack[Settings]) -> list[Pairs | list[str] | str]:
    """Each sentence as (word, tag) pairs, as untagged words, or as raw text. Trees give their words."""
    values = (record.value for _, record in read_records(*_listed(inputs, settings, prefers_trees=False)))
    return [
        value.pos() if isinstance(value, Tree) else value.pairs() if isinstance(value, Sentence) else value
        for value in values
    ]


def _listed(inputs: Inputs, settings: Settings, prefers_trees: bool) -> tuple[Listing, ReadOptions]:
    if unknown := settings.keys() - Settings.__annotations__:
        raise TypeError(f"no argument {min(unknown)!r}; choose from {', '.join(Settings.__annotations__)}")
    column = settings.get("column")
    names = tuple(map(str, [column] if isinstance(column, str | int) else column or []))
    given: dict[str, Any] = {**settings, "column": names}
    options = ReadOptions(**given, prefers_trees=prefers_trees)
    listing = find_sources(as_paths(inputs), options)
    listing.warn_of_skipped(stacklevel=4)
    return listing, options
