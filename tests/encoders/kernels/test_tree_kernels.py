"""What is particular to subpaths, routes and partial trees, and agreement with KeLP."""

import numpy as np
import pytest

from dtkspark import DtkError, PartialTreeEncoder, RouteEncoder, SubpathEncoder, TreeEncoder, read_trees


@pytest.mark.parametrize(
    ("encoder", "a", "b", "value"),
    [
        (SubpathEncoder(decay=0.5), "(S (A x) (B y))", "(S (A x) (B z))", 2.875),
        (SubpathEncoder(decay=0.5), "(S A B)", "(T A B)", 1.0),
        (RouteEncoder(decay=0.5), "(S A B)", "(T A B)", 1.5),
        (PartialTreeEncoder(0.5, 0.5), "(S A B C)", "(S A C)", 0.50390625),
    ],
)
def test_the_worked_values(encoder, a, b, value):
    assert encoder.exact([a], [b])[0, 0] == pytest.approx(value, rel=1e-12)


@pytest.mark.parametrize(
    ("column", "encoder"),
    [
        ("subset_tree", TreeEncoder(decay=0.4, lexical=True, include_leaves=True, normalize=True)),
        ("partial_tree", PartialTreeEncoder(0.4, 0.4, 5, normalize=True)),
    ],
)
def test_the_exact_kernel_matches_kelp(shared, column, encoder):
    trees = read_trees(shared / "data/trec/test.tsv", column="tree", raw_labels=True)
    published = np.genfromtxt(shared / "data/trec/kelp_scores.tsv", names=True)[column]
    assert len(published) == 499
    np.testing.assert_allclose(np.diag(encoder.exact(trees), 1), published, rtol=0, atol=1e-5)


@pytest.mark.parametrize("kind", [SubpathEncoder, RouteEncoder, PartialTreeEncoder])
@pytest.mark.parametrize("tree", ["(X " * 1100 + "w" + ")" * 1100, f"(S {'(T w) ' * 500})", "(X)"], ids=len)
def test_extreme_shapes_have_unit_length(kind, tree):
    assert np.linalg.norm(kind(normalize=True).transform([tree])) == pytest.approx(1, abs=0.1)


def test_a_partial_tree_beyond_float32_names_its_own_remedy():
    tree = f"(S {' '.join(f'w{i}' for i in range(400))})"
    with pytest.raises(DtkError, match="float32; lower decay, node_decay or leaf_weight, or set normalize"):
        PartialTreeEncoder(1, 1, composition="convolution").transform([tree])
    vector = PartialTreeEncoder(1, 1, composition="convolution", normalize=True).transform([tree])
    assert 0.1 < np.linalg.norm(vector) < 10


@pytest.mark.parametrize(
    ("kind", "setting", "value"),
    [
        (SubpathEncoder, "decay", 2),
        (RouteEncoder, "lexical", None),
        (PartialTreeEncoder, "node_decay", 1.5),
        (PartialTreeEncoder, "leaf_weight", -1),
    ],
)
def test_a_bad_setting_is_named(kind, setting, value):
    with pytest.raises(DtkError, match=f"^{setting} must be"):
        kind(**{setting: value}).transform(["(S a)"])
