"""What the network reads of a token, and the chains of labels that it can give a span."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.drp.neural.forms import COUNTS, FormRows, Forms
from dtkspark.drp.spans import Chain, Ints, phrases_of
from dtkspark.encoders.forest import number_labels
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.dependency_form import arcs_of
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

T = TypeVar("T", str, Chain)
UNKNOWN, START, END = range(3)
FIRST_TAG = END + 1
WORD_COLUMNS = slice(1, 3)
"""The columns of a token that name the whole word. Column 0 is its tag."""
MOST_FORMS = 20_000, 5_000, 1_000, 3_000, 5_000, 3_000, 300
"""How many values of each form are kept."""
MOST_SUBWORDS = *MOST_FORMS, 2_000, 5_000, 2_000, 3_000, 6_000, 100, 2_000, 2_000
_MOST_CHAINS = 96
_MIN_COUNT = 2


@dataclass(frozen=True)
class Vocabulary:
    tags: list[str]
    forms: list[list[str]]
    """The known values of each form."""
    chains: list[Chain]
    spare_arcs: tuple[int, int] | None = None
    """For dependency trees only: the chains of a root and of another word, where the network has no guess."""

    @classmethod
    def learn(
        cls, words: Counter[str], trees: Sequence[Tree], tags: list[str], most: Sequence[int] = MOST_FORMS
    ) -> Vocabulary:
        """For dependency trees if all the trees are such, and otherwise for constituents."""
        if (parses := list(takewhile(bool, map(arcs_of, trees)))) and len(parses) == len(trees):
            roots, others = Counter[str](), Counter[str]()
            for (head, _), relation in (arc for parse in parses if parse for arc in parse.items()):
                (others if head else roots)[relation] += 1
            if others:
                relations = sorted(roots | others)
                root, other = (relations.index(_commonest(each, 1, 1)[0]) for each in (roots, others))
                return cls(
                    tags, _common_forms(words, MOST_SUBWORDS), [(each,) for each in relations], (root, other)
                )
        chains = Counter(chain for tree in trees for chain in phrases_of(tree).values())
        # Every label is kept alone, so that a rare chain can stand as its top label.
        alone = {(label,) for chain in chains for label in chain}
        return cls(tags, _common_forms(words, most), sorted(alone.union(_commonest(chains, _MOST_CHAINS, 1))))

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Vocabulary, (self.tags, self.forms, self.chains, self.spare_arcs)

    @property
    def size(self) -> int:
        """The rows of the one table of embeddings."""
        return FIRST_TAG + len(self.tags) + sum(map(len, self.forms))

    def rows_of(self, words: Sequence[str]) -> NDArray[np.int32]:
        """The table row of each form of each word."""
        return self._form_rows.of(words)

    def numbers(self, sentences: Sequence[Sentence]) -> tuple[NDArray[np.int32], Ints]:
        """The table rows of each token, its tag's first, and the length of each sentence."""
        tokens = SentenceBatch.of(sentences).tokens
        indices, words = number_labels(tokens.words)
        known = self.rows_of(words)
        tags = tokens.numbered(tokens.tags, self.tag_rows, UNKNOWN)
        return np.column_stack([tags, known[indices[tokens.indices]]]).astype(np.int32), tokens.lengths

    def spans_of(self, tree: Tree) -> list[tuple[int, int, int]]:
        """Start, end and chain number of each phrase, or head, dependent and chain number of each arc."""
        known: dict[tuple[int, int], Chain]
        if self.spare_arcs:
            known = {arc: (relation,) for arc, relation in (arcs_of(tree) or {}).items()}
        else:
            known = phrases_of(tree)
        number = self._chain_numbers.get
        spans = [(*span, number(chain, number(chain[-1:], -1))) for span, chain in known.items()]
        return [span for span in spans if span[2] >= 0]

    def to_json(self) -> dict[str, Any]:
        meta = {"tags": self.tags, "forms": self.forms, "chains": [list(chain) for chain in self.chains]}
        return meta | ({"spare_arcs": list(self.spare_arcs)} if self.spare_arcs else {})

    @classmethod
    def from_json(cls, meta: dict[str, Any]) -> Vocabulary:
        chains = [tuple(chain) for chain in meta["chains"]]
        root, other = spare = meta.get("spare_arcs", (0, 0))
        is_sound = all(chains) and all(type(each) is int and 0 <= each < len(chains) for each in spare)
        are_strings = all(set(map(type, values)) <= {str} for values in meta["forms"])
        if len(meta["forms"]) not in COUNTS or not is_sound or not are_strings:
            raise ValueError("its vocabulary is inconsistent")
        return cls(meta["tags"], meta["forms"], chains, (root, other) if "spare_arcs" in meta else None)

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


def _common_forms(words: Counter[str], most: Sequence[int]) -> list[list[str]]:
    forms, counts = Forms.of(list(words), len(most)), [Counter[str]() for _ in most]
    for column, counter in enumerate(counts):
        for form, n in zip(forms.strings(column), words.values(), strict=True):
            counter[form] += n if form else 0
    return [_commonest(each, limit, _MIN_COUNT) for each, limit in zip(counts, most, strict=True)]


def _commonest(counts: Counter[T], most: int, min_count: int) -> list[T]:
    frequent: Iterable[T] = (each for each, n in counts.items() if n >= min_count)
    return sorted(frequent, key=lambda each: (-counts[each], each))[:most]
