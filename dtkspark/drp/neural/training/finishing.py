"""From a trained network to a whole parser: its grammar is learned from its mistakes on the treebank."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dtkspark.algebra.compiled import njit
from dtkspark.drp.neural.batches import Numbered
from dtkspark.drp.neural.chart import (
    N_RULES,
    TOKEN,
    Chart,
    Doubles,
    marginals_of,
    pair_rule,
    shares_with,
    whole_rule,
)
from dtkspark.drp.neural.design import FIRST_TAG, UNKNOWN, Predictions
from dtkspark.drp.neural.grammar import Grammar
from dtkspark.drp.neural.parser import Parser, quantized
from dtkspark.drp.neural.training.shards import Shard
from dtkspark.drp.neural.vocabulary import WORD_COLUMNS, Vocabulary
from dtkspark.drp.spans import Ints
from dtkspark.syntax.sentence import Sentence

_HIDDEN_WORDS = 0.4
"""The network has seen these trees. With some words hidden, it errs about as it does on new text."""
_SENTENCES_PER_STEP = 200
_PASSES = 2
_BONUS = 8.0
_RATES = 0.03, 0.15  # of the weights, and of the rules
_RULE_CAUTION = 4.0

_Exercise = tuple[Predictions, Ints, Ints]
"""Predictions, the sentences' lengths, and the ``_codes`` of their gold pieces."""


def finished_parser(
    vocabulary: Vocabulary, sizes: Mapping[str, int], weights: dict[str, np.ndarray], trees: Shard,
    held_out: Sequence[Sentence], seed: int,
) -> Parser:  # fmt: skip
    parser = Parser(vocabulary, dict(sizes), quantized(weights), Grammar.unweighted(vocabulary.structure))
    random = np.random.default_rng(seed)
    order = random.permutation(np.flatnonzero(trees.tokens.lengths))
    batches = np.array_split(order, -(-len(order) // _SENTENCES_PER_STEP))
    grammar = _learn([_exercise(parser, trees, items, random) for items in batches], vocabulary)
    return replace(parser, grammar=grammar, familiarity=parser.familiarity_of(held_out))


def _exercise(parser: Parser, trees: Shard, items: Ints, random: np.random.Generator) -> _Exercise:
    rows, lengths = trees.tokens.rows(items)[2], trees.tokens.lengths[items]
    tokens, (owners, _, spans) = np.arange(len(rows)), trees.spans.rows(items)
    shifts = (np.cumsum(lengths) - lengths)[owners]
    gold = (
        _codes(tokens, tokens + 1, TOKEN - (rows[:, 0] - FIRST_TAG)),
        _codes(shifts + spans[:, 0], shifts + spans[:, 1], spans[:, 2]),
    )
    rows[:, 0] = rows[random.random(len(rows)) < _HIDDEN_WORDS, WORD_COLUMNS] = UNKNOWN
    return parser.predict(Numbered(rows, tokens, lengths)), lengths, np.concatenate(gold)


def _learn(exercises: list[_Exercise], vocabulary: Vocabulary) -> Grammar:
    """AdaGrad on the likelihood of the chart's trees that are nearest to gold, which it may lack."""
    structure = vocabulary.structure
    grammar = Grammar.unweighted(structure)
    squares = np.ones(len(grammar.weights)), np.full(N_RULES, _RULE_CAUTION)
    for predictions, lengths, gold in exercises * _PASSES:
        chart, evidence = grammar.chart_and_evidence(predictions, lengths, vocabulary)
        pieces = chart.pieces
        starts, ends = structure.pairs_in(pieces)
        wanted = shares_with(chart, _BONUS * (np.isin(_codes(starts, ends, pieces.kinds), gold) - 0.5))
        marginals, wanted_marginals = marginals_of(chart, chart.shares), marginals_of(chart, wanted)
        n_hyperedges = np.diff(chart.first_hyperedges)
        of_hyperedges = (
            np.repeat(wanted_marginals, n_hyperedges) * wanted
            - np.repeat(marginals, n_hyperedges) * chart.shares
        )
        gradients = (wanted_marginals - marginals) @ evidence, _rule_gradient(chart, of_hyperedges)
        for values, gradient, square, rate in zip(
            (grammar.weights, grammar.rules), gradients, squares, _RATES, strict=True
        ):
            square += gradient**2
            values += rate * gradient / np.sqrt(square)
    grammar = Grammar(structure.softening * grammar.weights, structure.softening * grammar.rules)
    return Grammar.from_arrays(grammar.arrays())


def _codes(starts: np.ndarray, ends: np.ndarray, kinds: np.ndarray) -> Ints:
    return (starts << 40) + (ends << 16) + kinds


@njit(cache=True, nogil=True)
def _rule_gradient(chart: Chart, of_hyperedges: Doubles) -> Doubles:
    gradient, outer = np.zeros(N_RULES), chart.pieces.outer
    for piece, parent in enumerate(chart.pieces.inner):
        for hyperedge in range(chart.first_hyperedges[piece], chart.first_hyperedges[piece + 1]):
            first, end = chart.bounds[hyperedge]
            gradient[whole_rule(parent, outer, chart.children, first, end)] += of_hyperedges[hyperedge]
            for place in range(first, end + 1):
                gradient[pair_rule(parent, outer, chart.children, first, end, place)] += of_hyperedges[
                    hyperedge
                ]
    return gradient
