"""What the network reads of a token, and the chains of labels that it can give a span."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.caching import cached_property
from dtkspark.drp.neural.design import FIRST_TAG, UNKNOWN
from dtkspark.drp.neural.forms import N_FORMS, N_SUBWORDS, FormRows, Forms
from dtkspark.drp.neural.structures.arcs import Arcs
from dtkspark.drp.neural.structures.base import Structure
from dtkspark.drp.neural.structures.phrases import Phrases
from dtkspark.drp.spans import Chain, Ints
from dtkspark.encoders.forest import number_labels
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

WORD_COLUMNS = slice(1, 3)
"""The columns of a token that name the whole word. Column 0 is its tag."""
_MIN_COUNT = 2


@dataclass(frozen=True)
class Vocabulary:
    tags: list[str]
    forms: list[list[str]]
    """The known values of each form."""
    chains: list[Chain]
    structure: Structure = field(default_factory=Phrases)
    form_counts: ClassVar[tuple[int, ...]] = N_FORMS, N_SUBWORDS

    @classmethod
    def learn(cls, words: Counter[str], trees: Sequence[Tree], tags: list[str]) -> Vocabulary:
        """For dependency trees if all the trees are such, and otherwise for constituents."""
        structure = Arcs.learn(trees) or Phrases()
        return cls(tags, common_forms(words, structure.most_forms), structure.chains_of(trees), structure)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.tags, self.forms, self.chains, self.structure)

    @property
    def size(self) -> int:
        """The rows of the one table of embeddings."""
        return FIRST_TAG + len(self.tags) + sum(map(len, self.forms))

    def rows_of(self, words: Sequence[str]) -> NDArray[np.int32]:
        """The table row of each form of each word."""
        return self._form_rows.of(self.forms_of(words))

    def forms_of(self, words: Sequence[str]) -> Forms:
        return Forms.of(words, len(self.forms))

    def numbers(self, sentences: Sequence[Sentence]) -> tuple[NDArray[np.int32], Ints]:
        """The table rows of each token, its tag's first, and the length of each sentence."""
        tokens = SentenceBatch.of(sentences).tokens
        indices, words = number_labels(tokens.words)
        known = self.rows_of(words)
        tags = tokens.numbered(tokens.tags, self.tag_rows, UNKNOWN)
        return np.column_stack([tags, known[indices[tokens.indices]]]).astype(np.int32), tokens.lengths

    def spans_of(self, tree: Tree) -> list[tuple[int, int, int]]:
        """Start, end and chain number of each phrase, or head, dependent and chain number of each arc."""
        known = self.structure.pairs_of(tree)
        number = self._chain_numbers.get
        spans = [(*span, number(chain, number(chain[-1:], -1))) for span, chain in known.items()]
        return [span for span in spans if span[2] >= 0]

    def to_json(self) -> dict[str, Any]:
        meta = {"tags": self.tags, "forms": self.forms, "chains": [list(chain) for chain in self.chains]}
        return meta | self.structure.to_json()

    @classmethod
    def from_json(cls, meta: dict[str, Any]) -> Vocabulary:
        chains = [tuple(chain) for chain in meta["chains"]]
        root, other = spare = meta.get("spare_arcs", (0, 0))
        is_sound = all(chains) and all(type(each) is int and 0 <= each < len(chains) for each in spare)
        are_strings = all(set(map(type, values)) <= {str} for values in meta["forms"])
        if len(meta["forms"]) not in cls.form_counts or not is_sound or not are_strings:
            raise ValueError("its vocabulary is inconsistent")
        return cls(
            meta["tags"], meta["forms"], chains, Arcs(root, other) if "spare_arcs" in meta else Phrases()
        )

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
    def _form_rows(self) -> FormRows:
        return FormRows(self.forms, FIRST_TAG + len(self.tags), UNKNOWN)

    @cached_property
    def _chain_numbers(self) -> dict[Chain, int]:
        return {chain: number for number, chain in enumerate(self.chains)}


def common_forms(words: Counter[str], most: Sequence[int]) -> list[list[str]]:
    """The commonest values of each form, at most so many of each."""
    forms, counts = Forms.of(list(words), len(most)), [Counter[str]() for _ in most]
    for column, counter in enumerate(counts):
        for form, n in zip(forms.strings(column), words.values(), strict=True):
            counter[form] += n if form else 0
    return [_commonest(each, limit) for each, limit in zip(counts, most, strict=True)]


def _commonest(counts: Counter[str], most: int) -> list[str]:
    frequent = (each for each, n in counts.items() if n >= _MIN_COUNT)
    return sorted(frequent, key=lambda each: (-counts[each], each))[:most]
