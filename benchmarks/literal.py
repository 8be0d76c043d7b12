"""Tree encoders to compare with: the recursion as the paper states it, and kerMIT if it is installed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from nltk import Tree

from dtkspark.algebra.space import LABEL_ROLE, WORD_ROLE, Space

Encode = Callable[[Sequence[str]], object]


def literal_encoder(dim: int, decay: float) -> Encode:
    """NumPy, with one convolution a call. It gives the same vectors as ``TreeEncoder``."""
    space = Space(dim, "convolution", 0)
    vector = cache(space.vector)

    def label(node: Tree | str) -> np.ndarray:
        return vector(WORD_ROLE, node) if isinstance(node, str) else vector(LABEL_ROLE, node.label())

    def s(node: Tree | str, total: np.ndarray) -> np.ndarray | float:
        if isinstance(node, str):
            return 0.0
        fold = label(node)
        for child in node:
            fold = space.compose(fold, label(child) + np.sqrt(decay) * s(child, total))
        total += fold
        return fold

    def encode(trees: Sequence[str]) -> np.ndarray:
        totals = np.zeros((len(trees), dim))
        for text, total in zip(trees, totals, strict=True):
            s(Tree.fromstring(text, leaf_pattern=r"[^ ()]+"), total)
        return totals

    return encode


def kermit_encoder(dim: int, decay: float) -> Encode | None:
    try:
        from kerMIT.dtk import DT
        from kerMIT.tree import Tree as KermitTree
    except ImportError:
        return None
    encoder = DT(LAMBDA=decay, dimension=dim)
    return lambda trees: [encoder.dt(KermitTree(string=text)) for text in trees]
