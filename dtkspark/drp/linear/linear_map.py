"""``DRP(s) = P·D(s)``, computed without building D(s): P is linear, so each n-gram has a row of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dtkspark.algebra.run import Scaled, run
from dtkspark.algebra.space import LABEL_ROLE
from dtkspark.algebra.table_sum import Floats, Table
from dtkspark.drp.linear.ngrams import Ints
from dtkspark.drp.linear.occurrences import NgramFeatures
from dtkspark.drp.linear.phrases import FlatPhrases
from dtkspark.drp.linear.words import add_word_fragments
from dtkspark.drp.settings import Settings
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.kernels.sentence import ngram_circuit, ngram_vectors
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.sentence import Sentence


def adds_words(settings: Settings) -> bool:
    """Whether ``linear`` adds the fragments that a tagged word determines as they are, not by regression."""
    return bool(settings.lexical) and not settings.normalize


@dataclass(frozen=True)
class TablePredictor:
    settings: Settings
    features: NgramFeatures
    table: Table
    """The row of an n-gram includes those of its prefixes, so a token costs one row, not j."""
    projection: Floats | None = None
    """The paper recipe's Pᵀ, for n-grams that the table lacks. The linear recipe ignores those."""
    basis: Floats | None = None
    """If set, the table and the projection are already reduced by it."""
    phrases: FlatPhrases | None = None

    @classmethod
    def from_projection(cls, settings: Settings, features: NgramFeatures, weights: Floats) -> TablePredictor:
        symbols = [(LABEL_ROLE, tag) for tag in features.tags]
        trie, space = features.of_tags, Kernel(settings.sentence_encoder()).space
        rows = ngram_vectors(trie.parents, trie.classes, symbols, space) @ weights
        return cls(settings, features, Table.of(trie.prefixes @ rows), weights)

    @property
    def tags(self) -> list[str]:
        return self.features.tags

    @property
    def width(self) -> int:
        return self.table.width

    @property
    def floats_a_row(self) -> int:
        return self.width if self.projection is None else max(self.projection.shape)

    @property
    def reads_words(self) -> bool:
        return bool(self.settings.lexical)

    def predict(self, sentences: Sequence[Sentence], out: Floats) -> Tally:
        columns = self.features.match(streams := self.features.streams(sentences))
        self.table.sum(columns.ravel(), 2 * streams.starts, out)
        if self.projection is not None:
            rows, rest = self._untabled(sentences, self.features.covered_lengths(columns, streams.starts))
            out[rows] += rest @ self.projection
        elif adds_words(self.settings):
            encoder = self.settings.tree_encoder()
            add_word_fragments(encoder, self.phrases, sentences, streams, out, self.basis)
        return Tally(unknown_tags=streams.unknown_tags)

    def reduced(self, basis: Floats) -> TablePredictor:
        projection = None if self.projection is None else self.projection @ basis
        return replace(self, table=Table.of(self.table.rows() @ basis), projection=projection, basis=basis)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta, arrays = self.features.to_parts()
        arrays["table"] = self.table.tiles
        if self.phrases:
            meta["phrase_labels"], of_phrases = self.phrases.to_parts()
            arrays |= of_phrases
        return meta, arrays if self.projection is None else arrays | {"projection": self.projection}

    @classmethod
    def from_parts(
        cls, settings: Settings, meta: dict[str, Any], arrays: dict[str, Any], is_projected: bool = False
    ) -> TablePredictor:
        features = NgramFeatures.from_parts(meta, arrays)
        table = Table(arrays["table"], settings.dim)
        table.check(len(features))
        projection = arrays["projection"] if is_projected else None
        if projection is not None and projection.shape != (settings.sentence_encoder().dim, settings.dim):
            raise ValueError("its projection has the wrong shape")
        labels = meta.get("phrase_labels")
        phrases = None if labels is None else FlatPhrases.from_parts(labels, arrays, len(features.tags))
        return cls(settings, features, table, projection, phrases=phrases)

    def _untabled(self, sentences: Sequence[Sentence], covered: Ints) -> tuple[np.ndarray, Floats]:
        """The sentences with n-grams that the table lacks, and the part of their D(s) that those make."""
        encoder = self.settings.sentence_encoder()
        lengths = [len(sentence.tags) for sentence in sentences]
        sentence_of_token = np.repeat(np.arange(len(sentences)), lengths)
        tokens_left = np.cumsum(lengths)[sentence_of_token] - np.arange(len(covered))
        rows = np.unique(sentence_of_token[covered < np.minimum(tokens_left, encoder.max_ngram)])
        rest = Scaled.zeros(len(rows), encoder.dim)
        circuit = ngram_circuit(
            encoder, [sentences[row] for row in rows], covered[np.isin(sentence_of_token, rows)]
        )
        run(circuit, Kernel(encoder).space, rest)
        return rows, rest.into_float32()[0]
