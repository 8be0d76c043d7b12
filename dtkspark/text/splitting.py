"""What both sentence splitters share: they judge clean text, and their sentences keep its own spelling."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from dtkspark.text.cleaning import FOR_SPLITTING
from dtkspark.text.wrapping import passages


class Splitter(ABC):
    @abstractmethod
    def cuts(self, text: str) -> list[int]:
        """The places, in order, at which one sentence of a clean passage ends and the next may start."""

    def split(self, document: str) -> list[str]:
        """The sentences, each on one line. A blank line always ends one."""
        sentences: list[str] = []
        is_clean = not FOR_SPLITTING.steps_due(document)
        for text in passages(document, is_clean):
            if not is_clean and FOR_SPLITTING.steps_due(text):
                sentences += [text[start:end] for start, end in self.spans(text)]
                continue
            start = 0
            for cut in self.cuts(text):
                if sentence := text[start:cut].strip():
                    sentences.append(sentence)
                start = cut
            if sentence := text[start:].strip():
                sentences.append(sentence)
        return sentences

    def spans(self, passage: str) -> list[tuple[int, int]]:
        """The start and end of each sentence of a passage."""
        edited = FOR_SPLITTING.clean(passage)
        text = edited.text
        spans = list(_stripped(text, pairwise(self._bounds(text))))
        if not (edited.is_changed and spans):
            return spans
        # A sentence takes in the marks that were cleaned from its edges, so it reaches to its neighbours.
        starts, ends = np.array(spans, np.int64).T
        starts = np.where(starts > 0, edited.places(np.maximum(starts - 1, 0), np.maximum(starts, 1))[1], 0)
        ends = np.where(ends < len(text), edited.places(ends, ends + 1)[0], len(passage))
        starts[1:] = np.maximum(starts[1:], ends[:-1])
        return list(_stripped(passage, zip(starts.tolist(), ends.tolist(), strict=True)))

    def _bounds(self, text: str) -> list[int]:
        """Cleaning leaves a line end for a tag such as ``<p>``, and no sentence crosses one."""
        bounds, first = [], 0
        for block in text.split("\n"):
            bounds += [first, *(first + cut for cut in self.cuts(block))]
            first += len(block) + 1
        return [*bounds, len(text)]


def _stripped(text: str, spans: Iterator[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    for start, end in spans:
        if piece := text[start:end].lstrip():
            start = end - len(piece)
            yield start, start + len(piece.rstrip())
