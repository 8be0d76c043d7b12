"""Keep the Spark SQL type of each output column.

Parquet stores an interval as an integer, and a variant or an ML vector as a struct. Spark knows them again
only from the schema that it leaves in the footer.
"""

from __future__ import annotations

import json
import re
import warnings
from contextlib import suppress
from inspect import signature
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.readers.formats.parquet import SPARK_SCHEMA, SPARK_TYPE

_WIDER = {  # for the types that Spark lacks
    pa.uint8(): pa.int16(),
    pa.uint16(): pa.int32(),
    pa.uint32(): pa.int64(),
    pa.uint64(): pa.decimal128(20, 0),
    pa.float16(): pa.float32(),
}
# pyspark would import or unpickle whatever class a file names. Only its own are safe.
_CODE = re.compile(r'"serializedClass"|"pyClass": (?!"pyspark\.ml(?:lib)?\.linalg\.(?:Vector|Matrix)UDT")')
_MONTHS = re.compile(r'"interval (?:year|month|year to month)"')


def with_spark_footer(schema: pa.Schema) -> pa.Schema:
    """The schema for files that Arrow writes."""
    if any(map(_own_type, schema)):
        with suppress(TypeError):  # Spark could not read such a folder anyway
            fields = [_field_json(field, _own_type(field) or _nearest_type(field)) for field in schema]
            footer = json.dumps({"type": "struct", "fields": fields})
            return schema.with_metadata({**schema.metadata, SPARK_SCHEMA: footer})
    return schema


class Handover:
    """How batches of a schema become a DataFrame that Spark writes."""

    def __init__(self, schema: pa.Schema) -> None:
        self._with_months: dict[str, str] = {}
        self.spark_schema = StructType([self._carried(field) for field in schema])
        self.arrow_schema = _to_arrow(self.spark_schema)

    def restore(self, frame: DataFrame) -> DataFrame:
        """Year-month intervals cross as numbers of months, since pyarrow cannot make their type."""
        for name, kind in self._with_months.items():
            column = functions.col("`{}`".format(name.replace("`", "``")))
            for step in (_MONTHS.sub('"interval month"', kind), kind):
                column = column.cast(_spark_field(pa.field(name, pa.null()), step).dataType)
            frame = frame.withColumn(name, column)
        return frame

    def _carried(self, field: pa.Field) -> StructField:
        if kind := _own_type(field):
            if carried := _as_own_type(field, kind):
                if _MONTHS.search(kind):
                    self._with_months[field.name] = kind
                return carried
            warnings.warn(
                f"--writer spark stores the column {field.name!r} as {field.type}, which is how Parquet "
                "holds it; the default writer keeps its Spark type",
                DtkWarning,
                stacklevel=2,
            )
        try:
            return _spark_field(field, _nearest_type(field))
        except TypeError:
            raise DtkError(
                f"--writer spark cannot store the column {field.name!r}, of type {field.type}; "
                "leave it out of --keep, or use the default writer"
            ) from None


def _as_own_type(field: pa.Field, kind: str) -> StructField | None:
    """None if Arrow cannot hand Spark this type whole, as with a variant that is stored in pieces."""
    if _CODE.search(kind) or "typed_value" in str(field.type):
        return None
    try:
        carried = _spark_field(field, _MONTHS.sub('"integer"', kind))
        pa.array([], field.type).cast(_to_arrow(StructType([carried])).types[0])
    except (TypeError, ValueError, pa.ArrowException):
        return None
    return carried


def _own_type(field: pa.Field) -> str:
    """As JSON, like ``_nearest_type``. Empty unless the column came from Spark and Parquet cannot tell it."""
    return str((field.metadata or {}).get(SPARK_TYPE, b"").decode())


def _nearest_type(field: pa.Field) -> str:
    widened = pa.schema([(field.name, _WIDER.get(field.type, field.type))])
    return json.dumps(from_arrow_schema(widened, prefer_timestamp_ntz=True)[0].dataType.jsonValue())


def _field_json(field: pa.Field, kind: str) -> dict[str, Any]:
    return {"name": field.name, "type": json.loads(kind), "nullable": field.nullable, "metadata": {}}


def _spark_field(field: pa.Field, kind: str) -> StructField:
    return StructField.fromJson(_field_json(field, kind))


def _to_arrow(schema: StructType) -> pa.Schema:
    # Older releases have no such argument, and later ones need it for timestamps.
    zone: dict[str, Any] = {"timezone": "UTC"} if "timezone" in signature(to_arrow_schema).parameters else {}
    return to_arrow_schema(schema, **zone)
