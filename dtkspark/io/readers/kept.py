"""The columns of --keep: where each file has them, and the one type that each has in the output."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats import jsonl
from dtkspark.io.readers.formats.tabular import find_column, matching_columns
from dtkspark.io.readers.layout import Source

OUTPUT_COLUMNS = ("source", "offset", "text", "vector", "tokens", "tags")
_TABLES = ("csv", "jsonl", "parquet")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PARTITION = re.compile(r"/([^/=]+)=([^/]*)(?=/)")
_PARTITION_TYPES = (
    (int, pa.int32()),
    (int, pa.int64()),
    (float, pa.float64()),
    (date.fromisoformat, pa.date32()),
)


def with_kept_columns(sources: Sequence[Source], keep: Sequence[str]) -> tuple[list[Source], pa.Schema]:
    """The sources, each knowing where its kept values are, and the schema of those values."""
    # Spark compares column names without regard to letter case.
    names = [f"input_{name}" if name.lower() in OUTPUT_COLUMNS else name for name in keep]
    if len({name.lower() for name in names}) < len(names):
        raise DtkError(f"--keep would give two columns one name ({', '.join(names)}); keep only one of them")
    fields = []
    for position, name in enumerate(keep):
        sources, field = _with_column(sources, position, name)
        fields.append(field.with_name(names[position]))
    without_types = [replace(s, layout=replace(s.layout, types=())) if s.layout.types else s for s in sources]
    return without_types, pa.schema(fields)


def _with_column(sources: Sequence[Source], position: int, name: str) -> tuple[list[Source], pa.Field]:
    own: dict[str, str] = {}
    in_path: dict[str, str | None] = {}
    json_keys = [
        key for s in sources if s.format == "jsonl" for key in matching_columns(name, s.layout.header)
    ]
    for source in sources:
        header, partitions = source.layout.header, partitions_of(source.name)
        try:
            if source.format in _TABLES and matching_columns(name, header):
                own[source.name] = find_column(name, header, "--keep")
            elif matching_columns(name, list(partitions)):
                in_path[source.name] = partitions[find_column(name, list(partitions), "--keep")]
            elif source.format == "jsonl" and json_keys:
                own[source.name] = json_keys[0]  # Spark leaves out the keys of null values
            elif source.format in _TABLES:
                find_column(name, [*header, *partitions], "--keep")
            else:
                raise DtkError(
                    f"--keep needs Parquet, JSON Lines or CSV, or folders such as {name}=VALUE, "
                    f"and this is read as {source.format}; drop --keep"
                )
        except DtkError as error:
            raise DtkError(f"{source.name}: {error}") from None
    in_json = [source for source in sources if source.format == "jsonl" and source.name in own]
    json_type = jsonl.common_type(_type_of(source, own[source.name]) or "null" for source in in_json)
    path_type, values = _typed(set(in_path.values()))
    result, field = [], pa.field(name, pa.null())
    for source in sources:
        layout = source.layout
        if source.name in in_path:
            found = pa.field(name, path_type)
            layout = replace(layout, from_path=(*layout.from_path, (position, values[in_path[source.name]])))
        elif source.format == "jsonl":
            found = pa.field(name, jsonl.ARROW_TYPES[json_type])
            layout = replace(
                layout, kept=(*layout.kept, own[source.name]), kept_types=(*layout.kept_types, json_type)
            )
        else:
            found = _type_of(source, own[source.name]) or pa.field(name, pa.string())
            layout = replace(layout, kept=(*layout.kept, own[source.name]))
        field = _common_field(field, found, source)
        result.append(replace(source, layout=layout))
    return result, field.with_type(pa.string()) if pa.types.is_null(field.type) else field


def _type_of(source: Source, column: str) -> Any:
    return dict(zip(source.layout.header, source.layout.types, strict=False)).get(column)


def _common_field(known: pa.Field, found: pa.Field, source: Source) -> pa.Field:
    if pa.types.is_null(known.type) or {known.type, found.type} == {pa.string(), pa.large_string()}:
        return found
    if found.type != known.type and not pa.types.is_null(found.type):
        raise DtkError(
            f"{source.name}: column {found.name!r} is {found.type} here but {known.type} in "
            "earlier files; give it one type, or run these files separately"
        )
    return known


def partitions_of(name: str) -> dict[str, str | None]:
    """The columns that Hive and Spark write as folders, such as ``lang=en``."""
    pairs = _PARTITION.findall(unquote(name) if name.startswith("file://") else name)
    return {unquote(key): None if value == _NULL_PARTITION else unquote(value) for key, value in pairs}


def _typed(texts: set[str | None]) -> tuple[pa.DataType, dict[str | None, Any]]:
    """Numbers and dates as Spark infers them, unless that would change a value such as ``007``."""
    if texts <= {None}:
        return pa.null(), {None: None}
    for parse, kind in _PARTITION_TYPES:
        with suppress(ValueError, OverflowError):
            values: dict[Any, Any] = {text: parse(text) for text in texts if text is not None}
            pa.array(values.values(), kind)
            if all(str(value) == text and text[-1].isdecimal() for text, value in values.items()):
                return kind, {None: None, **values}
    return pa.string(), {text: text for text in texts}
