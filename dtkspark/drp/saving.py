"""A fitted model to and from a model folder."""

from __future__ import annotations

from typing import Any

import numpy as np

from dtkspark.drp.inventory import Inventory
from dtkspark.drp.linear.linear_map import TablePredictor
from dtkspark.drp.model import Model
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.settings import Settings
from dtkspark.io.folders import model_folder
from dtkspark.io.location import Location
from dtkspark.text.pipeline import TextPipeline


def save_model(model: Model, folder: Location, overwrite: bool, keep_checkpoint: bool = False) -> None:
    meta: dict[str, Any] = {"settings": model.settings._values(), "training": model.training}
    arrays: dict[str, np.ndarray] = {"components": model.components}
    for part, (part_meta, part_arrays) in (
        ("predictor", model.predictor.to_parts()),
        ("text", model.text.to_parts()),
        ("inventory", model.inventory.to_parts()),
    ):
        meta[part] = part_meta
        arrays |= {f"{part}.{name}": array for name, array in part_arrays.items()}
    model_folder.write(folder, meta, arrays, overwrite, keep_checkpoint)


def load_model(folder: Location) -> tuple[Model, str]:
    """The model and its checksum."""
    content, checksum = model_folder.read_header(folder)
    arrays = model_folder.read_arrays(folder, content)

    def arrays_of(part: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(part): array for name, array in arrays.items() if name.startswith(part)}

    try:
        settings = Settings(**content["settings"])
        settings._check()
        kind = NeuralPredictor if settings.recipe == "neural" else TablePredictor
        predictor = kind.from_parts(settings, content["predictor"], arrays_of("predictor."))
        text = TextPipeline.from_parts(content["text"], arrays_of("text."))
        listed = content.get("inventory")
        inventory = Inventory.from_parts(listed, arrays_of("inventory.")) if listed else Inventory.empty()
        return Model(
            settings, predictor, text, arrays["components"], content["training"], inventory
        ), checksum
    except (ValueError, KeyError, TypeError) as error:
        raise model_folder.damaged(folder, error) from None
