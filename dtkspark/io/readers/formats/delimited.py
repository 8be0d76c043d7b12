"""CSV, and its relatives with semicolons, tabs or bars."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.quoting import Dialect
from dtkspark.io.readers.formats.tabular import RECORD_NAMES, cell_reader, choose_columns, table_layout
from dtkspark.io.readers.layout import Layout, LayoutError
from dtkspark.io.readers.lines import Damaged, Line, Lines, damage_in, reject, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject

_DELIMITERS = "\t,;|"
_MAX_TITLE_ROWS = 20
_BAD_QUOTES = 'a quote is never closed, or text follows it; quote the whole cell and write " inside it as ""'


@dataclass(frozen=True)
class _Table:
    """The sample as it reads with one delimiter."""

    delimiter: str
    header_offset: int
    header: list[str]
    body: list[list[str]]
    named: bool
    """The header has a column that was asked for, or one with a usual name."""
    regularity: float

    def rank(self) -> tuple[bool, bool, float, int]:
        return self.named, len(self.header) > 1, round(self.regularity, 1), self.delimiter == "\t"


def _trimmed(cells: list[str]) -> list[str]:
    """Header cells, without the empty ones that spreadsheets leave at the end."""
    names = [cell.strip().lstrip("\ufeff") for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _read_sample(sample: list[Line], delimiter: str, options: ReadOptions) -> _Table:
    rows = [
        (group[0][0], cells)
        for group, cells in islice(Dialect(delimiter).rows(sample), 80)
        if cells and "".join(cells).strip()
    ]
    if not rows:
        return _Table(delimiter, 0, [], [], False, 0)
    wanted = {name.lower() for name in options.column or RECORD_NAMES}
    width = Counter(len(cells) for _, cells in rows[::-1]).most_common(1)[0][0]
    candidates = list(enumerate(cells for _, cells in rows[:_MAX_TITLE_ROWS]))
    named = [at for at, cells in candidates if wanted & {cell.strip().lower() for cell in cells}]
    filled = [at for at, cells in candidates if len(cells) == width and len(_trimmed(cells)) >= min(width, 2)]
    start = ([at for at in named if at in filled] or named or filled or [0])[0]
    if _numbered(options):
        start = 0
    offset, header = rows[start]
    body = [cells for _, cells in rows[start + 1 :]]
    regularity = sum(len(cells) == len(header) for cells in body) / len(body) if body else 1
    return _Table(delimiter, offset, header, body, bool(named), regularity)


def _numbered(options: ReadOptions) -> bool:
    return bool(options.column) and all(name.isdecimal() for name in options.column)


def _best_table(sample: list[Line], options: ReadOptions) -> _Table:
    return max((_read_sample(sample, delimiter, options) for delimiter in _DELIMITERS), key=_Table.rank)


def resembles(sample: list[Line], options: ReadOptions, named_as_table: bool) -> bool:
    """Whether a file of any name starts with a header, or has tabs between text in every line."""
    start = " ".join(text[:300] for _, _, text in sample[:_MAX_TITLE_ROWS]).lower()
    if "\t" not in start and not any(name in start for name in RECORD_NAMES):
        return False
    table = _best_table(sample, options)
    header = _trimmed(table.header)
    if len(header) < 2 or not table.body or table.regularity < 0.5:
        return False
    if table.named and all(len(name.split()) <= 3 for name in header):
        like_prose = table.delimiter in ",;" and all(cell.startswith(" ") for cell in table.header[1:])
        if like_prose and not (options.column or options.keep or named_as_table):
            raise DtkError("this may be a table or raw text; say which with --format csv or --format text")
        return True
    tabbed = sum("\t" in text.strip() for _, _, text in sample[:80])
    return table.delimiter == "\t" and table.regularity > 0.8 and tabbed > 0.8 * len(sample[:80])


def sniff(sample: list[Line], options: ReadOptions) -> Layout:
    table = _best_table(sample, options)
    header, body, body_offset = [name.strip() for name in table.header], table.body, table.header_offset + 1
    delimiter = table.delimiter
    if _numbered(options) and not table.named:
        if any(name.lower() in RECORD_NAMES for name in header):
            raise DtkError(f"the table has a header; give --column one of its names: {', '.join(header)}")
        header, body, body_offset = [str(n + 1) for n in range(len(header))], [table.header, *body], 0
    elif not table.named and not options.column and (len(header) < 2 or not body):
        raise DtkError(
            "the first row may be a header or a record; name the column with --column, "
            "or use --column 1 or --format text if there is no header"
        )
    elif len(header) == 1 and any('"' in text for _, _, text in sample):
        delimiter = "\t"  # lenient about stray quotes, and commas are text
    try:
        columns = choose_columns(_trimmed(header), options)
    except DtkError as error:
        hint = "" if table.named else ". With no header, give the column's number, or use --format text"
        raise DtkError(f"{error}{hint}") from None
    position = header.index(columns[0]) if columns[0] in header else 0
    cells = [row[position] for row in body if len(row) > position]
    layout = table_layout(columns, header, cells, options)
    return replace(layout, header=tuple(header), body_offset=body_offset, delimiter=delimiter)


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = lines.source.layout
    header, width = list(layout.header), len(layout.header)
    names = _trimmed(header)
    dialect = Dialect(layout.delimiter, width)
    value_of = cell_reader(layout, options)
    positions = [header.index(name) for name in layout.columns]
    kept_positions = [header.index(name) for name in layout.kept]
    header_names = {name.lower() for name in names} if layout.body_offset else set()
    first = max(lines.start, layout.body_offset)
    for group, cells in dialect.rows(lines.onward_from(dialect.row_start_before(lines))):
        offset, number, text = group[0]
        if offset >= lines.end:
            return
        if offset < first:
            continue
        if (len(group) > 1 or type(text) is Damaged) and (damage := damage_in(group)):
            yield damage
            continue
        try:
            if cells is None:
                raise RecordError(_BAD_QUOTES)
            lead = cells[0].strip().lower()
            if not lead and not "".join(cells).strip():
                continue
            if lead in header_names and _repeats_header(cells, names, number):
                continue
            if len(cells) != width and (len(cells) < len(names) or "".join(cells[width:]).strip()):
                raise RecordError(
                    f"expected {width} cells in the row, found {len(cells)}; "
                    f"put quotes around cells that hold {layout.delimiter!r}, and remove other lines"
                )
            kept = tuple([cells[position].strip(" ") for position in kept_positions])
            yield Record(offset, number, value_of(*[cells[position] for position in positions]), kept)
        except RecordError as error:
            yield reject(group[0], error, text_of(group))


def _repeats_header(cells: list[str], names: list[str], line: int) -> bool:
    found, expected = [name.lower() for name in _trimmed(cells)], [name.lower() for name in names]
    if found != expected and sorted(found) == sorted(expected):
        raise LayoutError(
            "a joined file starts here with its columns in another order; give it separately", line
        )
    return found == expected
