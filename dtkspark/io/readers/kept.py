"""The columns of --keep: where each file has them, and the one type that each has in the output."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from dtkspark.errors import DtkError
from dtkspark.io.readers.formats.tabular import find_column, matching_columns
from dtkspark.io.readers.layout import Kept, Source
from dtkspark.io.tree_folder.stored_trees import STYLE as STORED

OUTPUT_COLUMNS = ("source", "offset", "text", "vector", "tokens", "tags")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_PARTITION = re.compile(r"/([^/=]+)=([^/]*)(?=/)")


def with_kept_columns(sources: Sequence[Source], keep: Sequence[str]) -> tuple[list[Source], pa.Schema]:
    """The sources, each knowing where its kept values are, and the schema of those values."""
    # Spark compares column names without regard to letter case.
    names = [f"input_{name}" if name.lower() in OUTPUT_COLUMNS else name for name in keep]
    if len({name.lower() for name in names}) < len(names):
        raise DtkError(f"--keep would give two columns one name ({', '.join(names)}); keep only one of them")
    columns = [_column(sources, name) for name in keep]
    schema = pa.schema([field.with_name(name) for name, (field, _) in zip(names, columns, strict=True)])
    result = []
    for at, source in enumerate(sources):
        layout = replace(source.layout, kept=tuple(places[at] for _, places in columns), types=())
        result.append(replace(source, layout=layout) if keep or source.layout.types else source)
    return result, schema


def _column(sources: Sequence[Source], name: str) -> tuple[pa.Field, list[Kept]]:
    keys = [key for s in sources if "json" in s.format for key in matching_columns(name, s.layout.header)]
    places = [_place(source, name, keys) for source in sources]
    path_type, values = _typed({place.constant for place in places})
    field = pa.field(name, pa.null())
    for source, place in zip(sources, places, strict=True):
        found = pa.field(name, path_type if place.column is None else pa.null())
        if place.column in source.layout.header:
            found = source.layout.types[source.layout.header.index(place.column)].with_name(name)
        try:
            schemas = [pa.schema([each]) for each in (found, field)]
            field = pa.unify_schemas(schemas, promote_options="permissive").field(0)
        except pa.ArrowException:
            raise DtkError(
                f"{source.name}: column {name!r} is {found.type} here but {field.type} in "
                "earlier files; give it one type, or run these files separately"
            ) from None
    field = field.with_type(pa.string()) if pa.types.is_null(field.type) else field
    kind = str(field.type)
    return field, [Kept(column, values[text], json_type and kind) for column, text, json_type in places]


def _place(source: Source, name: str, json_keys: list[str]) -> Kept:
    """A column of the file itself comes before one of its folders."""
    header, partitions = source.layout.header if source.layout.columns else (), partitions_of(source.name)
    json_type = "null" if "json" in source.format else ""  # until all files have been seen
    if json_type and json_keys and not matching_columns(name, [*header, *partitions]):
        return Kept(json_keys[0], None, json_type)  # Spark leaves out the keys of null values
    try:
        if matching_columns(name, header):
            return Kept(find_column(name, header, "--keep"), None, json_type)
        if header or matching_columns(name, list(partitions)):
            return Kept(None, partitions[find_column(name, [*header, *partitions], "--keep")])
    except DtkError as error:
        raise DtkError(f"{source.name}: {error}") from None
    if source.layout.style == STORED:
        raise DtkError(
            f"parse kept no column {name!r}; keep it there, or give each group its own tree folder"
        )
    raise DtkError(f"{source.name}: --keep needs a table, or folders such as {name}=VALUE; drop --keep")


def partitions_of(name: str) -> dict[str, str | None]:
    """The columns that Hive and Spark write as folders, such as ``lang=en``."""
    pairs = _PARTITION.findall(unquote(name) if name.startswith("file://") else name)
    return {unquote(key): None if value == _NULL_PARTITION else unquote(value) for key, value in pairs}


def _typed(texts: set[str | None]) -> tuple[pa.DataType, dict[str | None, Any]]:
    """Numbers and dates as Spark infers them, unless that would change a value such as ``007``."""
    known = [text for text in texts if text is not None]
    for kind in (pa.int32(), pa.int64(), pa.float64(), pa.date32()):
        with suppress(pa.ArrowInvalid):
            values = dict(zip(known, pa.array(known, pa.string()).cast(kind).to_pylist(), strict=True))
            if all(str(value) == text and text[-1].isdecimal() for text, value in values.items()):
                return kind if values else pa.null(), {None: None} | values
    return pa.string(), {text: text for text in texts}
