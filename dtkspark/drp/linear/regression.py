"""The two linear recipes as regression problems: what S and T are, and how the solution is chosen."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dtkspark.algebra.table_sum import Table
from dtkspark.drp.examples import BLOCK_ROWS, Example, target_vectors
from dtkspark.drp.linear.linear_map import TablePredictor, adds_words
from dtkspark.drp.linear.occurrences import NgramFeatures
from dtkspark.drp.linear.phrases import FlatPhrases
from dtkspark.drp.linear.solver import Decomposition, DevSet, default_ridge, score_ranks, score_ridges
from dtkspark.drp.linear.words import add_word_fragments
from dtkspark.drp.sampling import Sample
from dtkspark.drp.settings import Settings
from dtkspark.drp.statistics import Matrix, Products
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.batching import in_batches

_TABLE_FLOATS = 2**26  # 256 MB, which keeps a worker under 1 GB
_LONGEST_COUNTED = 4
Tuned = tuple[int, float, dict[Any, float]]
"""The rank, the ridge, and the dev cosine of each value that was tried."""


@dataclass(frozen=True)
class Regression(ABC):
    settings: Settings
    features: NgramFeatures
    phrases: FlatPhrases | None = None
    adds_words: bool = False

    @staticmethod
    @abstractmethod
    def needs_dev(settings: Settings) -> bool: ...

    @classmethod
    @abstractmethod
    def plan(cls, settings: Settings, sample: Sample, tags: list[str]) -> Regression: ...

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The columns of S and of T."""

    @abstractmethod
    def _inputs(self, examples: Sequence[Example]) -> Any:
        """Rows of S."""

    @abstractmethod
    def _weighted_rows(self, examples: Sequence[Example]) -> tuple[Matrix | sparse.csr_array, Matrix]: ...

    @abstractmethod
    def _tune(self, decomposition: Decomposition, dev: DevSet, rank: int, ridge: float) -> Tuned: ...

    @abstractmethod
    def _predictor(self, weights: NDArray[np.float32]) -> TablePredictor: ...

    def products(self, examples: Iterator[Example], held_out: float = 0.0) -> Products:
        kept = (e for e in examples if not held_out or e.sample_key(self.settings.seed) >= held_out)
        return Products.of(self.shape, map(self._weighted_rows, in_batches(kept, BLOCK_ROWS)))

    def solve(
        self, decomposition: Decomposition, dev: Sequence[Example]
    ) -> tuple[TablePredictor, dict[str, Any]]:
        """The predictor, and a record of the rank and ridge behind it."""
        settings = self.settings
        rank, ridge = int(min(settings.rank or np.inf, decomposition.full_rank)), float(settings.ridge or 0)
        scores: dict[Any, float] = {}
        if self.needs_dev(settings) and (dev_set := self._dev_set(dev)):
            rank, ridge, scores = self._tune(decomposition, dev_set, rank, ridge)
        elif self.needs_dev(settings):
            ridge = ridge or default_ridge(decomposition)
            message = f"too few trees to choose rank or ridge on, so ridge={ridge:g}; give dev trees"
            warnings.warn(message, DtkWarning, stacklevel=4)
        record = {"rank": rank, "ridge": ridge, "dev_cosine": max(scores.values(), default=None)}
        predictor = self._predictor(_as_float32(decomposition.weights(rank, ridge)))
        return predictor, record | {"dev_scores": sorted(scores.items())}

    def _known(self, examples: Sequence[Example]) -> NDArray[np.float32] | float:
        if not self.adds_words:
            return 0.0
        known = np.zeros((len(examples), self.settings.dim), np.float32)
        sentences = [example.sentence for example in examples]
        streams = self.features.streams(sentences)
        add_word_fragments(self.settings.tree_encoder(), self.phrases, sentences, streams, known)
        return known

    def _dev_set(self, examples: Sequence[Example]) -> DevSet | None:
        if not examples:
            return None
        directions, _ = target_vectors(examples, self.settings).directions()
        scored = np.flatnonzero(directions.any(axis=1))
        kept = [examples[row] for row in scored.tolist()]
        return DevSet(self._inputs(kept), directions[scored], self._known(kept)) if kept else None


class CountRegression(Regression):
    """T on n-gram counts, with row i weighted 1/‖tᵢ‖. Dev chooses the ridge."""

    @staticmethod
    def needs_dev(settings: Settings) -> bool:
        return settings.ridge is None

    @classmethod
    def plan(cls, settings: Settings, sample: Sample, tags: list[str]) -> Regression:
        features = NgramFeatures.for_counts(sample.sentences, tags, settings.max_ngram or _LONGEST_COUNTED)
        # Stored folders have no trees to learn phrases from.
        has_phrases = adds_words(settings) and settings.encoder == "tree" and sample.trees
        phrases = FlatPhrases.learn(sample.trees, features) if has_phrases else None
        return cls(settings, features, phrases, adds_words(settings))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.features), self.settings.dim

    def _inputs(self, examples: Sequence[Example]) -> sparse.csr_array:
        return self.features.counts([example.sentence for example in examples])

    def _weighted_rows(self, examples: Sequence[Example]) -> tuple[sparse.csr_array, Matrix]:
        # Norms grow exponentially with size: unweighted, a few long flat trees would take over the fit.
        directions, weights = target_vectors(examples, self.settings).directions()
        remainders = directions - weights[:, None] * self._known(examples)
        return sparse.diags_array(weights).tocsr() @ self._inputs(examples), remainders

    def _tune(self, decomposition: Decomposition, dev: DevSet, rank: int, ridge: float) -> Tuned:
        scores = score_ridges(decomposition, dev, rank)
        return rank, max(scores, key=scores.__getitem__), scores

    def _predictor(self, weights: NDArray[np.float32]) -> TablePredictor:
        table = Table.of(self.features.prefixes @ weights)
        return TablePredictor(self.settings, self.features, table, phrases=self.phrases)


class PaperRegression(Regression):
    """T on the D_j vectors. Dev chooses the rank."""

    @staticmethod
    def needs_dev(settings: Settings) -> bool:
        return settings.rank is None

    @classmethod
    def plan(cls, settings: Settings, sample: Sample, tags: list[str]) -> Regression:
        encoder = settings.sentence_encoder()
        # Words are too many to table, so a lexical sentence takes the dense product in any case.
        size = 0 if settings.lexical else _TABLE_FLOATS // max(settings.dim, encoder.dim)
        return cls(settings, NgramFeatures.for_table(sample.sentences, tags, encoder.max_ngram, size))

    @property
    def shape(self) -> tuple[int, int]:
        return self.settings.sentence_encoder().dim, self.settings.dim

    def _inputs(self, examples: Sequence[Example]) -> NDArray[np.float32]:
        if stored := [example.stored[0] for example in examples if example.stored]:
            return np.stack(stored)
        return self.settings.sentence_encoder().transform(example.sentence for example in examples)

    def _weighted_rows(self, examples: Sequence[Example]) -> tuple[Matrix, Matrix]:
        return self._inputs(examples).astype(np.float64), target_vectors(examples, self.settings).as_float64()

    def _tune(self, decomposition: Decomposition, dev: DevSet, rank: int, ridge: float) -> Tuned:
        scores = score_ranks(decomposition, dev, ridge)
        return int(max(scores, key=scores.__getitem__)), ridge, scores

    def _predictor(self, weights: NDArray[np.float32]) -> TablePredictor:
        return TablePredictor.from_projection(self.settings, self.features, weights)


def _as_float32(weights: Matrix) -> NDArray[np.float32]:
    # The margin leaves room to add up the rows of the longest sentence.
    if not max(weights.max(initial=0), -weights.min(initial=0)) < 1e30:
        raise DtkError(
            "the largest trees overflow this fit; lower decay, set max_height, or use the linear recipe"
        )
    return weights.astype(np.float32)
