"""Expected trees against the encoder, on every tree that the spans can make."""

from collections import Counter
from itertools import product
from math import prod

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import TreeEncoder
from dtkspark.algebra.run import add_to
from dtkspark.drp import expected
from dtkspark.drp.spans import Spans, flat_phrases_of, phrases_of
from dtkspark.encoders.base import Kernel
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.sentence import Sentence

SETTINGS = [
    {},
    {"decay": 0},
    {"lexical": True, "composition": "convolution", "dim": 100},
    {"max_height": 1},
    {"max_height": 3, "decay": 1, "lexical": True},
    {"include_leaves": True},
    {"include_leaves": True, "lexical": True},
]


def vectors_of(encoder, sentences, readings, nested=True):
    """``readings`` holds (row, start, end, chain, probability)."""
    chains = sorted({reading[3] for reading in readings})
    numbers = np.array([(*each[:3], chains.index(each[3])) for each in readings], np.int64).reshape(-1, 4)
    spans = Spans(*numbers.T.copy(), np.array([each[4] for each in readings], float))
    vectors = np.zeros((len(sentences), encoder.dim), np.float32)
    for rows, circuit in expected.expected_circuits(encoder, sentences, spans, chains, nested):
        add_to(circuit, Kernel(encoder).space, vectors[rows])
    return vectors


def forest(sentence, phrases):
    """The bracketed trees that these nested phrases make of a sentence."""
    pieces = {i: (i + 1, f"({tag} {word})") for i, (word, tag) in enumerate(sentence.pairs())}
    for (start, end), chain in sorted(phrases.items(), key=lambda item: item[0][1] - item[0][0]):
        text = " ".join(pieces.pop(i)[1] for i in sorted(pieces) if start <= i < end)
        for label in chain:
            text = f"({label} {text})"
        pieces[start] = end, text
    return [text for _, text in pieces.values()]


def test_phrases_are_read_off_a_tree():
    tree = parse_tree("(S (NP (DT the) (NN dog)) (VP (VBD tried) (S (VP (VB go)))) (. .))")
    assert phrases_of(tree) == {(0, 2): ("NP",), (3, 4): ("VP", "S"), (2, 4): ("VP",), (0, 5): ("S",)}
    assert flat_phrases_of(tree) == [(0, 2, "NP"), (3, 4, "VP")]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_certain_spans_give_the_trees_own_vector(train, settings):
    encoder, trees = TreeEncoder(**{"dim": 512} | settings), train[:70]
    readings = [
        (row, *span, c, 1.0) for row, tree in enumerate(trees) for span, c in phrases_of(tree).items()
    ]
    gold = encoder.transform(trees)
    found = vectors_of(encoder, list(map(Sentence.of, trees)), readings)
    np.testing.assert_allclose(found, gold, atol=1e-5 * np.abs(gold).max())


@given(st.sampled_from(SETTINGS), st.lists(st.floats(0.05, 0.5), min_size=8, max_size=8))
def test_uncertain_spans_give_the_mean_over_all_their_trees(settings, chances):
    encoder, sentence = TreeEncoder(**{"dim": 64} | settings), Sentence(list("abcde"), list("ABCAB"))
    options = {
        span: [(("X",), first), (("Y", "X"), second), (None, 1 - first - second)]
        for span, first, second in zip(
            [(0, 5), (0, 2), (2, 5), (2, 3)], chances[::2], chances[1::2], strict=True
        )
    }
    weights = Counter()
    for choice in product(*options.values()):
        phrases = {span: chain for span, (chain, _) in zip(options, choice, strict=True) if chain}
        for tree in forest(sentence, phrases):
            weights[tree] += prod(chance for _, chance in choice)
    mean = np.array(list(weights.values())) @ encoder.transform(list(weights))
    readings = [(0, *span, chain, chance) for span, each in options.items() for chain, chance in each[:2]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(expected, "MIN_FLOW", 0.0)
        [exact] = vectors_of(encoder, [sentence], readings)
    np.testing.assert_allclose(exact, mean, atol=2e-3 * np.abs(mean).max())
    [pruned] = vectors_of(encoder, [sentence], readings)
    assert np.linalg.norm(pruned - mean) < 0.25 * np.linalg.norm(mean)


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_flat_spans_are_each_composed_with_their_own_tags_and_words(settings):
    encoder, sentence = (
        TreeEncoder(**{"dim": 512} | settings | {"lexical": True}),
        Sentence(list("abc"), list("ABC")),
    )
    readings = [(0, 0, 2, ("X",), 0.6), (0, 0, 3, ("X",), 0.3), (0, 1, 3, ("Y",), 0.2)]
    words = encoder.transform(["(A a)", "(B b)", "(C c)"])
    phrases = encoder.transform(["(X (A a) (B b))", "(X (A a) (B b) (C c))", "(Y (B b) (C c))"])
    mean = words.sum(0) + sum(
        chance * (phrase - words[start:end].sum(0))
        for (_, start, end, _, chance), phrase in zip(readings, phrases, strict=True)
    )
    np.testing.assert_allclose(vectors_of(encoder, [sentence], readings, nested=False)[0], mean, atol=1e-5)
