"""The chart against a list of every tree that its pieces can make."""

from dataclasses import replace
from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import TreeEncoder
from dtkspark.algebra.compiled import entry
from dtkspark.drp.neural import composing
from dtkspark.drp.neural.chart import N_RULES, pair_rule, whole_rule
from dtkspark.drp.neural.decoding import likeliest_tags, likeliest_trees
from dtkspark.drp.neural.design import Predictions
from dtkspark.drp.neural.grammar import Grammar
from dtkspark.drp.neural.parser import Parser, Passage
from dtkspark.drp.neural.structures.phrases import Phrases
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Spans
from dtkspark.pipeline.steps import Tally
from dtkspark.text.tokens import Tokens


class UnprunedPhrases(Phrases):
    least_marginal = 0.0


WORDS = list("abc")
VOCABULARY = Vocabulary(["A", "B"], [], [("X",), ("Y", "X"), ("Y",)], UnprunedPhrases())
SPANS = [(0, 1, 1), (0, 2, 0), (1, 3, 0), (0, 3, 1), (0, 3, 2)]  # the second and third cross
SETTINGS = [
    {},
    {"decay": 0},
    {"lexical": True},
    {"lexical": True, "composition": "convolution", "dim": 100},
    {"max_height": 1},
    {"max_height": 3, "decay": 1, "lexical": True},
    {"include_leaves": True},
    {"include_leaves": True, "lexical": True},
]


@entry
def whole_rule_of(parent, outer, children, first, end):
    return whole_rule(parent, outer, children, first, end)


@entry
def pair_rule_of(parent, outer, children, first, end, place):
    return pair_rule(parent, outer, children, first, end, place)


def passage_of(seed, spans=SPANS):
    """Scores are so even, and choices so few, that the beam drops nothing."""
    random = np.random.default_rng(seed)
    rules = random.uniform(-0.05, 0.05, N_RULES).astype(np.float32)
    parser = Parser(VOCABULARY, {}, {}, replace(Grammar.unweighted(VOCABULARY.structure), rules=rules))
    found = Spans(np.zeros(len(spans), np.int64), *np.array(spans).T.copy(), np.full(len(spans), 0.5))
    shares = np.array([0, 0, random.uniform(0.4, 0.5)])
    predictions = Predictions(
        np.array([[0, 1], [1, 0], [0, 1]]), shares, found, random.uniform(-0.8, -0.2, len(spans))
    )
    return Passage(
        parser,
        [],
        Tokens.of([WORDS]),
        VOCABULARY.tags,
        np.array([0]),
        np.array([3]),
        predictions,
        None,
        Tally(),
    )


def readings(passage):
    """Each list of top-level trees, with its probability."""
    predictions, rules = passage.predictions, passage.parser.grammar.rules

    def rule_score(parent, labels):
        given = np.array(labels), np.arange(len(labels)), 0, len(labels)
        return rules[whole_rule_of(parent, *given)] + sum(
            rules[pair_rule_of(parent, *given, i)] for i in range(len(labels) + 1)
        )

    def pieces(start, end, with_phrases):
        if end == start + 1:
            for tag, share in zip(
                predictions.tags[start],
                [1 - predictions.shares[start], predictions.shares[start]],
                strict=True,
            ):
                if share:
                    yield f"({VOCABULARY.tags[tag]} {WORDS[start]})", tag, np.log(share)
        for _, first, last, chain, _, odds in zip(*predictions.spans, predictions.odds, strict=True):
            if with_phrases and (first, last) == (start, end):
                inner, outer = VOCABULARY.chain_labels[chain]
                for trees, score in filled(inner, start, end, False):
                    text = " ".join(trees)
                    for label in VOCABULARY.chains[chain]:
                        text = f"({label} {text})"
                    yield text, outer, score + odds

    def filled(parent, start, end, may_be_one_phrase):
        for is_cut in product([0, 1], repeat=end - start - 1):
            cuts = [start, *(start + 1 + np.flatnonzero(is_cut)), end]
            options = [
                pieces(*cuts[i : i + 2], may_be_one_phrase or any(is_cut)) for i in range(len(cuts) - 1)
            ]
            for children in product(*options):
                trees, labels, scores = zip(*children, strict=True)
                yield trees, sum(scores) + rule_score(parent, labels)

    trees, scores = zip(*filled(-1, 0, 3, True), strict=True)
    return dict(zip(trees, np.exp(scores) / np.exp(scores).sum(), strict=True))


@given(st.integers(0, 999), st.sampled_from(SETTINGS), st.sampled_from([SPANS[:3], SPANS[1:]]))
def test_the_vector_is_the_mean_over_all_trees(seed, settings, spans):
    passage, encoder = passage_of(seed, spans), TreeEncoder(**{"dim": 512} | settings)
    mean = sum(chance * encoder.transform(trees).sum(axis=0) for trees, chance in readings(passage).items())
    [exact] = composing.compose_chart(passage, encoder, np.empty((1, encoder.dim), np.float32)).as_float64()
    np.testing.assert_allclose(exact, mean, atol=1e-5 * np.abs(mean).max())


@given(st.integers(0, 999))
def test_the_parse_is_the_likeliest_whole_tree_with_the_likeliest_tags(seed):
    passage = passage_of(seed, SPANS[1:])
    chances = readings(passage)
    [best] = max((trees for trees in chances if len(trees) == 1), key=chances.get)
    tag = "A" if sum(chance for trees, chance in chances.items() if "(A c)" in trees[-1]) > 0.5 else "B"
    assert likeliest_tags(passage) == [["A", "B", tag]]
    assert str(*likeliest_trees(passage)) == best.replace("(A c)", f"({tag} c)").replace(
        "(B c)", f"({tag} c)"
    )


def test_words_that_no_phrase_covers_get_a_root():
    [tree] = likeliest_trees(passage_of(0, SPANS[:1]))
    assert (tree.labels[-1], tree.arities[-1], tree.leaves()) == ("X", 3, WORDS)
