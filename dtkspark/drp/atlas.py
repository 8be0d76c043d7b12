"""What a model knows of its own space: the directions in which it varies most, and the common fragments."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

import numpy as np

from dtkspark.algebra.compiled import cache_folders, read_cached, write_cached
from dtkspark.algebra.table_sum import Floats
from dtkspark.caching import cached_property
from dtkspark.drp.components import exact_directions
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.settings import Settings
from dtkspark.io.digests import digest
from dtkspark.messages.progress import step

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
        """Deriving them takes many seconds, so they are kept on disk, beside the compiled code."""
        kernel = self.settings.kernel()
        name = f"components-{digest([self._origin, self.sample.to_parts()[0], kernel.fingerprint()])}.cached"
        if (stored := read_cached(name, cache_folders())) is not None:
            return np.frombuffer(bytearray(stored), "<f4").reshape(self.settings.dim, -1)
        with step("Deriving the components, which later runs reuse"):
            trees = self.sample.fragments()[:_TREES_FOR_COMPONENTS]
            components = exact_directions(kernel.encode(trees).directions()[0])
        write_cached(name, components.astype("<f4").tobytes(), cache_folders())
        return components

    @cached_property
    def inventory(self) -> Inventory:
        return Inventory.learn(self.sample.fragments(), self.settings.tree_encoder())

    def first(self, count: int) -> Atlas:
        return Atlas(self.components, origin=self._origin).first(count)

    @property
    def _origin(self) -> str:
        return hashlib.sha256(self.sample.nodes.astype("<i8").tobytes()).hexdigest()
