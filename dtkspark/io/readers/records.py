"""What a reader yields."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree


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
