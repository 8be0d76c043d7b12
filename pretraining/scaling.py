"""Rescales a student, with no change to its results, so that the inputs of its layers lie within ±1.

Products in bytes take only that range. The LSTMs' states have it already. The words' vectors, the features of
the gaps and the hidden layer of the labels are measured on the treebank.
"""

from __future__ import annotations

import numpy as np
import torch

from dtkspark.drp.neural.design import END, MIN_PROBABILITY, UNKNOWN
from dtkspark.drp.neural.parser import Parser
from dtkspark.drp.neural.training.shards import Shard
from pretraining.networks import Student

_MEASURED_BATCHES = 40
_CLIPPED_SHARE = 0.0005
_USUAL_RANGES = 1.7, 3.0, 3.3
"""What ``_ranges`` finds, on average."""


def scaled_for_bytes(student: Student, trees: Shard) -> dict[str, np.ndarray]:
    return _divided(student.folded(), *_ranges(student, trees))


def scaled_for_training(parser: Parser) -> dict[str, np.ndarray]:
    """The parser's weights at about the sizes that training leaves, so that one rate suits all layers."""
    weights = {name: np.array(each) for name, each in parser.float_weights().items()}
    if not parser.sizes.get("bytes"):
        return weights
    widths = parser.sizes["embedding"], 2 * parser.sizes["edge"], parser.sizes["edge"]
    return _divided(
        weights, *(np.full(width, 1 / size) for width, size in zip(widths, _USUAL_RANGES, strict=True))
    )


def _divided(
    weights: dict[str, np.ndarray], words: np.ndarray, edges: np.ndarray, hidden: np.ndarray
) -> dict[str, np.ndarray]:
    """Change the weights so that each feature is divided by its number, and no result changes."""
    weights["embedding.weight"] /= words
    for name in ("onwards.0.weight_ih_l0", "backwards.0.weight_ih_l0", "tags.weight"):
        weights[name][:, -len(words) :] *= words
    # An end's features are turned in pairs, so the two of a pair share a scale, which the keys take over.
    starts, ends = np.split(edges, 2)
    ends[:] = ends.reshape(-1, 2).max(1).repeat(2)
    weights["edges.weight"] /= edges[:, None]
    weights["edges.bias"] /= edges
    weights["keys.weight"] *= ends[:, None] * starts
    weights["pair.weight"] *= edges / hidden[:, None]
    weights["pair.bias"] /= hidden
    weights["length_features.weight"] /= hidden
    weights["chains.weight"] *= hidden
    return weights


@torch.no_grad()
def _ranges(student: Student, trees: Shard) -> list[np.ndarray]:
    """The size that each feature seldom exceeds, of the words, of the gaps and of the hidden layer."""
    words, edges, hidden = [], [], []
    hook = student.chains.register_forward_pre_hook(lambda _, given: hidden.append(given[0]))
    for items in trees.shuffled(0)[:_MEASURED_BATCHES]:
        batch = trees.batch(items, len(student.vocabulary.tags))
        tokens, lengths = torch.from_numpy(batch.tokens), torch.from_numpy(batch.lengths)
        words.append(student.embed(tokens.flatten(0, 1)))  # with their tags, which a user may give
        tokens[..., 0].masked_fill_(tokens[..., 0] > END, UNKNOWN)
        edges.append((reading := student(tokens, lengths)).edges.flatten(0, 1).flatten(1))
        student.likely_spans(reading, lengths, MIN_PROBABILITY)
    hook.remove()
    sizes = (torch.cat(each).abs().numpy() for each in (words, edges, hidden))
    return [np.quantile(each, 1 - _CLIPPED_SHARE, axis=0).clip(min=0.01) for each in sizes]
