"""The parts of a tree folder. A record has the file and the offset of the text that was parsed."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dtkspark.errors import RecordError
from dtkspark.io.folders.checksums import VerifiedFile, read_parquet
from dtkspark.io.folders.tree_folder import PREVIOUS, SENTENCE_FIELDS, manifest_beside
from dtkspark.io.folders.vector_folder import EMPTY_DOCUMENTS
from dtkspark.io.location import locate
from dtkspark.io.readers.formats import parquet
from dtkspark.io.readers.formats.tabular import Row, kept_values
from dtkspark.io.readers.layout import Source
from dtkspark.io.readers.lines import reject
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import POSITION_BITS, Document, Items, Record, StoredTree
from dtkspark.io.readers.streams import open_file
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.origin import Origin
from dtkspark.syntax.tree import WORD

STYLE = "stored"
_COLUMNS = (*(field.name for field in SENTENCE_FIELDS), "source", "offset", "text")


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
    named = {name.lower() for name in keep}
    own = [name for name in headers[0] if all(name in header for header in headers)]
    return [*keep, *(name for name in own if name.lower() not in named)]


def original_names(source: Source) -> list[str]:
    """Its records' sources: its own name, or for a part the names of the files that were parsed."""
    if source.layout.style != STYLE:
        return [source.name]
    with open_file(source.name, source.size) as file:
        names = VerifiedFile(file, read_dictionary=["source"]).read(["source"])["source"].unique()
    return [
        *names.to_pylist(),
        *(row["source"] for rows in _empty_documents(source).values() for row in rows),
    ]


def is_table(source: Source) -> bool:
    """Whether it marks its documents, by rows or by ``# newdoc``, or did so before it was parsed."""
    manifest = manifest_beside(source.name) if source.layout.style == STYLE else None
    return bool(
        manifest["from_tables"] if manifest else source.layout.columns or source.layout.style == "newdoc"
    )


def read(source: Source, start: int, end: int, options: ReadOptions) -> Items:
    """Each sentence, or each document that starts in these rows. No document spans two parts."""
    empty = _empty_documents(source) if options.documents and options.keeps_empty else {}
    kept = source.layout.kept

    def empty_after(key: tuple[Any, ...], line: int) -> Iterator[Record]:
        for row in empty.get(key, ()):
            yield Record(row["document"], line, Document(), kept_values(row, kept), source=row["source"])

    if empty and start == 0 and source.name.endswith(_manifest(source)["parts"][0]["name"]):
        yield from empty_after((None, None), 0)
    for line, rows in _groups(source, start, end, options.documents):
        offset, position = divmod(rows[0]["offset"], 2**POSITION_BITS)
        try:
            trees = list(map(stored_tree, rows))
        except RecordError as error:
            yield reject(start + line, line, error, rows[0]["text"] or "")
        else:
            value, place = (Document(trees), None) if options.documents else (trees[0], position)
            yield Record(offset, line, value, kept_values(rows[0], kept), 0, place, rows[0]["source"])
        yield from empty_after((rows[0]["source"], offset), line)


def stored_tree(row: Row) -> StoredTree:
    """From ``text`` and the ``SENTENCE_FIELDS``. Raises RecordError."""
    if any(row[name] is None for name in ("tree", "text", "starts", "ends", "text_start")):
        raise RecordError("a parsed sentence lacks its tree, its text or its places; parse the text again")
    tree, start = parse_tree(row["tree"]), row["text_start"]
    if not len(row["starts"]) == len(row["ends"]) == tree.arities.count(WORD):
        raise RecordError("a tree has other words than its places; parse the text again")
    places = (np.array([row["starts"], row["ends"]], "<i4") - start).T.tobytes()
    facts = row["characters"], row["unfamiliar_characters"], row["confidence"]
    origin = Origin(row["written"] or row["text"], places)
    return StoredTree(tree.labels, tree.arities, row["text"], start, facts, origin=origin)


def _groups(source: Source, start: int, end: int, as_documents: bool) -> Iterator[tuple[int, list[Row]]]:
    """The rows of each record, with the number of the split's rows before them."""
    first, group = 0, list[Row]()
    for line, row in enumerate(parquet.rows(source, start, source.layout.rows if as_documents else end)):
        if not as_documents or row["offset"] % 2**POSITION_BITS == 0 or start + line == 0:
            if group:
                yield first, group
            if start + line >= end:
                return
            first, group = line, [row]
        elif group:
            group.append(row)
    if group:
        yield first, group


def _manifest(source: Source) -> dict[str, Any]:
    return manifest_beside(source.name) or {}


def _empty_documents(source: Source) -> dict[tuple[Any, ...], list[Row]]:
    """Those of the whole folder, by their ``PREVIOUS``."""
    found: dict[tuple[Any, ...], list[Row]] = {}
    if EMPTY_DOCUMENTS in _manifest(source).get("extras", ()):
        for row in read_parquet(locate(source.name).parent / EMPTY_DOCUMENTS).to_pylist():
            found.setdefault(tuple(row[field.name] for field in PREVIOUS), []).append(row)
    return found
