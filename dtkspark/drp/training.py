"""Fit a DRP on any treebank. ``DRP.fit`` and the Spark job both come here."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from dtkspark.circuits.run import Scaled
from dtkspark.corpus.records import Sentence
from dtkspark.drp.components import principal_directions
from dtkspark.drp.examples import Treebank
from dtkspark.drp.model import Model
from dtkspark.drp.predictor import TablePredictor
from dtkspark.drp.regression import Regression, needs_dev
from dtkspark.drp.sampling import DEV_SIZE, SAMPLE_SIZE, Sample, held_out_share, take_census, take_sample
from dtkspark.drp.settings import Settings
from dtkspark.drp.solver import Decomposition
from dtkspark.drp.table import Floats
from dtkspark.drp.tags import check_sentences
from dtkspark.errors import DtkError
from dtkspark.progress import step
from dtkspark.text.pipeline import TextPipeline

_COMPONENT_SAMPLE = 8192


def train(settings: Settings, treebank: Treebank, dev: Treebank | None) -> Model:
    settings._check()
    census = take_census(treebank, "the treebank")
    held_out = held_out_share(census.rows) if dev is None and needs_dev(settings) else 0.0
    sample = take_sample(treebank, settings.seed, held_out, SAMPLE_SIZE / census.rows)
    if not sample.sentences:
        held_out, sample = 0.0, Sample([example.sentence for example in sample.held_out], [])
    dev_examples = sample.held_out
    if dev is not None:
        dev_examples = take_sample(dev, settings.seed, DEV_SIZE / take_census(dev, "dev").rows, 0.0).held_out
        check_sentences([example.sentence for example in dev_examples], census.tags)

    regression = Regression.plan(settings, sample.sentences, census.tags)
    products = treebank.sum(partial(regression.products, held_out=held_out), regression.shape, census.rows)
    if not products.gram.any() or not (products.cross.any() or settings._adds_words):
        raise DtkError("the trees have no fragments to learn; give trees with phrases, or set lexical")
    with step("Decomposing"):
        decomposition = Decomposition.of(products)
    del products
    with step("Solving"):
        predictor, record = regression.solve(decomposition, dev_examples)
    del decomposition
    with step("Finding components"):
        components = _components(predictor, sample.sentences)
    with step("Training the tagger"):
        text = TextPipeline.train([e.sentence for e in sample.held_out] + sample.sentences, settings.seed)
    counts = {"rows": census.rows, "held_out": len(sample.held_out), "dev_rows": len(dev_examples)}
    return Model(settings, predictor, text, components, counts | record)


def _components(predictor: TablePredictor, sentences: Sequence[Sentence]) -> Floats:
    sentences = sentences[:_COMPONENT_SAMPLE]
    predicted = np.empty((len(sentences), predictor.width), np.float32)
    predictor.predict(sentences, predicted)
    return principal_directions(
        Scaled.of(predicted).directions()[0], predictor.settings._tree_encoder()._space
    )
