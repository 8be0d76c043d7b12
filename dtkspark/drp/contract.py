"""What a recipe provides: a way to train a predictor, and to load one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.examples import Treebank
from dtkspark.drp.readings import Doubles, Readings
from dtkspark.drp.sampling import Sample
from dtkspark.drp.settings import Settings
from dtkspark.encoders.forest import FlatTrees, Ints
from dtkspark.encoders.registry import DRP_TARGETS
from dtkspark.io.location import Location
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

UNTAGGED = ""
"""The tag of each word that the user left untagged, for a recipe that needs no tagger."""


class Predictor(Protocol):
    """A fitted recipe, between sentences and their vectors."""

    @property
    def settings(self) -> Settings: ...

    @property
    def tags(self) -> list[str]: ...

    @property
    def width(self) -> int: ...

    @property
    def basis(self) -> Floats | None:
        """The one that ``reduced`` was given."""

    @property
    def floats_a_row(self) -> int:
        """The working memory of ``predict``."""

    @property
    def reads_words(self) -> bool:
        """Whether a user's words must first be spelled as the treebank's."""

    def predict(self, sentences: Sequence[Sentence], out: Floats) -> Tally:
        """Fill ``out``, and count what training never saw."""

    def reduced(self, basis: Floats) -> Self:
        """The predictor of ``vectors @ basis``."""

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Values that JSON can hold, and plain arrays."""


class ParserFacts(NamedTuple):
    """For each tree. One that was given, and not parsed, has no characters and a confidence of NaN."""

    characters: Ints
    unfamiliar_characters: Ints
    """All of them if the sentence is unlike the training text, and otherwise none."""
    confidence: Doubles


@runtime_checkable
class Parses(Protocol):
    """A predictor that also finds trees. The steps that parse ask for nothing else."""

    @property
    def phrases(self) -> set[str]:
        """The labels that its trees may have above their tags."""

    def tag(self, sentences: Sequence[Sentence]) -> tuple[list[list[str]], Tally]: ...

    def parse(self, sentences: Sequence[Sentence]) -> tuple[list[Tree], Tally]: ...

    def flat_trees(self, sentences: Sequence[Sentence]) -> Iterator[tuple[FlatTrees, ParserFacts, Tally]]:
        """The trees of ``parse`` as arrays, some at a time. A sentence with no words has none."""

    def readings(self, sentences: Sequence[Sentence]) -> Iterator[tuple[slice, Readings, Tally]]:
        """All the likely trees, some sentences at a time. ``Readings.of_trees`` serves if there is one."""


@dataclass(frozen=True)
class Checkpoint:
    """The file in which a gradual recipe saves its state."""

    file: Location
    resumes: bool = True
    """If not, a file that is there is replaced, but only once there is progress to save."""


Trained = tuple[Predictor, dict[str, Any], Sample]
"""With a record of the training, and the sample of the treebank that it drew."""


@dataclass(frozen=True)
class Recipe:
    train: Callable[[Settings, Treebank, Treebank | None, Checkpoint | None], Trained]
    """From the training trees and the dev trees."""
    load: Callable[[Settings, dict[str, Any], dict[str, np.ndarray]], Predictor]
    """The inverse of ``to_parts``. Raises ValueError, KeyError or TypeError for parts that do not fit."""
    settings: tuple[str, ...]
    """Those that it takes, beside the encoder's."""
    encoders: tuple[str, ...] = DRP_TARGETS
    needs_tagger: bool = True
    """Whether a tagger is trained beside it. Otherwise its predictor is given ``UNTAGGED`` words."""
    is_gradual: bool = False
    """Whether it trains in many steps, with a checkpoint. Its record then says what it was ``stopped_by``."""
    keeps_function_words: bool = False
    """Whether it takes ``lexical="function"``."""
    describe: Callable[[dict[str, Any]], str] = lambda record: "Trained"
    """A few words on how the training went, from its record."""
    from_vectors: Callable[[dict[str, Any]], dict[str, Any]] | None = None
    """The settings that stored sentence vectors fix, given theirs. None if it learns from trees only."""
    check_machine: Callable[[], object] = lambda: None
    """Raises DtkError if this machine cannot train it."""
