"""The parts of a tree folder. A record has the file and the offset of the text that was parsed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.folders.checksums import VerifiedFile
from dtkspark.io.readers.formats import parquet
from dtkspark.io.readers.formats.tabular import Row, kept_values
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import POSITION_BITS, Document, Items, Record, StoredTree
from dtkspark.io.readers.streams import open_file
from dtkspark.io.tree_folder.format import (
    SENTENCE_FIELDS,
    empty_documents,
    is_first_part,
    manifest_beside,
    trees_in,
)

STYLE = "stored"
_COLUMNS = (*(field.name for field in SENTENCE_FIELDS), "source", "offset", "text")
_TREES_AT_ONCE = 512


def sniff(source: Source, file: Any, options: ReadOptions) -> Source | None:
    """None unless the file is a part of a tree folder, and the user has not asked for another column."""
    wants_trees = options.column in ((), ("tree",)) and options.read_as in (None, "trees")
    if not (wants_trees and (manifest := manifest_beside(source.name))):
        return None
    # Its length is that of its text, so that a folder is a small input if that was.
    source = parquet.sniff(source, file, replace(options, column=("text",), keep=("text",), read_as="text"))
    kept = [field for field in source.layout.types if field.name in manifest["kept"]]
    header = tuple(field.name for field in kept)
    layout = replace(source.layout, style=STYLE, columns=_COLUMNS, header=header, types=tuple(kept))
    return replace(source, layout=layout)


def with_their_kept(keep: Sequence[str], sources: Sequence[Source]) -> list[str]:
    """The columns that the user keeps, and then those that every input kept when it was parsed."""
    headers = [source.layout.header if source.layout.style == STYLE else () for source in sources]
    own = [name for name in headers[0] if all(name in header for header in headers)]
    stored = {name.lower() for name in own}
    prefixed = {name.removeprefix("input_") for name in stored} - stored
    # A column such as ``source`` got a prefix when it was kept, and the user may still call it by its name.
    asked = [f"input_{name}" if name.lower() in prefixed else name for name in keep]
    named = {name.lower() for name in asked}
    return [*asked, *(name for name in own if name.lower() not in named)]


def original_names(source: Source) -> list[str]:
    """Its records' sources: its own name, or for a part the names of the files that were parsed."""
    if source.layout.style != STYLE:
        return [source.name]
    with open_file(source.name, source.size) as file:
        names = VerifiedFile(file, read_dictionary=["source"]).read(["source"])["source"].unique()
    return [
        *names.to_pylist(),
        *(row["source"] for rows in empty_documents(source.name).values() for row in rows),
    ]


def is_table(source: Source) -> bool:
    """Whether it marks its documents, by rows or by ``# newdoc``, or did so before it was parsed."""
    manifest = manifest_beside(source.name) if source.layout.style == STYLE else None
    return bool(
        manifest["from_tables"] if manifest else source.layout.columns or source.layout.style == "newdoc"
    )


def read(source: Source, start: int, end: int, options: ReadOptions) -> Items:
    """Each sentence, or each document that starts in these rows. No document spans two parts."""
    empty = empty_documents(source.name) if options.documents and options.keeps_empty else {}
    kept = source.layout.kept

    def empty_after(key: tuple[Any, ...], line: int) -> Iterator[Record]:
        for row in empty.get(key, ()):
            yield Record(row["document"], line, Document(), kept_values(row, kept), source=row["source"])

    if empty and start == 0 and is_first_part(source.name):
        yield from empty_after((None, None), 0)
    for line, row, trees in _groups(source, start, end, options.documents):
        offset, position = divmod(row["offset"], 2**POSITION_BITS)
        value, place = (trees, None) if options.documents else (trees[0], position)
        yield Record(offset, line, value, kept_values(row, kept), 0, place, row["source"])
        yield from empty_after((row["source"], offset), line)


def _sentences(source: Source, start: int, end: int) -> Iterator[tuple[Row, StoredTree]]:
    """Each tree, with its place and its kept columns."""
    names = ["source", "offset", *(kept.column for kept in source.layout.kept if kept.column)]
    for columns in parquet.batches(source, start, end):
        for batch in pa.table(columns).to_batches(_TREES_AT_ONCE):
            rows = parquet.rows_in({name: batch[name] for name in names}, ())
            try:
                yield from zip(rows, trees_in(pa.table(batch)), strict=True)
            except RecordError as error:
                raise DtkError(error.reason, place=source.name) from None


def _groups(source: Source, start: int, end: int, as_documents: bool) -> Iterator[tuple[int, Row, Document]]:
    """For each record: the number of the split's rows before it, its first row, and its trees."""
    group: tuple[int, Row, Document] | None = None
    for line, (row, tree) in enumerate(
        _sentences(source, start, source.layout.rows if as_documents else end)
    ):
        if not as_documents or row["offset"] % 2**POSITION_BITS == 0 or start + line == 0:
            if group:
                yield group
            if start + line >= end:
                return
            group = line, row, Document()
        if group:
            group[-1].append(tree)
    if group:
        yield group
