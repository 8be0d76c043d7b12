"""A tree folder: the layout of a vector folder, with a row for each sentence and its tree."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from dtkspark.io.folders.vector_folder import MANIFEST, PART, TREES_FORMAT, holds, read_manifest
from dtkspark.io.location import PathLike, locate
from dtkspark.syntax.items import evenly_spaced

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
_INPUTS_ASKED = 16


@lru_cache(maxsize=1)
def _manifest(folder: str, run: str) -> dict[str, Any] | None:
    """A part's name ends in that of the run that wrote it, so what is remembered cannot go stale."""
    return _trees_manifest(folder)


def _trees_manifest(folder: PathLike) -> dict[str, Any] | None:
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
        manifest_beside(each) or _trees_manifest(each) for each in evenly_spaced(inputs, _INPUTS_ASKED)
    )
    return [manifest["model"] for manifest in manifests if manifest]
