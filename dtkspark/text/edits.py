"""A text that has been changed, and that knows where each of its characters stood in the original."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Edit = tuple[int, int, str]
"""The start and end of a stretch, and the text to put in its place."""
Rule = Callable[[str], Iterable[Edit]]
"""Gives the edits of a text in order. They do not overlap."""


class Edited:
    __slots__ = ("_rounds", "text")

    def __init__(self, text: str) -> None:
        self.text = text
        self._rounds: list[list[tuple[int, int, int, int]]] = []

    @property
    def is_changed(self) -> bool:
        return bool(self._rounds)

    def apply(self, rule: Rule) -> bool:
        """Make the rule's edits, and say whether there were any."""
        pieces: list[str] = []
        text, moves, done, size = self.text, [(0, 0, 0, 0)], 0, 0
        for start, end, new in rule(text):
            pieces += (text[done:start], new)
            size += start - done + len(new)
            moves.append((size - len(new), size, start, end))
            done = end
        if pieces:
            self.text = "".join(pieces) + text[done:]
            self._rounds.append(moves)
        return bool(pieces)

    def places(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Where these stretches, none of them empty, were in the original.

        A character that an edit put in has the place of all that the edit took out.
        """
        for moves in reversed(self._rounds):
            new_starts, new_ends, old_starts, old_ends = np.array(moves, np.int64).T
            shifts = old_ends - new_ends
            first, last = (new_starts.searchsorted(at, "right") - 1 for at in (starts, ends - 1))
            starts = np.where(starts < new_ends[first], old_starts[first], starts + shifts[first])
            ends = np.where(ends <= new_ends[last], old_ends[last], ends + shifts[last])
        return starts, ends


def replacing(pattern: re.Pattern[str] | Any, new: str | Callable[[str], str]) -> Rule:
    """The rule that replaces each match of a pattern by a text, or by a function of the match's text."""

    def rule(text: str) -> Iterator[Edit]:
        for found in pattern.finditer(text):
            replacement = new if isinstance(new, str) else new(found[0])
            if replacement != found[0]:
                yield found.start(), found.end(), replacement

    return rule
