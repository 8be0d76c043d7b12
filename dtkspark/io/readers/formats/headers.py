"""Find a delimited file's delimiter and its header, from the user's flags and the first rows."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.quoting import NO_DELIMITER, Dialect, possible_quotings
from dtkspark.io.readers.formats.tabular import RECORD_NAMES
from dtkspark.io.readers.lines import Line
from dtkspark.io.readers.options import ReadOptions

MAX_TITLE_ROWS = 20
_DELIMITERS = "\t,;|"
_SPELLED = {"tab": "\t", "\\t": "\t", "none": NO_DELIMITER}
_SPARK_PART = re.compile(r"part-\d{5,}-[0-9a-f-]{36}[-.]c\d{3,}\.csv[.\w]*$")
_TSV = re.compile(r"\.tsv(?:\.\w+)?$", re.IGNORECASE)
_NUMBER = re.compile(r"\s*[-+]?\d[\d.,:/-]*\s*")
_NAME = re.compile(r"\s*(?:[^\W\d][\w.-]*(?: [\w-]+){0,2}(?<!\.))?\s*")


class Row(NamedTuple):
    offset: int
    line: int
    """Counted from 1."""
    cells: list[str]
    after_gap: bool


def trimmed(cells: list[str]) -> list[str]:
    """Header cells, without the empty ones that spreadsheets leave at the end."""
    names = [cell.strip().lstrip("\ufeff") for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def is_prose(cells: list[str]) -> bool:
    """People put a space after a comma, and programs do not."""
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:])


@dataclass
class Table:
    """The start of a file as it reads in one dialect."""

    sample: list[Line]
    dialect: Dialect
    options: ReadOptions

    @cached_property
    def rows(self) -> list[Row]:
        rows, after_gap = [], False
        for group in islice(self.dialect.rows(self.sample), 80 + (self.options.header or 0)):
            cells = self._likeliest_cells(group)
            if is_filled := bool("".join(cells).strip()):
                rows.append(Row(group[0][0], group[0][1] + 1, cells, after_gap))
            after_gap = not is_filled
        return rows

    @cached_property
    def usual_width(self) -> int:
        widths = Counter(len(row.cells) for row in self.rows).most_common()
        return max((width for width, count in widths if count == widths[0][1]), default=0)

    @cached_property
    def by_number(self) -> bool:
        return bool(self.options.column) and all(map(str.isdecimal, self.options.column))

    @cached_property
    def named(self) -> Row | None:
        """The first row that holds a column's name, as --column gives it or as is usual. It may be data."""
        wanted = {name.lower() for name in self.options.column or RECORD_NAMES}
        rows = self.rows[: 1 if self.by_number else MAX_TITLE_ROWS]
        found = [row for row in rows if wanted & {cell.strip().lower() for cell in row.cells}]
        if found and found[0] is rows[0] and len(rows[0].cells) == 1:
            return found[0]
        return next(filter(self._is_full, found), found[0] if found else None)

    @cached_property
    def header(self) -> Row | None:
        """Where the names of the columns are. ``check_header`` says if that is in doubt."""
        if self.options.header is not None:
            return next((row for row in self.rows if row.line == self.options.header), None)
        if self.by_number:
            return self.named if self._numbers_are_names() else None
        if self.named and self._follows_titles(self.named):
            return self.named
        return next(filter(self._is_full, self.rows[:MAX_TITLE_ROWS]), self.rows[0] if self.rows else None)

    @property
    def width(self) -> int:
        return len(self.header.cells) if self.header else self.usual_width

    @cached_property
    def body(self) -> list[list[str]]:
        return [row.cells for row in self.rows if not self.header or row.line > self.header.line]

    @property
    def regularity(self) -> float:
        return sum(len(cells) == self.width for cells in self.body) / len(self.body) if self.body else 1

    def column(self, position: int, first: int = 0) -> list[str]:
        """A column's cells that are not blank, from this row of the sample on."""
        cells = (row.cells[position] for row in self.rows[first:] if len(row.cells) > position)
        return [cell for cell in cells if cell.strip()]

    def holds_numbers(self, position: int, first: int = 0) -> bool:
        cells = self.column(position, first)
        return bool(cells) and all(map(_NUMBER.fullmatch, cells))

    def check_header(self) -> None:
        """Refuse to guess whether a row is a header or a record."""
        options, first = self.options, self.rows[0]
        if options.header and not self.header:
            raise DtkError(f"no row starts on line {options.header}; give --header the line of the header")
        if options.header is not None:
            return
        if self.by_number:
            if not self.header and self._may_start_with_header():
                raise DtkError(
                    f"the first row ({', '.join(trimmed(first.cells))[:200]}) may be a header or a record; "
                    f"give --column one of its names, or say --header {first.line}, or --header 0 for none"
                )
        elif self.named and self.header and self.named != self.header:
            raise DtkError(
                f"the header may be line {self.header.line} or line {self.named.line}; give --column one of "
                f"{', '.join(trimmed(self.header.cells))[:200]}, or say --header {self.named.line}. "
                "With no header, give --column a number"
            )
        elif not self.named and not options.column and (self.width < 2 or not self.body):
            raise DtkError(
                "the first row may be a header or a record; name the column with --column, "
                "or use --column 1 or --format text if there is no header"
            )

    def _likeliest_cells(self, group: list[Line]) -> list[str]:
        """A row that will be a bad record, for having two readings, still shows the table's width."""
        for dialect in (self.dialect, Dialect(self.dialect.delimiter, ["double"])):
            with suppress(RecordError):
                return dialect.cells(group)
        return group[0][2].split(self.dialect.delimiter)

    def _is_full(self, row: Row) -> bool:
        return len(row.cells) == self.usual_width and len(trimmed(row.cells)) >= min(self.usual_width, 2)

    def _follows_titles(self, header: Row) -> bool:
        above, width = self.rows[: self.rows.index(header)], len(trimmed(header.cells))
        above = [row for row in above if not row.cells[0].startswith(("# ", "sep="))]
        if not above or (width > 1 and all(len(trimmed(row.cells)) < 2 for row in above)):
            return True
        if any(map(_NUMBER.fullmatch, header.cells)):
            return False
        if width == 1:
            return len(above) == 1 and (header.after_gap or bool(self.options.column))
        return (header.after_gap and all(map(_NAME.fullmatch, header.cells))) or all(
            len(trimmed(row.cells)) < width or (is_prose(row.cells) and not is_prose(header.cells))
            for row in above
        )

    def _under_the_number(self) -> list[str]:
        """The cells below the one in the first row that equals the number in --column."""
        names = trimmed(self.rows[0].cells) if self.rows else []
        if not all(number in names for number in self.options.column):
            return []
        cells = self.column(names.index(self.options.column[0]), first=1)
        return [] if any(map(_NUMBER.fullmatch, cells)) else cells  # those are ids or labels

    def _numbers_are_names(self) -> bool:
        """As in ``id,2019,2020`` above text, or the ``0,1`` of pandas."""
        cells = self._under_the_number()
        return bool(cells) and (
            max(map(int, self.options.column)) > self.usual_width
            or sum(" " in cell.strip() for cell in cells) > len(cells) / 2
            or all(name.isdecimal() for name in trimmed(self.rows[0].cells) if name)
        )

    def _may_start_with_header(self) -> bool:
        names = trimmed(self.rows[0].cells)
        chosen = names[int(self.options.column[0]) - 1 :][:1]
        if self._under_the_number() or (chosen and chosen[0].lower() in RECORD_NAMES):
            return True
        return all(map(_NAME.fullmatch, names)) and any(
            name.lower() in RECORD_NAMES or self.holds_numbers(position, first=1)
            for position, name in enumerate(names)
            if name
        )


def is_from_spark(name: str) -> bool:
    return _SPARK_PART.search(name) is not None


def best_table(sample: list[Line], options: ReadOptions, name: str = "") -> Table:
    """The sample with the delimiter that fits it best."""
    start = "".join(text for _, _, text in sample[: MAX_TITLE_ROWS + (options.header or 0)])
    delimiters = [each for each in _DELIMITERS if each == "\t" or each in start]
    if options.delimiter:
        delimiters = [_SPELLED.get(options.delimiter, options.delimiter)]
    has_escapes = any('\\"' in text for _, _, text in sample)
    tables = []
    for delimiter in delimiters:
        quotings = possible_quotings(sample, delimiter, 0, False) if has_escapes else ("double",)
        tables.append(
            Table(sample, Dialect(delimiter, [options.quoting] if options.quoting else quotings), options)
        )
    if len(tables) == 1:
        return tables[0]
    if options.header == 0 or (tables[0].by_number and not any(table.header for table in tables)):
        return _best_without_header(tables, name)

    def rank(table: Table) -> tuple[bool, bool, bool, float]:
        is_named = table.named is not None
        return is_named and table.named == table.header, is_named, table.width > 1, round(table.regularity, 1)

    return max(tables, key=rank)


def _best_without_header(tables: list[Table], name: str) -> Table:
    """The first table, which is the one with tabs, also stands for a single column."""
    needed = max(map(int, filter(str.isdecimal, tables[0].options.column)), default=1)
    usual = "\t" if _TSV.search(name) else "\t,"  # Spark names its tab-separated files .csv too
    by_program = usual == "\t" or is_from_spark(name)

    def has_numbers(table: Table) -> bool:
        return any(table.holds_numbers(position) for position in range(table.width))

    def is_text(table: Table) -> bool:
        return table is not tables[0] and not has_numbers(table) and all(map(is_prose, table.body))

    def fits(table: Table) -> bool:
        is_steady = table.dialect.delimiter in usual or (table.regularity > 0.8 and table.column(needed - 1))
        return table.width >= max(needed, 2) and bool(is_steady) and not (by_program and is_text(table))

    def rank(table: Table) -> tuple[float, bool, bool, bool]:
        return (
            round(table.regularity, 1),
            not is_text(table),
            has_numbers(table),
            table.dialect.delimiter in usual,
        )

    fitting = sorted(filter(fits, tables), key=rank, reverse=True)
    if not fitting or (usual == "\t" and fits(tables[0])):
        return tables[0]
    best = fitting[0]
    choices = [repr(table.dialect.delimiter) for table in fitting if rank(table) == rank(best)]
    is_unusual = best.dialect.delimiter not in usual and not has_numbers(best)
    if needed == 1 and is_unusual and (by_program or is_text(best)):
        choices.append("none")
    if len(choices) > 1:
        raise DtkError(
            f"with no header, the delimiter may be {' or '.join(choices)}; name it with --delimiter"
        )
    return best
