"""A fitted model to and from a model folder."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from dtkspark.drp.atlas import Atlas, DerivedAtlas
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.model import Model
from dtkspark.drp.recipes import checked_recipe
from dtkspark.drp.settings import Settings
from dtkspark.errors import DtkError, DtkWarning, MachineFailure, unshared
from dtkspark.io.folders import model_folder
from dtkspark.io.location import Location, PathLike, locate
from dtkspark.io.tree_folder.format import parsers_of
from dtkspark.messages.checks import check_choice
from dtkspark.pretrained import DEFAULT, SHIPPED
from dtkspark.text.pipeline import TextPipeline


def save_model(model: Model, folder: Location, overwrite: bool, keep_checkpoint: bool = False) -> None:
    meta: dict[str, Any] = {"settings": model.settings.values(), "training": model.training}
    atlas = model.atlas
    parts: dict[str, Any] = {"predictor": model.predictor, "text": model.text}
    parts |= {"sample": atlas.sample} if isinstance(atlas, DerivedAtlas) else {"inventory": atlas.inventory}
    arrays = {} if isinstance(atlas, DerivedAtlas) else {"components": atlas.components}
    for name, part in parts.items():
        meta[name], own = part.to_parts()
        arrays |= {f"{name}.{key}": array for key, array in own.items()}
    model_folder.write(folder, meta, arrays, overwrite, keep_checkpoint)


@dataclass(frozen=True)
class StoredModel:
    """Where a model came from. It is small, so tasks can carry it in the model's place."""

    name: str
    """A folder, or the name of a shipped model, which every machine has in its own copy of the package."""
    checksum: str
    """The model's identity in a job's manifest."""
    changes: tuple[tuple[str, Any], ...] = ()
    """The encoder's settings that the user gave."""

    @property
    def broadcast_megabytes(self) -> int:
        """What it takes in the JVM: the model, and a copy in flight."""
        return 2 * sum(info.size or 0 for info in _folder(self.name).entries().values()) // 2**20

    def on_worker(self, components: int | None) -> Model:
        """For workers that get no broadcast."""
        return _loaded_once(self, components)


def open_model(model: PathLike | None, **changes: Any) -> tuple[Model, StoredModel]:
    """The model that a user names, or the default. Every command, stage and function resolves it here.

    A folder of the user's own wins over a shipped model of that name.
    """
    is_shipped = isinstance(model, str) and model in SHIPPED
    if model is None or (is_shipped and not (locate(model) / model_folder.HEADER).exists()):
        return open_shipped(str(model or DEFAULT), **changes)
    return _open(locate(model), changes)


def parser_of(inputs: Sequence[str]) -> str | None:
    """The model that parsed the tree folders among a command's inputs, if there are any."""
    if not (parsers := parsers_of(inputs)):
        return None
    name, checksum = parsers[0]["name"], parsers[0]["checksum"]
    if other := next((each["name"] for each in parsers if each["checksum"] != checksum), None):
        message = f"the tree folders are of two models, {name} and {other}, which may differ in their habits"
        warnings.warn(message, DtkWarning, stacklevel=2)
    with suppress(DtkError, OSError):
        if name in SHIPPED or model_folder.read_header(locate(name))[1] == checksum:
            return name
    message = (
        f"the model that parsed these trees is no longer at {name}; if it is needed, name it with --model"
    )
    warnings.warn(message, DtkWarning, stacklevel=2)
    return None


def open_shipped(name: str, **changes: Any) -> tuple[Model, StoredModel]:
    check_choice("the name of a shipped model", name, SHIPPED)
    return _open(name, changes)


def _open(source: Location | str, changes: dict[str, Any]) -> tuple[Model, StoredModel]:
    """A location is used as it is, since its name alone may not reach it, as on Hadoop's file systems."""
    name, (model, checksum) = (
        (source, _load_shipped(source)) if isinstance(source, str) else (source.name, _load(source))
    )
    return model.in_space(changes), StoredModel(name, checksum, tuple(changes.items()))


def _folder(name: str) -> Location:
    return locate(SHIPPED.get(name, name))


@cache
def _load_shipped(name: str) -> tuple[Model, str]:
    return _load(_folder(name))


@lru_cache(maxsize=1)
def _loaded_once(stored: StoredModel, components: int | None) -> Model:
    if not _folder(stored.name).exists():
        raise unshared(stored.name)
    model, found = _open(stored.name if stored.name in SHIPPED else locate(stored.name), dict(stored.changes))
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
        atlas: Atlas | DerivedAtlas
        if "sample" in content:
            atlas = DerivedAtlas(Inventory.from_parts(content["sample"], arrays_of("sample.")), settings)
        else:
            listed = content.get("inventory")
            inventory = Inventory.from_parts(listed, arrays_of("inventory.")) if listed else Inventory.empty()
            atlas = Atlas(arrays["components"], inventory)
        return Model(settings, predictor, text, atlas, content["training"]), checksum
    except (ValueError, KeyError, TypeError) as error:
        raise model_folder.damaged(folder, error) from None
