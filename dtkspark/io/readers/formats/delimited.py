"""CSV, and its relatives with semicolons, tabs or bars."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.headers import (
    MAX_TITLE_ROWS,
    Table,
    best_table,
    is_from_spark,
    is_prose,
    trimmed,
)
from dtkspark.io.readers.formats.quoting import NO_DELIMITER, Dialect, possible_quotings
from dtkspark.io.readers.formats.tabular import RECORD_NAMES, cell_reader, choose_columns, table_layout
from dtkspark.io.readers.layout import Layout, LayoutError
from dtkspark.io.readers.lines import Damaged, Line, Lines, damage_in, reject, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject


def resembles(sample: list[Line], options: ReadOptions) -> bool:
    """Whether a file of any name starts with a header, or has tabs between text in every line."""
    start = " ".join(text[:300] for _, _, text in sample[:MAX_TITLE_ROWS]).lower()
    if "\t" not in start and not any(name in start for name in RECORD_NAMES):
        return False
    table = best_table(sample, options)
    if table.width < 2 or not table.body or table.regularity < 0.5:
        return False
    delimiter = table.dialect.delimiter
    if table.named and table.header and all(len(name.split()) <= 3 for name in table.header.cells):
        if delimiter in ",;" and is_prose(table.header.cells) and not (options.column or options.keep):
            raise DtkError("this may be a table or raw text; say which with --format csv or --format text")
        return True
    tabbed = sum("\t" in text.strip() for _, _, text in sample[:80])
    return delimiter == "\t" and table.regularity > 0.8 and tabbed > 0.8 * len(sample[:80])


def sniff(sample: list[Line], options: ReadOptions, name: str) -> Layout:
    table = best_table(sample, options, name)
    if not table.rows:
        raise DtkError("every row at the start of the table is empty; remove them")
    delimiter = table.dialect.delimiter
    if table.width == 1 and table.header and table.regularity >= 0.5 and not options.delimiter:
        delimiter = NO_DELIMITER
    rows = [line for line in sample if not table.header or line[0] >= table.header.offset]
    quotings = (
        (options.quoting,)
        if options.quoting
        else possible_quotings(rows, delimiter, table.width, is_from_spark(name))
    )
    table = Table(sample, Dialect(delimiter, quotings), options)
    table.check_header()
    header = [str(number + 1) for number in range(table.width)]
    if table.header:
        header = [name.strip() for name in table.header.cells]
    by_position = table.by_number and table.header and not set(options.column) <= set(header)
    if by_position and all(0 < int(number) <= len(header) for number in options.column):
        options = replace(options, column=tuple(header[int(number) - 1] for number in options.column))
    try:
        columns = choose_columns(trimmed(header), options)
    except DtkError as error:
        hint = "" if table.named else ". With no header, give the column's number, or use --format text"
        raise DtkError(f"{error}{hint}") from None
    position = header.index(columns[0]) if columns[0] in header else 0
    layout = table_layout(columns, header, [row[position] for row in table.body if len(row) > position])
    body_offset = table.header.offset + 1 if table.header else 0
    return replace(layout, body_offset=body_offset, delimiter=delimiter, quotings=quotings)


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = lines.source.layout
    header, width = list(layout.header), len(layout.header)
    names = trimmed(header)
    dialect = Dialect(layout.delimiter, layout.quotings, width)
    value_of = cell_reader(layout, options)
    positions = [header.index(name) for name in layout.columns]
    kept_positions = [header.index(name) for name in layout.kept]
    may_repeat = layout.body_offset and (len(names) > 1 or options.header is None)
    header_names = {name.lower() for name in names} if may_repeat else set()
    first = max(lines.start, layout.body_offset)
    for group in dialect.rows(lines.onward_from(dialect.row_start_before(lines))):
        offset, number, text = group[0]
        if offset >= lines.end:
            return
        if offset < first:
            continue
        if (len(group) > 1 or type(text) is Damaged) and (damage := damage_in(group)):
            yield damage
            continue
        try:
            cells = dialect.cells(group)
            lead = cells[0].strip().lower()
            if not lead and not "".join(cells).strip():
                continue
            if lead in header_names and _repeats_header(cells, names, number):
                continue
            if len(cells) != width and (len(cells) < len(names) or "".join(cells[width:]).strip()):
                raise RecordError(
                    f"expected {width} cells in the row, found {len(cells)}; "
                    f"put quotes around cells that hold {layout.delimiter!r}, remove other lines, "
                    "or set --delimiter"
                )
            kept = tuple([cells[position].strip(" ") for position in kept_positions])
            yield Record(offset, number, value_of(*[cells[position] for position in positions]), kept)
        except RecordError as error:
            yield reject(group[0], error, text_of(group))


def _repeats_header(cells: list[str], names: list[str], line: int) -> bool:
    found, expected = [name.lower() for name in trimmed(cells)], [name.lower() for name in names]
    if found != expected and sorted(found) == sorted(expected):
        raise LayoutError(
            "a joined file starts here with its columns in another order; give it separately", line
        )
    if found == expected and len(names) == 1:
        raise RecordError(
            f"{cells[0]!r} may be a record, or the header of a joined file; "
            "keep it by giving --header the real header's line, or drop it with --on-error skip"
        )
    return found == expected
