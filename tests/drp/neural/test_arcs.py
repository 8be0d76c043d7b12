"""The chart of a dependency network against a list of every tree that its arcs can make."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import DtkError, TreeEncoder, dependency_tree
from dtkspark.drp.neural import composing
from dtkspark.drp.neural.decoding import likeliest_trees
from dtkspark.drp.neural.design import Predictions
from dtkspark.drp.neural.grammar import Grammar
from dtkspark.drp.neural.parser import Parser, Passage
from dtkspark.drp.neural.structures.arcs import Arcs
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Spans
from dtkspark.pipeline.steps import Tally
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.dependency_form import arcs_of
from dtkspark.text.tokens import Tokens


class UnprunedArcs(Arcs):
    least_marginal = 0.0


RELATIONS = ["obj", "obl", "root"]
VOCABULARY = Vocabulary(["A", "B"], [], [(each,) for each in RELATIONS], UnprunedArcs(2, 0))
PARSER = Parser(VOCABULARY, {}, {}, Grammar.unweighted(VOCABULARY.structure))


def passage_of(*sentences):
    """Each sentence is its length, and its arcs as head, dependent, relation and probability."""
    rows = [(row, *arc) for row, (_, own) in enumerate(sentences) for arc in own]
    table, lengths = np.reshape(rows, (-1, 5)).T, np.array([length for length, _ in sentences])
    n_words, owners = lengths.sum(), np.flatnonzero(lengths)
    found = Spans(*table[:4].astype(np.int64), table[4].copy())
    predictions = Predictions(np.tile([0, 1], (n_words, 1)), np.zeros(n_words), found, np.zeros(len(rows)))
    return Passage(
        PARSER,
        [],
        Tokens.of([["w"] * length for length in lengths]),
        ["A", "B"],
        owners,
        lengths,
        predictions,
        None,
        Tally(),
    )


def random_arcs(seed, length):
    """They hold a chain, so there is a tree, and one rival for each word, which may cross or make a cycle."""
    random, found = np.random.default_rng(seed), []
    for word in range(1, length + 1):
        rival = random.choice([each for each in range(length + 1) if each != word])
        found += [(word - 1, word, 0, random.uniform(0.4, 0.6)), (rival, word, 1, random.uniform(0.4, 0.6))]
    return found


def trees_of(length, found):
    """Each tree that has one root, no cycle and no crossing arc, with its probability."""
    trees = {}
    for chosen in product(*([arc for arc in found if arc[1] == word] for word in range(1, length + 1))):
        heads, _, labels, chances = zip(*chosen, strict=True)
        ends = [sorted(arc[:2]) for arc in chosen]
        if not any(a < c < b < d for a, b in ends for c, d in ends):
            try:
                tree = dependency_tree(["w"] * length, ["A"] * length, heads, [RELATIONS[i] for i in labels])
            except DtkError:
                continue
            trees[str(tree)] = np.prod(chances)
    return {tree: chance / sum(trees.values()) for tree, chance in trees.items()}


@given(st.integers(0, 9999), st.integers(1, 4), st.sampled_from([{}, {"lexical": True}, {"max_height": 2}]))
def test_the_vector_is_the_mean_over_all_dependency_trees(seed, length, settings):
    sentences = [(3, random_arcs(seed + 1, 3)), (length, random_arcs(seed, length))]
    encoder, out = TreeEncoder(dim=512, **settings), np.empty((2, 512), np.float32)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Arcs, "beam", 50.0)
        vectors = composing.compose_chart(passage_of(*sentences), encoder, out).as_float64()
    for vector, sentence in zip(vectors, sentences, strict=True):
        trees = trees_of(*sentence)
        mean = np.array(list(trees.values())) @ encoder.transform(list(trees))
        np.testing.assert_allclose(vector, mean, atol=1e-5 * np.abs(mean).max())


@given(st.integers(0, 9999), st.integers(1, 7))
def test_the_parse_is_the_likeliest_dependency_tree(seed, length):
    trees = trees_of(length, found := random_arcs(seed, length))
    [tree] = likeliest_trees(passage_of((length, found)))
    assert trees[str(tree)] == pytest.approx(max(trees.values()))


@pytest.mark.parametrize(
    "found",
    [
        [],
        [(0, word, 2, 0.9) for word in range(1, 61)],
        [(word % 60 + 1, word, 0, 0.9) for word in range(1, 61)],
        [
            (head, word, 0, 0.3)
            for word in range(1, 61)
            for head in (word - 1, word - 2, word - 3)
            if head > 0
        ],
    ],
    ids=["no guess", "all roots", "a cycle", "ties"],
)
def test_any_guesses_give_one_whole_tree_at_a_linear_cost(found):
    passage = passage_of((60, found))
    [tree] = likeliest_trees(passage)
    assert sorted(word for _, word in arcs_of(tree)) == list(range(1, 61))
    assert (tree.labels.count("root"), tree.labels[-1]) == (1, "root")
    assert len(passage.marginals) <= 10 * 60


def test_a_tree_gives_back_its_arcs():
    tree = dependency_tree(list("abcd"), list("ABCD"), [2, 0, 4, 2], ["x", "root", "y", "z"])
    assert arcs_of(tree) == {(2, 1): "x", (0, 2): "root", (4, 3): "y", (2, 4): "z"}


@pytest.mark.parametrize("text", ["(S (A a) (B b))", "(S (N (A a)) (V (B b)))", "(A a)", "(S a (N (B b)))"])
def test_other_trees_have_no_arcs(text):
    assert arcs_of(parse_tree(text)) is None
