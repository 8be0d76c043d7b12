"""What each kernel costs, as vectors and as an exact Gram matrix: python -m benchmarks.kernels"""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.common import craft, print_table, rate
from dtkspark import DtkWarning
from dtkspark.algebra.space import COMPOSITIONS, random_order
from dtkspark.encoders.base import Encoder
from dtkspark.encoders.registry import make_encoder
from dtkspark.io.batching import in_batches
from dtkspark.syntax.tree import Tree

TREE_KERNELS = ("tree", "subpath", "route", "partial-tree")
TIMED_TREES = {"product": 2000, "convolution": 250}
ROUNDS = 5
SIZES = (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 512)
# Small corpora are timed on several samples, since one long sentence would decide the result.
TREES_A_SIZE = 256


def run() -> None:
    test = craft("test")
    trees = [test[i] for i in random_order(0, "kernels", len(test))]
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", DtkWarning)
        _print_ratios(trees)
        _print_crossovers(trees)


def _print_ratios(trees: Sequence[Tree]) -> None:
    rows = []
    for composition in COMPOSITIONS:
        for lexical in (True, False):
            sample = trees[: TIMED_TREES[composition]]
            encoders = [make_encoder(name, lexical=lexical, composition=composition) for name in TREE_KERNELS]
            # In turns, so that a busy moment on the machine does not fall on one encoder alone.
            rounds = [[rate(encoder.transform, sample, 1) for encoder in encoders] for _ in range(ROUNDS)]
            subset, *others = map(max, zip(*rounds, strict=True))
            cells = [f"{subset / other:.2f}×" for other in others]
            rows.append([composition, "yes" if lexical else "no", f"{subset:,.0f}", *cells])
    print_table(
        "Encoding time against the subset tree's, CRAFT test, d=4096, λ=0.4",
        ["Composition", "Words", "Subset trees a second", *TREE_KERNELS[1:]],
        rows,
    )


def _print_crossovers(trees: Sequence[Tree]) -> None:
    encoders = {name: make_encoder(name) for name in (*TREE_KERNELS, "smoothed-tree")}
    encoders |= {f"string, {unit}": make_encoder("string", unit=unit) for unit in ("words", "characters")}
    print_table(
        "Exact Gram matrix against encoding plus a matrix product, CRAFT test, default settings",
        ["Kernel", "Vectors win from", f"Exact, {SIZES[-1]} trees", "Vectors", "Speed-up"],
        [[name, *_crossover(encoder, trees)] for name, encoder in encoders.items()],
    )


def _crossover(encoder: Encoder[Any], trees: Sequence[Tree]) -> list[str]:
    """The smallest size from which vectors are faster at every size, and the times at the largest."""

    def through_vectors(sample: Sequence[Tree]) -> None:
        vectors = encoder.transform(sample)
        _ = vectors @ vectors.T

    times = {
        size: [_seconds(work, trees, size) for work in (encoder.exact, through_vectors)] for size in SIZES
    }
    wins = list(takewhile(lambda size: times[size][1] < times[size][0], reversed(SIZES)))
    exact, vectors = times[SIZES[-1]]
    crossover = f"{wins[-1]} trees" if wins else f"no size up to {SIZES[-1]}"
    return [crossover, f"{exact:.2f} s", f"{vectors:.3f} s", f"{exact / vectors:.0f}×"]


def _seconds(work: Callable[[Sequence[Tree]], object], trees: Sequence[Tree], size: int) -> float:
    samples = list(in_batches(trees[: size * max(1, TREES_A_SIZE // size)], size))
    work(trees[-2:])  # compiles
    started = time.perf_counter()
    for sample in samples:
        work(sample)
    return (time.perf_counter() - started) / len(samples)


if __name__ == "__main__":
    run()
