"""Score an outside parser beside a model, one block of sentences at a time."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

import numpy as np

from dtkspark.drp.examples import BLOCK_ROWS, Example
from dtkspark.drp.model import Model
from dtkspark.errors import DtkWarning
from dtkspark.evaluation.brackets import bracket_counts, flat_tree, scores_of
from dtkspark.evaluation.breakdown import bin_sums, by_length, length_bins, mean_and_std
from dtkspark.evaluation.measures import cosines, paired_t_test
from dtkspark.evaluation.scoring import model_cosines, model_vectors
from dtkspark.io.batching import in_batches
from dtkspark.messages.progress import step
from dtkspark.syntax.tree import Tree

_FAILED_ROOT = "S"
_MIN_TAG_ACCURACY = 0.5


def compare(model: Model, pairs: Iterable[tuple[Tree, Tree | None]]) -> dict[str, Any]:
    """From gold trees with their parses. A failed parse is scored as a flat tree of the gold tags."""
    brackets, tags, blocks = Counter[str](), Counter[bool](), []
    kernel = model.settings.kernel()
    with step("Scoring the parses"):
        for block in in_batches(pairs, BLOCK_ROWS):
            examples, parses = [Example.of(tree) for tree, _ in block], [parse for _, parse in block]
            brackets += bracket_counts([tree for tree, _ in block], parses)
            sentences, trees = [example.sentence for example in examples], []
            for sentence, parse in zip(sentences, parses, strict=True):
                trees.append(parse or flat_tree(sentence, _FAILED_ROOT))
                if parse:
                    tags.update(a == b for a, (_, b) in zip(sentence.tags, parse.pos(), strict=True))
            predicted, gold, _ = model_vectors(model, examples)
            of_parser = cosines(kernel.encode(trees), gold)
            blocks.append((length_bins(sentences), model_cosines(model, predicted, gold), of_parser))
    bins, of_model, of_parser = map(np.concatenate, zip(*blocks, strict=True))
    tag_accuracy = tags[True] / tags.total() if tags else None
    if tag_accuracy is not None and tag_accuracy < _MIN_TAG_ACCURACY:
        warnings.warn(
            f"only {tag_accuracy:.0%} of the tags in --parsed are the gold ones, which lowers its cosine; "
            "give the parser the gold tags, or use one with the treebank's tag set",
            DtkWarning,
            stacklevel=2,
        )
    sums = bin_sums(bins, of_parser)
    cosine, cosine_std = mean_and_std(sums.sum(axis=0))
    return {
        "cosine": cosine,
        "cosine_std": cosine_std,
        "brackets": scores_of(brackets),
        "tag_accuracy": tag_accuracy,
        "t_test": asdict(paired_t_test(of_model, of_parser)),
        "by_length": by_length(sums),
    }
