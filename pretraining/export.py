"""From a trained student to a model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from dtkspark.drp.atlas import DerivedAtlas
from dtkspark.drp.contract import UNTAGGED
from dtkspark.drp.cosine import mean_cosine
from dtkspark.drp.examples import Example
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.model import Model
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.neural.training.finishing import finished_parser
from dtkspark.syntax.sentence import Sentence
from pretraining.corpora import Treebanks
from pretraining.networks import Student
from pretraining.scaling import scaled_for_bytes
from pretraining.teacher import shard_of

NAME = "en2"


def exported(
    student: Student, sizes: Mapping[str, int], treebanks: Treebanks, start: Model, steps: int
) -> Model:
    """The model keeps the settings and text rules of ``start``, and parses its sample of sentences anew."""
    vocabulary, dev = student.vocabulary, list(map(Example.of, treebanks.dev))
    trees, sizes = (
        shard_of(treebanks.mixture(), vocabulary),
        {**sizes, "n_tags": len(vocabulary.tags), "bytes": 1},
    )
    weights = scaled_for_bytes(student, trees)
    parser = finished_parser(vocabulary, sizes, weights, trees, [each.sentence for each in dev], 0)
    predictor = NeuralPredictor(start.settings, parser)
    # The sample is the model's own parses of public-domain text, so that no treebank is shipped.
    assert isinstance(start.atlas, DerivedAtlas)
    sentences = (tree.leaves() for tree in start.atlas.sample.fragments())
    parses, _ = predictor.parse([Sentence(words, [UNTAGGED] * len(words)) for words in sentences])
    sample = Inventory.of([tuple(zip(tree.labels, tree.arities, strict=True)) for tree in parses])
    record = {
        "name": NAME,
        "rows": len(treebanks.general) + len(treebanks.biomedical),
        "held_out": 0,
        "dev_rows": len(dev),
        "dev_cosine": mean_cosine(predictor, dev),
        "steps": steps,
        "stopped_by": "plan",
    }
    return replace(start, predictor=predictor, atlas=DerivedAtlas(sample, start.settings), training=record)
