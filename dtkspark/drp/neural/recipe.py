"""The entry of ``neural`` in the table of recipes."""

from __future__ import annotations

from typing import Any

from dtkspark.algebra.devices import network_device
from dtkspark.drp.contract import Checkpoint, Recipe, Trained
from dtkspark.drp.cosine import mean_cosine
from dtkspark.drp.examples import Treebank
from dtkspark.drp.neural.format1 import Format1Predictor, is_format1
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.sampling import Survey
from dtkspark.drp.settings import Settings
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import step


def _train(
    settings: Settings, treebank: Treebank, dev: Treebank | None, checkpoint: Checkpoint | None
) -> Trained:
    from dtkspark.drp.neural.training.loop import train_network  # which imports PyTorch

    survey = Survey.of(treebank, dev, settings.seed, needs_dev=True)
    predictor, record = train_network(settings, treebank, survey, checkpoint)
    with step("Scoring on dev"):
        cosine = mean_cosine(predictor, survey.dev)
    return predictor, survey.counts | record | {"dev_cosine": cosine}, survey.sample


def _describe(record: dict[str, Any]) -> str:
    minutes = f" in {record['seconds'] / 60:.1f} min" if "seconds" in record else ""
    return f"{counted(record['steps'], 'step')}{minutes}, stopped by {record['stopped_by']}"


def _load(settings: Settings, meta: dict[str, Any], arrays: dict[str, Any]) -> NeuralPredictor:
    return (Format1Predictor if is_format1(meta) else NeuralPredictor).from_parts(settings, meta, arrays)


NEURAL = Recipe(
    _train,
    _load,
    ("max_minutes", "max_epochs"),
    encoders=("tree",),
    needs_tagger=False,
    is_gradual=True,
    keeps_function_words=True,
    describe=_describe,
    check_machine=network_device,
)
