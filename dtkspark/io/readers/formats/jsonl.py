"""JSON Lines, and the rows and types of JSON values."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.tabular import JSON_TYPES, Row, choose_columns, row_reader, table_layout
from dtkspark.io.readers.layout import Layout, Source
from dtkspark.io.readers.lines import Line, Lines, records, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Items

_DECODER = json.JSONDecoder(strict=False)  # allows a raw tab in a string


def resembles(sample: list[Line]) -> bool:
    return re.match(r'\s*(?:\{\s*"|\[\s*(?:\{\s*"|\[\s*"|"[^"]*"\s*,\s*"))', text_of(sample[:9])) is not None


def is_one_value(sample: list[Line]) -> bool:
    """Whether the file is one array or one indented object. A line of pairs is a sentence of JSON Lines."""
    return re.match(r'\s*(?:\[(?! *\[ *")|\{ *\n)', text_of(sample[:9])) is not None


def parse_rows(text: str, is_file: bool = False) -> list[Row]:
    """The row of a line, or those of a file's array. A nested field has a name such as ``doc.text``."""
    try:
        value = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()
        values = value if is_file and type(value) is list else [value]
        return [_flattened(each) if type(each) is dict else {"value": each} for each in values]
    except UnicodeError:
        raise RecordError("a \\u escape is half of a surrogate pair; complete or remove it") from None
    except (ValueError, RecursionError) as error:
        cause = error if is_file else getattr(error, "msg", error)
        raise RecordError(f"this is not valid JSON ({cause}); write one array, or an object a line") from None


def _flattened(row: Row) -> Row:
    objects = [(key, _flattened(value)) for key, value in row.items() if type(value) is dict]
    return row | {f"{key}.{name}": value for key, inner in objects for name, value in inner.items()}


def sniff(source: Source, sample: list[Line], options: ReadOptions) -> Layout:
    rows = []
    for _, _, text in [line for line in sample if line[2].strip()][: 1000 if options.keep else 40]:
        with suppress(RecordError):
            rows += parse_rows(text)
    if not rows:
        raise DtkError("this is not JSON; write one array, or an object a line, or choose another --format")
    return layout_of(rows, options)


def layout_of(rows: list[Row], options: ReadOptions) -> Layout:
    names = list(dict.fromkeys(key for row in rows for key in row))
    columns = choose_columns(names, options)
    layout = table_layout(columns, names, [row.get(columns[0]) for row in rows], options)
    return replace(layout, types=fields_of(rows, names)) if options.keep else layout


def fields_of(rows: list[Row], names: list[str]) -> tuple[pa.Field, ...]:
    """Each column's most frequent type, with integers widened if there are also fractions."""
    counts = {name: Counter(null=0) for name in names}
    for key, value in (item for row in rows for item in row.items() if item[1] is not None):
        counts[key][JSON_TYPES.get(type(value), "string")] += 1
    for types in counts.values():
        types["double"] += types.pop("int64", 0) if types["double"] else 0
    return tuple(pa.field(name, counts[name].most_common(1)[0][0]) for name in names)


def read(lines: Lines, options: ReadOptions) -> Items:
    read_row = row_reader(lines.source.layout, options)
    return records(lines.singly(), lambda text: read_row(parse_rows(text)[0]))
