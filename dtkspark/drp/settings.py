"""The settings of a DRP, and the encoders that follow from them."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

from dtkspark.encoders.base import Encoder, Kernel, plain_value
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.encoders.registry import DRP_TARGETS, ENCODERS, make_encoder
from dtkspark.messages.checks import check_choice, check_number, check_whole
from dtkspark.messages.limits import MAX_FIT_DIM


@dataclass(eq=False)
class Settings:
    """``DRP`` inherits and documents these."""

    recipe: str = "linear"
    dim: int = 4096
    decay: float = 0.4
    lexical: bool | str = False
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

    @staticmethod
    def of(drp: Settings) -> Settings:
        """A copy of the settings alone, unchecked."""
        return Settings(**{field.name: getattr(drp, field.name) for field in dataclasses.fields(Settings)})

    def check(self) -> None:
        """What holds for every recipe. ``recipes.checked_recipe`` adds the rest."""
        check_whole("dim", self.dim, 2, MAX_FIT_DIM)
        check_number("max_minutes", self.max_minutes, 0)
        if self.max_epochs is not None:
            check_whole("max_epochs", self.max_epochs, 1)
        if self.input_dim is not None:
            check_whole("input_dim", self.input_dim, 2, MAX_FIT_DIM)
        if self.rank is not None:
            check_whole("rank", self.rank, 1)
        if self.ridge is not None:
            check_number("ridge", self.ridge, 0)
        self.tree_encoder()
        self.sentence_encoder().fit()

    def values(self) -> dict[str, Any]:
        return {field.name: plain_value(self, field) for field in dataclasses.fields(Settings)}

    def tree_encoder(self) -> Encoder[Any]:
        check_choice("encoder", self.encoder, DRP_TARGETS)
        own = {field.name for field in dataclasses.fields(ENCODERS[self.encoder])}
        of_any = {field.name for name in DRP_TARGETS for field in dataclasses.fields(ENCODERS[name])}
        # Another encoder's setting is passed on if it was changed, so that it is refused, not ignored.
        passed = {name for name in of_any if name in own or getattr(self, name) != getattr(Settings, name)}
        return make_encoder(self.encoder, **{name: getattr(self, name) for name in passed})

    def kernel(self) -> Kernel[Any]:
        return Kernel(self.tree_encoder())

    def sentence_encoder(self) -> SentenceEncoder:
        """The paper's. In its sum, 4-grams add more noise than they tell."""
        dim, longest = self.input_dim or self.dim, 3 if self.max_ngram is None else self.max_ngram
        return SentenceEncoder(dim, longest, bool(self.lexical), self.composition, seed=self.seed)
