"""Turn what a caller passes into trees and tagged sentences, or say which item is wrong."""

from __future__ import annotations

import os
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from dtkspark.errors import DtkError, RecordError
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree, from_nltk

T = TypeVar("T")


def convert_all(items: Iterable[Any], convert: Callable[[Any], T]) -> list[T]:
    if hasattr(items, "iloc") and getattr(items, "shape", ())[1:] == (1,):  # as ColumnTransformer passes it
        items = items.iloc[:, 0]
    is_single = isinstance(items, str | bytes | os.PathLike | Tree | Sentence) or _is_nltk_tree(items)
    is_table = isinstance(items, Mapping) or hasattr(items, "columns")
    if is_single or is_table or not isinstance(items, Iterable):
        raise DtkError(
            f"expected a list of items, not one {type(items).__name__}. Put a single item in a list, "
            "pass one column of a table, or read a file with read_trees or read_sentences."
        )
    if hasattr(items, "to_pylist"):  # an Arrow column, whose items are not Python's strings
        items = items.to_pylist()
    converted: list[T] = []
    try:
        for item in items:
            converted.append(convert(item))
    except RecordError as error:
        raise RecordError(f"item {len(converted)}: {error}") from None
    return converted


def evenly_spaced(items: Sequence[T], most: int) -> Sequence[T]:
    return items if len(items) <= most else [items[i * len(items) // most] for i in range(most)]


def as_tree(item: Any) -> Tree:
    if isinstance(item, Tree):
        return item
    if isinstance(item, str):
        return parse_tree(item)
    if _is_nltk_tree(item):
        return from_nltk(item)
    found = "a tagged sentence" if isinstance(item, Sentence | list) else type(item).__name__
    raise RecordError(f"expected a bracketed tree, not {found}; to go without trees, use a DRP")


def as_sentence(item: Any) -> Sentence:
    if isinstance(item, Sentence):
        return item
    if isinstance(item, Tree) or _is_nltk_tree(item):
        return Sentence.of(as_tree(item))
    if isinstance(item, str):
        raise RecordError("expected (word, tag) pairs, not raw text; tag it first, or use a DRP")
    try:
        pairs = list(item)
        # A two-letter word would otherwise unpack as a word and a tag.
        if {str, dict}.isdisjoint(map(type, pairs)):
            sentence = Sentence([word for word, _ in pairs], [tag for _, tag in pairs])
            "".join(sentence.words + sentence.tags)  # the quickest proof that all are strings
            return sentence
    except (TypeError, ValueError):
        pass
    raise RecordError(f"expected a list of (word, tag) pairs of strings, not {str(item)[:60]}")


def is_words(item: Any) -> bool:
    """Whether it is a sentence as a list of words. A tuple of two strings is a word and its tag."""
    is_list = type(item) in (list, np.ndarray) or (type(item) is tuple and len(item) != 2)
    return is_list and len(item) > 0 and all(isinstance(word, str) for word in item)


def as_words(item: Sequence[str], tags: Container[str] = ()) -> list[str]:
    """Refuses the other lists of strings that are passed by mistake, which would get a plausible vector."""
    if not all(item):
        raise RecordError("a word is empty; fill it in or remove it")
    if all(" " in word.strip() for word in item):
        raise RecordError(
            f"expected a list of words, not of sentences: {str(item)[:60]}; give each its own row"
        )
    if len(item) == 2 and item[1] in tags and item[1][0].isalpha():
        raise RecordError(
            f"{list(item)} looks like a word and its tag; put a tagged sentence in a list of its own, "
            "or give these two words as one string"
        )
    return list(map(str, item))


def _is_nltk_tree(item: Any) -> bool:
    return isinstance(item, list) and hasattr(item, "label")
