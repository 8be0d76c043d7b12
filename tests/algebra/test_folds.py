"""Both hyperedges to evaluate a packed forest, against its definition in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.algebra.folds import Folds, record_folds
from dtkspark.algebra.fused import can_fuse, run_fused
from dtkspark.algebra.run import Scaled, run
from dtkspark.algebra.space import Space
from dtkspark.algebra.tape import Circuit

SYMBOLS = [("label", name) for name in "ABCDE"]
ROWS, ROOT = 4, 0.6


def random_folds(random, widest):
    """Row 1 has no nodes."""
    rows = np.sort(random.choice([0, 2, 3], 14))
    n_hyperedges, sizes, children = random.integers(1, 4, len(rows)), [], []
    for node, count in enumerate(n_hyperedges):
        earlier = np.flatnonzero(rows[:node] == rows[node])
        for _ in range(count):
            size = random.integers(0, widest)
            hyperedge = -2 - random.integers(len(SYMBOLS), size=size)
            if len(earlier) and size:
                hyperedge[random.integers(size, size=4)] = random.choice(earlier, 4)
            sizes.append(size)
            children += hyperedge.tolist()
    return Folds(
        random.integers(len(SYMBOLS), size=len(rows)),
        rows,
        random.random(len(rows)),
        np.cumsum([0, *n_hyperedges]),
        random.random(len(sizes)) / 3,
        np.cumsum([0, *sizes]),
        np.array(children, np.int64),
    )


def literal(folds, space):
    vectors, offers, out = [space.vector(*each) for each in SYMBOLS], [], np.zeros((ROWS, space.dim))
    for node, label in enumerate(folds.labels):
        s = 0
        for hyperedge in range(*folds.first_hyperedges[node : node + 2]):
            fold = vectors[label]
            for child in folds.children[slice(*folds.first_children[hyperedge : hyperedge + 2])]:
                fold = space.compose(fold, offers[child] if child >= 0 else vectors[-2 - child])
            s = s + folds.shares[hyperedge] * fold
        out[folds.rows[node]] += folds.weights[node] * s
        offers.append(vectors[label] + ROOT * s)
    return out


# At 512 numbers there are 64 blocks, so the widest nodes shift right round the cycle.
@given(st.integers(0, 999), st.sampled_from([512, 528, 2048]), st.sampled_from([4, 20, 150]))
def test_the_fused_path_and_the_tape_follow_the_definition(seed, dim, widest):
    folds, space = random_folds(np.random.default_rng(seed), widest), Space(dim, "product", seed)
    wanted, fused = literal(folds, space), np.full((ROWS, dim), np.nan, np.float32)
    run_fused(folds, SYMBOLS, ROOT, space, fused)
    run(Circuit(record_folds(folds, 2, ROWS, ROOT, 0), SYMBOLS, 2), space, taped := Scaled.zeros(2, dim))
    np.testing.assert_allclose(fused, wanted, atol=1e-5 * np.abs(wanted).max())
    np.testing.assert_allclose(taped.as_float64(), wanted[2:], atol=1e-5 * np.abs(wanted).max())


@pytest.mark.parametrize(("dim", "composition"), [(520, "product"), (256, "product"), (512, "convolution")])
def test_other_spaces_are_left_to_the_tape(dim, composition):
    assert not can_fuse(Space(dim, composition, 0))
