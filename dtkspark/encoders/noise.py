"""Tell when uncapped subset-tree vectors are mostly noise.

The error of a dot product grows with the weight of all the fragments of both trees, but it is mainly
productions that match. So the ratio of those two weights, set against √dim, predicts the rank
correlation with the exact kernel. On treebanks it falls below about 0.85 at the limit set here.
"""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.encoders.forest import Ints
from dtkspark.errors import DtkWarning
from dtkspark.syntax.items import evenly_spaced
from dtkspark.syntax.tree import WORD, Tree

_SUBSET_TREE_ENCODERS = ("tree", "smoothed-tree")
_SAFE_RATIO = 10.0  # below this, any noise is due to a small dim, and a cap would not help
_RATIO_A_ROOT_DIM = 0.2
_JUDGED_TREES = 48
_FEW_TREES = 8
# Up to this decay only giant trees are noisy. Any treebank has runs of a few, so it takes many to count.
_USUAL_DECAY = 0.4
_MANY_TREES = 128


def can_be_noisy(name: str, encoder: Any) -> bool:
    return name in _SUBSET_TREE_ENCODERS and encoder.max_height is None


def warn_if_noisy(name: str, encoder: Any, structures: Sequence[Any]) -> None:
    """For a public method to call: the warning points at that method's caller."""
    if can_be_noisy(name, encoder) and _is_mostly_noise(
        structures, float(encoder.decay), bool(encoder.lexical), encoder.dim
    ):
        warnings.warn(
            f"at decay={encoder.decay:g}, dot products between trees of this size are mostly noise; set "
            "max_height=2, with normalize if you want cosines, or lower decay",
            DtkWarning,
            stacklevel=3,
        )


def _is_mostly_noise(trees: Sequence[Tree], decay: float, lexical: bool, dim: int) -> bool:
    """A quarter of the trees over the limit spoil nearly half of the pairs. A usual decay takes half."""
    is_usual = decay <= _USUAL_DECAY
    if len(trees) < (_MANY_TREES if is_usual else 1):
        return False
    # Judging a tree costs about 3% of encoding it, so a small batch is sampled too.
    count = min(_JUDGED_TREES, max(_FEW_TREES, len(trees) // 2))
    sample = [tree.arities for tree in evenly_spaced(trees, count)]
    sizes = list(map(len, sample))
    arities = np.fromiter(chain.from_iterable(sample), np.int64, sum(sizes))
    ratios = weight_ratios(arities, np.array(sizes), decay, lexical).tolist()
    limit = max(_SAFE_RATIO, _RATIO_A_ROOT_DIM * math.sqrt(dim))
    return sum(ratio > limit for ratio in ratios) >= len(ratios) * (0.5 if is_usual else 0.25)


@njit(cache=True)
def weight_ratios(arities: Ints, sizes: Ints, decay: float, lexical: bool) -> NDArray[np.float64]:
    """For each tree, ``Σ ω²`` over its fragments, divided by the number of its productions."""
    ratios = np.zeros(len(sizes))
    waiting = [0.0 for _ in range(0)]
    dropped, start = -1.0, 0
    for tree, size in enumerate(sizes):
        total, productions = 0.0, 0
        for arity in arities[start : start + size]:
            weight, is_inner = 1.0, False
            for _ in range(arity):
                below = waiting.pop()
                if below != dropped:
                    weight, is_inner = weight * (1.0 + decay * below), True
            if is_inner:
                total, productions = total + weight, productions + 1
            waiting.append(weight if is_inner else dropped if arity == WORD and not lexical else 0.0)
        ratios[tree], start = total / max(productions, 1), start + size
    return ratios
