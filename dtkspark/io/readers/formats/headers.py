"""Find the header of a CSV file or a spreadsheet, and the columns to read."""

import re
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats.tabular import RECORD_NAMES, choose_columns, table_layout
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.options import ReadOptions

MAX_TITLE_ROWS = 20
_NAME = re.compile(r"\s*(?:[^\W\d][\w.-]*(?: [\w-]+){0,2}(?<!\.))?\s*")


class TopRow(NamedTuple):
    offset: int
    line: int
    """Counted from 1."""
    cells: list[str]


def trimmed(cells: list[str]) -> list[str]:
    """Cells without their spaces, and without the empty ones that spreadsheets leave at the end."""
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def is_prose(cells: list[str]) -> bool:
    """People put a space after a comma, and programs do not."""
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])


def named_row(rows: list[TopRow], options: ReadOptions) -> TopRow | None:
    """The widest of the first rows that hold a column's name, as --column gives it or as is usual."""
    wanted = [] if options.by_number else [name.lower().split() for name in options.column or RECORD_NAMES]
    first = rows[:MAX_TITLE_ROWS] if options.header is None else [r for r in rows if r.line == options.header]
    found = [row for row in first if any(cell.lower().split() in wanted for cell in row.cells)]
    return max(found, key=lambda row: len(trimmed(row.cells)), default=None)


def layout_of(rows: list[TopRow], options: ReadOptions) -> Layout:
    """The layout of a table that starts with these rows."""
    if not (filled := [row for row in rows if trimmed(row.cells)]):
        raise DtkError("every row at the start of the table is empty; remove them")
    header = _header(rows, filled, options)
    widths = [len(row.cells) for row in filled]
    names = [str(number + 1) for number in range(max(widths, key=widths.count))]
    if header:
        names = [cell.strip() for cell in header.cells]
    numbers = [int(number) for number in options.column if options.by_number and number not in names]
    if numbers and all(0 < number <= len(names) for number in numbers):
        options = replace(options, column=tuple(names[number - 1] for number in numbers))
    columns = choose_columns(trimmed(names), options)
    position, body_offset = names.index(columns[0]), header.offset + 1 if header else 0
    cells = [cell for row in filled if row.offset >= body_offset for cell in row.cells[position:][:1]]
    types = tuple(pa.field(name, pa.string()) for name in names if options.keep)
    return replace(table_layout(columns, names, cells, options), body_offset=body_offset, types=types)


def _header(rows: list[TopRow], filled: list[TopRow], options: ReadOptions) -> TopRow | None:
    """The row of names, if there is one. A row that may as well be a record is an error."""
    if options.header is not None:
        stated = next((row for row in filled if row.line == options.header), None)
        if options.header and not stated:
            raise DtkError(f"no row starts on line {options.header}; give --header the line of the header")
        return stated
    if options.by_number:
        return filled[0] if _numbers_are_names(filled, options.column) else None
    widest = max(filled[:MAX_TITLE_ROWS], key=lambda row: len(trimmed(row.cells)))
    named = named_row(rows, options)
    if named is None and not options.column and (len(trimmed(widest.cells)) < 2 or len(filled) < 2):
        raise DtkError("the first row may be a header or a record; give --column its name, or 1 for a record")
    if named and not _follows_titles(named, rows[: rows.index(named)]):
        raise DtkError(
            f"the header may be line {filled[0].line} or line {named.line}; give --column one of "
            f"{', '.join(trimmed(filled[0].cells))[:200]}, or say --header {named.line}. "
            "With no header, give --column a number"
        )
    return named or widest


def _follows_titles(header: TopRow, above: list[TopRow]) -> bool:
    """A title has fewer cells than the header, is prose or a comment, or is set off by an empty row."""
    names = trimmed(header.cells)
    titles = [cells for *_, cells in above if trimmed(cells) and not cells[0].startswith(("# ", "sep="))]
    if titles and not trimmed(above[-1].cells) and all(map(_NAME.fullmatch, names)):
        return True
    if not is_prose(header.cells):
        titles = [cells for cells in titles if not is_prose(cells)]
    return all(len(trimmed(cells)) < len(names) for cells in titles)


def _numbers_are_names(rows: list[TopRow], numbers: tuple[str, ...]) -> bool:
    """As in ``id,2019,2020``, or the ``0,1`` of pandas, where counting would lead to no text."""
    first, position = trimmed(rows[0].cells), int(numbers[0]) - 1
    counted = "".join(first[position : position + 1])
    if set(numbers) <= set(first) and (not counted or counted.isdecimal()):
        return True
    below = trimmed(rows[-1].cells)
    has_sign = any(name.lower() in RECORD_NAMES for name in first) or any(map(str.isdecimal, below))
    if has_sign and all(map(_NAME.fullmatch, first)):
        raise DtkError(
            f"the first row ({', '.join(first)[:200]}) may be a header or a record; "
            f"give --column one of its names, or say --header {rows[0].line}, or --header 0 for none"
        )
    return False
