import pickle
from collections import defaultdict
from dataclasses import replace
from itertools import product

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import DtkError, SmoothedTreeEncoder, TreeEncoder, read_trees
from dtkspark.algebra.space import COMPOSITIONS, Space
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.kernels.smoothed_tree import spread
from tests.encoders import properties
from tests.encoders.definitions import SUBSET_TREE, fragment_vector, nested, subset_trees

pytestmark = pytest.mark.filterwarnings("ignore::dtkspark.DtkWarning")

VECTORS = {"x": [0, 0, 2], "y": [1, 0, 0], "z": [0.8, 0.6, 0]}
PAIR = ["(S (A x) (B y))", "(S (A x) (B z))"]
FORMS = pytest.mark.parametrize(("composition", "matrix"), list(product(COMPOSITIONS, (False, True))))

TOKENS = st.builds("({} {})".format, st.sampled_from("AB"), st.sampled_from(["x", "y", "z", "unknown"]))
TREES = st.recursive(
    TOKENS,
    lambda below: st.builds(
        "({} {})".format, st.sampled_from("ST"), st.lists(below, min_size=1, max_size=3).map(" ".join)
    ),
    max_leaves=5,
)
SETTINGS = st.fixed_dictionaries(
    {
        "decay": st.sampled_from([0, 0.4, 1]),
        "lexical": st.booleans(),
        "max_height": st.sampled_from([None, 1, 2]),
    }
)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """The head of S is its last child, and that of T its first."""
    rules = tmp_path_factory.mktemp("rules") / "heads.txt"
    rules.write_text("S right\nT left\n")
    return SmoothedTreeEncoder(dim=512, decay=0.5, word_vectors=VECTORS, head_rules=rules)


@pytest.fixture(scope="module")
def trees(demo_data):
    return read_trees(demo_data / "dev.trees")


def head_of(node):
    return node if isinstance(node, str) else head_of(node[-1 if node.label() == "S" else 0])


def features(encoder, text):
    """Each fragment with the weighted sum of its roots' head vectors."""
    found, plain = defaultdict(float), TreeEncoder(decay=encoder.decay, max_height=encoder.max_height)
    for node in nltk.Tree.fromstring(text).subtrees():
        head = encoder._vectors[[head_of(node)]][0].astype(np.float64)
        for fragment, weight in subset_trees(plain, nested(node, encoder.lexical)):
            found[fragment] += weight * head
    return found


def feature_vector(encoder, fragment, head):
    space = Kernel(encoder).space
    if encoder.matrix:
        return np.outer(fragment_vector(space, fragment), head).ravel()
    return space.compose(fragment_vector(space, fragment), spread(head[None], space)[0].astype(np.float64))


def test_the_worked_value(encoder):
    assert encoder.exact(PAIR[:1], PAIR[1:])[0, 0] == pytest.approx(2.2)


@given(TREES, TREES, SETTINGS)
def test_the_exact_kernel_is_the_sum_over_enumerated_features(encoder, a, b, settings):
    encoder = replace(encoder, **settings)
    bags = [features(encoder, tree) for tree in (a, b)]
    expected = [[sum(x[key] @ y[key] for key in x.keys() & y.keys()) for y in bags] for x in bags]
    np.testing.assert_allclose(encoder.exact([a, b]), expected, atol=1e-9)


@FORMS
@given(st.lists(TREES, min_size=1, max_size=2), SETTINGS, st.sampled_from([3, 100, 512]))
def test_the_vector_is_the_sum_over_enumerated_features(encoder, composition, matrix, texts, settings, dim):
    encoder = replace(encoder, composition=composition, matrix=matrix, dim=dim, **settings)
    for text, vector in zip(texts, encoder.transform(texts), strict=True):
        terms = [feature_vector(encoder, *feature) for feature in features(encoder, text).items()]
        expected = sum(terms, np.zeros(dim * 3 if matrix else dim))
        np.testing.assert_allclose(vector, expected, atol=1e-5 * max(1, np.abs(expected).max()))


@given(st.lists(TREES, min_size=2, max_size=8), SETTINGS)
def test_the_gram_matrix_is_positive_semi_definite(encoder, texts, settings):
    gram = replace(encoder, **settings).exact(texts, list(texts))
    np.testing.assert_allclose(gram, gram.T, atol=1e-12)  # terms of both signs may cancel
    values = np.linalg.eigvalsh(gram)
    assert values[0] >= -1e-9 * values[-1]


@FORMS
def test_the_estimate_is_unbiased_over_seeds(encoder, composition, matrix):
    encoder = replace(encoder, composition=composition, matrix=matrix)
    properties.check_unbiased(encoder, PAIR + SUBSET_TREE.sample(3))


@FORMS
def test_the_error_is_within_the_bound(encoder, composition, matrix):
    """With unit features whose products are off by at most ε, the estimate is within ε·Σω_a·Σω_b."""
    encoder = replace(encoder, composition=composition, matrix=matrix, dim=8192)
    a, b = (features(encoder, tree) for tree in PAIR)
    weights = [sum(map(np.linalg.norm, bag.values())) for bag in (a, b)]
    epsilon = max(
        abs(feature_vector(encoder, f, u) @ feature_vector(encoder, g, v) - (f == g) * (u @ v))
        / (np.linalg.norm(u) * np.linalg.norm(v))
        for (f, u), (g, v) in product(a.items(), b.items())
    )
    assert epsilon < 0.06
    assert abs(np.dot(*encoder.transform(PAIR)) - 2.2) <= epsilon * weights[0] * weights[1]


@FORMS
def test_the_estimate_converges(encoder, composition, matrix):
    encoder = replace(encoder, composition=composition, matrix=matrix)
    properties.check_converges(encoder, SUBSET_TREE.sample(12))


@FORMS
def test_a_vector_does_not_depend_on_its_batch(encoder, trees, composition, matrix):
    properties.check_batching_is_invisible(
        replace(encoder, composition=composition, matrix=matrix), trees[:9]
    )


@pytest.mark.parametrize(("size", "dim"), [(2, 2), (3, 512), (100, 4096), (300, 4096)])
def test_spreading_keeps_dot_products(size, dim):
    vectors = np.random.default_rng(0).normal(size=(5, size)).astype(np.float32)
    wide = spread(vectors, Space(dim, "product", 1))
    np.testing.assert_allclose(wide @ wide.T, vectors @ vectors.T, atol=1e-3)


def test_with_one_vector_for_all_words_it_is_the_subset_tree_kernel(trees):
    alike = {word: [1, 0] for tree in trees for word in tree.leaves()}
    smoothed, plain = SmoothedTreeEncoder(word_vectors=alike, matrix=True), TreeEncoder(lexical=True)
    np.testing.assert_allclose(smoothed.exact(trees), plain.exact(trees))
    np.testing.assert_allclose(smoothed.transform(trees)[:, ::2], plain.transform(trees), atol=1e-4)


def test_the_defaults_need_no_vectors(trees):
    encoder = SmoothedTreeEncoder()
    vectors = encoder.transform(trees)
    assert (vectors.shape, vectors.dtype) == ((len(trees), 4096), np.float32)
    np.testing.assert_array_equal(encoder.exact(trees), replace(encoder, seed=7, dim=64).exact(trees))
    assert encoder.transform([]).shape == (0, 4096)
    assert not encoder.transform(["(A)"]).any()


def test_capped_vectors_are_normalized_by_the_full_kernel(encoder):
    properties.check_normalizes(replace(encoder, max_height=1), PAIR + SUBSET_TREE.sample(6))


@pytest.mark.parametrize("matrix", [False, True])
def test_a_tree_beyond_float32_is_refused_or_normalized(encoder, matrix):
    huge = ["(S " + " ".join(f"(A{i} w{i})" for i in range(400)) + ")"]
    encoder = replace(encoder, decay=1, matrix=matrix, composition="convolution")
    with pytest.raises(DtkError, match="too large for float32"):
        encoder.transform(huge)
    assert 0.3 < np.linalg.norm(replace(encoder, normalize=True, dim=8192).transform(huge)) < 3


def test_a_pickle_needs_none_of_the_files(encoder, tmp_path):
    vectors, rules = tmp_path / "vectors.txt", tmp_path / "rules.txt"
    vectors.write_text("z 0.8 0.6 0\ny 1 0 0\nx 0 0 2\n")
    rules.write_text("T left\nS right\n")
    packed = pickle.dumps(replace(encoder, word_vectors=vectors.as_uri(), head_rules=rules))
    vectors.unlink()
    rules.unlink()
    copy = pickle.loads(packed)
    copy.normalize = True
    np.testing.assert_array_equal(copy.transform(PAIR), replace(encoder, normalize=True).transform(PAIR))
    assert Kernel(copy).settings() == Kernel(encoder).settings() | {"normalize": True}


def test_the_fingerprint_follows_the_vectors_the_rules_and_the_form(encoder):
    changes = [{}, {"word_vectors": VECTORS | {"x": [0, 1, 2]}}, {"head_rules": None}, {"matrix": True}]
    assert len({Kernel(replace(encoder, **change)).fingerprint() for change in changes}) == len(changes)


def test_a_replaced_setting_is_loaded_again(encoder):
    encoder = replace(encoder)
    encoder.exact(PAIR)
    encoder.word_vectors = VECTORS | {"z": [0, 1, 0]}
    assert encoder.exact(PAIR)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"decay": 2}, "decay must be"),
        ({"max_height": 0}, "max_height must be"),
        ({"matrix": "yes"}, "matrix must be"),
        ({"word_vectors": np.eye(2)}, "word_vectors must be a path"),
        ({"head_rules": {"S": "left"}}, "head_rules must be the path"),
        ({"matrix": True, "dim": 2**16}, "lower dim"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(DtkError, match=message):
        SmoothedTreeEncoder(**settings).transform(PAIR)
