"""How a caller's items and a table's cells become sentences and documents, in the same way at every door."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtkspark.errors import DtkWarning, RecordError, Setting, Spelling, as_argument
from dtkspark.io.readers.formats.tagged import sentence_parser
from dtkspark.io.readers.records import Document, StoredTree, Value
from dtkspark.messages.checks import check_choice, check_flag
from dtkspark.syntax import items as forms
from dtkspark.syntax.normalize import escape_literal_brackets, read_tree
from dtkspark.syntax.sentence import Sentence, TaggedLine
from dtkspark.syntax.tags import STANDARD, Labels
from dtkspark.syntax.tree import Tree

AUTO = "auto"
_PARSERS = {separator: sentence_parser(separator) for separator in forms.SEPARATORS}
_LISTS = list, tuple, np.ndarray
_CHARACTERS_PER_WORD = 6
_TEXTS_JUDGED = 64
_CHARACTERS_JUDGED = 1000
_NEARLY_ALL = 0.75


@dataclass(frozen=True)
class Reading:
    """What the caller says of the items. A string that it says nothing of is left to ``form_of``."""

    labels: Labels = STANDARD
    read_as: str = AUTO
    raw_labels: bool = False
    """Whether a tree in a string keeps its wrappers, traces and function tags. A parsed one always does."""

    def __post_init__(self) -> None:
        check_choice("read_as", self.read_as, (AUTO, *forms.FORMS))
        check_flag("raw_labels", self.raw_labels)

    def sentences(self, items: Iterable[Any]) -> list[Value]:
        values = forms.convert_all(items, self.sentence)
        self.warn_of_doubts(values)
        return values

    def documents(self, items: Iterable[Any]) -> list[Value]:
        values = forms.convert_all(items, self.document)
        self.warn_of_doubts(values)
        return values

    def string(self, text: str) -> Value:
        form = forms.form_of(text, self.labels) if self.read_as == AUTO else self.read_as
        if form == forms.TEXT or not text.strip():
            return text
        if form == forms.TREES:
            return read_tree(escape_literal_brackets(text), self.raw_labels)
        return _PARSERS[forms.separator_in(text, self.labels)](text)

    def sentence(self, item: Any) -> Value:
        """Text, words, tagged words or a tree. What is missing is empty text. Raises RecordError."""
        if isinstance(item, str):
            return self.string(item)
        if forms.is_tree(item):
            return forms.as_tree(item)
        if _is_missing(item):
            return ""
        if isinstance(item, bytes) or not (isinstance(item, Sentence) or hasattr(item, "__iter__")):
            raise RecordError(f"expected text, words or a tree, not {type(item).__name__}; make it a string")
        return forms.as_words(item, self.labels.tags) if forms.is_words(item) else forms.as_sentence(item)

    def document(self, item: Any) -> Value:
        """A list is a document's sentences, unless it is plainly one sentence. Raises RecordError."""
        if not isinstance(item, _LISTS) or forms.is_tree(item) or self._is_one_sentence(item):
            return self.sentence(item)
        return Document(map(self.sentence, item))

    def warn_of_doubts(self, values: Iterable[Value], spelling: Spelling = as_argument) -> None:
        """Warn of the first text that may be a damaged tree, or be in labels that the model lacks."""
        for value in values if self.read_as == AUTO else ():
            for text in value if isinstance(value, Document) else (value,):
                if isinstance(text, str) and (form := forms.form_resembled_by(text, self.labels)):
                    remedy, silence = (spelling(Setting("read_as", each)) for each in (form, forms.TEXT))
                    message = (
                        f"{text[:60]!r} is read as text, though it looks damaged or in other labels than the "
                        f"model's; say which it is with {remedy} or {silence}"
                    )
                    warnings.warn(message, DtkWarning, stacklevel=4)
                    return

    def _is_one_sentence(self, items: Any) -> bool:
        """Whether a list is of (word, tag) pairs, or of single words with a stop of its own at the end."""
        if forms.is_words(items):
            return items[-1] in (".", "?", "!") and " " not in "".join(items)
        if not all(isinstance(item, list | tuple) and list(map(type, item)) == [str, str] for item in items):
            return False
        return all(isinstance(item, tuple) or item[1] in self.labels.tags for item in items)


def _is_missing(item: Any) -> bool:
    if isinstance(item, _LISTS):
        return len(item) == 0
    return item is None or type(item).__name__ == "NAType" or (isinstance(item, float) and item != item)


def are_documents(
    values: Sequence[Value], split: Callable[[str], list[str]], are_lines: bool = False
) -> bool:
    """Whether more of the values hold several sentences than just one, so that documents were meant.

    Headings may outnumber the paragraphs under them, so it is enough if those hold nearly all the text. A
    wrapped line of a file is neither, so lines are also judged with their neighbours.
    """
    sample = values if are_lines else forms.evenly_spaced(values, _TEXTS_JUDGED)
    texts = [value[:_CHARACTERS_JUDGED] for value in sample if isinstance(value, str)]
    paragraphs = [text for text in texts if len(split(text)) > 1]
    several = len(paragraphs)
    if len(texts) == len(sample) and sum(map(len, paragraphs)) > _NEARLY_ALL * sum(map(len, texts)):
        return True
    if not are_lines or 10 * several <= len(texts):
        return 2 * several > sum(value != "" for value in sample)
    sentences = {"".join(sentence.split()) for sentence in split("\n".join(texts))}
    return several > sum("".join(text.split()) in sentences for text in texts)


def text_of(value: Value) -> str:
    """Raw text as it is, and anything else as its words with spaces between them."""
    if isinstance(value, str):
        return value
    if isinstance(value, StoredTree):
        return value.sentence
    if isinstance(value, Tree | Sentence):
        return " ".join(value.leaves() if isinstance(value, Tree) else value.words)
    return " ".join(map(text_of, value))


def size_of(value: Value) -> int:
    """About how many characters a value has as text."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, Sentence):
        return len(value.line) if isinstance(value, TaggedLine) else len(value.words) * _CHARACTERS_PER_WORD
    return (
        len(value.labels) * _CHARACTERS_PER_WORD // 3 if isinstance(value, Tree) else sum(map(size_of, value))
    )
