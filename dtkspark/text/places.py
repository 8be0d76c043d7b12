"""Sentences that know where they stand in their document, although its lines have been joined."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np

from dtkspark.text import wrapping
from dtkspark.text.edits import Ints
from dtkspark.text.splitting import Splitter
from dtkspark.text.tokens import Tokens

_SPACES = re.compile(r"\s*")


class Paragraph(str):
    """A paragraph of a file, with each passage on one line and a blank line between two."""

    passages: list[str]
    """As the file has them. One line end stands between two."""

    @property
    def written(self) -> str:
        return "\n".join(self.passages)

    def positions(self) -> Ints:
        """Where each of its characters is in ``written``."""
        anchors, at, first = [], 0, 0
        for passage in self.passages:
            if text := wrapping.join_lines(lines := passage.split("\n")):
                ends = [first + end - 1 for end in accumulate(len(line) + 1 for line in lines)]
                anchors += [(at + own, place) for own, place in wrapping.line_starts(text, lines, ends)]
                at += len(text) + len("\n\n")
            first += len(passage) + 1
        return _positions(len(self), anchors)


class PlacedSentence(str):
    """A sentence as ``split`` gives it. Its document has it as ``written``, from ``start`` on."""

    __slots__ = ("positions", "start", "written")

    written: str
    start: int
    positions: Ints | None
    """Where each character is in the document, unless they stand in a row from ``start``."""


def placed_sentences(document: str, splitter: Splitter) -> list[PlacedSentence]:
    written = document.written if isinstance(document, Paragraph) else document
    # Joining lines mostly just makes a space of each line end, which moves nothing.
    spaced, sentences, end = written.replace("\n", " "), [], 0
    for text in splitter.split(document):
        start = _SPACES.match(spaced, end).end()  # type: ignore[union-attr]
        if not spaced.startswith(text, start):
            return list(_placed_by_line(document, written, splitter))
        end = start + len(text)
        sentences.append(_placed(text, written[start:end], start, None))
    return sentences


def in_documents(sentences: Sequence[str], tokens: Tokens) -> tuple[Ints, Ints]:
    """The starts and ends of the sentences' tokens in their documents. A plain string is its own document."""
    assert tokens.starts is not None and tokens.ends is not None
    shifts, bounds = text_starts(sentences).repeat(tokens.lengths), tokens.bounds
    starts, ends = tokens.starts + shifts, tokens.ends + shifts
    for row, sentence in enumerate(sentences):
        if isinstance(sentence, PlacedSentence) and sentence.positions is not None:
            own = slice(bounds[row], bounds[row + 1])
            starts[own] = sentence.positions[tokens.starts[own]]
            ends[own] = sentence.positions[tokens.ends[own] - 1] + 1
    return starts, ends


def text_starts(sentences: Sequence[str]) -> Ints:
    """Where each sentence starts in its document."""
    return np.array([getattr(sentence, "start", 0) for sentence in sentences], np.int64)


def _placed_by_line(document: str, written: str, splitter: Splitter) -> Iterator[PlacedSentence]:
    in_file = document.positions() if isinstance(document, Paragraph) else None
    for passage, anchors in wrapping.placed_passages(document):
        positions = _positions(len(passage), anchors)
        for first, end in splitter.spans(passage):
            own = positions[first:end] if in_file is None else in_file[positions[first:end]]
            yield _placed(passage[first:end], written[own[0] : own[-1] + 1], int(own[0]), own)


def _placed(text: str, written: str, start: int, positions: Ints | None) -> PlacedSentence:
    sentence = PlacedSentence(text)
    sentence.written, sentence.start, sentence.positions = written, start, positions
    return sentence


def _positions(length: int, anchors: list[tuple[int, int]]) -> Ints:
    """An anchor has a line's start in a text and in its original. The line's other characters follow it."""
    own, original = np.array(anchors, np.int64).T
    return np.arange(length) + (original - own)[own.searchsorted(np.arange(length), "right") - 1]
