"""The lines of one split of a file. A split owns the lines that start inside it."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, count, repeat, takewhile
from typing import Any

from dtkspark.errors import BadRow, RecordError
from dtkspark.io.readers.layout import LayoutError, Source
from dtkspark.io.readers.records import Items, Record, Reject, Value
from dtkspark.io.readers.streams import ENCODING_REMEDY, read_blocks
from dtkspark.io.stretches import Stretch, noted
from dtkspark.messages import limits

Line = tuple[int, int, str]
"""Offset, number of the split's lines before it, and text without the line end."""

SPACES = " \t\n\r\f\v"
"""Other spaces, such as the no-break space, belong to tokens."""

_TOKEN = re.compile(r"\S+", re.ASCII)
_EXCERPT_BYTES = 200
_REJECT_CHARACTERS = 2_000


class Damaged(str):
    """What is left of a line that cannot be used, with the reason."""

    reason: str

    def __new__(cls, text: str, reason: str) -> "Damaged":
        line = super().__new__(cls, text)
        line.reason = reason
        return line


def oversize_reason() -> str:
    return (
        f"the record is longer than the limit of {limits.MAX_RECORD_BYTES:,} bytes; "
        "check its line ends, blank lines and --format, or cut it into smaller records"
    )


def text_of(group: list[Line]) -> str:
    return "\n".join([line[2] for line in group])


def tokens_of(text: str) -> list[str]:
    # str.split() would also cut at Unicode spaces, none of which is printable.
    return text.split() if text.isprintable() else _TOKEN.findall(text)


def reject(offset: int, line: int, reason: object, text: str) -> Reject:
    kept = reason.kept if isinstance(reason, BadRow) else ()
    return Reject(offset, line, str(reason), text[:_REJECT_CHARACTERS], kept)


def damage_in(group: list[Line]) -> Reject | None:
    """The reject for a record's lines, if one of them is damaged."""
    for _, number, text in group:
        if type(text) is Damaged:
            return reject(group[0][0], number, text.reason, text_of(group))
    return None


def records(groups: Iterable[list[Line]], parse: Callable[[str], Value | tuple[Value, Any] | None]) -> Items:
    """A record or a reject for each group of lines. A table's ``parse`` also gives the kept values."""
    for group in filter(None, groups):
        offset, number, _ = group[0]
        try:
            if damage := damage_in(group):
                yield damage
            elif (parsed := parse(text_of(group))) is not None:
                yield Record(offset, number, *(parsed if isinstance(parsed, tuple) else (parsed, ())))
        except RecordError as error:
            yield reject(offset, number, error, text_of(group))
        except LayoutError as error:
            raise LayoutError(*error.args, number) from None


def head_lines(source: Source, head: bytes) -> list[Line]:
    """The whole lines at the start of a file, or the first part of a line that has no end in sight."""
    raw = head.splitlines(keepends=True)
    if len(head) < source.length and len(raw) > 1:
        raw.pop()
    texts = (_decode(line, source.storage.encoding) for line in raw)
    return list(zip(accumulate(map(len, raw), initial=0), count(), texts))


class Lines:
    """Reads lines in blocks. ``count`` owned lines have been read, and ``seen`` notes all the bytes."""

    def __init__(self, source: Source, start: int, end: int, seen: list[Stretch] | None = None) -> None:
        self.source, self.start, self.end, self.count = source, start, end, 0
        self.seen = [] if seen is None else seen

    def owned(self) -> Iterator[Line]:
        return takewhile(lambda line: line[0] < self.end, self.onward_from(self.start))

    def singly(self) -> Iterator[list[Line]]:
        """Each owned line that is not blank, as a group of its own."""
        return ([line] for line in self.owned() if line[2].strip() or type(line[2]) is Damaged)

    def groups(self, starts_group: Callable[[str, str], bool], runs_on: bool = False) -> Iterator[list[Line]]:
        """This split's runs of lines, given a test of two adjacent ones. An overlong run ends damaged.

        A run goes to the split that owns the line before it, so no split has to look back.
        With ``runs_on``, the runs of the later splits follow.
        """
        group: list[Line] = []
        previous: Line | None = None
        for line in self.onward_from(self.start):
            is_start = starts_group(previous[2], line[2]) if previous else self.start == 0
            if previous and previous[0] >= self.end and (is_start or not group) and not runs_on:
                break
            if is_start:
                yield group
                group = [line]
            elif group and line[0] - group[0][0] > limits.MAX_RECORD_BYTES:
                yield [*group, (group[0][0], group[0][1], Damaged("...", oversize_reason()))]
                group = []
            elif group:
                group.append(line)
            previous = line
        yield group

    def onward_from(self, origin: int) -> Iterator[Line]:
        """From ``origin``, at or before the split's start, to the end of the file."""
        # From one byte early, the first line is always one that starts before the origin.
        offset, carry, encoding = max(origin - 1, 0), b"", self.source.storage.encoding
        self.count = number = dropped = 0
        for block in chain(noted(read_blocks(self.source, offset), offset, self.seen), [b""]):
            raw = (carry + block).splitlines(keepends=True)
            carry = raw.pop() if block and not block.endswith(b"\n") else b""
            for size, text in zip(map(len, raw), map(_decode, raw, repeat(encoding)), strict=True):
                if size + dropped > limits.MAX_RECORD_BYTES:
                    text = Damaged(text[: _EXCERPT_BYTES // 4], oversize_reason())
                if offset >= origin:
                    self.count += self.start <= offset < self.end
                    yield offset, number, text
                    number += offset >= self.start
                offset, dropped = offset + size + dropped, 0
            if dropped + len(carry) > limits.MAX_RECORD_BYTES and len(carry) > _EXCERPT_BYTES:
                dropped += len(carry) - _EXCERPT_BYTES - 1
                carry = carry[:_EXCERPT_BYTES] + carry[-1:]
            if offset < origin and offset + dropped + len(carry) > self.end:
                return


def _decode(raw: bytes, encoding: str) -> str:
    text = raw.decode(encoding, "replace")
    if "\0" in text or ("\ufffd" in text and text != raw.decode(encoding, "ignore")):
        return Damaged(text.strip(), f"it has NULs, or is not valid {encoding.upper()}; {ENCODING_REMEDY}")
    return text.rstrip("\r\n").lstrip("\x1a\ufeff")  # marks of joined files, and of DOS's end of a file
