"""What the shared layers, the chart and the training loop ask of a kind of tree."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from dtkspark.algebra.dense import Floats
from dtkspark.drp.neural.chart import Pieces
from dtkspark.drp.neural.design import Predictions
from dtkspark.drp.neural.engine.heads import Candidates
from dtkspark.drp.spans import Chain, Ints
from dtkspark.syntax.tree import Tree


class Structure(ABC):
    """A network gives labels to *pairs* of positions. A structure says what a pair is."""

    # Stored models depend on these.
    reads_gaps: ClassVar[bool]
    """Whether a position is the gap before a word, or the word itself."""
    n_lengths: ClassVar[int]
    """How many distances between a pair's positions have weights of their own."""
    least_probability: ClassVar[float]
    """A less likely label of a pair does not enter the chart."""
    beam: ClassVar[float]
    """The chart keeps the lists of children that score within this many nats of the best."""
    least_marginal: ClassVar[float]
    """A less likely production is not composed."""

    # These shape training alone.
    most_forms: ClassVar[tuple[int, ...]]
    """How many values of each form of a word are kept."""
    dropout: ClassVar[float]
    epochs_per_check: ClassVar[int]
    least_tokens_per_check: ClassVar[int]
    first_weights: ClassVar[tuple[float, ...]]
    """``Grammar.weights`` before they are learned."""
    softening: ClassVar[float]
    """What the learned grammar is multiplied by."""

    @abstractmethod
    def pairs_of(self, tree: Tree) -> dict[tuple[int, int], Chain]:
        """The labelled pairs of a true tree."""

    @abstractmethod
    def chains_of(self, trees: Sequence[Tree]) -> list[Chain]:
        """The labels that a network for these trees can give."""

    @abstractmethod
    def list_candidates(
        self, starts: Floats, edges: Floats, edge: int, length_scores: Floats, firsts: Ints, lengths: Ints,
        out: Candidates,
    ) -> int:  # fmt: skip
        """Score all pairs of each sentence, whose rows begin at ``firsts``. Gives the number that it kept."""

    @abstractmethod
    def phrases(self, predictions: Predictions, lengths: Ints) -> tuple[Predictions, Ints]:
        """The likely pairs as phrases, and each phrase's governor and head if it has them."""

    @abstractmethod
    def pairs_in(self, pieces: Pieces) -> tuple[Ints, Ints]:
        """The pair that each of a chart's pieces stands for. A token stands for its own span."""

    def sizes(self, n_words: int) -> dict[str, int]:
        """How a new network for a treebank of so many words differs from ``SIZES``."""
        return {}

    def to_json(self) -> dict[str, Any]:
        return {}
