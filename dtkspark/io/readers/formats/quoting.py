"""Cut delimited lines into rows, where a quoted cell may span lines.

Python's csv module cannot start in the middle of a file, and one stray quote makes it swallow the
rows that follow.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from dtkspark.errors import RecordError
from dtkspark.io.readers.lines import Line, Lines, text_of
from dtkspark.messages import limits

FIRST_REACH_BYTES = 2**16
NO_DELIMITER = "\n\n"
"""Makes each row one cell."""

_INSIDE = {
    "double": '(?:[^"]++|"")*+',  # RFC 4180: spreadsheets, pandas and DuckDB
    "backslash": r'(?:[^"\\]++|\\(?s:.)?)*+',
    "spark": r'(?:[^"\\]++|\\["\\])*+',  # which never leaves a backslash alone inside quotes
}
_BACKSLASHED = re.compile(r'\\(["\\])')
_ESCAPED_CELL = re.compile(r'".*(?:""|\\").*"')
_BAD_QUOTES = (
    'a quote is never closed, or text follows it; quote the whole cell and write " inside it as "", '
    "or say how the file does it with --quoting"
)
_TWO_READINGS = (
    "a backslash in quotes may be text or an escape; "
    "say --quoting backslash for Spark's files, or --quoting double for those of most other programs"
)
_ONE_ROW_OR_MORE = (
    "this may be one row with a line break in quotes, or rows whose quotes are text; "
    "say which with --quoting double (backslash for Spark's files) or --quoting none"
)


class _Grammar:
    """One way to write a quote inside a quoted cell. Spaces around such a cell are allowed."""

    def __init__(self, delimiter: str, quoting: str) -> None:
        inside, self._doubles = _INSIDE[quoting], quoting == "double"
        self._end = "\n" if delimiter == NO_DELIMITER else delimiter
        stop = re.escape(self._end)
        cell = f'(?: *+"{inside}" *+|(?! *+")[^{stop}]*+)'
        clean = f'(?: *+"{inside}" *+|[^"{stop}]*+)'
        self.completes = re.compile(f"{cell}(?:{stop}{cell})*+").fullmatch
        self.has_no_stray_quote = re.compile(f"{clean}(?:{stop}{clean})*+").fullmatch
        self.leaves_open = re.compile(f'(?:{cell}{stop})*+ *+"{inside}').fullmatch
        self._cell = re.compile(f'(?: *+"({inside})" *+|([^{stop}]*+)){stop}')

    def cells(self, text: str) -> list[str]:
        found = self._cell.findall(text + self._end)
        if self._doubles:
            return [plain or quoted.replace('""', '"') for quoted, plain in found]
        return [plain or _BACKSLASHED.sub(r"\1", quoted) for quoted, plain in found]


_grammar = cache(_Grammar)


class Dialect:
    """A delimiter, and the ways of quoting that the file may use.

    Where several are left, a row is read by the one that fits it, and is a bad record if they disagree.
    """

    def __init__(self, delimiter: str, quotings: Sequence[str], width: int = 0) -> None:
        self.delimiter = delimiter
        self.width = width
        self._may_be_unquoted = "none" in quotings
        self._grammars = [_grammar(delimiter, each) for each in quotings if each != "none"]

    def cells(self, group: list[Line]) -> list[str]:
        """The cells of one row. Raises RecordError."""
        text = group[0][2] if len(group) == 1 else text_of(group)
        if '"' not in text or not self._grammars:
            return text.split(self.delimiter)
        if self._may_be_unquoted and len(group) > 1 and all(self._is_full(line[2]) for line in group):
            raise RecordError(_ONE_ROW_OR_MORE)
        fitting = [grammar for grammar in self._grammars if grammar.completes(text)]
        if not fitting:
            # Most tab-separated files use no quoting, so there a stray quote is a character.
            if self.delimiter in ("\t", NO_DELIMITER):
                return text.split(self.delimiter)
            raise RecordError(_BAD_QUOTES)
        if len(self._grammars) == 1 or "\\" not in text:
            return fitting[0].cells(text)
        fitting = [grammar for grammar in fitting if grammar.has_no_stray_quote(text)] or fitting
        cells = fitting[0].cells(text)
        if cells != fitting[-1].cells(text) or any(grammar.leaves_open(text) for grammar in self._grammars):
            raise RecordError(_TWO_READINGS)
        return cells

    def rows(self, lines: Iterable[Line]) -> Iterator[list[Line]]:
        """The lines of each row."""
        pending: list[Line] = []
        for line in lines:
            text = line[2]
            if pending:
                if line[0] - pending[0][0] <= limits.MAX_RECORD_BYTES:
                    if self._stays_in_cell(text):
                        pending.append(line)
                        continue
                    if self._completes(text_of([*pending, line])):
                        yield [*pending, line]
                        pending = []
                        continue
                yield from ([each] for each in pending)  # the quote that opened it was a stray one
                pending = []
            if '"' in text and self._opens_cell(text):
                pending = [line]
            else:
                yield [line]
        yield from ([each] for each in pending)

    def row_start_before(self, lines: Lines) -> int:
        """An offset at or before the split's start where a row surely starts.

        That is after a line that ends a row whether or not it starts inside a cell, or after more
        text without a quote than a cell may hold.
        """
        if not self._grammars:
            return lines.start
        reach = FIRST_REACH_BYTES if lines.source.storage.seekable else 2 * limits.MAX_RECORD_BYTES
        while reach < lines.start:
            found, quiet_since, settled = None, None, False
            for offset, _, text in Lines(lines.source, lines.start - reach, lines.start + 1).owned():
                quiet_since = offset if quiet_since is None else quiet_since
                if settled or offset - quiet_since > limits.MAX_RECORD_BYTES:
                    found = offset
                settled = False
                if '"' in text:
                    settled = not self._opens_cell(text) and not self._stays_in_cell(text)
                    quiet_since = None
            if found is not None:
                return found
            reach = max(4 * reach, limits.MAX_RECORD_BYTES + FIRST_REACH_BYTES)
        return 0

    def faults(self, sample: list[Line]) -> float:
        """The rows that a program which quotes this way would not have written."""
        count = 0.0
        for group in self.rows(sample):
            text = text_of(group)
            if not self._grammars:
                cells = text.split("\t")
                count += any(map(_ESCAPED_CELL.fullmatch, cells)) or (bool(text) and len(cells) < self.width)
                count += len(cells) > self.width and '"' in text
            elif '"' in text and not self._grammars[0].has_no_stray_quote(text):
                later = (sample[at][2] for at in range(group[0][1] - sample[0][1] + 1, len(sample)))
                if self._opens_cell(text) and all(map(self._stays_in_cell, later)):
                    return count + 0.5  # the sample may end inside a cell
                count += 1
        return count

    def _is_full(self, text: str) -> bool:
        return text.count(self.delimiter) + 1 == self.width > 1

    def _completes(self, text: str) -> bool:
        return any(grammar.completes(text) for grammar in self._grammars)

    def _opens_cell(self, text: str) -> bool:
        """Whether a row that starts with this line goes on in the next."""
        for grammar in self._grammars:
            if grammar.leaves_open(text):
                return not any(each.has_no_stray_quote(text) for each in self._grammars)
        return False

    def _stays_in_cell(self, text: str) -> bool:
        """Whether a line that starts inside a quoted cell also ends inside one."""
        return '"' not in text or self._opens_cell('"' + text)


def possible_quotings(sample: list[Line], delimiter: str, width: int, from_spark: bool) -> tuple[str, ...]:
    """The ways of quoting that fit the start of a file best. Spark's name for a file breaks a tie."""
    double, spark = (Dialect(delimiter, [each]).faults(sample) for each in ("double", "spark"))
    quotings: tuple[str, ...] = ("double", "spark")
    if double != spark or from_spark:
        quotings = ("double",) if double < spark else ("backslash",)
    if delimiter != "\t" or width < 2 or from_spark:
        return quotings
    quoted, unquoted = min(double, spark), Dialect("\t", ["none"], width).faults(sample)
    quotes_all = all(cell.startswith('"') for cell in sample[0][2].split("\t") if cell)
    if unquoted <= quoted - 1 and not quotes_all:
        return ("none",)
    return (*quotings, "none") if unquoted <= quoted or quoted >= 1 else quotings
