"""The lines of one split of a file. A split owns the lines that start inside it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, count

from dtkspark.io.readers.layout import Source, Storage
from dtkspark.io.readers.records import Reject
from dtkspark.io.readers.streams import Head, read_blocks
from dtkspark.messages import limits

Line = tuple[int, int, str]
"""Offset, number of the split's lines before it, and text without the line end."""

Boundary = Callable[[str, str], bool]
"""Given two adjacent lines, whether the second starts afresh, whatever came before them."""

SPACES = " \t\n\r\f\v"
"""Other spaces, such as the no-break space, belong to tokens."""

_EXCERPT_BYTES = 200
_REJECT_CHARACTERS = 2_000


class Damaged(str):
    """What is left of a line that cannot be used, with the reason."""

    reason: str

    @classmethod
    def of(cls, text: str, reason: str) -> Damaged:
        damaged = cls(text)
        damaged.reason = reason
        return damaged


def oversize_reason() -> str:
    return (
        f"the record is longer than the limit of {limits.MAX_RECORD_BYTES:,} bytes; "
        "check its line ends, blank lines and --format, or cut it into smaller records"
    )


def reject(line: Line, reason: object, text: str | None = None) -> Reject:
    return Reject(line[0], line[1], str(reason), str(line[2] if text is None else text)[:_REJECT_CHARACTERS])


def text_of(group: list[Line]) -> str:
    return "\n".join([line[2] for line in group])


def damage_in(group: list[Line]) -> Reject | None:
    """The reject for a record of several lines, if one of them is damaged."""
    for _, number, text in group:
        if type(text) is Damaged:
            return reject((group[0][0], number, text_of(group)), text.reason)
    return None


def head_lines(head: Head) -> list[Line]:
    """The whole lines at the start of a file, or the first part of a line that has no end in sight."""
    raw = head.data.splitlines(keepends=True)
    if not head.complete and len(raw) > 1:
        raw.pop()
    return list(zip(accumulate(map(len, raw), initial=0), count(), _decode(raw, head.storage)))


class Lines:
    """Reads lines in blocks. ``count`` is the number of owned lines that have been read."""

    def __init__(self, source: Source, start: int, end: int, blocks: Iterable[bytes] | None = None) -> None:
        """``blocks`` is the stream from the byte before ``start`` on, if the caller has it already."""
        self._blocks = blocks
        self.source = source
        self.start = start
        self.end = end
        self.count = 0

    def owned(self) -> Iterator[Line]:
        return chain.from_iterable(self._batches(self.start, overrun=False))

    def onward_from(self, offset: int) -> Iterator[Line]:
        """From ``offset``, at or before the split's start, to the end of the file."""
        return chain.from_iterable(self._batches(offset, overrun=True))

    def between(self, boundary: Boundary) -> Iterator[tuple[Line, bool]]:
        """The runs of lines that this split reads, each line with whether it starts a run.

        A run goes to the split that owns the line before it, so no split has to look back.
        """
        previous: Line | None = None
        started = self.start == 0
        for line in self.onward_from(self.start):
            if previous is None:
                fresh = started
            else:
                fresh = boundary(previous[2], line[2])
                if previous[0] >= self.end and (fresh or not started):
                    return
            started = started or fresh
            if started:
                yield line, fresh
            previous = line

    def groups(self, boundary: Boundary) -> Iterator[list[Line]]:
        """Those runs as lists. One that is too long is cut short and ends in a damaged line."""
        group: list[Line] = []
        stop = 0
        for line, fresh in self.between(boundary):
            if fresh:
                if group:
                    yield group
                group, stop = [line], line[0] + limits.MAX_RECORD_BYTES
            elif line[0] <= stop:
                group.append(line)
            elif group:
                yield [*group, (group[0][0], group[0][1], Damaged.of("...", oversize_reason()))]
                group = []
        if group:
            yield group

    def _batches(self, origin: int, overrun: bool) -> Iterator[Iterable[Line]]:
        self.count = number = 0
        for offsets, raw, overlong in self._raw_batches(origin):
            texts = _decode(raw, self.source.storage)
            for index in overlong:
                excerpt = _decode([raw[index][:_EXCERPT_BYTES]], self.source.storage)[0]
                texts[index] = Damaged.of(excerpt, oversize_reason())
            first, stop = bisect_left(offsets, self.start), bisect_left(offsets, self.end)
            self.count += stop - first
            yield zip(offsets if overrun else offsets[:stop], count(number - first), texts)
            number += len(offsets) - first
            if stop < len(offsets) and not overrun:
                return

    def _raw_batches(self, origin: int) -> Iterator[tuple[list[int], list[bytes], list[int]]]:
        """Offsets, lines, and which of them are over the limit and may have lost their middle."""
        # From one byte early, the first line is always one that belongs to an earlier split.
        foreign = origin > 0
        position = origin - foreign
        carry, dropped = b"", 0
        for block in chain(self._blocks or read_blocks(self.source, position), [b""]):
            data = carry + block
            raw = data.splitlines(keepends=True) if b"\n" in data or b"\r" in data else [data] * bool(data)
            carry = raw.pop() if block and not data.endswith(b"\n") else b""
            if raw:
                sizes = list(map(len, raw))
                sizes[0] += dropped
                dropped = 0
                offsets = list(accumulate(sizes, initial=position))
                position = offsets.pop()
                if foreign:
                    del offsets[0], raw[0], sizes[0]
                    foreign = False
                overlong = []
                if max(sizes, default=0) > limits.MAX_RECORD_BYTES:
                    overlong = [index for index, size in enumerate(sizes) if size > limits.MAX_RECORD_BYTES]
                yield offsets, raw, overlong
            if dropped + len(carry) > limits.MAX_RECORD_BYTES and len(carry) > _EXCERPT_BYTES:
                dropped += len(carry) - _EXCERPT_BYTES - 1
                carry = carry[:_EXCERPT_BYTES] + carry[-1:]
            if foreign and position + dropped + len(carry) > self.end:
                return


def _decode(raw: list[bytes], storage: Storage) -> list[str]:
    encoding = "utf-8" if storage.transcoded else storage.encoding
    try:
        text = b"".join(raw).decode(encoding)
    except UnicodeError:
        text = "\0"
    if "\0" in text or "\ufeff" in text or "\x1a" in text:
        return [_decode_line(line, encoding, storage.encoding) for line in raw]
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.split("\n")[: len(raw)]


def _decode_line(raw: bytes, encoding: str, stored_as: str) -> str:
    raw = raw.rstrip(b"\r\n")
    try:
        text = raw.decode(encoding)
    except UnicodeError:
        return Damaged.of(
            raw.decode(encoding, "replace"),
            f"the bytes are not valid {stored_as.upper()}; "
            "name the file's encoding with --encoding, such as latin-1 or cp1252",
        )
    if "\0" in text:
        return Damaged.of(
            text.replace("\0", "\ufffd"),
            "the line holds NUL bytes; remove the binary data, or convert joined files to one --encoding",
        )
    # Joined files have a byte-order mark at each joint, and DOS ends a file with Ctrl-Z.
    return text.lstrip("\x1a\ufeff")
