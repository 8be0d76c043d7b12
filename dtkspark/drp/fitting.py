"""Fit a DRP on any treebank. ``DRP.fit`` and the Spark job both come here."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from dtkspark.algebra.devices import accelerator, network_device
from dtkspark.algebra.run import Scaled, non_finite_rows
from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.components import principal_directions
from dtkspark.drp.examples import BLOCK_ROWS, Example, Treebank, target_vectors
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.linear.linear_map import TablePredictor
from dtkspark.drp.linear.regression import Regression, needs_dev
from dtkspark.drp.linear.solver import Decomposition
from dtkspark.drp.model import Model, Predictor
from dtkspark.drp.neural.checkpoint import Checkpoint
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.sampling import Sample, Survey
from dtkspark.drp.settings import Settings
from dtkspark.errors import DtkError
from dtkspark.io.batching import in_batches
from dtkspark.messages.progress import step
from dtkspark.syntax.normalize import is_raw
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.pipeline import TextPipeline

_COMPONENT_SAMPLE = 8192
_RAW_SHARE = 0.1


def train(
    settings: Settings, treebank: Treebank, dev: Treebank | None, checkpoint: Checkpoint | None = None
) -> Model:
    """The neural recipe saves its state in ``checkpoint`` as it goes, and resumes from it."""
    predictor: Predictor
    if settings.recipe == "neural":
        predictor, record, sample = _fit_network(settings, treebank, dev, checkpoint)
    else:
        predictor, record, sample = fit_predictor(settings, treebank, dev)
    with step("Finding components"):
        components = _components(predictor, sample.sentences)
    with step("Listing fragments"):
        inventory = Inventory.learn(sample.trees, settings._tree_encoder())
    with step("Training the tagger"):
        text = TextPipeline.train([e.sentence for e in sample.held_out] + sample.sentences, settings.seed)
    # The commands then read trees for this model as these were read. One stray label does not decide it.
    if sum(map(is_raw, sample.trees)) > _RAW_SHARE * len(sample.trees):
        record["raw_labels"] = True
    return Model(settings, predictor, text, components, record, inventory)


def check_can_train(settings: Settings) -> None:
    """Bad settings, or a missing PyTorch or GPU, show before any work."""
    settings._check()
    if settings.recipe == "neural":
        network_device()
    accelerator()


def fit_predictor(
    settings: Settings, treebank: Treebank, dev: Treebank | None
) -> tuple[TablePredictor, dict[str, Any], Sample]:
    """A linear recipe's predictor of tagged sentences, a record of its fit, and the sample that was drawn."""
    check_can_train(settings)
    survey = Survey.of(treebank, dev, settings.seed, needs_dev(settings))
    regression = Regression.plan(settings, survey.sample, survey.census.tags)
    work = partial(regression.products, held_out=survey.held_out)
    products = treebank.sum(work, regression.shape, survey.census.rows)
    if not products.gram.any() or not (products.cross.any() or settings._adds_words):
        raise DtkError("the trees have no fragments to learn; give trees with phrases, or set lexical")
    with step("Decomposing"):
        decomposition = Decomposition.of(products)
    del products
    with step("Solving"):
        predictor, record = regression.solve(decomposition, survey.dev)
    return predictor, survey.counts | record, survey.sample


def _fit_network(
    settings: Settings, treebank: Treebank, dev: Treebank | None, checkpoint: Checkpoint | None
) -> tuple[NeuralPredictor, dict[str, Any], Sample]:
    check_can_train(settings)
    from dtkspark.drp.neural.training import train_network

    survey = Survey.of(treebank, dev, settings.seed, needs_dev=True)
    predictor, record = train_network(settings, treebank, survey, checkpoint)
    with step("Scoring on dev"):
        cosine = mean_cosine(predictor, survey.dev)
    return predictor, survey.counts | record | {"dev_cosine": cosine}, survey.sample


def mean_cosine(predictor: Predictor, examples: Sequence[Example]) -> float | None:
    """Over the trees that have a vector. None if no tree has."""
    total, count = 0.0, 0
    for block in in_batches(examples, BLOCK_ROWS):
        gold = target_vectors(block, predictor.settings).directions()[0]
        total += np.einsum("ij,ij->", gold, _directions(predictor, [e.sentence for e in block]), dtype=float)
        count += gold.any(axis=1).sum()
    return float(total / count) if count else None


def _components(predictor: Predictor, sentences: Sequence[Sentence]) -> Floats:
    rows = _directions(predictor, sentences[:_COMPONENT_SAMPLE])
    return principal_directions(rows, predictor.settings._tree_encoder()._space)


def _directions(predictor: Predictor, sentences: Sequence[Sentence]) -> Floats:
    predicted = np.empty((len(sentences), predictor.width), np.float32)
    predictor.predict(sentences, predicted)
    predicted[non_finite_rows(predicted)] = 0
    return Scaled.of(predicted).directions()[0]
