"""From the student's weights to a model folder."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from dtkspark.drp.atlas import DerivedAtlas
from dtkspark.drp.contract import UNTAGGED
from dtkspark.drp.cosine import mean_cosine
from dtkspark.drp.examples import Example
from dtkspark.drp.inventory import Inventory
from dtkspark.drp.model import Model
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.neural.training.finishing import finished_parser
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.saving import save_model
from dtkspark.drp.settings import Settings
from dtkspark.drp.spans import phrases_of
from dtkspark.io.location import locate
from dtkspark.syntax.sentence import Sentence
from dtkspark.text.pipeline import TextPipeline
from pretraining.corpora import Treebanks
from pretraining.teacher import BIOMEDICAL_TREES, shard_of

NAME = "en"
_MOST_CHAINS = 64  # the engine pays for them 64 at a time, and the rarer ones are seldom chosen
_SAMPLE_TREES = 8000


def export(
    weights: dict[str, np.ndarray], vocabulary: Vocabulary, sizes: Mapping[str, int], treebanks: Treebanks,
    raw: list[list[str]], steps: int, out: Path,
) -> None:  # fmt: skip
    trees, settings = treebanks.general + treebanks.biomedical[:BIOMEDICAL_TREES], Settings("neural")
    counts = Counter(chain for tree in trees for chain in phrases_of(tree).values())
    ranked = sorted(enumerate(vocabulary.chains), key=lambda each: (len(each[1]) > 1, -counts[each[1]]))
    kept = sorted(number for number, _ in ranked[:_MOST_CHAINS])
    vocabulary = replace(vocabulary, chains=[vocabulary.chains[number] for number in kept])
    weights = weights | {name: weights[name][kept] for name in ("chains.weight", "chains.bias")}
    dev, sizes = list(map(Example.of, treebanks.dev)), {**sizes, "n_tags": len(vocabulary.tags)}
    parser = finished_parser(
        vocabulary, sizes, weights, shard_of(trees, vocabulary), [each.sentence for each in dev], 0
    )
    predictor = NeuralPredictor(settings, parser)
    # The sample is the model's own parses of public-domain text, so that no treebank is shipped.
    parses, _ = predictor.parse([Sentence(words, [UNTAGGED] * len(words)) for words in raw[:_SAMPLE_TREES]])
    sample = Inventory.of([tuple(zip(tree.labels, tree.arities, strict=True)) for tree in parses])
    record = {"name": NAME, "rows": len(treebanks.general) + len(treebanks.biomedical), "held_out": 0}
    record |= {
        "dev_rows": len(dev),
        "dev_cosine": mean_cosine(predictor, dev),
        "steps": steps,
        "stopped_by": "plan",
    }
    text = TextPipeline(*treebanks.text_rules(), None)
    save_model(
        Model(settings, predictor, text, DerivedAtlas(sample, settings), record), locate(out), overwrite=True
    )
