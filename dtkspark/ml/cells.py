"""On a worker: from the cells of a DataFrame to items for the pipeline."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from dtkspark.drp.model import Model
from dtkspark.drp.tags import check_tags, tag_tally
from dtkspark.encoders.base import Kernel
from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.tagged import sentence_parser
from dtkspark.io.readers.records import Value
from dtkspark.messages.plurals import counted
from dtkspark.syntax.items import as_sentence
from dtkspark.syntax.normalize import check_token_count, escape_literal_brackets, read_tree
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

_parse_tagged = sentence_parser("/")
_OPENS_LIKE_A_TREE = re.compile(r"\s*\(\s*(([A-Z][^\s()/]*)?\s*\([A-Z]|(root|ROOT)\s*\(\w)[^\s()/]*[\s(]")
# A short sentence may well have one or two tags that a small treebank lacked.
_FEWEST_FOREIGN_TAGS = 3
_FLAGS_AS_PARAMS = {
    "--raw-labels": "rawLabels=True",
    "--on-error skip": "handleInvalid",
    ", or use --split-sentences for raw documents": "",
    "if it is a document, pass --split-sentences": "give one sentence a row",
}


class Cell(NamedTuple):
    value: Any
    tags: Any = None
    has_tags: bool = False


def read_cell(cell: Cell, form: str, raw_labels: bool) -> Any:
    """A tree, a tagged sentence, a list of tokens, or a string that is text or of no stated ``form``."""
    value, tags, has_tags = cell
    if value is None:
        raise RecordError("it is null")
    if isinstance(value, str):
        if not value.strip():
            raise RecordError("it is blank")
        if form == "trees":
            return read_tree(value if raw_labels else escape_literal_brackets(value), raw_labels)
        return _parse_tagged(value) if form == "tagged" else value
    check_token_count(len(value))
    if not value:
        raise RecordError("it has no tokens")
    if not all(value):
        raise RecordError("a token is null or empty")
    if not has_tags:
        return value
    if tags is None or not all(tags):
        raise RecordError("a tag is null or empty")
    if len(tags) != len(value):
        raise RecordError(f"it has {counted(len(value), 'token')} but {counted(len(tags), 'tag')}")
    return Sentence(value, tags)


def bad_row(column: str, value: Any, reason: object) -> RecordError:
    reason = str(reason).rstrip(".")
    for flag, param in _FLAGS_AS_PARAMS.items():
        reason = reason.replace(flag, param)
    shown = "a row" if value is None else f"the row {str(value)[:80]!r}"
    return RecordError(
        f"column {column!r}, {shown}: {reason}. To pass over it, set handleInvalid to 'keep' or 'skip'."
    )


def for_kernel(form: str, raw_labels: bool, kernel: Kernel[Any], cell: Cell) -> Any:
    if form == "auto" and isinstance(cell.value, str) and "text" not in kernel.reads:
        form = "trees" if re.match(r"\s*\((?!/)", cell.value) else "tagged"
    return kernel.convert(read_cell(cell, form, raw_labels))


def for_model(form: str, model: Model, cell: Cell) -> Value:
    # A tree with a bracket missing must not be read as prose.
    if form == "auto" and isinstance(cell.value, str) and _OPENS_LIKE_A_TREE.match(cell.value):
        form = "trees"
    item = read_cell(cell, form, True)
    if isinstance(item, Tree):
        item = as_sentence(model.spoken(item.pos()))
    elif isinstance(item, str) and form == "auto":
        item = model.read(item)
    if isinstance(item, Sentence):
        check_token_count(len(item.words))
        _check_tags(item, model)
    return item


def _check_tags(sentence: Sentence, model: Model) -> None:
    """Each row is judged alone, so that the result does not depend on how rows are batched."""
    unknown = model.unknown_tags(sentence.tags)
    if unknown.total() >= _FEWEST_FOREIGN_TAGS:
        try:
            check_tags(tag_tally(unknown, len(sentence.tags)), model.tags, warn=False)
        except DtkError as error:
            raise RecordError(str(error)) from None
