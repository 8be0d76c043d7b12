"""A trained network between sentences and their expected distributed trees."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from dtkspark.algebra.dense import Dense, applied
from dtkspark.algebra.run import Scaled
from dtkspark.algebra.table_sum import Floats
from dtkspark.caching import cached_property
from dtkspark.drp.contract import ParserFacts
from dtkspark.drp.neural.composing import compose_chart
from dtkspark.drp.neural.decoding import NO_LABEL, likeliest_tags, likeliest_trees, trees_and_facts
from dtkspark.drp.neural.parser import Parser, Passage
from dtkspark.drp.neural.readings import readings_of
from dtkspark.drp.readings import Readings
from dtkspark.drp.settings import Settings
from dtkspark.drp.untagged import lengths_of
from dtkspark.encoders.forest import FlatTrees
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

T = TypeVar("T")
_TOKENS_PER_PASSAGE = 28_000


@dataclass(frozen=True)
class NeuralPredictor:
    settings: Settings
    parser: Parser
    basis: Floats | None = None
    reads_words = True

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), (self.settings, self.parser, self.basis)

    @property
    def tags(self) -> list[str]:
        return self.parser.vocabulary.tags

    @property
    def phrases(self) -> set[str]:
        return {NO_LABEL}.union(*self.parser.vocabulary.chains)

    @property
    def width(self) -> int:
        return self.settings.dim if self.basis is None else self.basis.shape[1]

    @property
    def floats_a_row(self) -> int:
        return self.settings.dim

    def predict(self, sentences: Sequence[Sentence], out: Floats) -> Tally:
        encoder, tally = self.settings.tree_encoder(), Tally()
        assert isinstance(encoder, TreeEncoder)
        for rows, passage in self.passages(sentences):
            vectors = out[rows] if self.basis is None else np.empty((len(out[rows]), encoder.dim), np.float32)
            block = self.compose(passage, encoder, vectors)
            if encoder.normalize:
                # With no tree there is no exact √K(t, t). The uncapped vector's length stands for it.
                uncapped = replace(encoder, max_height=None)
                whole = (
                    self.compose(passage, uncapped, np.empty_like(vectors)) if encoder.max_height else block
                )
                vectors[:] = block.as_float64() * whole.directions()[1][:, None]
            else:
                block.into_float32()
            if self.basis is not None:
                out[rows] = applied(self._reduction, vectors)[:, : self.width]
            tally += passage.tally
        return tally

    def tag(self, sentences: Sequence[Sentence]) -> tuple[list[list[str]], Tally]:
        return self._decoded(sentences, likeliest_tags)

    def parse(self, sentences: Sequence[Sentence]) -> tuple[list[Tree], Tally]:
        return self._decoded(sentences, likeliest_trees)

    def flat_trees(self, sentences: Sequence[Sentence]) -> Iterator[tuple[FlatTrees, ParserFacts, Tally]]:
        return ((*trees_and_facts(passage), passage.tally) for _, passage in self.passages(sentences))

    def readings(self, sentences: Sequence[Sentence]) -> Iterator[tuple[slice, Readings, Tally]]:
        return ((rows, readings_of(passage), passage.tally) for rows, passage in self.passages(sentences))

    def _decoded(
        self, sentences: Sequence[Sentence], decode: Callable[[Passage], list[T]]
    ) -> tuple[list[T], Tally]:
        decoded, tally = [], Tally()
        for _, passage in self.passages(sentences):
            decoded += decode(passage)
            tally += passage.tally
        return decoded, tally

    def reduced(self, basis: Floats) -> NeuralPredictor:
        """The predictor of ``vectors @ basis``."""
        return replace(self, basis=basis)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self.parser.to_parts()

    @classmethod
    def from_parts(cls, settings: Settings, meta: dict[str, Any], arrays: dict[str, Any]) -> NeuralPredictor:
        """Raises ValueError, KeyError or TypeError for parts that do not fit together."""
        return cls(settings, Parser.from_parts(meta, arrays))

    @cached_property
    def _reduction(self) -> Dense:
        assert self.basis is not None
        return Dense.of(self.basis.T)

    def passages(self, sentences: Sequence[Sentence]) -> Iterator[tuple[slice, Passage]]:
        ends, first = np.cumsum(lengths_of(sentences)), 0
        while first < len(ends):
            end = max(first + 1, int(np.searchsorted(ends, ends[first] + _TOKENS_PER_PASSAGE)))
            yield slice(first, end), self.parser.read(sentences[first:end])
            first = end

    def compose(self, passage: Passage, encoder: TreeEncoder, out: Floats) -> Scaled:
        return compose_chart(passage, encoder, out)
