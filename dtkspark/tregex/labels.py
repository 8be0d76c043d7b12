"""Test each distinct label once against all descriptions, so that compiled code sees only a table."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, count

import numpy as np
from numpy.typing import NDArray

from dtkspark.encoders.forest import Ints, number_labels
from dtkspark.tregex.expressions import search_each, word_list
from dtkspark.tregex.heads import basic_category
from dtkspark.tregex.syntax import Description

_LABELS_KEPT = 100_000
_LONGEST_KEPT = 100

Key = tuple[Description, int]
"""A text that is compared between nodes: a group of the expression, or with no expression the label."""


class LabelTests:
    """The descriptions of some patterns. A label's signature has bit i set if description i accepts it."""

    def __init__(self, descriptions: Sequence[Description]) -> None:
        self._n_bytes = len(descriptions) // 8 + 1
        self._negated = sum(each.is_negated << i for i, each in enumerate(descriptions))
        self._whole, self._basic = _Tests(), _Tests()
        for i, description in enumerate(descriptions):
            (self._basic if description.is_basic else self._whole).add(description, 1 << i)
        self._known: dict[str, int] = {}

    def classify(self, labels: list[str]) -> tuple[Ints, NDArray[np.uint8]]:
        """Each label's class, and for each class and description whether that accepts it."""
        known = self._known
        if len(known) > _LABELS_KEPT:
            known = self._known = {}
        new = [label for label in labels if label not in known]
        known.update(zip(new, self._signatures(new), strict=True))
        numbers: dict[int, int] = defaultdict(count().__next__)
        classes = np.fromiter(map(numbers.__getitem__, map(known.__getitem__, labels)), np.int64, len(labels))
        if max(map(len, new), default=0) > _LONGEST_KEPT:
            self._known = {label: bits for label, bits in known.copy().items() if len(label) <= _LONGEST_KEPT}
        packed = b"".join((each ^ self._negated).to_bytes(self._n_bytes, "little") for each in numbers)
        rows = np.frombuffer(packed, np.uint8).reshape(len(numbers), self._n_bytes)
        return classes, np.unpackbits(rows, axis=1, bitorder="little")

    def _signatures(self, labels: list[str]) -> list[int]:
        signatures = self._whole.signatures(labels)
        if self._basic.is_used:
            basic = self._basic.signatures(list(map(basic_category, labels)))
            return [a | b for a, b in zip(signatures, basic, strict=True)]
        return signatures


def key_numbers(keys: Sequence[Key], labels: list[str]) -> Ints:
    """For each key and label, a number that is equal where the texts are, or -1 if there is no text."""
    texts: list[str | None] = [None]
    for description, group in keys:
        own = list(map(basic_category, labels)) if description.is_basic else labels
        if description.expression is None:
            texts += own
        else:
            texts += [found[group] if found else None for found in search_each(description.expression, own)]
    return (number_labels(texts)[0][1:] - 1).reshape(len(keys), len(labels))  # type: ignore[arg-type]


class _Tests:
    """The bits of the descriptions that accept a word, a word in any case, or an expression's matches."""

    def __init__(self) -> None:
        self.is_used = False
        self._exact: dict[str, int] = defaultdict(int)
        self._caseless: dict[str, int] = defaultdict(int)
        self._expressions: dict[str, int] = defaultdict(int)

    def add(self, description: Description, bit: int) -> None:
        self.is_used = True
        words, ignores_case = list(description.labels), False
        if description.expression is not None:
            if listed := word_list(description.expression):
                words, ignores_case = listed
            else:
                self._expressions[description.expression] |= bit
        for word in words:
            (self._caseless if ignores_case else self._exact)[word] |= bit

    def signatures(self, labels: list[str]) -> list[int]:
        exact, caseless = self._exact.get, self._caseless.get
        signatures = [exact(label, 0) | caseless(label.lower(), 0) for label in labels]
        for expression, bits in self._expressions.items():
            for place in compress(count(), search_each(expression, labels)):
                signatures[place] |= bits
        return signatures
