"""Cut delimited lines into rows, where a quoted cell may span lines.

Python's csv module cannot start in the middle of a file, and one stray quote makes it swallow the
rows that follow.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from dtkspark.io.readers.lines import Line, Lines, text_of
from dtkspark.messages import limits

FIRST_REACH_BYTES = 2**16

Row = tuple[list[Line], list[str] | None]
"""A row's lines, and its cells unless its quotes are malformed."""


class Dialect:
    """The quoting rules of RFC 4180 for one delimiter. Spaces around a quoted cell are allowed."""

    def __init__(self, delimiter: str, width: int = 0) -> None:
        self.delimiter = delimiter
        self.width = width
        stop = re.escape(delimiter)
        inside = '(?:[^"]++|"")*+'
        cell = f'(?: *+"{inside}" *+|(?! *+")[^{stop}]*+)'
        self._complete = re.compile(f"{cell}(?:{stop}{cell})*+")
        self._open = re.compile(f'(?:{cell}{stop})*+ *+"{inside}')
        self._cell = re.compile(f'(?: *+"({inside})" *+|([^{stop}]*+)){stop}')

    def cells(self, text: str) -> list[str] | None:
        if '"' not in text:
            return text.split(self.delimiter)
        if self._complete.fullmatch(text):
            found = self._cell.findall(text + self.delimiter)
            return [plain or quoted.replace('""', '"') for quoted, plain in found]
        # Most tab-separated files use no quoting, so there a stray quote is a character.
        return text.split("\t") if self.delimiter == "\t" else None

    def opens_cell(self, text: str) -> bool:
        """Whether a row that starts with this line goes on in the next."""
        return '"' in text and self._open.fullmatch(text) is not None

    def stays_in_cell(self, text: str) -> bool:
        """Whether a line that starts inside a quoted cell also ends inside one."""
        return '"' not in text or self._open.fullmatch('"' + text) is not None

    def rows(self, lines: Iterable[Line]) -> Iterator[Row]:
        pending: list[Line] = []
        for line in lines:
            text = line[2]
            if pending:
                if line[0] - pending[0][0] <= limits.MAX_RECORD_BYTES:
                    if self.stays_in_cell(text):
                        pending.append(line)
                        continue
                    if cells := self._joined([*pending, line]):
                        yield [*pending, line], cells
                        pending = []
                        continue
                yield from self._one_by_one(pending)
                pending = []
            if self.opens_cell(text):
                pending = [line]
            else:
                yield [line], self.cells(text)
        yield from self._one_by_one(pending)

    def _joined(self, group: list[Line]) -> list[str] | None:
        """The cells of a row of several lines, unless the quote that opened it was a stray one."""
        text = text_of(group)
        if not self._complete.fullmatch(text):
            return None
        if self.delimiter == "\t" and all(line[2].count("\t") + 1 == self.width > 1 for line in group):
            return None
        return self.cells(text)

    def _one_by_one(self, group: list[Line]) -> Iterator[Row]:
        return (([line], self.cells(line[2])) for line in group)

    def row_start_before(self, lines: Lines) -> int:
        """An offset at or before the split's start where a row surely starts.

        That is after a line that ends a row whether or not it starts inside a cell, or after more
        text without a quote than a cell may hold.
        """
        reach = FIRST_REACH_BYTES if lines.source.storage.seekable else 2 * limits.MAX_RECORD_BYTES
        while reach < lines.start:
            found, quiet_since, settled = None, None, False
            for offset, _, text in Lines(lines.source, lines.start - reach, lines.start + 1).owned():
                quiet_since = offset if quiet_since is None else quiet_since
                if settled or offset - quiet_since > limits.MAX_RECORD_BYTES:
                    found = offset
                settled = False
                if '"' in text:
                    settled = not self.opens_cell(text) and not self.stays_in_cell(text)
                    quiet_since = None
            if found is not None:
                return found
            reach = max(4 * reach, limits.MAX_RECORD_BYTES + FIRST_REACH_BYTES)
        return 0
