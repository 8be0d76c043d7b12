"""Where the words of some sentences are in their documents, whatever form the sentences came in."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from dtkspark.io.readers.records import StoredTree, Value
from dtkspark.syntax.batch import Ints
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree
from dtkspark.syntax.written import Written
from dtkspark.text.places import in_documents, text_starts
from dtkspark.text.tokens import Tokens


class Places(NamedTuple):
    written: list[str]
    """Each sentence as its document has it."""
    text_starts: Ints
    """Where each of those starts in its document."""
    bounds: Ints
    """Sentence i has the words from ``bounds[i]`` up to ``bounds[i + 1]``."""
    starts: Ints
    ends: Ints


def places_of(sentences: Sequence[Value], tokens: Tokens) -> Places:
    """``tokens`` are those of the sentences that are text, with their places."""
    of_texts = _of_texts([each for each in sentences if isinstance(each, str)], tokens)
    if len(of_texts.written) == len(sentences):
        return of_texts
    spans = np.column_stack([of_texts.starts, of_texts.ends])
    parts = (spans[first:end] for first, end in pairwise(of_texts.bounds))
    texts = zip(of_texts.written, of_texts.text_starts, parts, strict=True)
    each = (next(texts) if isinstance(sentence, str) else _of_words(sentence) for sentence in sentences)
    written, firsts, own = zip(*each, strict=True)
    return Places(list(written), np.array(firsts), np.cumsum([0, *map(len, own)]), *np.concatenate(own).T)


def _of_texts(texts: list[str], tokens: Tokens) -> Places:
    written = [getattr(text, "written", text) for text in texts]
    return Places(written, text_starts(texts), tokens.bounds, *in_documents(texts, tokens))


def _of_words(sentence: Tree | Sentence | list[str]) -> tuple[str, int, Ints]:
    """Words that come with no text stand for that text, with a space between two."""
    if isinstance(sentence, Tree) and (places := sentence.places()):
        start = sentence.text_start if isinstance(sentence, StoredTree) else 0
        return sentence.origin.text, start, np.array(places, np.int64) + start
    if isinstance(sentence, Tree) and sentence.written:
        return sentence.written.text, 0, _of_tokens(sentence.written)
    if isinstance(sentence, Tree):
        words = sentence.leaves()
    else:
        words = sentence.words if isinstance(sentence, Sentence) else sentence
    bounds = np.array(list(accumulate((len(word) + 1 for word in words), initial=0)), np.int64)
    return " ".join(words), 0, np.column_stack([bounds[:-1], bounds[1:] - 1])


def _of_tokens(written: Written) -> Ints:
    spans, end = [], 0
    for token in written.tokens:
        start = written.text.index(token, end)
        spans.append((start, end := start + len(token)))
    return np.array(spans, np.int64).repeat(written.sizes, axis=0)
