"""Find a stage's input in a DataFrame, and refuse a wrong column before any job runs."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import ArrayType, DataType, NullType, StringType, StructType

from dtkspark.errors import DtkError
from dtkspark.spark.failures import SPARK_ERRORS

_PAIR_FIELDS = (("word", "tag"), ("_1", "_2"))


class InputColumns(NamedTuple):
    values: Column
    """Strings, or arrays of tokens."""
    tags: Column | None = None
    is_array: bool = False


def find_column(frame: DataFrame, param: str, name: str | None) -> tuple[Column, DataType]:
    """A name is a column's own, dots and all, or else the path to a field of a struct."""
    if not name:
        raise DtkError(f"{param} is not set; name one of the columns {', '.join(frame.columns)}")
    column = by_name(name) if name in frame.columns else functions.col(name)
    try:
        [field] = frame.select(column).schema
    except (*SPARK_ERRORS, ValueError):
        raise DtkError(
            f"{param}={name!r} does not name exactly one column; there are {', '.join(frame.columns)}"
        ) from None
    return column, field.dataType


def by_name(name: str) -> Column:
    return functions.col("`{}`".format(name.replace("`", "``")))


def string_column(frame: DataFrame, param: str, name: str | None) -> Column:
    column, kind = find_column(frame, param, name)
    if not isinstance(kind, StringType | NullType):
        raise DtkError(f"{param}={name!r} is {kind.simpleString()}; give bracketed trees as strings")
    return column.cast("string")


def document_column(frame: DataFrame, name: str | None, parsed: Collection[str] = ()) -> Column:
    """Strings, arrays of strings, or arrays of structs with the fields in ``parsed``, if it names any."""
    column, kind = find_column(frame, "inputCol", name)
    item = kind.elementType if isinstance(kind, ArrayType) else kind
    is_parsed = (
        parsed and item is not kind and isinstance(item, StructType) and set(parsed) <= set(item.names)
    )
    if not (is_parsed or isinstance(item, StringType)):
        raise DtkError(f"inputCol={name!r} is {kind.simpleString()}; give strings, or arrays of strings")
    return column


def sentence_columns(frame: DataFrame, name: str | None, tags_name: str | None) -> InputColumns:
    column, kind = find_column(frame, "inputCol", name)
    if tags_name:
        tags, tags_kind = find_column(frame, "tagsCol", tags_name)
        if not (_is_strings(kind) and _is_strings(tags_kind)):
            raise DtkError(
                f"with tagsCol, both columns must be array<string>, but {name!r} is {kind.simpleString()} "
                f"and {tags_name!r} is {tags_kind.simpleString()}"
            )
        return InputColumns(column, tags, True)
    if isinstance(kind, StringType | NullType):
        return InputColumns(column.cast("string"))
    if _is_strings(kind):
        return InputColumns(column, None, True)
    if isinstance(kind, ArrayType) and isinstance(token := kind.elementType, StructType):
        strings = {field.name for field in token if isinstance(field.dataType, StringType)}
        for word, tag in _PAIR_FIELDS:
            if {word, tag} <= strings:
                return InputColumns(column.getField(word), column.getField(tag), True)
    raise DtkError(
        f"inputCol={name!r} is {kind.simpleString()}; give string, array<string> or "
        "array<struct<word:string,tag:string>>"
    )


def _is_strings(kind: DataType) -> bool:
    return isinstance(kind, ArrayType) and isinstance(kind.elementType, StringType)
