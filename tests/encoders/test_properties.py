from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtkspark import (
    DtkError,
    PartialTreeEncoder,
    RouteEncoder,
    SentenceEncoder,
    StringEncoder,
    SubpathEncoder,
    TreeEncoder,
)
from tests.encoders import properties
from tests.encoders.definitions import PARTIAL_TREE, ROUTE, SENTENCE, STRING, SUBPATH, SUBSET_TREE

pytestmark = pytest.mark.filterwarnings("ignore:.*mostly noise")

KERNELS = {
    "tree": (TreeEncoder(lexical=True), SUBSET_TREE),
    "tree, capped": (TreeEncoder(decay=1, lexical=True, max_height=2), SUBSET_TREE),
    "sentence": (SentenceEncoder(lexical=True), SENTENCE),
    "subpath": (SubpathEncoder(), SUBPATH),
    "route": (RouteEncoder(), ROUTE),
    "partial tree": (PartialTreeEncoder(0.6, 0.3, 2.0), PARTIAL_TREE),
    "string": (StringEncoder(0.6, 3), STRING),
}
VARIANTS = KERNELS | {
    "tree, no words": (TreeEncoder(decay=0.7), SUBSET_TREE),
    "tree, productions": (TreeEncoder(decay=0, lexical=True), SUBSET_TREE),
    "tree, height 1": (TreeEncoder(lexical=True, max_height=1), SUBSET_TREE),
    "tree, height 3": (TreeEncoder(lexical=True, max_height=3), SUBSET_TREE),
    "tree, leaves": (TreeEncoder(lexical=True, include_leaves=True), SUBSET_TREE),
    "tree, capped tags as leaves": (TreeEncoder(max_height=2, include_leaves=True), SUBSET_TREE),
    "subpath, no words": (SubpathEncoder(decay=1, lexical=False), SUBPATH),
    "route, no words": (RouteEncoder(decay=1, lexical=False), ROUTE),
    "partial tree, no words": (PartialTreeEncoder(1, 1, lexical=False), PARTIAL_TREE),
    "string, length 1": (StringEncoder(length=1), STRING),
    "string, up to 4": (StringEncoder(0.7, 4, include_shorter=True), STRING),
    **{
        f"sentence, j={j}, lexical={lexical}": (SentenceEncoder(max_ngram=j, lexical=lexical), SENTENCE)
        for j in range(1, 6)
        for lexical in (False, True)
    },
}
SHARE = st.sampled_from([0, 1]) | st.floats(1e-3, 1)
NUMBERS = {"decay": SHARE, "node_decay": SHARE, "leaf_weight": st.floats(0, 9)}

each_kernel = pytest.mark.parametrize(("encoder", "definition"), KERNELS.values(), ids=KERNELS)
each_variant = pytest.mark.parametrize(("encoder", "definition"), VARIANTS.values(), ids=VARIANTS)
each_composition = pytest.mark.parametrize("composition", ["product", "convolution"])


def with_drawn_numbers(encoder, data):
    names = [field.name for field in fields(encoder) if field.name in NUMBERS]
    return replace(encoder, **{name: data.draw(NUMBERS[name], label=name) for name in names})


@each_variant
@each_composition
@pytest.mark.parametrize("dim", [512, 37])
def test_a_vector_is_the_sum_of_its_features(encoder, definition, composition, dim):
    encoder = replace(encoder, dim=dim, composition=composition, seed=3)
    properties.check_vectors_are_sums_of_features(encoder, definition, definition.sample(8))


@each_kernel
@settings(max_examples=20)
@given(data=st.data(), seed=st.integers(0, 999))
def test_the_sum_holds_at_any_decay(encoder, definition, data, seed):
    encoder = replace(with_drawn_numbers(encoder, data), dim=512, seed=seed)
    properties.check_vectors_are_sums_of_features(encoder, definition, definition.sample(4, seed))


@each_variant
@settings(max_examples=20)
@given(data=st.data(), seed=st.integers(0, 999))
def test_the_exact_form_equals_enumeration(encoder, definition, data, seed):
    properties.check_exact_is_enumeration(
        with_drawn_numbers(encoder, data), definition, definition.sample(4, seed)
    )


@each_kernel
@settings(max_examples=15)
@given(data=st.data(), seed=st.integers(0, 999))
def test_the_gram_matrix_is_positive_semi_definite(encoder, definition, data, seed):
    properties.check_positive_semi_definite(with_drawn_numbers(encoder, data), definition.sample(25, seed))


@each_kernel
@each_composition
class TestUnderEachComposition:
    def test_distinct_features_are_near_orthogonal(self, encoder, definition, composition):
        encoder = replace(encoder, composition=composition)
        properties.check_features_are_near_orthogonal(encoder, definition, definition.sample(20))

    def test_the_estimate_is_unbiased(self, encoder, definition, composition):
        properties.check_unbiased(replace(encoder, composition=composition), definition.sample(5))

    def test_the_estimate_is_within_the_bound(self, encoder, definition, composition):
        encoder = replace(encoder, dim=1024, composition=composition)
        properties.check_within_bound(encoder, definition, definition.sample(4))

    def test_the_estimate_converges(self, encoder, definition, composition):
        properties.check_converges(replace(encoder, composition=composition), definition.sample(12))

    def test_a_vector_does_not_depend_on_its_batch(self, encoder, definition, composition, monkeypatch):
        monkeypatch.setattr("dtkspark.algebra.run._FLOATS_A_CIRCUIT", 16 * 1024)  # so the items span three
        encoder = replace(encoder, dim=1024, composition=composition)
        properties.check_batching_is_invisible(encoder, definition.sample(34))


@each_variant
def test_normalize_divides_by_the_exact_length(encoder, definition):
    properties.check_normalizes(encoder, definition.sample(12))


@each_kernel
def test_pickling(encoder, definition):
    properties.check_pickles(encoder, definition.sample(3))


@each_kernel
@pytest.mark.parametrize("normalize", [False, True])
def test_no_items_give_empty_matrices(encoder, definition, normalize):
    encoder, items = replace(encoder, normalize=normalize), definition.sample(2)
    assert encoder.transform([]).shape == (0, encoder.dim)
    assert encoder.exact([]).shape == (0, 0)
    assert encoder.exact(items, []).shape == (2, 0)
    assert encoder.exact([], items).shape == (0, 2)


@each_kernel
def test_any_iterable_will_do(encoder, definition):
    items = definition.sample(3)
    np.testing.assert_array_equal(encoder.transform(iter(items)), encoder.transform(items))


@each_kernel
@pytest.mark.parametrize(
    ("setting", "value"),
    [("dim", 1), ("dim", 64.5), ("composition", "sum"), ("normalize", "yes"), ("seed", -1)],
)
def test_a_bad_common_setting_is_named(encoder, definition, setting, value):
    encoder = replace(encoder, **{setting: value})
    for method in encoder.transform, encoder.exact:
        with pytest.raises(DtkError, match=f"^{setting} must be"):
            method(definition.sample(1))
