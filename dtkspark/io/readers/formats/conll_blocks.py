"""Read the plain sentences of CoNLL a block at a time, with no Python for each row.

A split is cut at empty lines into smaller splits. A sentence with anything unusual in it, and so every bad
one, is left to the reader that goes row by row, as are both ends of the split.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dtkspark.io.readers.formats import conll_rows
from dtkspark.io.readers.layout import Layout, LayoutError
from dtkspark.io.readers.lines import Lines
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.io.readers.streams import BLOCK_BYTES, read_blocks
from dtkspark.messages import limits
from dtkspark.syntax.sentence import TaggedLine

CHUNK_BYTES = 2**19
FEWEST_BYTES = 2**13
"""Less than this is quicker to read row by row."""
_TAB, _LF, _CR, _SPACE = b"\t\n\r "
_NUMBERED_ROWS = 1000
_HEADER_WORD = rf"(?i)^(?:{'|'.join(conll_rows.HEADER_WORDS)})\s$"
_ODD_COMMENT = r"(?i)^#[^a-z]*global\.|\tSENT\t"
_INDICES = {each: pa.array([f"{n}{each}" for n in range(_NUMBERED_ROWS)] + [""]) for each in "\t "}


class _Paragraphs(NamedTuple):
    """Paragraph i lies between the empty lines i and i + 1."""

    gaps: list[int]
    """The offset of each empty line."""
    lengths: Any
    """The number of lines from each empty line to the next."""
    is_plain: Any
    first_rows: Any
    """For each plain one: its first word's line, counted from the paragraph's empty line."""
    offsets: Any
    sentences: list[str]


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    storage = lines.source.storage
    if lines.source.length < FEWEST_BYTES or not (storage.transcoded or storage.encoding == "utf-8"):
        return conll_rows.read(lines, options)
    return chain.from_iterable(_runs(lines, options))


def _runs(lines: Lines, options: ReadOptions) -> Iterator[Iterable[Record | Reject]]:
    """Each run must be used up before the next is asked for, since that moves ``lines.count``."""
    start, lines.count = lines.start, 0
    # Like Lines, it starts a byte early, and so always inside a line that is not its own.
    origin = max(start - 1, 0)
    blocks, data = read_blocks(lines.source, origin), b""

    def by_rows(start: int, end: int, more: Iterable[bytes] = ()) -> Iterator[Record | Reject]:
        stop = len(data) if end == lines.end else end - origin + 2
        firsts = range(max(start - 1, 0) - origin, stop, BLOCK_BYTES)
        held = (data[first : min(first + BLOCK_BYTES, stop)] for first in firsts)
        return _shifted(Lines(lines.source, start, end, chain(held, more)), lines, options)

    while fresh := _take(blocks, min(CHUNK_BYTES, lines.end - origin - len(data))):
        data += fresh
        found = _paragraphs(data[: max(lines.end - origin, 0)], origin, lines.source.layout)
        if found is None:
            break
        if start < found.gaps[0]:
            yield by_rows(start, found.gaps[0])
        edges = [0, *(np.flatnonzero(np.diff(found.is_plain)) + 1).tolist(), len(found.is_plain)]
        done = 0
        for first, end in pairwise(edges):
            if not found.is_plain[first]:
                yield by_rows(found.gaps[first], found.gaps[end])
                continue
            own, lengths = slice(done, done := done + end - first), found.lengths[first:end]
            numbers = lines.count + lengths.cumsum() - lengths + found.first_rows[own]
            sentences = map(TaggedLine, found.sentences[own], repeat("\t"))
            yield map(Record, found.offsets[own].tolist(), numbers.tolist(), sentences)
            lines.count += int(lengths.sum())
        start = found.gaps[-1]
        data, origin = data[start - 1 - origin :], start - 1
    yield by_rows(start, lines.end, blocks)


def _take(blocks: Iterator[bytes], wanted: int) -> bytes:
    taken, size = [], 0
    while size < wanted and (block := next(blocks, None)) is not None:
        taken.append(block)
        size += len(block)
    return b"".join(taken)


def _shifted(part: Lines, whole: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    """The items of a part of a split, with the line numbers of the whole."""
    try:
        for item in conll_rows.read(part, options):
            item.line += whole.count
            yield item
    except LayoutError as error:
        error.line += whole.count
        raise
    whole.count += part.count


def _paragraphs(data: bytes, origin: int, layout: Layout) -> _Paragraphs | None:
    """None if the data has no whole paragraph."""
    data = data[: data.rfind(b"\n") + 1]
    if len(data) < max(FEWEST_BYTES, 1):
        return None
    rows = _Rows(data.replace(b"\r\n", b"\n") if b"\r" in data else data, layout)
    gaps = np.flatnonzero(rows.is_empty[1:]) + 1
    if len(gaps) < 2:
        return None
    is_crlf = len(rows.text) < len(data)
    starts = (
        np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == _LF) + 1) if is_crlf else rows.starts
    )
    lengths = np.diff(gaps)
    is_plain, first_rows, sentences = np.zeros(len(lengths), bool), gaps[:0], list[str]()
    if rows.is_utf8(gaps[0]):
        is_plain, first_rows, sentences = rows.sentences(gaps, np.diff(starts[gaps]))
    offsets, first_rows = starts[first_rows] + origin, first_rows - gaps[:-1][is_plain]
    return _Paragraphs((starts[gaps] + origin).tolist(), lengths, is_plain, first_rows, offsets, sentences)


class _Rows:
    """Whole lines, cut into fields. A field includes the separator or line end that follows it."""

    def __init__(self, text: bytes, layout: Layout) -> None:
        self.text, self.layout, self.bytes = text, layout, np.frombuffer(text, np.uint8)
        separator = ord(layout.separator)
        ends = np.flatnonzero(self.bytes <= (_SPACE if separator == _SPACE else _SPACE - 1))
        kinds = self.bytes.take(ends)
        is_line_end = kinds == _LF
        self.bounds = np.zeros(len(ends) + 1, np.int32)
        np.add(ends, 1, out=self.bounds[1:], casting="unsafe")
        self.firsts = np.append(0, np.flatnonzero(is_line_end) + 1)
        """Each line's first field, and then the number of fields."""
        self.starts = self.bounds.take(self.firsts).astype(np.int64)
        self.is_empty = np.diff(self.starts) == 1
        self._controls = ends[~is_line_end & (kinds != separator)]
        self._fields = self._strings(self.bounds)
        self._lines = self._strings(self.starts.astype(np.int32))

    def _strings(self, bounds: Any) -> pa.Array:
        return pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(self.text))

    def is_utf8(self, first_line: int) -> bool:
        try:
            self._strings(self.starts[[first_line, -1]].astype(np.int32)).validate(full=True)
        except pa.ArrowInvalid:
            return False
        return True

    def sentences(self, gaps: Any, sizes: Any) -> tuple[Any, Any, list[str]]:
        """Which paragraphs are plain, and of those the first word's line and the tagged words."""
        rows, odd_lines = self._word_rows(gaps)
        edges = rows.searchsorted(gaps)
        counts = np.diff(edges)
        leaders = np.repeat(edges[:-1], counts)
        words, tags, is_odd = self._columns(rows, leaders)
        is_plain = (counts > 0) & (counts <= limits.MAX_TOKENS) & (sizes <= limits.MAX_RECORD_BYTES)
        firsts = edges[:-1][is_plain]
        is_odd[firsts] |= _matches(self._fields.take(words[firsts]), _HEADER_WORD)
        spoilt = gaps.searchsorted(np.append(odd_lines, rows[is_odd])) - 1
        is_plain[spoilt[(spoilt >= 0) & (spoilt < len(counts))]] = False
        kept = np.repeat(is_plain, counts)
        return is_plain, rows[edges[:-1][is_plain]], self._joined(words[kept], tags[kept], counts[is_plain])

    def _word_rows(self, gaps: Any) -> tuple[Any, Any]:
        """The lines that should each hold a word, and those that need a closer look whatever they hold."""
        lines = np.arange(gaps[0], gaps[-1])
        starts = self.starts[gaps[0] : gaps[-1]]
        first, second, third, fourth = (self.bytes.take(starts + i, mode="clip") for i in range(4))
        is_word, is_hashed = first != _LF, first == ord("#")
        odd = [self._lines_at(self._controls), self._lines_at(_places(self.text, "\ufeff".encode()))]
        if self.layout.index_position == 0:
            comments = lines[is_hashed]
            odd.append(comments[_matches(self._lines.take(comments), _ODD_COMMENT)])
            has_mark = (second - ord("-") < 2) | (third - ord("-") < 2) | (fourth - ord("-") < 2)  # or "."
            others = np.flatnonzero(has_mark & ~is_hashed)
            indices = self._fields.take(self.firsts[lines[others]])
            is_word[others[_matches(indices, r"^\d+[-.]\d+[\t ]$")]] = False
            is_word &= ~is_hashed
        else:
            is_marker = (first == ord("<")) | ((first == ord("-")) & ((second | 32) == ord("d")))
            odd += [lines[is_hashed | is_marker], self._lines_at(_places(self.text, b"\tSENT\t"))]
        return lines[is_word], np.concatenate(odd)

    def _lines_at(self, places: Any) -> Any:
        return self.starts.searchsorted(places, "right") - 1

    def _columns(self, rows: Any, leaders: Any) -> tuple[Any, Any, Any]:
        """Each row's fields for its word and its tag, and whether it is odd. ``leaders`` start sentences."""
        layout, bounds, last = self.layout, self.bounds, len(self.bounds) - 2
        firsts, ends = self.firsts.take(rows), self.firsts.take(rows + 1)
        widths = ends - firsts
        needed = max(*layout.positions, layout.index_position or 0, 1) + 1
        is_odd = (widths < needed) | (widths != (len(layout.header) or widths.take(leaders)))
        words, tags, spares = (np.minimum(firsts + layout.positions[i], last) for i in (0, 1, -1))
        tags = np.where(self._is_unfilled(tags), spares, tags)
        is_odd |= self._is_unfilled(tags)
        # An empty field shows as a separator at its start, and a padded one as a space at either end.
        for begin, end in ((words, words + 1), (tags, tags + 1), (firsts, ends)):
            is_odd |= self.bytes.take(bounds.take(begin)) <= _SPACE
            is_odd |= self.bytes.take(bounds.take(end) - 2) <= _SPACE
        if layout.separator == " ":
            empty = np.flatnonzero(np.diff(bounds) == 1)
            is_odd |= np.isin(rows, self.firsts.searchsorted(empty, "right") - 1, kind="table")
        if layout.index_position is None:  # a row of Unicode spaces is blank
            is_odd |= self.bytes.take(bounds.take(tags)) > 127
        else:
            ranks = np.minimum(np.arange(len(rows)) - leaders + layout.first_index, _NUMBERED_ROWS)
            indices = self._fields.take(np.minimum(firsts + layout.index_position, last))
            is_odd |= _mask(pc.not_equal(indices, _INDICES[layout.separator].take(ranks)))
        return words, tags, is_odd

    def _is_unfilled(self, fields: Any) -> Any:
        starts = self.bounds.take(fields)
        return (self.bytes.take(starts) == ord("_")) & (self.bounds.take(fields + 1) - starts == 2)

    def _joined(self, words: Any, tags: Any, counts: Any) -> list[str]:
        """Each sentence as word, tab and tag, with a line end between its tokens."""
        if not len(words):
            return []
        _, bounds, text = self._fields.take(np.column_stack([words, tags]).ravel()).buffers()
        ends = np.frombuffer(bounds, np.int32)[1 : 2 * len(words) + 1] - 1
        joined = np.frombuffer(text, np.uint8)[: ends[-1] + 1].copy()
        joined[ends[::2]], joined[ends[1::2]], joined[ends[2 * counts.cumsum() - 1]] = _TAB, _LF, _CR
        return joined[:-1].tobytes().decode().split("\r")


def _places(text: bytes, wanted: bytes) -> list[int]:
    """A search for one byte is far quicker, and mostly settles it."""
    return [found.start() for found in re.finditer(wanted, text)] if wanted[:1] in text else []


def _matches(strings: pa.Array, pattern: str) -> Any:
    return _mask(pc.match_substring_regex(strings, pattern))


def _mask(booleans: pa.Array) -> Any:
    return booleans.to_numpy(zero_copy_only=False)
