"""Files that a library loads whole: JSON arrays, spreadsheets and Word files. Offsets count rows."""

import io
from dataclasses import replace
from functools import lru_cache
from typing import Any

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats import headers, jsonl
from dtkspark.io.readers.formats.tabular import Row
from dtkspark.io.readers.layout import Layout, Source
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.streams import ENCODING_REMEDY, read_blocks
from dtkspark.io.unpacking import check_size, check_unpacked

# A text box is stored twice, and text that was deleted or moved away is still in the file.
_SHOWN = "not(ancestor::w:txbxContent or ancestor::w:del or ancestor::w:moveFrom)"


def sniff(source: Source, options: ReadOptions) -> Source:
    if source.format == "xlsx":
        layout, rows = _choose_sheet(_load(source), options)
    else:
        rows = _load(source)
        layout = jsonl.layout_of(rows, options) if any(rows) else Layout()
    length = source.length if source.format == "json" else sum(len(str(row)) for row in rows)
    return replace(source, length=length, layout=replace(layout, rows=len(rows) if any(rows) else 0))


def rows(source: Source, start: int, end: int) -> list[Row]:
    wanted = _all_rows(source)[start:end]
    if end == source.layout.rows:
        _all_rows.cache_clear()
    return wanted


@lru_cache(maxsize=1)
def _all_rows(source: Source) -> list[Row]:
    """Remembered, so that a worker loads a file once for all its splits."""
    loaded, layout = _load(source), source.layout
    return _sheet_rows(loaded[layout.sheet], layout) if source.format == "xlsx" else loaded


def _load(source: Source) -> Any:
    """A list of rows, or the cells of each sheet by its name."""
    check_size(source.length if source.format == "json" else source.size)
    file = io.BytesIO(b"".join(read_blocks(source, 0)))
    try:
        if source.format == "json":
            return jsonl.parse_rows(file.read().decode(source.storage.encoding).lstrip("\ufeff"), True)
        check_unpacked(file)
        return _sheets(file) if source.format == "xlsx" else _paragraphs(file)
    except UnicodeError:
        raise DtkError(f"the bytes are not {source.storage.encoding.upper()}; {ENCODING_REMEDY}") from None
    except Exception as error:  # these libraries have no common class for a bad file
        unopened = f"this cannot be opened as {source.format} ({error}); save a plain copy with no password"
        raise DtkError(str(error) if isinstance(error, DtkError) else unopened) from None


def _paragraphs(file: io.BytesIO) -> list[Row]:
    """Those of the body and its tables. ``Paragraph.text`` would leave out tracked insertions."""
    from docx import Document

    paragraphs = Document(file).element.body.xpath(f".//w:p[{_SHOWN}]")
    texts = ("".join(run.text for run in each.xpath(f".//w:r[{_SHOWN}]")) for each in paragraphs)
    return [{"text": text} if text.strip() else {} for text in texts]


def _sheets(file: io.BytesIO) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(file)
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    return {s.name: [list(map(_plain, row)) for row in s.to_python(skip_empty_area=False)] for s in sheets}


def _choose_sheet(sheets: dict[str, list[list[Any]]], options: ReadOptions) -> tuple[Layout, list[Row]]:
    """The one that --sheet names, or else the only one that has the column."""
    if options.sheet is not None and options.sheet not in sheets:
        raise DtkError(f"there is no sheet {options.sheet!r}; give --sheet one of: {', '.join(sheets)}")
    layouts, faults = {}, []
    for name in [options.sheet] if options.sheet else filter(sheets.get, sheets):
        first = enumerate(sheets[name][: 80 + (options.header or 0)])
        top = [headers.TopRow(at, at + 1, [str(cell).strip() for cell in cells]) for at, cells in first]
        try:
            layouts[name] = replace(headers.layout_of(top, options), sheet=name)
        except DtkError as error:
            faults.append(f"in sheet {name!r}, {error}")
    if len(layouts) > 1:
        raise DtkError(f"several sheets have the column; give --sheet one of: {', '.join(layouts)}")
    if faults and not layouts:
        raise DtkError(". ".join(faults[:3]))
    layout = next(iter(layouts.values()), Layout())
    rows = _sheet_rows(sheets.get(layout.sheet, []), layout)
    return replace(layout, types=jsonl.fields_of(rows, list(layout.header))), rows


def _sheet_rows(sheet: list[list[Any]], layout: Layout) -> list[Row]:
    """A row for each of the sheet's, empty above the body. A column of mixed types holds strings."""
    rows: list[Row] = [{} for _ in sheet]
    for name, cells in zip(layout.header, zip(*sheet[layout.body_offset :], strict=True), strict=False):
        types = {type(cell) for cell in cells if cell != ""}
        is_typed = name not in layout.columns and (types <= {int, float} or types == {bool})
        for row, cell in zip(rows[layout.body_offset :], cells, strict=True):
            if cell != "":
                row[name] = cell if is_typed else str(cell) if name in layout.columns else str(cell).strip()
    return rows


def _plain(cell: Any) -> Any:
    """A spreadsheet stores whole numbers as floats."""
    if type(cell) is float and cell.is_integer():
        return int(cell)
    return "" if type(cell) is str and not cell.strip() else cell
