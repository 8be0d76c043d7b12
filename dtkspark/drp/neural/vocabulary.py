"""What the network reads of a token, and the chains of labels that it can give a span."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count, groupby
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
FIRST_TAG = END + 1
WORD_COLUMNS = slice(1, 3)
"""The columns of a token that name the whole word. Column 0 is its tag."""
MOST_FORMS = 20_000, 5_000, 1_000, 3_000, 5_000, 3_000, 300
"""How many values of each of ``forms_of`` are kept."""
_MOST_CHAINS = 96
_MIN_COUNT = 2
_ALL_UNKNOWN = (UNKNOWN,) * len(MOST_FORMS)
_DIGIT = re.compile(r"\d")
_RUNS = [
    (re.compile(pattern), mark) for pattern, mark in (("[A-Z]+", "A"), (r"[^\W\dA-Z]+", "a"), (r"\d+", "0"))
]


def forms_of(word: str) -> tuple[str, ...]:
    """Lower case, capitalised form, three suffixes, prefix and shape. Stored models depend on each detail."""
    is_alphabetic = word.isalpha()
    word = word if is_alphabetic else _DIGIT.sub("0", word)
    lower = word.lower()
    if is_alphabetic and word == lower:
        return lower, "", lower[-2:], lower[-3:], lower[-4:], lower[:3], "a"
    if is_alphabetic and word.isascii() and word[1:].islower():
        return lower, word, lower[-2:], lower[-3:], lower[-4:], lower[:3], "Aa"
    marks = ("A" if each.isupper() else "a" if each.isalpha() else each for each in word[:24])
    shape = "".join(mark for mark, _ in groupby(marks))[:5]
    return lower, "" if word == lower else word, lower[-2:], lower[-3:], lower[-4:], lower[:3], shape


def first_forms_of(word: str) -> tuple[str, ...]:
    """Lower case, suffix and shape, which the networks of model format 1 read."""
    shape = word[:24]
    for run, mark in _RUNS:
        shape = run.sub(mark, shape)
    return word.lower(), word[-3:].lower(), shape[:4]


_FORMS_BY_COUNT = {len(each("a")): each for each in (forms_of, first_forms_of)}


@dataclass(frozen=True)
class Vocabulary:
    tags: list[str]
    forms: list[list[str]]
    """The known values of each of ``forms_of``."""
    chains: list[Chain]

    @classmethod
    def learn(
        cls, words: Counter[str], trees: Iterable[Tree], tags: list[str], most: Sequence[int] = MOST_FORMS
    ) -> Vocabulary:
        counts = [Counter[str]() for _ in most]
        for word, n in words.items():
            for counter, form in zip(counts, forms_of(word), strict=True):
                counter[form] += n if form else 0
        forms = [_commonest(each, limit, _MIN_COUNT) for each, limit in zip(counts, most, strict=True)]
        chains = Counter(chain for tree in trees for chain in phrases_of(tree).values())
        # Every label is kept alone, so that a rare chain can stand as its top label.
        alone = {(label,) for chain in chains for label in chain}
        return cls(tags, forms, sorted(alone.union(_commonest(chains, _MOST_CHAINS, 1))))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Vocabulary, (self.tags, self.forms, self.chains)

    @property
    def size(self) -> int:
        """The rows of the one table of embeddings."""
        return FIRST_TAG + len(self.tags) + sum(map(len, self.forms))

    def rows_of(self, word: str) -> list[int]:
        """The table row of each of the word's forms."""
        forms = _FORMS_BY_COUNT[len(self.forms)](word)
        return list(map(dict.get, self._form_rows, forms, _ALL_UNKNOWN))

    def numbers(self, sentences: Sequence[Sentence]) -> tuple[NDArray[np.int32], Ints]:
        """The table rows of each token, its tag's first, and the length of each sentence."""
        tokens = SentenceBatch.of(sentences).tokens
        indices, words = number_labels(tokens.words)
        known = np.reshape(list(map(self.rows_of, words)), (-1, len(self.forms)))
        tags = tokens.numbered(tokens.tags, self.tag_rows, UNKNOWN)
        return np.column_stack([tags, known[indices[tokens.indices]]]).astype(np.int32), tokens.lengths

    def spans_of(self, tree: Tree) -> list[tuple[int, int, int]]:
        """Start, end and chain number of each phrase."""
        number = self._chain_numbers.get
        spans = [(*span, number(chain, number(chain[-1:], -1))) for span, chain in phrases_of(tree).items()]
        return [span for span in spans if span[2] >= 0]

    def to_json(self) -> dict[str, Any]:
        return {"tags": self.tags, "forms": self.forms, "chains": [list(chain) for chain in self.chains]}

    @classmethod
    def from_json(cls, meta: dict[str, Any]) -> Vocabulary:
        if len(meta["forms"]) not in _FORMS_BY_COUNT or not all(meta["chains"]):
            raise ValueError("its vocabulary is inconsistent")
        return cls(meta["tags"], meta["forms"], [tuple(chain) for chain in meta["chains"]])

    @cached_property
    def tag_rows(self) -> dict[str, int]:
        return dict(zip(self.tags, count(FIRST_TAG)))

    @cached_property
    def chain_labels(self) -> Ints:
        """Numbers for each chain's lowest and top label. They follow those of the tags, known or not."""
        labels = sorted({label for chain in self.chains for label in chain})
        numbers = [(labels.index(chain[0]), labels.index(chain[-1])) for chain in self.chains]
        return len(self.tags) + 1 + np.array(numbers, np.int64).reshape(-1, 2)

    @cached_property
    def _form_rows(self) -> list[dict[str, int]]:
        firsts = accumulate(map(len, self.forms), initial=FIRST_TAG + len(self.tags))
        return [dict(zip(values, count(first))) for values, first in zip(self.forms, firsts, strict=False)]

    @cached_property
    def _chain_numbers(self) -> dict[Chain, int]:
        return {chain: number for number, chain in enumerate(self.chains)}


def _commonest(counts: Counter[T], most: int, min_count: int) -> list[T]:
    frequent: Iterable[T] = (each for each, n in counts.items() if n >= min_count)
    return sorted(frequent, key=lambda each: (-counts[each], each))[:most]
