"""A tree folder: the layout of a vector folder, with a row for each sentence and its tree."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.errors import RecordError
from dtkspark.garbage import not_collecting
from dtkspark.io.folders.checksums import read_parquet
from dtkspark.io.folders.vector_folder import (
    EMPTY_DOCUMENTS,
    MANIFEST,
    PART,
    TREES_FORMAT,
    holds,
    read_manifest,
)
from dtkspark.io.location import PathLike, locate
from dtkspark.io.readers.records import StoredTree
from dtkspark.syntax.flat_brackets import read_flat_brackets
from dtkspark.syntax.items import evenly_spaced
from dtkspark.syntax.origin import origins
from dtkspark.syntax.tree import WORD

SENTENCE_FIELDS = (
    pa.field("tree", pa.string()),
    pa.field("starts", pa.list_(pa.int32())),
    pa.field("ends", pa.list_(pa.int32())),
    pa.field("text_start", pa.int32()),
    pa.field("written", pa.string()),
    pa.field("characters", pa.int32()),
    pa.field("unfamiliar_characters", pa.int32()),
    pa.field("confidence", pa.float64()),
)
TREE_FIELDS = (pa.field("document", pa.int64()), *SENTENCE_FIELDS)
PREVIOUS = pa.field("_previous_source", pa.string()), pa.field("_previous_document", pa.int64())
"""For an empty document, the last one before it that has a sentence."""
_FACTS = "characters", "unfamiliar_characters", "confidence"
_INPUTS_ASKED = 16


@lru_cache(maxsize=1)
def _manifest(folder: str, run: str) -> dict[str, Any] | None:
    """A part's name ends in that of the run that wrote it, so what is remembered cannot go stale."""
    return trees_manifest(folder)


def trees_manifest(folder: PathLike) -> dict[str, Any] | None:
    """None unless it is a tree folder."""
    location = locate(folder)
    is_ours = location.is_folder() and (location / MANIFEST).exists() and holds(location, TREES_FORMAT)
    return read_manifest(location) if is_ours else None


def manifest_beside(file: str) -> dict[str, Any] | None:
    """That of the tree folder of which this file is a part, if it is one."""
    folder, _, name = file.rpartition("/")
    return _manifest(folder or "/", name.rpartition("-")[2]) if PART.fullmatch(name) else None


def parsers_of(inputs: Sequence[str]) -> list[dict[str, str]]:
    """The name and checksum of the model of each tree folder among a command's inputs."""
    manifests = (
        manifest_beside(each) or trees_manifest(each) for each in evenly_spaced(inputs, _INPUTS_ASKED)
    )
    return [manifest["model"] for manifest in manifests if manifest]


def is_first_part(part: str) -> bool:
    manifest = manifest_beside(part)
    return manifest is not None and part.endswith(manifest["parts"][0]["name"])


def empty_documents(part: str) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
    """Those of this part's whole folder, by their ``PREVIOUS``."""
    found: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    if EMPTY_DOCUMENTS in (manifest_beside(part) or {}).get("extras", ()):
        for row in read_parquet(locate(part).parent / EMPTY_DOCUMENTS).to_pylist():
            found.setdefault(tuple(row[field.name] for field in PREVIOUS), []).append(row)
    return found


def trees_in(sentences: pa.Table) -> list[StoredTree]:
    """From the columns ``text`` and ``SENTENCE_FIELDS``. Raises RecordError."""
    needed = [sentences[name].combine_chunks() for name in ("tree", "text", "text_start", "starts", "ends")]
    if any(column.null_count for column in needed):
        raise RecordError("a parsed sentence lacks its tree, its text or its places; parse the text again")
    brackets, texts, text_starts, *places = needed
    numbers, distinct, arities, ends = read_flat_brackets(brackets)
    lengths = np.diff((arities == WORD).cumsum()[ends - 1], prepend=0)
    if not all(np.array_equal(pc.list_value_length(each), lengths) for each in places):
        raise RecordError("a tree has other words than its places; parse the text again")
    shifts, written = text_starts.to_numpy().repeat(lengths), pc.coalesce(sentences["written"], texts)
    placed = origins(written.to_pylist(), lengths, *(each.flatten().to_numpy() - shifts for each in places))
    labels, sizes = np.array(distinct, object)[numbers].tolist(), arities.tolist()
    nodes = starmap(slice, pairwise([0, *ends.tolist()]))
    facts = zip(*(sentences[name].to_pylist() for name in _FACTS), strict=True)
    rows = zip(nodes, placed, texts.to_pylist(), text_starts.to_pylist(), facts, strict=True)
    with not_collecting():
        return [
            StoredTree(labels[own], sizes[own], text, start, known, origin=origin)
            for own, origin, text, start, known in rows
        ]
