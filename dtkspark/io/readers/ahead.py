"""Fetch a task's small remote files before their turn, so that its core does not wait for each."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError
from dtkspark.io.batching import in_threads
from dtkspark.io.location import is_remote, locate
from dtkspark.io.readers.splits import Split

_SMALL_BYTES = 2**19
_fetched: dict[str, bytes | None] = {}


def fetching_ahead(splits: Sequence[Split]) -> Iterator[Split]:
    """The splits. Until the next is asked for, ``open_input`` has a small one's file at hand."""
    is_worth_it = sum(map(_is_worth_fetching, splits)) > 1
    for split, data in zip(splits, in_threads(_fetch, splits) if is_worth_it else repeat(None), strict=False):
        _fetched[split.source.name] = data
        try:
            yield split
        finally:
            _fetched.pop(split.source.name, None)


def open_input(name: str) -> Any:
    data = _fetched.get(name)
    return locate(name).open_input() if data is None else pa.BufferReader(data)


def _is_worth_fetching(split: Split) -> bool:
    return split.source.size <= _SMALL_BYTES and is_remote(split.source.name)


def _fetch(split: Split) -> bytes | None:
    with suppress(DtkError, OSError):  # the reader meets the fault too, and says what it is
        return locate(split.source.name).read_bytes() if _is_worth_fetching(split) else None
    return None
