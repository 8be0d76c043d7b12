"""How much each of the network's judgements and each production counts in the chart."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import entry, inner
from dtkspark.drp.neural.chart import N_RULES, ROOT, TOKEN, Chart, Doubles, Pieces, build_chart
from dtkspark.drp.neural.design import Predictions
from dtkspark.drp.neural.structures.base import Structure
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Ints

# Stored models depend on the next two.
_LEAST_TAG_SHARE = 0.03
_MAX_ODDS = 8.0
_N_WEIGHTS = 5


@dataclass(frozen=True)
class Grammar:
    weights: Doubles
    """Those of a phrase's log odds, log probability, probability and presence, and of a tag's log."""
    rules: NDArray[np.float32]

    @classmethod
    def unweighted(cls, structure: Structure) -> Grammar:
        """A grammar with no learned weights, which uses the network's scores unchanged."""
        return cls(np.array(structure.first_weights), np.zeros(N_RULES, np.float32))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"grammar.trust": self.weights, "grammar.rules": self.rules.astype(np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Grammar:
        weights, rules = arrays["grammar.trust"], arrays["grammar.rules"]
        if weights.shape != (_N_WEIGHTS,) or rules.shape != (N_RULES,):
            raise ValueError("its grammar has the wrong shape")
        return cls(weights.astype(np.float64), rules.astype(np.float32))

    def chart(self, predictions: Predictions, lengths: Ints, vocabulary: Vocabulary) -> Chart:
        return self.chart_and_evidence(predictions, lengths, vocabulary)[0]

    def chart_and_evidence(
        self, predictions: Predictions, lengths: Ints, vocabulary: Vocabulary
    ) -> tuple[Chart, Doubles]:
        """The evidence has a row for each piece, and a column for each of ``weights``."""
        phrases, links = vocabulary.structure.phrases(predictions, lengths)
        second_tags = np.count_nonzero(phrases.shares > _LEAST_TAG_SHARE)
        count = len(phrases.shares) + second_tags + len(phrases.odds) + np.count_nonzero(lengths)
        table, scores = np.empty((7, count), np.int64), np.empty(count)
        evidence, labels = np.zeros((count, _N_WEIGHTS)), vocabulary.chain_labels
        _list_pieces(phrases, links, lengths, labels, len(vocabulary.tags), table, evidence)
        _weigh(evidence, self.weights, scores)
        if not len(links):
            table[5:] = 0
        return build_chart(Pieces._make([*table, scores]), self.rules, vocabulary.structure.beam), evidence


@entry
def _list_pieces(
    phrases: Predictions,
    links: Ints,
    lengths: Ints,
    chain_labels: Ints,
    n_tags: int,
    table: Ints,
    evidence: Doubles,
) -> None:
    """Fill a column of ``table`` with each piece's numbers, in the order of ``Pieces``."""
    tags, shares, (rows, starts, ends, chains, probabilities), odds = phrases
    count = span = first = 0
    for row in range(len(lengths)):
        for token in range(first, first + lengths[row]):
            end, is_unsure = token + 1, shares[token] > _LEAST_TAG_SHARE
            for choice in range(1 + is_unsure):
                tag = tags[token, choice]
                label = tag if tag < n_tags else n_tags  # all unknown tags are alike
                _put(table, count, token, end, TOKEN - tag, label, label, end, end)
                if is_unsure:
                    evidence[count, 4] = math.log(shares[token] if choice else 1 - shares[token])
                count += 1
            while span < len(odds) and rows[span] == row and first + ends[span] == end:
                chain, head, governor = chains[span], first, first
                if len(links):
                    governor, head = first + links[span, 0], first + links[span, 1]
                lowest, top = chain_labels[chain, 0], chain_labels[chain, 1]
                _put(table, count, first + starts[span], end, chain, lowest, top, head, governor)
                evidence[count, 0] = odds[span] if odds[span] < _MAX_ODDS else _MAX_ODDS
                evidence[count, 1] = math.log(probabilities[span])
                evidence[count, 2], evidence[count, 3] = probabilities[span], 1.0
                count, span = count + 1, span + 1
        if lengths[row]:
            _put(table, count, first, first + lengths[row], ROOT, -1, -1, first, first)
            count, first = count + 1, first + lengths[row]


@inner(forceinline=True)
def _put(
    table: Ints, piece: int, start: int, end: int, kind: int, lowest: int, top: int, head: int, governor: int
) -> None:
    table[0, piece], table[1, piece], table[2, piece] = start, end, kind
    table[3, piece], table[4, piece], table[5, piece], table[6, piece] = lowest, top, head, governor


@entry
def _weigh(evidence: Doubles, weights: Doubles, scores: Doubles) -> None:
    """``evidence @ weights``, summed in one order whatever the batch."""
    for piece in range(len(scores)):
        score = 0.0
        for i in range(_N_WEIGHTS):
            score += weights[i] * evidence[piece, i]
        scores[piece] = score
