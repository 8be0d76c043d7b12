"""What a reader yields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from dtkspark.corpus.tree import Tree


@dataclass(slots=True)
class Sentence:
    """Words and their tags, of equal length."""

    words: list[str]
    tags: list[str]

    @classmethod
    def of(cls, tree: Tree) -> Sentence:
        """The tagged words of a tree."""
        pairs = tree.pos()
        return cls([word for word, _ in pairs], [tag for _, tag in pairs])

    def pairs(self) -> list[tuple[str, str]]:
        return list(zip(self.words, self.tags, strict=True))


@dataclass(slots=True)
class Record:
    """One tree, tagged sentence or piece of raw text."""

    offset: int
    """Orders and identifies the record within its file, however the file was split."""
    line: int
    """Line ends between the start of the split and the record."""
    value: Tree | Sentence | str
    kept: tuple[Any, ...] = ()


@dataclass(slots=True)
class Reject:
    """A record that could not be used. ``offset`` and ``line`` are as in ``Record``."""

    offset: int
    line: int
    reason: str
    text: str
