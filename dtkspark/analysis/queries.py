"""Tell whether what a caller passes is a sentence, a tree, a fragment or a vector."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.errors import DtkError, RecordError
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.items import TREES, as_tree, form_of, form_resembled_by, is_tree
from dtkspark.syntax.normalize import escape_literal_brackets, read_tree
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import Labels
from dtkspark.syntax.tree import WORD, Tree

_FIRST_LABEL = re.compile(r"\s*\(\s*([^\s()]+)\s")


@dataclass(frozen=True)
class Query:
    kind: str
    """One of sentence, tree and fragment."""
    value: Any


def is_single(items: Any) -> bool:
    """Whether it is one sentence or tree, and not a list of them."""
    first = items[0] if type(items) is list and items else None
    is_tagged = type(first) is tuple and len(first) == 2 and isinstance(first[0], str)
    return is_tagged or isinstance(items, str | Sentence) or is_tree(items)


def check_not_a_path(query: Any) -> None:
    """A path would pass for a sentence of one word, and get a plausible answer."""
    if isinstance(query, str) and len(query.split()) == 1 and os.path.exists(query):
        raise DtkError(
            f"{query} is a file or folder, but a query is the sentence or tree itself. Give the text, or for "
            "stored vectors use --vectors or --row (in Python, read_vectors). "
            "If it is a sentence, end it with a full stop."
        )


def as_numbers(items: Any, width: int | None) -> NDArray[np.floating] | None:
    """A checked vector or matrix, or None if the items are not numbers."""
    first = items = items.toArray() if hasattr(items, "toArray") else items  # Spark ML's
    while type(first) in (list, tuple) and len(first):
        first = first[0]
    if not (isinstance(first, int | float) or hasattr(first, "__array__")):
        return None
    try:
        numbers = np.asarray(items)
        if numbers.dtype == object:  # a column of vectors, of strings or of tagged sentences
            return as_numbers(numbers.tolist(), width) if first is items else None
    except DtkError:
        raise
    except ValueError:
        raise DtkError("the vectors differ in length; give vectors of one space") from None
    if numbers.dtype.kind not in "fiu":
        return None
    if numbers.ndim not in (1, 2) or not numbers.shape[-1] or width not in (None, numbers.shape[-1]):
        raise DtkError(
            f"expected vectors{f' of {width:,} numbers' if width else ''}, not an array of shape "
            f"{numbers.shape}; give vectors of this space, and set components if they were reduced"
        )
    if not np.isfinite(numbers).all():
        raise DtkError("a vector holds NaN or infinity; give finite numbers")
    return numbers if numbers.dtype.kind == "f" else numbers.astype(np.float64)


def read_query(item: Any, labels: Labels, raw_labels: bool, may_be_text: bool = True) -> Query:
    """A tree in a string is normalised as the readers do. One that is already parsed is taken as it is."""
    if is_tree(item):
        return Query("tree", as_tree(item))
    if not (isinstance(item, str) and item.lstrip().startswith("(")):
        return Query("sentence", item)
    text, first = escape_literal_brackets(item), _FIRST_LABEL.match(item)
    # Prose may start with a bracket too, as in "(A) Section of a limb."
    is_meant = (first and first[1] in labels.phrases) or form_of(item, labels) == TREES
    try:
        tree = parse_tree(text)
    except RecordError:
        if is_meant or form_resembled_by(item, labels):
            raise
        return Query("sentence", item)
    is_meant = is_meant or not may_be_text
    fragment, known = _with_bare_labels(tree, labels), labels.tags | labels.phrases
    if 0 in fragment.arities and (is_meant or not known.isdisjoint(tree.labels)):
        return Query("fragment", fragment)
    is_tagged_word = len(tree.labels) == 2 and tree.labels[-1] in labels.tags
    return (
        Query("tree", read_tree(text, raw_labels)) if is_meant or is_tagged_word else Query("sentence", item)
    )


def _with_bare_labels(tree: Tree, labels: Labels) -> Tree:
    """A word stands alone under its tag. So ``(VP VBN PP)`` and ``(NP NN)`` have none. ``(NN NP)`` has."""
    arities, known = list(tree.arities), labels.tags | labels.phrases
    for node, parent in enumerate(tree.parents()):
        is_label = tree.arities[parent] > 1 or tree.labels[node] in known
        if arities[node] == WORD and is_label and tree.labels[parent] not in labels.tags:
            arities[node] = 0
    return Tree(tree.labels, arities)
