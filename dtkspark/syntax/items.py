"""Say what a string holds, and turn what a caller passes into trees and tagged sentences."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from dtkspark.errors import DtkError, RecordError
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.dependency_form import is_dependency_tree
from dtkspark.syntax.normalize import escape_literal_brackets, phrase_category
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import STANDARD, Labels
from dtkspark.syntax.tree import WORD, Tree, from_nltk

T = TypeVar("T")
FORMS = TEXT, TAGGED, TREES = "text", "tagged", "trees"
SEPARATORS = "/_|\\"
"""What may stand between a word and its tag."""

_TOKEN = re.compile(r"\S+", re.ASCII)
_OPENED_PHRASE = re.compile(r"\s*+\(\s*+\(?([^\s()]++)\s*+\(")
# Nearly all prose fails this within its first word, so that asking costs next to nothing.
_BRACKET_OR_SEPARATOR_FIRST = re.compile(r"\s*+(?:\(|[^ /_|\\]*+[/_|\\])")


def form_of(text: str, labels: Labels = STANDARD) -> str:
    """What a string holds, if the caller has not said: ``TEXT``, ``TAGGED`` or ``TREES``.

    It is text unless it is beyond doubt one of these:

    - two or more word/TAG tokens, all with known tags;
    - one whole, balanced tree with a phrase above its tags, in known labels.

    >>> form_of("Otters/NNS swim/VBP"), form_of("(NP (NN rain))"), form_of("DVD/CD"), form_of("(AP Photo)")
    ('tagged', 'trees', 'text', 'text')
    """
    if not _BRACKET_OR_SEPARATOR_FIRST.match(text):
        return TEXT
    if (tree := whole_tree_in(text)) and _is_labelled_with(tree, labels):
        return TREES
    tags = tags_in(text, separator_in(text, labels))
    return TAGGED if len(tags) > 1 and labels.tags.issuperset(tags) else TEXT


def form_resembled_by(text: str, labels: Labels = STANDARD) -> str | None:
    """The other form that a text may well be, if it is damaged or in other labels."""
    if not _BRACKET_OR_SEPARATOR_FIRST.match(text) or form_of(text, labels) != TEXT:
        return None
    opening, tree = _OPENED_PHRASE.match(text), whole_tree_in(text)
    if (opening and phrase_category(opening[1]) in labels.phrases) or (tree and len(tree.leaves()) > 2):
        return TREES
    tags = tags_in(text, separator_in(text, labels))
    return TAGGED if len(tags) > 2 and not labels.tags.isdisjoint(tags) else None


def separator_in(text: str, labels: Labels = STANDARD) -> str:
    """The separator that gives a tagged sentence the most known tags."""

    def score(separator: str) -> tuple[int, int]:
        tags = tags_in(text, separator)
        return sum(map(labels.tags.__contains__, tags)), len(tags)

    present = [separator for separator in SEPARATORS if separator in text]
    return max(present, key=score) if len(present) > 1 else (present or SEPARATORS)[0]


def tags_in(text: str, separator: str) -> list[str]:
    """The tag of each token, or none at all unless every token has a word and a tag."""
    tokens = [token.rpartition(separator) for token in _TOKEN.findall(text)]
    return [tag for _, _, tag in tokens] if all(word and tag for word, _, tag in tokens) else []


def whole_tree_in(text: str) -> Tree | None:
    """The string's tree, if it is one balanced tree in which each word has a tag to itself."""
    if not (text.lstrip().startswith("(") and text.rstrip().endswith(")")):
        return None
    try:
        tree = parse_tree(escape_literal_brackets(text))
    except RecordError:
        return None
    is_tagged = all(after == 1 for arity, after in pairwise(tree.arities) if arity == WORD)
    return tree if is_tagged and 0 not in tree.arities else None


def _is_labelled_with(tree: Tree, labels: Labels) -> bool:
    """Most tags and most phrases must be known. A rare label must not turn a real tree into prose."""
    tags, phrases = [], []
    for label, arity, before in zip(tree.labels[1:], tree.arities[1:], tree.arities, strict=False):
        if before == WORD:
            tags.append(label in labels.tags or phrase_category(label) in labels.tags)
        elif label and arity != WORD:
            phrases.append(label in labels.phrases or phrase_category(label) in labels.phrases)
    return 2 * sum(tags) > len(tags) and (2 * sum(phrases) > len(phrases) or is_dependency_tree(tree))


def convert_all(items: Iterable[Any], convert: Callable[[Any], T]) -> list[T]:
    """Convert each item of a list, or of one column of a table. An error names the item at fault."""
    if getattr(items, "shape", ())[1:] == (1,):  # as scikit-learn's transformers pass a column on
        items = np.asarray(items)[:, 0]
    is_single = isinstance(items, str | bytes | os.PathLike | Sentence) or is_tree(items)
    is_table = isinstance(items, Mapping) or hasattr(items, "columns")
    if is_single or is_table or not isinstance(items, Iterable):
        raise DtkError(
            f"expected a list of items, not one {type(items).__name__}. Put a single item in a list, "
            "pass one column of a table, or read files with read_trees, read_sentences or read_documents."
        )
    if hasattr(items, "to_pylist"):  # an Arrow column, whose items are not Python's strings
        items = items.to_pylist()
    converted: list[T] = []
    try:
        for item in items:
            converted.append(convert(item))
    except RecordError as error:
        raise error.at_item(len(converted)) from None
    return converted


def evenly_spaced(items: Sequence[T], most: int) -> Sequence[T]:
    return items if len(items) <= most else [items[i * len(items) // most] for i in range(most)]


def as_tree(item: Any) -> Tree:
    if isinstance(item, Tree):
        return item
    if isinstance(item, str):
        return parse_tree(item)
    if is_tree(item):
        return from_nltk(item)
    found = "a tagged sentence" if isinstance(item, Sentence | list) else type(item).__name__
    raise RecordError(f"expected a bracketed tree, not {found}; to go without trees, use a DRP")


def as_sentence(item: Any) -> Sentence:
    if isinstance(item, Sentence):
        return item
    if is_tree(item):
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
    if len(item) == 2 and item[1] in tags and item[1][:2].isalpha() and len(item[1]) > 1:
        raise RecordError(
            f"{list(item)} looks like a word and its tag; put a tagged sentence in a list of its own, "
            "or give these two words as one string"
        )
    return list(map(str, item))


def is_tree(item: Any) -> bool:
    """Whether it is a tree that is already parsed: ours, or NLTK's."""
    return isinstance(item, Tree) or (isinstance(item, list) and hasattr(item, "label"))
