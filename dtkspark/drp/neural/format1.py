"""Opens the networks of model format 1, so that they give the vectors that they always gave.

Such a network reads three forms of a word, takes its tags from a tagger, and does not add its layers.
It has no grammar, so its spans are composed as if they were independent.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtkspark.algebra.run import Scaled
from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.expected import expected_trees
from dtkspark.drp.neural.design import MIN_PROBABILITY
from dtkspark.drp.neural.forms import SHAPED_CHARACTERS, Forms
from dtkspark.drp.neural.grammar import Grammar
from dtkspark.drp.neural.parser import Parser, Passage
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.settings import Settings
from dtkspark.encoders.kernels.subset_tree import TreeEncoder

_N_FORMS = 3
_SHAPE_RUNS = [(re.compile("[A-Z]+"), "A"), (re.compile(r"[^\W\dA-Z]+"), "a"), (re.compile(r"\d+"), "0")]


def is_format1(meta: dict[str, Any]) -> bool:
    return "n_tags" not in meta["sizes"]


class Format1Vocabulary(Vocabulary):
    form_counts = (_N_FORMS,)

    def forms_of(self, words: Sequence[str]) -> Forms:
        return Forms.of_strings([form for word in words for form in _forms(word)], _N_FORMS)


def _forms(word: str) -> tuple[str, str, str]:
    shape = word[:SHAPED_CHARACTERS]
    for run, mark in _SHAPE_RUNS:
        shape = run.sub(mark, shape)
    return word.lower(), word[-3:].lower(), shape[:4]


@dataclass(frozen=True)
class Format1Predictor(NeuralPredictor):
    """Its parser is the stored network with a layer for tags that is all zeros."""

    @classmethod
    def from_parts(cls, settings: Settings, meta: dict[str, Any], arrays: dict[str, Any]) -> NeuralPredictor:
        vocabulary, sizes = Format1Vocabulary.from_json(meta), meta["sizes"]
        n_tags, width = len(vocabulary.tags), 2 * sizes["state"] + sizes["embedding"]
        tag_layer = {"tags.weight": np.zeros((n_tags, width)), "tags.bias": np.zeros(n_tags)}
        sizes = sizes | {"n_tags": n_tags, "replaces_layers": 1}
        parser = Parser(vocabulary, sizes, arrays | tag_layer, Grammar.unweighted(vocabulary.structure))
        return cls(settings, parser.checked())

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        meta, arrays = self.parser.to_parts()
        meta["sizes"] = {name: meta["sizes"][name] for name in ("embedding", "state", "layers", "edge")}
        return meta, {
            name: array for name, array in arrays.items() if not name.startswith(("tags.", "grammar."))
        }

    def compose(self, passage: Passage, encoder: TreeEncoder, out: Floats) -> Scaled:
        result, spans = Scaled.of(out), passage.spans()
        faded = np.minimum(spans.probabilities, 2 * (spans.probabilities - MIN_PROBABILITY))
        spans = spans._replace(probabilities=faded).take(faded > 0)
        for rows, block in expected_trees(encoder, passage.sentences, spans, self.parser.vocabulary.chains):
            result.vectors[rows], result.exponents[rows] = block.vectors, block.exponents
        return result
