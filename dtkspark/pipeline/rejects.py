"""Records that a job set aside, from its tasks to ``_rejects.jsonl``."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import pyarrow as pa

from dtkspark.io.readers.records import Reject
from dtkspark.io.readers.splits import Split


class TaskReject(NamedTuple):
    """A ``Reject`` in values that JSON can hold, with its split's index in its task."""

    split: int
    offset: int
    position: int | None
    line: int
    reason: str
    text: str
    kept: list[Any]

    @classmethod
    def of(cls, split: int, item: Reject) -> TaskReject:
        kept = json.loads(json.dumps(item.kept, default=for_json), parse_constant=lambda _: None)
        return cls(split, item.offset, item.position, item.line, item.reason, item.text, kept)


def for_json(value: Any) -> Any:
    """A kept value that JSON has no type for. Arrow's own hold what Python cannot, such as the year 10000."""
    if isinstance(value, pa.ListScalar | pa.StructScalar) and value.is_valid:
        return dict(value.items()) if isinstance(value, pa.StructScalar) else list(value.values)
    if isinstance(value, pa.Scalar):
        is_time = pa.types.is_temporal(value.type) and value.is_valid
        return (value.cast(pa.string()) if is_time else value).as_py()
    return str(value)


def placed_rejects(
    tasks: Iterable[tuple[Sequence[Split], Sequence[int], Iterable[TaskReject]]],
    kept_names: Sequence[str] = (),
) -> Iterator[dict[str, Any]]:
    """Rejects with their true line numbers, from each task's splits, line counts and rejects, in order."""
    lines_read = 0
    for splits, line_counts, rejects in tasks:
        lines_before = []
        for split, count in zip(splits, line_counts, strict=True):
            lines_before.append(lines_read if split.start else 0)
            lines_read = lines_before[-1] + count
        for each in sorted(rejects, key=lambda each: (each.split, each.offset, each.position or 0)):
            source, line = splits[each.split].source.name, lines_before[each.split] + each.line + 1
            place = {"source": source, "line": line, "offset": each.offset, "sentence": each.position}
            kept = {"kept": dict(zip_longest(kept_names, each.kept))} if kept_names else {}
            yield place | {"reason": each.reason, "text": each.text} | kept


def write_rejects(rejects: Iterable[dict[str, Any]], stream: Any) -> None:
    for reject in rejects:
        stream.write(json.dumps(reject).encode() + b"\n")
