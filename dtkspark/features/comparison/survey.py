"""What a command's input says of its groups, documents and pairs. It reads the input, but parses nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa

from dtkspark.errors import DtkError
from dtkspark.features.comparison.groups import (
    FEWEST_DOCUMENTS,
    MAX_GROUPS,
    Groups,
    key_of,
    listed,
    reference_among,
    shown,
)
from dtkspark.io.digests import digest
from dtkspark.io.readers.reader import read_records
from dtkspark.io.tree_folder import stored_trees
from dtkspark.messages.progress import note, step
from dtkspark.pipeline.groups import Grouping, Ints
from dtkspark.pipeline.reading import Input

_TOO_FEW = "Give more documents, or see --pool."
_NO_DOCUMENTS = (
    "the input does not mark documents, and the paragraphs or sentences of one text are not independent. "
    f"Give a file for each document, at least {FEWEST_DOCUMENTS}, or a table with a row for each, or CoNLL-U "
    "with # newdoc. If each paragraph or tree does stand alone, pass --pool document"
)


@dataclass(frozen=True)
class Keys:
    """Where a record's group and pair are named. ``by`` and ``pair_by`` are places among the kept columns."""

    by: int | None = None
    files: Mapping[str, str] = field(default_factory=dict)
    """Without ``by``, the group of each file."""
    pair_by: int | None = None
    pairs_by_file: bool = False

    @property
    def columns(self) -> tuple[int, ...]:
        return tuple(each for each in (self.by, self.pair_by) if each is not None)

    @property
    def are_paired(self) -> bool:
        return self.pairs_by_file or self.pair_by is not None

    def group(self, source: str, kept: Any) -> str | None:
        return self.files[source] if self.by is None else key_of(kept[self.by])

    def pair(self, source: str, kept: Any) -> str | None:
        if self.pairs_by_file:
            return PurePosixPath(source).name
        return None if self.pair_by is None else key_of(kept[self.pair_by])

    def settings(self) -> dict[str, Any]:
        return vars(self) | {"files": digest(sorted(self.files.items()))}


@dataclass(frozen=True)
class DocumentsOfGroups(Grouping):
    """Records are joined only if their files have one value in ``units``. Those of other files stay alone."""

    units: Mapping[str, str] = field(default_factory=dict)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"units": digest(sorted(self.units.items()))}

    def numbers(self, keys: pa.Table, known: Any) -> Ints:
        units = pa.array([self.units.get(source) for source in keys.column(0).to_pylist()], pa.string())
        return super().numbers(keys.append_column("_unit", units), known)


@dataclass
class _Seen:
    """Of one group."""

    files: set[str] = field(default_factory=set)
    records: int = 0
    units: set[str | None] = field(default_factory=set)
    """Its values of --group-by."""
    pairs: set[str | None] = field(default_factory=set)


def survey(
    source: Input, keys: Keys, reference: str | None, pool: str | None, group_by: tuple[int, ...]
) -> tuple[Groups, Grouping | None]:
    """The groups, and how records are joined into documents. Raises DtkError if nothing could be compared."""
    is_read = bool(keys.columns or group_by)
    seen = _read(source, keys, group_by) if is_read else _listed(keys)
    names = list(seen)
    chosen = reference_among(names, reference)
    tables = [each for each in source.listing.sources if stored_trees.is_table(each)]
    marked = {name for each in tables for name in stored_trees.original_names(each)}
    units, doubts, sizes = dict[str, str](), dict[int, str](), list[int]()
    for number, (name, own) in enumerate(seen.items()):
        # Files that were only listed are given the benefit of the doubt.
        size, plain = own.records if is_read else FEWEST_DOCUMENTS, own.files - marked
        if group_by:
            units |= {file: keys.files.get(file, "all") for file in own.files}
            size = len(own.units - {None}) + (own.records if None in own.units else 0)
        elif pool == "file":
            units |= {file: file for file in own.files}
            size = len(own.files)
        elif plain and not pool and len(own.files) >= FEWEST_DOCUMENTS:
            units |= {file: file for file in plain}
            note(f"Each file of {shown(name)} that marks no documents is one; see --pool")
        elif plain and not pool and not keys.are_paired:
            doubts[number] = _NO_DOCUMENTS
        if keys.are_paired:
            size = len((own.pairs & seen[names[chosen]].pairs) - {None})
        sizes.append(size)
    groups = Groups(names, chosen, keys.are_paired, doubts)
    groups.check_sizes(sizes, _TOO_FEW)
    return groups, DocumentsOfGroups(by_kept=keys.columns + group_by, units=units) if units else None


def _listed(keys: Keys) -> dict[str, _Seen]:
    seen: dict[str, _Seen] = defaultdict(_Seen)
    for file, name in keys.files.items():
        seen[name].files.add(file)
        seen[name].pairs.add(keys.pair(file, ()))
    return seen


def _read(source: Input, keys: Keys, group_by: tuple[int, ...]) -> dict[str, _Seen]:
    """In the order of the files, or of the values of --by."""
    seen, values = {name: _Seen() for name in keys.files.values()}, dict[str, Any]()
    with step("Checking the groups"):
        for file, kept in _kept_values(source, keys.columns + group_by):
            if (name := keys.group(file, kept)) is None:
                continue
            if name not in seen:
                value = kept[keys.by or 0]
                seen[name], values[name] = _Seen(), name if isinstance(value, str) else value
            if len(seen) > MAX_GROUPS:
                break
            own = seen[name]
            own.records += 1
            own.files.add(file)
            own.pairs.add(keys.pair(file, kept))
            own.units.update(key_of(kept[place]) for place in group_by)
    if keys.by is None:
        return seen
    if not 2 <= len(seen) <= MAX_GROUPS:
        raise DtkError(
            f"--by needs a column with 2 to {MAX_GROUPS:,} values, but "
            f"{source.listing.kept_schema.names[keys.by]!r} has {listed(list(seen)) or 'only empty cells'}; "
            "name the column that says which group each document is in"
        )
    return {name: seen[name] for name in sorted(seen, key=values.__getitem__)}


def _kept_values(source: Input, places: tuple[int, ...]) -> Iterator[tuple[str, dict[int, Any]]]:
    """Each record's file, and these kept values with the type that the job will give them."""
    fields = {place: source.listing.kept_schema.field(place) for place in places}
    for own in fields.values():
        if pa.types.is_nested(own.type):
            raise DtkError(f"column {own.name!r} holds lists or objects; name one with a single value a row")
    # A bad record is left to the job, which reports it with its place.
    for file, record in read_records(source.listing, source.options, lambda reason: None):
        kept = {place: pa.scalar(record.kept[place], own.type).as_py() for place, own in fields.items()}
        yield record.source or file.name, kept
