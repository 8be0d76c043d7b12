"""The settings of a DRP, and the encoders that follow from them."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

from dtkspark.encoders.base import Encoder, plain_value
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.registry import DRP_TARGETS, ENCODERS, make_encoder
from dtkspark.errors import DtkError
from dtkspark.messages.checks import check_choice, check_number, check_whole
from dtkspark.messages.limits import MAX_FIT_DIM

RECIPES = ("linear", "paper", "neural")
_ONLY_FOR = {
    "max_ngram": ("linear", "paper"),
    "rank": ("linear", "paper"),
    "ridge": ("linear", "paper"),
    "input_dim": ("paper",),
    "max_minutes": ("neural",),
    "max_epochs": ("neural",),
}


@dataclass(eq=False)
class Settings:
    """``DRP`` documents these."""

    recipe: str = "linear"
    dim: int = 4096
    decay: float = 0.4
    lexical: bool = False
    _: dataclasses.KW_ONLY
    composition: str = "product"
    encoder: str = "tree"
    max_height: int | None = None
    include_leaves: bool = False
    node_decay: float = 0.4
    leaf_weight: float = 1.0
    normalize: bool = False
    max_ngram: int | None = None
    input_dim: int | None = None
    rank: int | None = None
    ridge: float | None = None
    max_minutes: float = 25.0
    max_epochs: int | None = None
    seed: int = 0

    def _check(self) -> None:
        check_choice("recipe", self.recipe, RECIPES)
        check_whole("dim", self.dim, 2, MAX_FIT_DIM)
        for name, recipes in _ONLY_FOR.items():
            if self.recipe not in recipes and getattr(self, name) != getattr(Settings, name):
                kinds = f"{' and '.join(recipes)} recipe{'s' * (len(recipes) > 1)}"
                raise DtkError(f"{name} applies to the {kinds} only; leave it out for {self.recipe}")
        if self.recipe == "neural" and self.encoder != "tree":
            raise DtkError(
                f"the neural recipe predicts the tree encoder only; for {self.encoder}, use the linear recipe"
            )
        check_number("max_minutes", self.max_minutes, 0)
        if self.max_epochs is not None:
            check_whole("max_epochs", self.max_epochs, 1)
        if self.input_dim is not None:
            check_whole("input_dim", self.input_dim, 2, MAX_FIT_DIM)
        if self.rank is not None:
            check_whole("rank", self.rank, 1)
        if self.ridge is not None:
            check_number("ridge", self.ridge, 0)
        self._tree_encoder()
        self._sentence_encoder()._check()

    def _values(self) -> dict[str, Any]:
        return {field.name: plain_value(self, field) for field in dataclasses.fields(Settings)}

    def _tree_encoder(self) -> Encoder[Any]:
        check_choice("encoder", self.encoder, DRP_TARGETS)
        own = {field.name for field in dataclasses.fields(ENCODERS[self.encoder])}
        of_any = {field.name for name in DRP_TARGETS for field in dataclasses.fields(ENCODERS[name])}
        # Another encoder's setting is passed on if it was changed, so that it is refused, not ignored.
        passed = {name for name in of_any if name in own or getattr(self, name) != getattr(Settings, name)}
        return make_encoder(self.encoder, **{name: getattr(self, name) for name in passed})

    def _sentence_encoder(self) -> SentenceEncoder:
        dim = self.input_dim or self.dim
        return SentenceEncoder(dim, self._max_ngram, self.lexical, self.composition, seed=self.seed)

    @property
    def _max_ngram(self) -> int:
        """Counts gain from 4-grams. In the paper's projected sum they add more noise than they tell."""
        return (3 if self.recipe == "paper" else 4) if self.max_ngram is None else self.max_ngram

    @property
    def _adds_words(self) -> bool:
        """Whether the fragments that a tagged word determines are added as they are, not regressed."""
        return self.recipe == "linear" and self.lexical and not self.normalize
