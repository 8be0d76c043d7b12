"""JSON Lines: one object a line."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.tabular import cell_reader, choose_columns, table_layout
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import Damaged, Line, Lines, reject
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject

ARROW_TYPES = {
    "null": pa.string(),
    "string": pa.string(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "nested": pa.string(),  # arrays and objects are kept as JSON text
}
_TYPE_NAMES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "nested",
    dict: "nested",
}
_DECODER = json.JSONDecoder(strict=False)  # allows a raw tab in a string
_ONE_A_LINE = "write one JSON object a line (jq -c '.[]' converts an array)"


def resembles(texts: list[str]) -> bool:
    starts = [text.lstrip()[:40].replace(" ", "") for text in texts]
    if starts[0] in ("[", "{") and len(starts) > 1:
        return starts[1].startswith(('"', "{"))
    return sum(start.startswith(('{"', '[{"', '[["')) for start in starts) >= len(starts) / 2


def _parse(text: str) -> dict[str, Any]:
    if type(text) is Damaged:
        raise RecordError(text.reason)
    try:
        row = _DECODER.decode(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(row, ensure_ascii=False).encode()
    except UnicodeError:
        raise RecordError("a \\u escape is half of a surrogate pair; complete or remove it") from None
    except (ValueError, RecursionError) as error:
        raise RecordError(f"this is not valid JSON ({getattr(error, 'msg', error)}); {_ONE_A_LINE}") from None
    if type(row) is dict:
        return row
    if type(row) is str or (type(row) is list and row and type(row[0]) is list):
        return {"value": row}
    raise RecordError(f"this is not a JSON object; {_ONE_A_LINE}")


def sniff(sample: list[Line], options: ReadOptions) -> Layout:
    rows = []
    lines = [line for line in sample if line[2].strip()][: 1000 if options.keep else 40]
    for _, _, text in lines:
        with suppress(RecordError):
            rows.append(_parse(str(text)))
    if not rows or lines[0][2].strip() in ("[", "{"):
        raise DtkError(f"this is not JSON Lines; {_ONE_A_LINE}, or choose another --format")
    available = list(dict.fromkeys(key for row in rows for key in row))
    columns = choose_columns(available, options)
    found: dict[str, list[str]] = {key: [] for key in available}
    for key, value in (item for row in rows for item in row.items() if item[1] is not None):
        found[key].append(_TYPE_NAMES[type(value)])
    layout = table_layout(columns, available, [row.get(columns[0]) for row in rows])
    return replace(layout, types=tuple(map(common_type, found.values())))


def common_type(names: Iterable[str]) -> str:
    """The most frequent type, with integers widened if there are also fractions."""
    counts = Counter(name for name in names if name != "null")
    usual = counts.most_common(1)[0][0] if counts else "null"
    return "number" if usual == "integer" and "number" in counts else usual


def _kept_value(key: str, value: Any, expected: str) -> Any:
    if value is None:
        return None
    found = _TYPE_NAMES[type(value)]
    if found == "integer":
        if expected == "integer" and -(2**63) <= value < 2**63:
            return value
        if expected == "number" and abs(value) <= 2**53:
            return float(value)
    elif found == expected or (found, expected) == ("string", "null"):
        return json.dumps(value, ensure_ascii=False) if found == "nested" else value
    raise RecordError(
        f"{key!r} is {value!r:.40}, which does not fit the type of its first values ({expected}); "
        "give it one type in every row, such as a string, or drop it from --keep"
    )


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = lines.source.layout
    value_of = cell_reader(layout, options)
    kept_types = list(zip(layout.kept, layout.kept_types, strict=True))
    for line in lines.owned():
        offset, number, text = line
        if not text.strip() and type(text) is not Damaged:
            continue
        try:
            row = _parse(text)
            value = value_of(*[row[column] for column in layout.columns])
            kept = tuple([_kept_value(key, row.get(key), expected) for key, expected in kept_types])
            yield Record(offset, number, value, kept)
        except KeyError as missing:
            yield reject(line, f"the object has no key {missing}; add it, or choose another --column")
        except RecordError as error:
            yield reject(line, error)
