import hashlib
import subprocess
import sys

import numpy as np
import pytest

from dtkspark import DtkError
from dtkspark.algebra.space import COMPOSITIONS, Space


def test_a_label_vector_is_the_bits_of_its_hash():
    digest = hashlib.shake_128(b"7\0word\0caf\xc3\xa9").digest(3)
    signs = [-1 if digest[i // 8] >> (i % 8) & 1 else 1 for i in range(20)]
    np.testing.assert_allclose(Space(20, "product", 7).vector("word", "café") * np.sqrt(20), signs)


@pytest.mark.slow
def test_another_process_builds_the_same_space():
    code = "s = Space(512, 'product', 3); print(s.compose(s.vector('a', 'b'), s.vector('c', 'd')).tolist())"
    command = [sys.executable, "-c", f"from dtkspark.algebra.space import Space; {code}"]
    space = Space(512, "product", 3)
    expected = space.compose(space.vector("a", "b"), space.vector("c", "d")).tolist()
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip() == str(expected)


@pytest.mark.parametrize("dim", [2, 37, 504, 512, 4096])
def test_the_permutations_move_every_element(dim):
    for permutation in Space(dim, "product", 0).permutations:
        assert sorted(permutation) == list(range(dim))
        assert not (permutation == np.arange(dim)).any()


@pytest.mark.parametrize(("dim", "block"), [(504, 1), (512, 8), (516, 1)])
def test_stored_vectors_depend_on_these_permutations_and_signs(dim, block):
    """Each side visits the blocks in the order of their hashes, and has its own order within a block."""
    space, count = Space(dim, "product", 7), dim // block
    lanes = [(1, 2, 0, 4, 5, 6, 7, 3), (3, 6, 4, 1, 7, 2, 0, 5)] if block == 8 else [(0,), (0,)]
    for i, side in enumerate(["left", "right"]):
        digest = hashlib.shake_128(f"7\0permutation\0{side}".encode()).digest(8 * count)
        order = sorted(range(count), key=lambda n: int.from_bytes(digest[8 * n : 8 * n + 8], "little"))
        after = dict(zip(order, order[1:] + order[:1], strict=True))
        assert space.permutations[i].tolist() == [
            after[n] * block + k for n in range(count) for k in lanes[i]
        ]
        np.testing.assert_array_equal(space.signs[i], np.sign(space.vector("signs", side)))
    a, b = np.random.default_rng(0).standard_normal((2, dim))
    p1, p2 = space.permutations
    np.testing.assert_allclose(space.compose(a, b), np.sqrt(dim) * a[p1] * b[p2])


@pytest.mark.parametrize("dim", [9, 16])
def test_convolution_is_circular(dim):
    space = Space(dim, "convolution", 0)
    a, b = np.random.default_rng(0).standard_normal((2, dim))
    p1, p2 = space.permutations
    left, right = space.signs[0] * a[p1], space.signs[1] * b[p2]
    literal = [sum(left[i] * right[(k - i) % dim] for i in range(dim)) for k in range(dim)]
    np.testing.assert_allclose(space.compose(a, b), literal)


def test_a_label_with_a_large_mean_does_not_swamp_long_convolutions():
    space = Space(4096, "convolution", 0)
    label = max((space.vector("label", str(i)) for i in range(50)), key=lambda vector: abs(vector.sum()))
    assert abs(label.sum()) > 2
    fold = label
    for _ in range(12):
        fold = space.compose(fold, label)
    assert 0.8 < np.linalg.norm(fold) < 1.2


@pytest.mark.parametrize("composition", COMPOSITIONS)
def test_composition_keeps_norms_and_neither_commutes_nor_associates(composition):
    space = Space(4096, composition, 0)
    a, b, c = (space.vector("label", label) for label in "ABC")
    op = space.compose
    others = [space.vector("word", "A"), Space(4096, composition, 1).vector("label", "A")]
    vectors = np.array([a, b, *others, op(a, b), op(b, a), op(op(a, b), c), op(a, op(b, c)), op(op(a, c), b)])
    np.testing.assert_allclose(vectors @ vectors.T, np.eye(len(vectors)), atol=0.08)
    np.testing.assert_allclose(op(2 * a + b, c), 2 * op(a, c) + op(b, c), atol=1e-12)


@pytest.mark.parametrize(
    "settings",
    [(1, "product", 0), (10**9, "product", 0), (8.0, "product", 0), (8, "sum", 0), (8, "product", None)],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(DtkError, match="must be"):
        Space(*settings)
