"""What the network reads of a token, and the chains of labels that it can give a span."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.drp.spans import Chain, Ints, phrases_of
from dtkspark.encoders.forest import number_labels
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

T = TypeVar("T", str, Chain)
UNKNOWN, START, END = range(3)
WORD_COLUMN = 1
_MOST = 20_000, 2_000, 200  # words, suffixes and shapes
_MOST_CHAINS = 96
_MIN_COUNT = 2
_RUNS = [
    (re.compile(pattern), mark) for pattern, mark in (("[A-Z]+", "A"), (r"[^\W\dA-Z]+", "a"), (r"\d+", "0"))
]


def forms_of(word: str) -> tuple[str, str, str]:
    """Lower case, suffix and shape. Stored models depend on each detail here."""
    shape = word[:24]
    for run, mark in _RUNS:
        shape = run.sub(mark, shape)
    return word.lower(), word[-3:].lower(), shape[:4]


@dataclass(frozen=True)
class Vocabulary:
    tags: list[str]
    forms: list[list[str]]
    """The known values of each of ``forms_of``."""
    chains: list[Chain]

    @classmethod
    def learn(cls, sentences: Sequence[Sentence], trees: Sequence[Tree], tags: list[str]) -> Vocabulary:
        counts = [Counter[str]() for _ in _MOST]
        for word, n in Counter(word for sentence in sentences for word in sentence.words).items():
            for counter, form in zip(counts, forms_of(word), strict=True):
                counter[form] += n
        forms = [_commonest(each, most, _MIN_COUNT) for each, most in zip(counts, _MOST, strict=True)]
        chains = Counter(chain for tree in trees for chain in phrases_of(tree).values())
        # Every label is kept alone, so that a rare chain can stand as its top label.
        alone = {(label,) for chain in chains for label in chain}
        return cls(tags, forms, sorted(alone.union(_commonest(chains, _MOST_CHAINS, 1))))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Vocabulary, (self.tags, self.forms, self.chains)

    @property
    def size(self) -> int:
        """The rows of the one table of embeddings."""
        return END + 1 + len(self.tags) + sum(map(len, self.forms))

    def numbers(self, sentences: Sequence[Sentence]) -> tuple[NDArray[np.int32], Ints, Counter[str]]:
        """Four table rows for each token, the length of each sentence, and the tags that are unknown."""
        tokens = SentenceBatch.of(sentences).tokens
        indices, words = number_labels(tokens.words)
        known = list(map(self._word_rows, words))
        tags = tokens.numbered(tokens.tags, self._rows[0], UNKNOWN)
        numbers = np.column_stack([tags, np.reshape(known, (-1, len(_MOST)))[indices[tokens.indices]]])
        unknown = Counter(tokens.tags[i] for i in tokens.indices[tags == UNKNOWN].tolist())
        return numbers.astype(np.int32), tokens.lengths, unknown

    def spans_of(self, tree: Tree) -> list[tuple[int, int, int]]:
        """Start, end and chain number of each phrase."""
        number = self._chain_numbers.get
        spans = [(*span, number(chain, number(chain[-1:], -1))) for span, chain in phrases_of(tree).items()]
        return [span for span in spans if span[2] >= 0]

    def to_json(self) -> dict[str, Any]:
        return {"tags": self.tags, "forms": self.forms, "chains": [list(chain) for chain in self.chains]}

    @classmethod
    def from_json(cls, meta: dict[str, Any]) -> Vocabulary:
        if len(meta["forms"]) != len(_MOST) or not all(meta["chains"]):
            raise ValueError("its vocabulary is inconsistent")
        return cls(meta["tags"], meta["forms"], [tuple(chain) for chain in meta["chains"]])

    @cached_property
    def _rows(self) -> list[dict[str, int]]:
        rows = count(END + 1)
        return [{value: next(rows) for value in values} for values in (self.tags, *self.forms)]

    @cached_property
    def _word_rows(self) -> Callable[[str], list[int]]:
        of_forms = self._rows[1:]

        @lru_cache(maxsize=2**16)
        def rows_of(word: str) -> list[int]:
            return [rows.get(form, UNKNOWN) for rows, form in zip(of_forms, forms_of(word), strict=True)]

        return rows_of

    @cached_property
    def _chain_numbers(self) -> dict[Chain, int]:
        return {chain: number for number, chain in enumerate(self.chains)}


def _commonest(counts: Counter[T], most: int, min_count: int) -> list[T]:
    frequent: Iterable[T] = (each for each, n in counts.items() if n >= min_count)
    return sorted(frequent, key=lambda each: (-counts[each], each))[:most]
