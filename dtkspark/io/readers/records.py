"""What a reader yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

Value = Tree | Sentence | list[str] | str
"""A tree, a tagged sentence, the words of a sentence, or raw text."""
KIND_NAMES = {
    "tree": "trees",
    "sentence": "tagged sentences",
    "words": "words with no tags",
    "text": "raw text",
}


@dataclass(slots=True)
class Record:
    """One value with its place. Readers make it, and it crosses the whole pipeline."""

    offset: int
    """Orders and identifies the record within its file, however the file was split."""
    line: int
    """Line ends between the start of the split and the record."""
    value: Value
    kept: tuple[Any, ...] = ()
    split: int = 0
    """Which of its task's splits it came from."""
    position: int | None = None
    """A sentence's number in its document. ``offset`` and ``line`` are then the document's."""


@dataclass(slots=True)
class Reject:
    """A record that could not be used. ``offset`` and ``line`` are as in ``Record``."""

    offset: int
    line: int
    reason: str
    text: str


Items = Iterator[Record | Reject]
