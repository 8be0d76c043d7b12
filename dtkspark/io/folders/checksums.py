"""Parquet files with checksums. All that dtkspark stores as Parquet is written and read through here.

Each page holds a checksum of its values. Parquet has none for the footer, so a manifest records that, and
none for a page's header, so what was read is counted against the footer.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dtkspark.errors import DtkError, MachineFailure, StoreFailure
from dtkspark.io.location import Location

_TRAILER_BYTES = 8  # the footer's length, and PAR1
_TAIL_BYTES = 2**16  # S3's client does not retry a read that is shorter than the store's error message

parquet_writer = partial(pq.ParquetWriter, write_page_checksum=True)


class VerifiedFile(pq.ParquetFile):
    """Its reads raise OSError where the file is damaged."""

    def __init__(self, stream: Any, **options: Any) -> None:
        super().__init__(stream, page_checksum_verification=True, **options)

    def read(self, columns: list[str] | None = None, **options: Any) -> pa.Table:
        return self._counted(super().read(columns, **options), range(self.num_row_groups))

    def read_row_group(self, group: int, columns: list[str] | None = None, **options: Any) -> pa.Table:
        return self._counted(super().read_row_group(group, columns, **options), [group])

    def _counted(self, table: pa.Table, groups: Sequence[int]) -> pa.Table:
        stated = [self.metadata.row_group(group) for group in groups]
        if table.num_columns and len(table) != sum(group.num_rows for group in stated):
            raise OSError("it has lost rows")
        for place, leaf in enumerate(self.schema):
            name = leaf.path.removesuffix(".list.element")
            if leaf.max_repetition_level == 1 and name in table.column_names:
                # An empty list and a null each take the place of one value.
                lengths = pc.list_value_length(table[name]).fill_null(0).to_numpy().clip(min=1)
                if lengths.sum() != sum(group.column(place).num_values for group in stated):
                    raise OSError(f"it has lost values of {name}")
        return table


def damaged(location: Location, cause: object) -> DtkError:
    return DtkError(
        f"{location} is damaged ({cause}); copy the folder again, or run its job with --overwrite"
    )


@contextmanager
def open_parquet(file: Location, **options: Any) -> Iterator[VerifiedFile]:
    """The file, whose reads verify its checksums. Damage raises a DtkError that names it."""
    try:
        with file.open_input() as stream:
            yield VerifiedFile(stream, **options)
    except StoreFailure as failure:
        raise MachineFailure(str(failure)) from None
    except PermissionError:
        raise DtkError(f"{file}: permission denied; make the file readable") from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise damaged(file, error) from None


def read_parquet(file: Location, columns: list[str] | None = None) -> pa.Table:
    with open_parquet(file) as opened:
        return opened.read(columns)


def write_parquet(file: Location, table: pa.Table, **options: Any) -> None:
    with file.open_output() as stream, parquet_writer(stream, table.schema, **options) as writer:
        writer.write_table(table)


def footer_checksum(file: Location) -> str:
    with file.open_input() as stream:
        end = stream.seek(0, 2)
        stream.seek(max(end - _TAIL_BYTES, 0))
        tail = stream.read()
        length = _TRAILER_BYTES + int.from_bytes(tail[-_TRAILER_BYTES:][:4], "little")
        if length > len(tail):
            stream.seek(max(end - length, 0))
            tail = stream.read()
        return f"{zlib.crc32(tail[-length:]):08x}"
