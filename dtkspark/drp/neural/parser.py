"""From sentences to the chart of their likely trees: vocabulary, network and grammar."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from dtkspark.algebra.devices import accelerator
from dtkspark.caching import cached_property
from dtkspark.drp.contract import UNTAGGED
from dtkspark.drp.neural.batches import Numbered, spread
from dtkspark.drp.neural.chart import Chart, Doubles, marginals_of
from dtkspark.drp.neural.design import FIRST_TAG, MAX_LENGTH, UNKNOWN, Predictions
from dtkspark.drp.neural.engine.run import run_network
from dtkspark.drp.neural.engine.weights import Packed, pack
from dtkspark.drp.neural.grammar import Grammar
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Ints, Spans
from dtkspark.drp.untagged import has_tags, tokens_of
from dtkspark.encoders.forest import number_labels
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.spelling import BRACKETS
from dtkspark.text.symbols import stand_ins
from dtkspark.text.tokens import Tokens

_UNFAMILIAR = 0.6
"""A sentence is unlike the training text below this part of its usual share of plain, known words."""


@dataclass(frozen=True, eq=False)
class Parser:
    vocabulary: Vocabulary
    sizes: dict[str, int]
    weights: dict[str, np.ndarray]
    grammar: Grammar
    familiarity: float = 0.0
    """The share of held-out text's characters that stood in plain, known words."""
    _on_devices: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Parser, tuple(getattr(self, each.name) for each in fields(self) if each.init)

    def read(self, sentences: Sequence[Sentence]) -> Passage:
        """Words that are ``UNTAGGED`` get the network's tags."""
        tokens = tokens_of(sentences)
        words, numbers, lengths = tokens.words, tokens.numbers, tokens.lengths
        forms = self.vocabulary.rows_of(stand_ins(words) if "$" in self.vocabulary.tags else words)
        characters = self._characters(self._plain_characters(words, forms), tokens)
        total, unfamiliar = characters.sum(axis=1).tolist()
        in_pieces = int((lengths > MAX_LENGTH).sum())
        tally = Tally(Counter(characters=total, unfamiliar_characters=unfamiliar, in_pieces=in_pieces))
        rows = np.column_stack([np.full(len(forms), UNKNOWN, np.int32), forms])
        labels, given = self.vocabulary.tags, np.full(len(numbers), -1)
        if has_tags(sentences):
            labels, given = self._given_tags(sentences)
            n_known = len(self.vocabulary.tags)
            tally.unknown_tags = Counter(labels[number] for number in given[given >= n_known].tolist())
            tag_rows = np.where((given >= 0) & (given < n_known), FIRST_TAG + given, UNKNOWN)
            pairs, numbers = np.unique(numbers * self.vocabulary.size + tag_rows, return_inverse=True)
            rows = rows[pairs // self.vocabulary.size]
            rows[:, 0] = pairs % self.vocabulary.size
        owners, places = spread(-(-lengths // MAX_LENGTH))
        parts = np.minimum(lengths[owners] - places * MAX_LENGTH, MAX_LENGTH)
        predictions = self.predict(Numbered(rows, numbers, parts))
        predictions.tags[given >= 0, 0], predictions.shares[given >= 0] = given[given >= 0], 0
        return Passage(self, sentences, tokens, labels, owners, parts, predictions, characters, tally)

    def predict(self, batch: Numbered) -> Predictions:
        # PyTorch's network has neither variant, so they stay on the processor and give the same results.
        if not (device := accelerator()) or self.sizes.keys() & {"bytes", "replaces_layers"}:
            return run_network(self._packed, batch)
        from dtkspark.drp.neural.training.inference import network_on, predict_on  # which import PyTorch

        if device not in self._on_devices:
            self._on_devices[device] = network_on(device, self.vocabulary, self.sizes, self.float_weights())
        return predict_on(
            device, self._on_devices[device], batch, self.vocabulary.structure.least_probability
        )

    def familiarity_of(self, sentences: Sequence[Sentence]) -> float:
        words = [word for sentence in sentences for word in sentence.words]
        plain, total = self._plain_characters(words, self.vocabulary.rows_of(words)).sum(axis=1)
        return float(plain / max(total, 1))

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta = self.vocabulary.to_json() | {"sizes": self.sizes, "familiarity": self.familiarity}
        return meta, self.weights | self.grammar.arrays()

    @classmethod
    def from_parts(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Parser:
        weights = {name: array for name, array in arrays.items() if not name.startswith("grammar.")}
        vocabulary, sizes = Vocabulary.from_json(meta), dict(meta["sizes"])
        if sizes["n_tags"] != len(vocabulary.tags):
            raise ValueError("its network and its vocabulary have different tags")
        familiarity = float(meta.get("familiarity", 0))
        return cls(vocabulary, sizes, weights, Grammar.from_arrays(arrays), familiarity).checked()

    def checked(self) -> Parser:
        """Itself, unless its weights do not fit its sizes and vocabulary. Then it raises ValueError."""
        _ = self._packed
        return self

    @cached_property
    def _packed(self) -> Packed:
        vocabulary = self.vocabulary
        return pack(self.weights, self.sizes, vocabulary.size, len(vocabulary.chains), vocabulary.structure)

    def float_weights(self) -> dict[str, np.ndarray]:
        """The weights as PyTorch's network has them."""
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

    def _characters(self, sizes: np.ndarray, tokens: Tokens) -> Ints:
        owners = np.repeat(np.arange(len(tokens.lengths)), tokens.lengths)
        plain, total = (np.bincount(owners, column[tokens.numbers], len(tokens.lengths)) for column in sizes)
        # Where few words are known, as in Finnish, their share varies much more from sentence to sentence.
        least = min(_UNFAMILIAR, self.familiarity) * self.familiarity
        return np.array([total, np.where(plain < least * total, total, 0)], np.int64)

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
    tokens: Tokens
    tags: list[str]
    """What the predictions' tag numbers stand for."""
    owners: Ints
    """The sentence of each part."""
    parts: Ints
    predictions: Predictions
    characters: Ints
    """A row with each sentence's characters, and one with those of each that is unlike the training text."""
    tally: Tally

    @property
    def lengths(self) -> Ints:
        return self.tokens.lengths

    @cached_property
    def words(self) -> list[str]:
        return list(map(self.tokens.words.__getitem__, self.tokens.numbers.tolist()))

    @cached_property
    def chart(self) -> Chart:
        return self.parser.grammar.chart(self.predictions, self.parts, self.parser.vocabulary)

    @cached_property
    def marginals(self) -> Doubles:
        return marginals_of(self.chart, self.chart.shares)

    def spans(self) -> Spans:
        """The network's own, by sentence."""
        spans = self.predictions.spans
        shifts = (spread(-(-self.lengths // MAX_LENGTH))[1] * MAX_LENGTH)[spans.rows]
        return spans._replace(
            rows=self.owners[spans.rows], starts=spans.starts + shifts, ends=spans.ends + shifts
        )


def quantized(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The table, which is most of a model, in bytes with a scale for each row."""
    table = weights["embedding.weight"]
    scale = np.abs(table).max(axis=1, keepdims=True).clip(1e-12) / np.float32(127)
    return weights | {"embedding.weight": np.rint(table / scale).astype(np.int8), "embedding.scale": scale}
