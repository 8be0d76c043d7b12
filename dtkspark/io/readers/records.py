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
POSITION_BITS = 21
"""A folder's ``offset`` for a sentence of a document is ``document's offset · 2^21 + position``."""


class Document(list[Any]):
    """The sentences of a document that needs no splitting."""


@dataclass(slots=True, repr=False, eq=False)
class StoredTree(Tree):
    """A tree from a tree folder, with what was known when it was parsed."""

    sentence: str
    text_start: int
    """Where the text of its ``origin`` starts in its document."""
    facts: tuple[int, int, float | None]
    """Its characters, unfamiliar characters and confidence. A tree that was given has no confidence."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and (self.labels, self.arities) == (other.labels, other.arities)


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
    source: str | None = None
    """For a record of a tree folder, the file that was parsed. ``offset`` is then a place in that."""


@dataclass(slots=True)
class Reject:
    """A record that could not be used. ``offset`` and ``line`` are as in ``Record``."""

    offset: int
    line: int
    reason: str
    text: str
    kept: tuple[Any, ...] = ()
    position: int | None = None


Items = Iterator[Record | Reject]
