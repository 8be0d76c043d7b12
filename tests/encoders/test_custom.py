import runpy
import sys
from dataclasses import dataclass, replace

import nltk
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dtkspark import CustomEncoder, DtkError, StringEncoder, TreeEncoder, choose_dim
from dtkspark.encoders.base import Kernel
from dtkspark.encoders.custom import expansion
from dtkspark.encoders.registry import load_encoder_class
from tests.encoders import properties
from tests.encoders.definitions import STRING, SUBSET_TREE, left_fold, subsequences
from tests.encoders.manual import code_blocks


@dataclass
class Subsequences(CustomEncoder):
    """The string kernel. Its parts are shared, or else there would be exponentially many."""

    decay: float = 0.6
    length: int = 3
    include_shorter = False

    def parts(self, text):
        return [("ending", text, i, self.length) for i in range(len(text))]

    def decompose(self, part):
        kind, text, i, length = part
        if kind == "ending":
            yield self.decay, [("up to", text, i - 1, length - 1), text[i]] if length > 1 else [text[i]]
        elif i >= 0:
            yield 1, [("ending", text, i, length)]
            yield self.decay, [("up to", text, i - 1, length)]


class SubsetTrees(CustomEncoder):
    def parts(self, tree):
        return nltk.Tree.fromstring(tree).subtrees()

    def decompose(self, part):
        if isinstance(part, tuple):
            return [(1, [part[0].label()]), (0.4**0.5, part)]
        children = [f"word {child}" if isinstance(child, str) else (child,) for child in part]
        return [(1, [part.label(), *children])] if children else []


class Literal(CustomEncoder):
    """A part is its own list of decompositions."""

    def decompose(self, part):
        return part


SUBSEQUENCES = replace(
    STRING,
    features=subsequences,
    gamma=lambda space, feature: left_fold(space, [("label", a) for _, a in feature]),
)


@pytest.mark.parametrize("composition", ["product", "convolution"])
def test_it_has_the_properties_of_any_kernel(composition):
    encoder, items = Subsequences(dim=512, composition=composition), STRING.sample(8)
    properties.check_vectors_are_sums_of_features(encoder, SUBSEQUENCES, items)
    properties.check_exact_is_enumeration(encoder, SUBSEQUENCES, items)
    properties.check_positive_semi_definite(encoder, items)
    properties.check_unbiased(encoder, items)
    properties.check_converges(encoder, items)
    properties.check_normalizes(encoder, items)
    properties.check_batching_is_invisible(encoder, items)
    properties.check_pickles(encoder, items)


def test_it_can_express_the_subset_tree_kernel():
    trees = SUBSET_TREE.sample(20)
    assert_allclose(SubsetTrees().exact(trees), TreeEncoder(lexical=True).exact(trees))


def test_equal_parts_are_decomposed_once():
    texts = ["the quick brown fox jumps over the lazy dog" * 2, "pack my box with five dozen liquor jugs"]
    assert_allclose(Subsequences(length=12).exact(texts), StringEncoder(0.6, 12).exact(texts))


def test_depth_is_not_limited():
    depth, chain = 3 * sys.getrecursionlimit(), "end"
    for _ in range(depth):
        chain = [(1, ["link", chain])]
    assert Literal().exact([chain], [chain, [(1, ["link", "end"])]]).tolist() == [[1, 0]]
    assert np.linalg.norm(Literal().transform([chain])) == pytest.approx(1)


def test_weights_may_be_negative_and_parts_empty():
    items = ["a", [(-2, ["a"]), (5, ["a", []])], []]
    assert Literal().exact(items).tolist() == [[1, -2, 0], [-2, 4, 0], [0, 0, 0]]
    assert_allclose(properties.estimate(Literal(), items), Literal().exact(items), atol=1e-6)


def test_no_items():
    assert Literal(normalize=True).transform([]).shape == (0, 4096)


def test_choose_dim_takes_it():
    assert choose_dim(Subsequences(), STRING.sample(10), 0.9) == 512


def test_a_cycle_is_refused():
    cycle = []
    cycle.append((1, ["a", cycle]))
    with pytest.raises(DtkError, match="item 1: a list is among its own parts"):
        Literal().transform(["a", cycle])


def test_an_endless_decomposition_is_stopped(monkeypatch):
    class Endless(CustomEncoder):
        def decompose(self, number):
            yield 1, [number + 1]

    monkeypatch.setattr(expansion, "_MAX_TERMS", 1000)
    with pytest.raises(DtkError, match="check that decompose ends"):
        Endless().transform([0])


@pytest.mark.parametrize("part", [None, ["ab"], [(1, "ab")], [(1, [])], [(np.inf, ["a"])], [(["a"], 1)]])
def test_a_malformed_decomposition_is_explained(part):
    with pytest.raises(DtkError, match="decompose must yield"):
        Literal().transform([part])


def test_huge_weights_are_refused():
    with pytest.raises(DtkError, match=r"item 0: .*float32; lower the weights"):
        Literal().transform([[(1e30, [[(1e30, ["a"])]])]])


class TestTheManual:
    @pytest.fixture
    def kernel_file(self, tmp_path):
        file = tmp_path / "python_kernel.py"
        file.write_text(code_blocks("kernels.md", "python", "Custom kernels")[0], encoding="utf-8")
        return file

    def test_its_example_runs(self, kernel_file, monkeypatch):
        usage = kernel_file.with_name("usage.py")
        usage.write_text(code_blocks("kernels.md", "python", "Custom kernels")[1], encoding="utf-8")
        monkeypatch.syspath_prepend(kernel_file.parent)
        names = runpy.run_path(usage)
        properties.check_pickles(names["encoder"], names["snippets"])
        with pytest.raises(DtkError, match="item 0: not Python"):
            names["encoder"].transform(["def"])
        del sys.modules["python_kernel"]

    def test_an_edited_file_is_another_space(self, kernel_file):
        def fingerprint():
            return Kernel(load_encoder_class(f"{kernel_file}:PythonEncoder")()).fingerprint()

        before = fingerprint()
        assert fingerprint() == before
        kernel_file.write_text(kernel_file.read_text().replace("**0.5", ""))
        assert fingerprint() != before

    @pytest.mark.parametrize("name", ["Missing", "ast", "CustomEncoder"])
    def test_a_wrong_class_is_explained(self, kernel_file, name):
        with pytest.raises(DtkError, match=f"has no encoder {name}; name a subclass"):
            load_encoder_class(f"{kernel_file}:{name}")

    def test_a_missing_file_is_explained(self, tmp_path):
        with pytest.raises(DtkError, match="no such file"):
            load_encoder_class(f"{tmp_path}/absent.py:Encoder")
