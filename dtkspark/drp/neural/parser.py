"""From sentences to the chart of their likely trees: vocabulary, network and grammar."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from dtkspark.algebra.devices import accelerator
from dtkspark.drp.contract import UNTAGGED
from dtkspark.drp.neural.arcs import LEAST_ARC
from dtkspark.drp.neural.batches import Numbered, spread
from dtkspark.drp.neural.chart import Chart, Doubles, chances_of
from dtkspark.drp.neural.design import LEAST_IN_CHART, MAX_LENGTH, Guesses
from dtkspark.drp.neural.engine.run import run_network
from dtkspark.drp.neural.engine.weights import Packed, pack
from dtkspark.drp.neural.grammar import Grammar
from dtkspark.drp.neural.vocabulary import FIRST_TAG, UNKNOWN, Vocabulary
from dtkspark.drp.spans import Ints, Spans
from dtkspark.encoders.forest import number_labels
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.spelling import BRACKETS
from dtkspark.text.symbols import stand_ins

_UNFAMILIAR = 0.6
"""A sentence is unlike the training text below this part of its usual share of plain, known words."""


@dataclass(frozen=True, eq=False)
class Parser:
    vocabulary: Vocabulary
    sizes: dict[str, int]
    weights: dict[str, np.ndarray]
    grammar: Grammar | None = None
    familiarity: float = 0.0
    """The share of held-out text's characters that stood in plain, known words."""
    _on_devices: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Parser, (self.vocabulary, self.sizes, self.weights, self.grammar, self.familiarity)

    def read(self, sentences: Sequence[Sentence]) -> Passage:
        """Words that are ``UNTAGGED`` get the network's tags."""
        words = list(chain.from_iterable([sentence.words for sentence in sentences]))
        lengths = np.array([len(sentence.words) for sentence in sentences], np.int64)
        tokens, distinct = number_labels(words)
        forms = self.vocabulary.rows_of(stand_ins(distinct) if "$" in self.vocabulary.tags else distinct)
        tally = Tally(self._familiarity(self._plain_characters(distinct, forms)[:, tokens], lengths))
        rows = np.column_stack([np.full(len(forms), UNKNOWN, np.int32), forms])
        labels, given = self.vocabulary.tags, np.full(len(words), -1)
        if any(sentence.tags and sentence.tags[0] != UNTAGGED for sentence in sentences):
            labels, given = self._given_tags(sentences)
            n_known = len(self.vocabulary.tags)
            tally.unknown_tags = Counter(labels[number] for number in given[given >= n_known].tolist())
            tag_rows = np.where((given >= 0) & (given < n_known), FIRST_TAG + given, UNKNOWN)
            pairs, tokens = np.unique(tokens * self.vocabulary.size + tag_rows, return_inverse=True)
            rows = rows[pairs // self.vocabulary.size]
            rows[:, 0] = pairs % self.vocabulary.size
        owners, places = spread(-(-lengths // MAX_LENGTH))
        parts = np.minimum(lengths[owners] - places * MAX_LENGTH, MAX_LENGTH)
        guesses = self.guess(Numbered(rows, tokens, parts))
        guesses.tags[given >= 0, 0], guesses.shares[given >= 0] = given[given >= 0], 0
        return Passage(self, sentences, words, labels, lengths, owners, parts, guesses, tally)

    def guess(self, batch: Numbered) -> Guesses:
        least = LEAST_ARC if self.vocabulary.spare_arcs else LEAST_IN_CHART
        if not (device := accelerator()):
            return run_network(self._packed, batch, least)
        from dtkspark.drp.neural.training.inference import guess_on, network_on  # which import PyTorch

        if device not in self._on_devices:
            self._on_devices[device] = network_on(device, self.vocabulary, self.sizes, self._floats())
        return guess_on(device, self._on_devices[device], batch, least)

    def familiarity_of(self, sentences: Sequence[Sentence]) -> float:
        words = [word for sentence in sentences for word in sentence.words]
        plain, total = self._plain_characters(words, self.vocabulary.rows_of(words)).sum(axis=1)
        return float(plain / max(total, 1))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta = self.vocabulary.to_json() | {"sizes": self.sizes, "familiarity": self.familiarity}
        return meta, self.weights | (self.grammar.arrays() if self.grammar else {})

    @classmethod
    def from_parts(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Parser:
        weights = {name: array for name, array in arrays.items() if not name.startswith("grammar.")}
        vocabulary, sizes = Vocabulary.from_json(meta), dict(meta["sizes"])
        if sizes.get("n_tags", len(vocabulary.tags)) != len(vocabulary.tags):
            raise ValueError("its network and its vocabulary have different tags")
        if bool(sizes.get("arcs")) != bool(vocabulary.spare_arcs):
            raise ValueError("its network and its vocabulary are for different kinds of tree")
        grammar = Grammar.from_arrays(arrays) if "n_tags" in sizes else None
        parser = cls(vocabulary, sizes, weights, grammar, float(meta.get("familiarity", 0)))
        _ = parser._packed  # which checks the shapes
        return parser

    @cached_property
    def _packed(self) -> Packed:
        return pack(self._floats(), self.sizes, self.vocabulary.size, len(self.vocabulary.chains))

    def _floats(self) -> dict[str, np.ndarray]:
        weights = dict(self.weights)
        if "embedding.scale" in weights:
            weights["embedding.weight"] = weights["embedding.weight"] * weights.pop("embedding.scale")
        return weights

    def _plain_characters(self, words: list[str], rows: np.ndarray) -> np.ndarray:
        """For each word: its length if it is plain and known, and its length."""
        sizes, is_alphabetic, is_upper, is_bracket = (
            np.fromiter(map(fact, words), np.int64, len(words))
            for fact in (len, str.isalpha, str.isupper, BRACKETS.__contains__)
        )
        sizes[is_bracket > 0] = 1
        is_plain = (rows[:, 0] != UNKNOWN) & is_alphabetic & ((sizes == 1) | (is_upper == 0))
        return np.array([sizes * is_plain, sizes])

    def _familiarity(self, sizes: np.ndarray, lengths: Ints) -> Counter[str]:
        owners = np.repeat(np.arange(len(lengths)), lengths)
        plain, total = (np.bincount(owners, column) for column in sizes)
        # Where few words are known, as in Finnish, their share varies much more from sentence to sentence.
        least = min(_UNFAMILIAR, self.familiarity) * self.familiarity
        unfamiliar = total[plain < least * total].sum()
        return Counter(characters=int(total.sum()), unfamiliar_characters=int(unfamiliar))

    def _given_tags(self, sentences: Sequence[Sentence]) -> tuple[list[str], Ints]:
        """The known tags and then the others, and each token's place among them, or -1."""
        known = [UNTAGGED, *self.vocabulary.tags]
        numbers, labels = number_labels(known + [tag for sentence in sentences for tag in sentence.tags])
        return labels[1:], numbers[len(known) :] - 1


@dataclass(frozen=True, eq=False)
class Passage:
    """Sentences as the network read them, in parts of at most ``MAX_LENGTH`` tokens."""

    parser: Parser
    sentences: Sequence[Sentence]
    words: list[str]
    tags: list[str]
    """What the guesses' tag numbers stand for."""
    lengths: Ints
    owners: Ints
    """The sentence of each part."""
    parts: Ints
    guesses: Guesses
    tally: Tally

    @cached_property
    def chart(self) -> Chart:
        grammar, vocabulary = self.parser.grammar or Grammar.plain(), self.parser.vocabulary
        return grammar.chart(self.guesses, self.parts, vocabulary)

    @cached_property
    def chances(self) -> Doubles:
        return chances_of(self.chart, self.chart.shares)

    def spans(self) -> Spans:
        """The network's own, by sentence."""
        spans = self.guesses.spans
        shifts = (spread(-(-self.lengths // MAX_LENGTH))[1] * MAX_LENGTH)[spans.rows]
        return spans._replace(
            rows=self.owners[spans.rows], starts=spans.starts + shifts, ends=spans.ends + shifts
        )


def quantized(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The table, which is most of a model, in bytes with a scale for each row."""
    table = weights["embedding.weight"]
    scale = np.abs(table).max(axis=1, keepdims=True).clip(1e-12) / np.float32(127)
    return weights | {"embedding.weight": np.rint(table / scale).astype(np.int8), "embedding.scale": scale}
