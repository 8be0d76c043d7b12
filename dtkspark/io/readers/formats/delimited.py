"""CSV, and its relatives with semicolons, tabs or bars.

Python's csv module parses each row. The rows are found here, so that reading can start in the middle of a
file, and so that a stray quote costs one row and not all that follow.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice, pairwise, takewhile
from typing import Any, NamedTuple

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.headers import TopRow, is_prose, layout_of, named_row, trimmed
from dtkspark.io.readers.formats.tabular import RECORD_NAMES, row_reader
from dtkspark.io.readers.layout import Layout, LayoutError, Source
from dtkspark.io.readers.lines import Line, Lines, damage_in, records, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Items, Value
from dtkspark.messages import limits

FIRST_REACH_BYTES = 2**16
NO_DELIMITER = "\0"
"""Makes each row one cell, since no line holds it."""

csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_RECORD_BYTES))

Fit = IntEnum("Fit", ["CLEAN", "OPEN", "STRAY_QUOTE", "BROKEN"])
"""How well a row fits a way of quoting, best first. An open one ends inside a quoted cell."""

_SPELLED: dict[str | None, str] = {"tab": "\t", "\\t": "\t", "none": NO_DELIMITER}
_SPARK_PART = re.compile(r"part-\d{5,}-[0-9a-f-]{36}[-.]c\d{3,}\.csv[.\w]*$")
_RECORD_NAME = re.compile(rf'(?im)(?:^|[\t,;|])[ "]*+(?:{"|".join(RECORD_NAMES)})[ "]*+(?:$|[\t,;|])')
_ESCAPES = {"double": str.maketrans({'"': '""'}), "backslash": str.maketrans({'"': '\\"', "\\": "\\\\"})}
# An open row counts for less, since the sample may end inside a cell.
_FAULTS = {Fit.CLEAN: 0, Fit.OPEN: 0.5, Fit.STRAY_QUOTE: 1, Fit.BROKEN: 1}


class Parsed(NamedTuple):
    fit: Fit
    cells: list[str]


@dataclass(frozen=True)
class Dialect:
    """A delimiter, and the ways of quoting that a file may use. A row is read by the one that fits it."""

    delimiter: str
    quotings: tuple[str, ...]

    def parse(self, text: str, is_spaced: bool = False) -> Parsed:
        """Spaces that start a cell are text, unless the row has them before its opening quotes."""
        if '"' not in text or self.quotings == ("none",):
            return Parsed(Fit.CLEAN, text.split(self.delimiter))
        quotings = self.quotings if "\\" in text else self.quotings[:1]
        readings = (_parse(text, self.delimiter, each, is_spaced) for each in quotings if each != "none")
        best = min(readings, key=lambda parsed: parsed.fit)
        if best.fit == Fit.CLEAN or is_spaced or not re.search(rf'(^|{re.escape(self.delimiter)}) +"', text):
            return best
        return self.parse(text, is_spaced=True)

    def cells(self, text: str, width: int) -> list[str]:
        """The cells of one row. Raises RecordError."""
        may_be_rows = "\n" in text and "none" in self.quotings
        if may_be_rows and all(line.count(self.delimiter) + 1 == width for line in text.split("\n")):
            raise RecordError(
                "this may be one row with a line break in quotes, or rows whose quotes are text; "
                "say which with --quoting double (backslash for Spark's files) or --quoting none"
            )
        fit, cells = self.parse(text)
        if fit in (Fit.CLEAN, Fit.STRAY_QUOTE):
            return cells
        if self.delimiter in ("\t", NO_DELIMITER):  # such files are often written with no quoting
            return text.split(self.delimiter)
        raise RecordError(
            'a quote is never closed, or text follows it; quote the whole cell and write " inside it as "", '
            "or say how the file does it with --quoting"
        )

    def rows(self, lines: Iterable[Line]) -> Iterator[list[Line]]:
        """The lines of each row."""
        pending: list[Line] = []
        for line in lines:
            if pending and line[0] - pending[0][0] <= limits.MAX_RECORD_BYTES:
                if self._stays_in_cell(line[2]):
                    pending.append(line)
                    continue
                if self.parse(text_of([*pending, line])).fit in (Fit.CLEAN, Fit.STRAY_QUOTE):
                    yield [*pending, line]
                    pending = []
                    continue
            yield from ([each] for each in pending)  # the quote that opened it was a stray one
            pending = [line] if self._opens_cell(line[2]) else []
            if not pending:
                yield [line]
        yield from ([each] for each in pending)

    def row_start(self, lines: Lines) -> int:
        """An offset at or before the split's start, after which the first line surely starts a row.

        That is after a line that ends a row whether or not it starts inside a cell, or after more
        text without a quote than a cell may hold.
        """
        reach = FIRST_REACH_BYTES
        while reach < lines.start:
            last_quote = lines.start - reach
            for offset, _, text in Lines(lines.source, lines.start - reach, lines.start, lines.seen).owned():
                if offset - last_quote > limits.MAX_RECORD_BYTES:
                    return offset
                if '"' in text and not self._opens_cell(text) and not self._stays_in_cell(text):
                    return offset + 1
                last_quote = offset if '"' in text else last_quote
            reach = max(4 * reach, limits.MAX_RECORD_BYTES + FIRST_REACH_BYTES)
        return 0

    def _opens_cell(self, text: str) -> bool:
        return '"' in text and self.parse(text).fit == Fit.OPEN

    def _stays_in_cell(self, text: str) -> bool:
        """Whether a line that starts inside a quoted cell also ends inside one."""
        return '"' not in text or self._opens_cell('"' + text)


def _parse(text: str, delimiter: str, quoting: str, is_spaced: bool) -> Parsed:
    standard = _doubled(text, delimiter) if quoting == "backslash" else text
    lines = [standard.rstrip(" "), '"']
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=is_spaced, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return Parsed(Fit.BROKEN, text.split(delimiter))
    if reader.line_num > 1:  # it took the spare quote to close a cell
        return Parsed(Fit.OPEN, cells)
    for cell in (cell for cell in cells if '"' in cell or "\\" in cell):
        if f'"{cell.translate(_ESCAPES[quoting])}"' not in text and ('"' in cell or f'"{cell}"' in text):
            return Parsed(Fit.STRAY_QUOTE, cells)
    return Parsed(Fit.CLEAN, cells)


def _doubled(text: str, delimiter: str) -> str:
    """Spark's row in standard quoting. csv's ``escapechar`` would also eat backslashes outside quotes."""

    def double(cell: re.Match[str]) -> str:
        return re.sub(r'\\(["\\])', lambda escape: '""' if escape[1] == '"' else "\\", cell[0])

    return re.sub(rf'(?s)(?<![^{re.escape(delimiter)}]) *+"(?:[^"\\]++|\\.?)*+"?', double, text)


def has_named_header(sample: list[Line], options: ReadOptions) -> bool:
    """Whether a file of any name has a header with a usual name in it, above rows of the same width."""
    if not _RECORD_NAME.search(text_of(sample[:20])):
        return False
    for rows in (_rows(sample[:40], each, options, "") for each in "\t,;|"):
        header = named_row(rows, options)
        if header and len(header.cells) == _usual_width(rows[rows.index(header) :]) > 1:
            if is_prose(header.cells) and not options.keep:
                raise DtkError("this may be a table or prose; say which with --format csv or --format text")
            return True
    return False


def sniff(source: Source, sample: list[Line], options: ReadOptions) -> Layout:
    delimiter = _SPELLED.get(options.delimiter, options.delimiter) or _delimiter(sample, options, source.name)
    layout = layout_of(_rows(sample, delimiter, options, source.name), options)
    return replace(layout, delimiter=delimiter, quotings=_quotings(sample, delimiter, options, source.name))


def _rows(sample: list[Line], delimiter: str, options: ReadOptions, name: str) -> list[TopRow]:
    """The first rows, as this delimiter would cut them."""
    dialect = Dialect(delimiter, _quotings(sample, delimiter, options, name))
    groups = islice(dialect.rows(sample), 80 + (options.header or 0))
    return [TopRow(group[0][0], group[0][1] + 1, dialect.parse(text_of(group)).cells) for group in groups]


def _usual_width(rows: list[TopRow]) -> int:
    """The width of more than half the rows, or 0."""
    widths = [len(row.cells) for row in rows if trimmed(row.cells)]
    return next((width for width in widths if 2 * widths.count(width) > len(widths)), 0)


def _delimiter(sample: list[Line], options: ReadOptions, name: str) -> str:
    """The one that gives the header a known name, or else the only one that gives the rows one width."""
    tables = {each: _rows(sample[: 200 + (options.header or 0)], each, options, name) for each in "\t,;|"}
    headers = {each: header for each, rows in tables.items() if (header := named_row(rows, options))}
    if headers:
        best = min(headers, key=lambda each: (headers[each].line, -len(headers[each].cells)))
        return best if len(headers[best].cells) > 1 else NO_DELIMITER
    if re.search(r"(?i)\.tsv(?:\.\w+)?$", name):
        return "\t"
    steady = [each for each, rows in tables.items() if _usual_width(rows) > 1]
    unspaced = [each for each in steady if not any(is_prose(row.cells) for row in tables[each])]
    choices = [repr(each) for each in unspaced or steady] + (["none"] if steady and not unspaced else [])
    if len(choices) > 1 and (options.by_number or options.header == 0):
        raise DtkError(f"with no header, cells may end at {' or '.join(choices)}; name the --delimiter")
    return (unspaced or steady or [NO_DELIMITER])[0]


def _quotings(sample: list[Line], delimiter: str, options: ReadOptions, name: str) -> tuple[str, ...]:
    """The ways of quoting that fit the start of a file best. Spark's name for a file breaks a tie."""
    if options.quoting:
        return (options.quoting,)
    dialects = [Dialect(delimiter, (each,)) for each in _ESCAPES]
    double, backslash = (sum(_FAULTS[d.parse(text_of(row)).fit] for row in d.rows(sample)) for d in dialects)
    quotings = tuple(_ESCAPES)
    if double != backslash or _SPARK_PART.search(name):
        quotings = ("double",) if double < backslash else ("backslash",)
    if delimiter != "\t" or _SPARK_PART.search(name):
        return quotings
    texts = [text for _, _, text in sample if text.strip()]
    tabs = "".join(texts[:1]).count("\t")
    unquoted = sum(text.count("\t") != tabs or '""' in text or '\\"' in text for text in texts)
    if unquoted + 1 <= min(double, backslash) and not texts[0].startswith('"'):
        return ("none",)
    return (*quotings, "none") if tabs and unquoted <= min(double, backslash) else quotings


def read(lines: Lines, options: ReadOptions) -> Items:
    layout = lines.source.layout
    names, width = [name.lower() for name in trimmed(list(layout.header))], len(layout.header)
    dialect, read_row = Dialect(layout.delimiter, layout.quotings), row_reader(layout, options)
    keeps_places = options.keeps_places and layout.style == "text"

    def parse(text: str) -> tuple[Value, Any] | None:
        written = dialect.cells(text, width)
        cells = [cell.strip(" ") for cell in written]
        if not "".join(cells).strip() and not (options.keeps_empty and width == 1 and text == '""'):
            return None
        if layout.body_offset and cells[0].lower() in names:
            found = [cell.lower() for cell in trimmed(cells)]
            if found != names and sorted(found) == sorted(names):
                raise LayoutError("a joined file starts here with its columns in another order")
        if len(cells) < len(names) or "".join(cells[width:]).strip():
            raise RecordError(
                f"expected {width} cells in the row, found {len(cells)}; put quotes around cells that hold "
                f"{layout.delimiter!r}, remove other lines, or set --delimiter"
            )
        row = dict(zip(layout.header, cells, strict=False))
        if keeps_places and row.get(column := layout.columns[0]):
            row[column] = written[layout.header.index(column)]
        return read_row(row)

    rows = dialect.rows(lines.onward_from(dialect.row_start(lines)))
    owned = takewhile(lambda row: row[0][0] < lines.end, rows)
    body = (row for row in owned if row[0][0] >= max(lines.start, layout.body_offset))
    encoding = lines.source.storage.encoding
    return records((_with_returns(row, encoding) for row in body) if keeps_places else body, parse)


def _with_returns(row: list[Line], encoding: str) -> list[Line]:
    """A line end of two bytes inside a cell is two characters of its text."""
    if len(row) == 1 or damage_in(row):
        return row
    return [
        (offset, number, text + "\r" if after[0] - offset == len(text.encode(encoding)) + 2 else text)
        for (offset, number, text), after in pairwise(row)
    ] + row[-1:]
