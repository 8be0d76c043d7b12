"""A caller's documents and sentences, in whatever form, as the pipeline takes them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from dtkspark.drp.model import Model
from dtkspark.errors import RecordError
from dtkspark.io.readers.records import Value
from dtkspark.pipeline.pooling import Document
from dtkspark.syntax.items import as_tree, convert_all
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import known_share
from dtkspark.syntax.tree import WORD, Tree

# Brackets that open down to a tag in capitals with its word. "(a) (b)" and "(see (1))" are prose.
_OPENS_LIKE_A_TREE = re.compile(r"\s*(\(\s*[^\s()]*\s*)+\([^\s()a-z]+\s+[^\s()]+\s*\)\s*[()]")


def read_documents(documents: Iterable[Any], model: Model) -> list[Document]:
    return convert_all(documents, partial(read_document, model=model))


def read_document(item: Any, model: Model) -> Document:
    if isinstance(item, list | tuple | np.ndarray) and not hasattr(item, "label") and not _is_sentence(item):
        return [each for sentence in item if (each := read_sentence(sentence, model)) != ""]
    sentence = read_sentence(item, model)
    return sentence if isinstance(sentence, str) else [sentence]


def read_sentence(item: Any, model: Model) -> Value:
    """A tree stays a tree. What is missing or blank is the empty string."""
    if _is_missing(item):
        return ""
    if isinstance(item, Tree) or (isinstance(item, list) and hasattr(item, "label")):
        return as_tree(item)
    if isinstance(item, str):
        return _tree_in(item) or model.read(item)
    if not isinstance(item, Sentence | list | tuple | np.ndarray):
        raise RecordError(f"expected text or a tree, not {type(item).__name__}; make it a string")
    return model.read(item)


def _tree_in(text: str) -> Tree | None:
    if _OPENS_LIKE_A_TREE.match(text):  # so a tree with a bracket missing is an error, and not prose
        return as_tree(text)
    if not (text.lstrip().startswith("(") and text.rstrip().endswith(")")):
        return None
    try:
        tree = as_tree(text)
    except RecordError:
        return None
    has_only_tagged_words = all(after == 1 for arity, after in pairwise(tree.arities) if arity == WORD)
    is_nested = len(tree.labels) > 2 or (known_share(tree.labels[1:]) == 1 and tree.labels[-1].isupper())
    return tree if has_only_tagged_words and is_nested and 0 not in tree.arities else None


def _is_missing(item: Any) -> bool:
    if isinstance(item, str):
        return not item.strip()
    if isinstance(item, list | tuple | np.ndarray):
        return len(item) == 0
    return item is None or type(item).__name__ == "NAType" or (isinstance(item, float) and item != item)


def _is_sentence(items: Any) -> bool:
    """Whether a list holds words, or words with tags, and not sentences."""
    if all(isinstance(item, str) for item in items):
        return all(len(item.split()) == 1 for item in items)
    if not all(isinstance(item, list | tuple) and list(map(type, item)) == [str, str] for item in items):
        return False
    return all(isinstance(item, tuple) for item in items) or known_share([tag for _, tag in items]) >= 0.5
