"""From the cells of a DataFrame to the values that a step takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from dtkspark.drp.model import Model
from dtkspark.drp.tags import check_tags, tag_tally
from dtkspark.errors import DtkError, RecordError, as_param
from dtkspark.io.readers.records import Record, Value
from dtkspark.messages.plurals import counted
from dtkspark.ml.long_sentences import Report
from dtkspark.pipeline.steps import Batch, PerDocument, Step
from dtkspark.pipeline.values import AUTO, Reading
from dtkspark.syntax.items import TAGGED, TEXT, TREES
from dtkspark.syntax.normalize import check_token_count
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

# A short sentence may well have one or two tags that a small treebank lacked.
_FEWEST_FOREIGN_TAGS = 3


class Cell(NamedTuple):
    value: Any
    tags: Any = None
    has_tags: bool = False


CellReader = Callable[[Any, Cell], Value]
"""From a step and a cell. Raises RecordError."""


def batches_of(
    step: Step[Any],
    read: CellReader,
    cells: Sequence[Cell],
    splits: bool,
    failures: dict[int, RecordError],
    report: Report,
) -> Iterator[Batch[Any]]:
    """The step's batches, in which a record's offset is its row. The bad rows are added to ``failures``."""

    def records() -> Iterator[Record]:
        for row, cell in enumerate(cells):
            try:
                yield Record(row, 0, read(step, cell))
            except RecordError as error:
                failures[row] = error

    for batch in step.batches(
        records(), lambda record, error: failures.update({record.offset: error}), splits
    ):
        report(batch.tally)
        yield batch


def bad_row(column: str, value: Any, error: RecordError) -> RecordError:
    remedy = "To pass over it, set handleInvalid to 'keep' or 'skip'."
    row = "a row" if value is None else f"the row {str(value)[:80]!r}"
    placed = RecordError(f"{error.reason.rstrip('.')}. {remedy}", error.setting)
    return placed.at(f"column {column!r}, {row}", as_param)


def read_cell(cell: Cell, reading: Reading) -> Value:
    value, tags, has_tags = cell
    if value is None:
        raise RecordError("it is null")
    if isinstance(value, str):
        return reading.string(value)
    check_token_count(len(value))
    if not all(value):
        raise RecordError("a token is null or empty")
    if not has_tags:
        return value
    if tags is None or not all(tags):
        raise RecordError("a tag is null or empty")
    if len(tags) != len(value):
        raise RecordError(f"it has {counted(len(value), 'token')} but {counted(len(tags), 'tag')}")
    return Sentence(value, tags)


def for_kernel(read_as: str, raw_labels: bool, kernel: Any, cell: Cell) -> Value:
    """The string kernel takes a string for text unless it is told otherwise. The others take no text."""
    if read_as == AUTO and "text" in kernel.reads:
        read_as = TEXT
    elif read_as == AUTO and isinstance(cell.value, str):
        start = cell.value.lstrip()
        read_as = TREES if start.startswith("(") and not start.startswith("(/") else TAGGED
    value = read_cell(cell, Reading(read_as=read_as, raw_labels=raw_labels))
    if isinstance(value, str) and read_as != TEXT:
        raise RecordError("it is blank")
    return value


def for_model(read_as: str, step: Any, cell: Cell) -> Value:
    reading = step.model.reading(read_as)
    if isinstance(step, PerDocument) and isinstance(cell.value, list) and not cell.has_tags:
        return reading.document(cell.value)
    value = read_cell(cell, reading)
    if isinstance(value, Tree):
        value = step.model.spoken(value)
    if isinstance(value, Sentence):
        _check_tags(value, step.model)
    return value


def _check_tags(sentence: Sentence, model: Model) -> None:
    """Each row is judged alone, so that the result does not depend on how rows are batched."""
    unknown = model.unknown_tags(sentence.tags)
    if unknown.total() >= _FEWEST_FOREIGN_TAGS:
        try:
            check_tags(tag_tally(unknown, len(sentence.tags)), model.tags, warn=False)
        except DtkError as error:
            raise RecordError(str(error)) from None
