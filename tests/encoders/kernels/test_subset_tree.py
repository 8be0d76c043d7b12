import nltk
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dtkspark import DtkError, TreeEncoder
from dtkspark.algebra.space import Space
from dtkspark.encoders.base import Kernel
from dtkspark.syntax.tree import Tree

pytestmark = pytest.mark.filterwarnings("ignore:.*mostly noise")

TREE = "(S (NP (DT The) (NN cat)) (VP (VBD sat)))"


def flat_tree(width):
    return "(S " + " ".join(f"(T{i} w)" for i in range(width)) + ")"


def test_the_worked_value():
    encoder = TreeEncoder(decay=0.5, lexical=True)
    assert encoder.exact(["(S (A x) (B y))"], ["(S (A x) (B z))"])[0, 0] == 2.5


def test_words_are_dropped_by_default():
    assert_array_equal(*TreeEncoder().transform([TREE, TREE.replace("cat", "dog")]))


@pytest.mark.parametrize("composition", ["product", "convolution"])
@pytest.mark.parametrize(
    "pair",
    [
        ("(A (B (C)))", "(A (B) (C))"),
        ("(A (B) (C))", "(A (C) (B))"),
        ("(A (B))", "(B (A))"),
        ("(A B)", "(A (B))"),
    ],
)
def test_easily_confused_trees_are_unrelated(pair, composition):
    a, b = TreeEncoder(lexical=True, composition=composition, normalize=True).transform(pair)
    assert abs(a @ b) < 0.08


def test_the_seed_chooses_the_space():
    a, b = (TreeEncoder(seed=seed, normalize=True).transform([TREE])[0] for seed in (0, 1))
    assert abs(a @ b) < 0.08


def test_a_cap_above_the_height_changes_nothing():
    capped, full = TreeEncoder(lexical=True, max_height=3), TreeEncoder(lexical=True)
    assert_allclose(capped.transform([TREE]), full.transform([TREE]), atol=1e-6)
    assert capped.exact([TREE]) == pytest.approx(full.exact([TREE]))


def test_a_tree_with_no_fragments_is_zero_even_if_normalized():
    encoder = TreeEncoder(normalize=True)
    assert not encoder.transform(["(NN rain)"]).any()
    assert encoder.exact(["(NN rain)", TREE]) == pytest.approx(np.array([[0, 0], [0, 1]]))


def test_nltk_trees_equal_their_strings():
    encoder, parsed = TreeEncoder(lexical=True), nltk.Tree.fromstring(TREE)
    assert_array_equal(*encoder.transform([TREE, parsed]))
    assert encoder.exact([parsed], [TREE]) == encoder.exact([TREE])


@pytest.mark.parametrize("composition", ["product", "convolution"])
def test_a_deep_tree(composition):
    depth, space = 1100, Space(512, composition, 0)
    deep = nltk.Tree("X", ["w"])
    for _ in range(depth - 1):
        deep = nltk.Tree("X", [deep])
    label = space.vector("label", "X")
    total = rooted = space.compose(label, space.vector("word", "w"))
    for _ in range(depth - 1):
        rooted = space.compose(label, label + np.sqrt(0.1) * rooted)
        total = total + rooted
    vectors = TreeEncoder(512, 0.1, True, composition).transform([deep, "(X " * depth + "w" + ")" * depth])
    assert_allclose(vectors, [total, total], atol=1e-4 * np.abs(total).max())
    assert TreeEncoder(decay=0, lexical=True).exact([deep])[0, 0] == (depth - 1) ** 2 + 1


class TestBeyondFloat32:
    def test_the_error_names_the_item_and_the_remedy(self):
        remedy = "item 1: .*float32; lower decay, or set max_height, or set normalize"
        with pytest.raises(DtkError, match=remedy):
            TreeEncoder(decay=1, lexical=True, composition="convolution").transform([TREE, flat_tree(400)])

    def test_a_cap_that_is_set_is_not_suggested_again(self):
        with pytest.raises(DtkError, match="or lower max_height"):
            TreeEncoder(512, 1, True, "convolution", max_height=2).transform([flat_tree(400)])

    def test_the_exact_kernel_holds_it(self):
        assert TreeEncoder(decay=1, lexical=True).exact([flat_tree(400)])[0, 0] == pytest.approx(2.0**400)

    @pytest.mark.parametrize("composition", ["product", "convolution"])
    def test_the_value_is_kept_until_it_is_normalized(self, composition):
        tree = f"(S {''.join(f'(P{i} (T{i} w))' for i in range(300))})"
        space = Space(512, composition, 0)

        def rooted(node):
            vector = space.vector("label", node.label())
            for child in node:
                is_word = isinstance(child, str)
                either = (
                    space.vector("word", child)
                    if is_word
                    else space.vector("label", child.label()) + rooted(child)
                )
                vector = space.compose(vector, either)
            return vector

        expected = sum(rooted(node) for node in nltk.Tree.fromstring(tree).subtrees())
        assert np.abs(expected).max() > np.finfo(np.float32).max.item()
        encoder = TreeEncoder(512, 1, True, composition)
        scaled = Kernel(encoder).encode([Kernel(encoder).convert(tree)]).as_float64()[0]
        assert_allclose(scaled, expected, atol=1e-3 * np.abs(expected).max())
        expected /= np.sqrt(encoder.exact([tree])[0, 0])
        encoder.normalize = True
        assert_allclose(encoder.transform([TREE, tree])[1], expected, atol=1e-3 * np.abs(expected).max())

    def test_a_kernel_beyond_float64_is_refused(self):
        with pytest.raises(DtkError, match=r"item 0: .*float64; lower decay"):
            TreeEncoder(decay=1, lexical=True).exact([flat_tree(1100)])


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (TREE, "Put a single item in a list"),
        (nltk.Tree.fromstring(TREE), "Put a single item in a list"),
        (None, "expected a list"),
        ([TREE, "(S (NP"], "item 1: "),
        ([TREE, ""], "item 1: "),
        ([None], "item 0: expected a bracketed tree, not NoneType"),
        ([[("cat", "NN")]], "use a DRP"),
        ([Tree(["a", "S"], [-1, 2])], "do not form a tree"),
    ],
)
def test_bad_input_is_explained(items, message):
    for method in TreeEncoder().transform, TreeEncoder().exact:
        with pytest.raises(DtkError, match=message):
            method(items)


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("decay", -0.1),
        ("decay", 1.1),
        ("decay", np.nan),
        ("max_height", 0),
        ("lexical", "no"),
        ("include_leaves", 2),
    ],
)
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(DtkError, match=f"^{setting} must be"):
        TreeEncoder(**{setting: value}).transform([TREE])
