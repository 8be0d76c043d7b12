"""On a worker: from the cells of an Arrow batch to vectors, with the reason why any row has none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.run import non_finite_rows
from dtkspark.drp.estimator import DRP
from dtkspark.drp.model import TOO_LARGE
from dtkspark.drp.tags import check_tags
from dtkspark.encoders.base import Encoder
from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats.tagged import sentence_parser
from dtkspark.messages.plurals import counted
from dtkspark.syntax.normalize import check_token_count, escape_literal_brackets, read_tree
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

Floats = NDArray[np.float32]
_parse_tagged = sentence_parser("/")
_OPENS_LIKE_A_TREE = re.compile(r"\s*\(\s*([A-Z][^\s()/]*)?\s*\([A-Z][^\s()/]*[\s(]")
# A short sentence may well have one or two tags that a small treebank lacked.
_FEWEST_FOREIGN_TAGS = 3
_FLAGS_AS_PARAMS = {
    "--raw-labels": "rawLabels=True",
    "--on-error skip": "handleInvalid",
    ", or use --split-sentences for raw documents": "",
}


def read_cell(value: Any, tags: Any, has_tags: bool, form: str, raw_labels: bool) -> Any:
    """A tree, a tagged sentence, a list of tokens, or a string that is text or of no stated ``form``."""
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


class CellVectorizer(Protocol):
    @property
    def width(self) -> int: ...

    def convert(self, value: Any, tags: Any, has_tags: bool) -> Any:
        """One row's item. Raises RecordError."""

    def vectors(self, items: Sequence[Any]) -> tuple[Floats, dict[int, str]]:
        """One row an item, and the reason for each row that must not be used."""


@dataclass(frozen=True)
class EncoderCells:
    encoder: Encoder[Any]
    form: str
    raw_labels: bool

    @property
    def width(self) -> int:
        return self.encoder._width

    def convert(self, value: Any, tags: Any, has_tags: bool) -> Any:
        form = self.form
        if form == "auto" and isinstance(value, str) and "text" not in self.encoder._reads:
            form = "trees" if re.match(r"\s*\((?!/)", value) else "tagged"
        return self.encoder._convert(read_cell(value, tags, has_tags, form, self.raw_labels))

    def vectors(self, items: Sequence[Any]) -> tuple[Floats, dict[int, str]]:
        try:
            vectors, too_large = self.encoder._encode(items).into_float32()
        except RecordError as error:
            if len(items) == 1:
                return np.zeros((1, self.width), np.float32), {0: str(error).removeprefix("item 0: ")}
            half = len(items) // 2
            (first, failures), (second, later) = self.vectors(items[:half]), self.vectors(items[half:])
            return np.vstack([first, second]), failures | {half + row: why for row, why in later.items()}
        return vectors, dict.fromkeys(too_large.tolist(), self.encoder._too_large)


@dataclass(frozen=True)
class ModelCells:
    drp: DRP
    form: str

    @property
    def width(self) -> int:
        return self.drp._fitted.predictor.width

    def convert(self, value: Any, tags: Any, has_tags: bool) -> Sentence | list[str]:
        model, form = self.drp._fitted, self.form
        # A tree with a bracket missing must not be read as prose.
        if form == "auto" and isinstance(value, str) and _OPENS_LIKE_A_TREE.match(value):
            form = "trees"
        item = read_cell(value, tags, has_tags, form, True)
        if isinstance(item, list):
            return model.text.respell(item)
        if isinstance(item, Tree):
            item = self.drp._convert([pair for pair in item.pos() if self._is_spoken(pair[1])])
        elif isinstance(item, str) and form == "auto":
            item = self.drp._convert(item)
        if isinstance(item, str):
            item = model.text.tokenize(item)
        words = item if isinstance(item, list) else item.words
        check_token_count(len(words))
        if not words:
            raise RecordError("it has no words")
        return item if isinstance(item, list) else self._checked(item)

    def vectors(self, items: Sequence[Sentence | list[str]]) -> tuple[Floats, dict[int, str]]:
        model = self.drp._fitted
        tokens = [item for item in items if isinstance(item, list)]
        tagged = map(Sentence, tokens, model.text.tag(tokens) if tokens else [])
        sentences = [next(tagged) if isinstance(item, list) else model._respelled(item) for item in items]
        vectors, _ = model.predict_unchecked(sentences)
        return vectors, dict.fromkeys(non_finite_rows(vectors).tolist(), TOO_LARGE)

    def _is_spoken(self, tag: str) -> bool:
        return tag != "-NONE-" or tag in self.drp._fitted.tags

    def _checked(self, sentence: Sentence) -> Sentence:
        """Each row is judged alone, so that the result does not depend on how rows are batched."""
        model = self.drp._fitted
        if foreign := set(sentence.tags).difference(model.tags, model._tag_spellings):
            unknown = Counter(tag for tag in sentence.tags if tag in foreign)
            if unknown.total() >= _FEWEST_FOREIGN_TAGS:
                try:
                    check_tags(unknown, unknown.total(), len(sentence.tags), model.tags, warn=False)
                except DtkError as error:
                    raise RecordError(str(error)) from None
        return sentence
