"""A fitted model to and from a model folder."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from dtkspark.drp.inventory import Inventory
from dtkspark.drp.model import Model
from dtkspark.drp.recipes import checked_recipe
from dtkspark.drp.settings import Settings
from dtkspark.errors import MachineFailure, unshared
from dtkspark.io.folders import model_folder
from dtkspark.io.location import Location, PathLike, locate
from dtkspark.text.pipeline import TextPipeline


def save_model(model: Model, folder: Location, overwrite: bool, keep_checkpoint: bool = False) -> None:
    meta: dict[str, Any] = {"settings": model.settings.values(), "training": model.training}
    arrays: dict[str, np.ndarray] = {"components": model.components}
    for part, (part_meta, part_arrays) in (
        ("predictor", model.predictor.to_parts()),
        ("text", model.text.to_parts()),
        ("inventory", model.inventory.to_parts()),
    ):
        meta[part] = part_meta
        arrays |= {f"{part}.{name}": array for name, array in part_arrays.items()}
    model_folder.write(folder, meta, arrays, overwrite, keep_checkpoint)


@dataclass(frozen=True)
class StoredModel:
    """Where a model came from. It is small, so tasks can carry it in the model's place."""

    name: str
    checksum: str
    """The model's identity in a job's manifest."""

    @property
    def broadcast_megabytes(self) -> int:
        """What it takes in the JVM: the model, and a copy in flight."""
        return 2 * sum(info.size or 0 for info in locate(self.name).entries().values()) // 2**20

    def on_worker(self, components: int | None) -> Model:
        """For workers that get no broadcast."""
        return _loaded_once(self, components)


def open_model(model: PathLike) -> tuple[Model, StoredModel]:
    """The model that a user names. Every command, stage and function resolves it here."""
    location = locate(model)
    loaded, checksum = _load(location)
    return loaded, StoredModel(location.name, checksum)


@lru_cache(maxsize=1)
def _loaded_once(stored: StoredModel, components: int | None) -> Model:
    if not locate(stored.name).exists():
        raise unshared(stored.name)
    model, found = open_model(stored.name)
    if found.checksum != stored.checksum:
        raise MachineFailure(f"an executor sees another model at {stored.name} than the driver does")
    return model.reduced(components)


def _load(folder: Location) -> tuple[Model, str]:
    """The model and its checksum."""
    content, checksum = model_folder.read_header(folder)
    arrays = model_folder.read_arrays(folder, content)

    def arrays_of(part: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(part): array for name, array in arrays.items() if name.startswith(part)}

    try:
        settings = Settings(**content["settings"])
        predictor = checked_recipe(settings).load(settings, content["predictor"], arrays_of("predictor."))
        text = TextPipeline.from_parts(content["text"], arrays_of("text."))
        listed = content.get("inventory")
        inventory = Inventory.from_parts(listed, arrays_of("inventory.")) if listed else Inventory.empty()
        return Model(
            settings, predictor, text, arrays["components"], content["training"], inventory
        ), checksum
    except (ValueError, KeyError, TypeError) as error:
        raise model_folder.damaged(folder, error) from None
