"""The two linear recipes as regression problems: what S and T are, and how the solution is chosen."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dtkspark.drp.examples import BLOCK_ROWS, Example, input_vectors, target_vectors
from dtkspark.drp.linear.linear_map import TablePredictor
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


@dataclass(frozen=True)
class Regression:
    """``paper`` regresses T on the D_j vectors. ``linear`` regresses it on counts, row i weighted 1/‖tᵢ‖."""

    settings: Settings
    features: NgramFeatures
    phrases: FlatPhrases | None = None

    @classmethod
    def plan(cls, settings: Settings, sample: Sample, tags: list[str]) -> Regression:
        if settings.recipe == "linear":
            features = NgramFeatures.for_counts(sample.sentences, tags, settings._max_ngram)
            # Stored folders have no trees to learn phrases from.
            has_phrases = settings._adds_words and settings.encoder == "tree" and sample.trees
            return cls(settings, features, FlatPhrases.learn(sample.trees, features) if has_phrases else None)
        # Words are too many to table, so a lexical sentence takes the dense product in any case.
        size = 0 if settings.lexical else _TABLE_FLOATS // max(settings.dim, settings._sentence_encoder().dim)
        return cls(settings, NgramFeatures.for_table(sample.sentences, tags, settings._max_ngram, size))

    @property
    def shape(self) -> tuple[int, int]:
        """The columns of S and of T."""
        is_paper = self.settings.recipe == "paper"
        return self.settings._sentence_encoder().dim if is_paper else len(self.features), self.settings.dim

    def products(self, examples: Iterator[Example], held_out: float = 0.0) -> Products:
        kept = (e for e in examples if not held_out or e.lot(self.settings.seed) >= held_out)
        return Products.of(self.shape, map(self._weighted_rows, in_batches(kept, BLOCK_ROWS)))

    def solve(
        self, decomposition: Decomposition, dev: Sequence[Example]
    ) -> tuple[TablePredictor, dict[str, Any]]:
        """The predictor, and a record of the rank and ridge behind it."""
        settings = self.settings
        rank, ridge = min(settings.rank or np.inf, decomposition.full_rank), float(settings.ridge or 0)
        dev_set = self._dev_set(dev) if needs_dev(settings) else None
        scores: dict[Any, float] = {}
        if dev_set and settings.recipe == "paper":
            scores = score_ranks(decomposition, dev_set, ridge)
            rank = max(scores, key=scores.__getitem__)
        elif dev_set:
            scores = score_ridges(decomposition, dev_set, int(rank))
            ridge = max(scores, key=scores.__getitem__)
        elif needs_dev(settings):
            ridge = ridge or default_ridge(decomposition)
            message = f"too few trees to choose rank or ridge on, so ridge={ridge:g}; give dev trees"
            warnings.warn(message, DtkWarning, stacklevel=4)
        weights = _as_float32(decomposition.weights(int(rank), ridge))
        build = TablePredictor.from_projection if settings.recipe == "paper" else TablePredictor.from_counts
        record = {"rank": int(rank), "ridge": ridge, "dev_cosine": max(scores.values(), default=None)}
        predictor = replace(build(settings, self.features, weights), phrases=self.phrases)
        return predictor, record | {"dev_scores": sorted(scores.items())}

    def _inputs(self, examples: Sequence[Example]) -> NDArray[np.float32] | sparse.csr_array:
        if self.settings.recipe == "paper":
            return input_vectors(examples, self.settings)
        return self.features.counts([example.sentence for example in examples])

    def _known(self, examples: Sequence[Example]) -> NDArray[np.float32] | float:
        if not self.settings._adds_words:
            return 0.0
        known = np.zeros((len(examples), self.settings.dim), np.float32)
        sentences = [example.sentence for example in examples]
        streams = self.features.streams(sentences)
        add_word_fragments(self.settings._tree_encoder(), self.phrases, sentences, streams, known)
        return known

    def _weighted_rows(self, examples: Sequence[Example]) -> tuple[Matrix | sparse.csr_array, Matrix]:
        inputs, targets = self._inputs(examples), target_vectors(examples, self.settings)
        if self.settings.recipe == "paper":
            return inputs.astype(np.float64), targets.as_float64()
        # Norms grow exponentially with size: unweighted, a few long flat trees would take over the fit.
        directions, weights = targets.directions()
        remainders = directions - weights[:, None] * self._known(examples)
        return sparse.diags_array(weights).tocsr() @ inputs, remainders

    def _dev_set(self, examples: Sequence[Example]) -> DevSet | None:
        if not examples:
            return None
        directions, _ = target_vectors(examples, self.settings).directions()
        scored = np.flatnonzero(directions.any(axis=1))
        kept = [examples[row] for row in scored.tolist()]
        return DevSet(self._inputs(kept), directions[scored], self._known(kept)) if kept else None


def needs_dev(settings: Settings) -> bool:
    return (settings.rank if settings.recipe == "paper" else settings.ridge) is None


def _as_float32(weights: Matrix) -> NDArray[np.float32]:
    # The margin leaves room to add up the rows of the longest sentence.
    if not max(weights.max(initial=0), -weights.min(initial=0)) < 1e30:
        raise DtkError(
            "the largest trees overflow this fit; lower decay, set max_height, or use the linear recipe"
        )
    return weights.astype(np.float32)
