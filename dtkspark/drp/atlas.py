"""What a model knows of its own space: the directions in which it varies most, and the common fragments."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

import numpy as np

from dtkspark.algebra.table_sum import Floats
from dtkspark.caching import cached_property
from dtkspark.drp.components import exact_directions
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.settings import Settings
from dtkspark.io.digests import digest

_TREES_FOR_COMPONENTS = 3072


@dataclass(frozen=True, eq=False)
class Atlas:
    """Stored as it is, and so good for the model's own settings alone."""

    components: Floats
    """(dim, K) orthonormal columns, the strongest first."""
    inventory: Inventory = field(default_factory=Inventory.empty)
    origin: str = ""
    """What the components were derived from, if they were."""

    def first(self, count: int) -> Atlas:
        return Atlas(np.ascontiguousarray(self.components[:, :count]), origin=self.origin)

    @property
    def basis_name(self) -> str:
        """A derived basis is the same everywhere only to rounding, so its bytes cannot name it."""
        if self.origin:
            return digest([self.origin, self.components.shape[1]])
        return hashlib.sha256(self.components.tobytes()).hexdigest()


@dataclass(frozen=True, eq=False)
class DerivedAtlas:
    """Worked out from sample trees when it is first needed. It is small, and serves any settings."""

    sample: Inventory
    """Whole trees, held as an inventory holds fragments."""
    settings: Settings

    def __reduce__(self) -> tuple[type, tuple[Inventory, Settings]]:
        return DerivedAtlas, (self.sample, self.settings)

    @cached_property
    def components(self) -> Floats:
        trees = self.sample.fragments()[:_TREES_FOR_COMPONENTS]
        return exact_directions(self.settings.kernel().encode(trees).directions()[0])

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory.learn(self.sample.fragments(), self.settings.tree_encoder())

    def first(self, count: int) -> Atlas:
        origin = hashlib.sha256(self.sample.nodes.astype("<i8").tobytes()).hexdigest()
        return Atlas(self.components, origin=origin).first(count)
