"""How much each of the network's judgements and each production counts in the chart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.drp.neural.arcs import phrases_of_arcs
from dtkspark.drp.neural.chart import N_RULES, ROOT, TOKEN, Chart, Doubles, Pieces, build_chart
from dtkspark.drp.neural.design import Guesses
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Ints

# Stored models depend on the next two.
_LEAST_TAG_SHARE = 0.03
_MAX_ODDS = 8.0
_FIRST_TRUST = 1.0, 0.0, 0.0, 0.0, 1.0
_FIRST_TRUST_IN_ARCS = 0.0, 1.0, 0.0, 0.0, 1.0
"""A word's arcs are rivals for one place, so their probabilities count, and not their odds."""


@dataclass(frozen=True)
class Grammar:
    trust: Doubles
    """The weights of a phrase's log odds, log probability, probability and presence, and of a tag's log."""
    rules: NDArray[np.float32]

    @classmethod
    def plain(cls, of_arcs: bool = False) -> Grammar:
        """It takes the network at its word."""
        return cls(np.array(_FIRST_TRUST_IN_ARCS if of_arcs else _FIRST_TRUST), np.zeros(N_RULES, np.float32))

    def arrays(self) -> dict[str, np.ndarray]:
        return {"grammar.trust": self.trust, "grammar.rules": self.rules.astype(np.float16)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Grammar:
        trust, rules = arrays["grammar.trust"], arrays["grammar.rules"]
        if trust.shape != (len(_FIRST_TRUST),) or rules.shape != (N_RULES,):
            raise ValueError("its grammar has the wrong shape")
        return cls(trust.astype(np.float64), rules.astype(np.float32))

    def chart(self, guesses: Guesses, lengths: Ints, vocabulary: Vocabulary) -> Chart:
        return self.chart_and_evidence(guesses, lengths, vocabulary)[0]

    def chart_and_evidence(
        self, guesses: Guesses, lengths: Ints, vocabulary: Vocabulary
    ) -> tuple[Chart, Doubles]:
        """The evidence has a row for each piece, and a column for each of ``trust``."""
        links = np.zeros((0, 2), np.int64)
        if vocabulary.spare_arcs:
            guesses, links = phrases_of_arcs(guesses, lengths, vocabulary.spare_arcs)
        pieces, evidence = _pieces(
            guesses, links, lengths, vocabulary.chain_labels, len(vocabulary.tags), self.trust
        )
        return build_chart(pieces, self.rules), evidence


@njit(cache=True, nogil=True)
def _pieces(
    guesses: Guesses, links: Ints, lengths: Ints, chain_labels: Ints, n_tags: int, trust: Doubles
) -> tuple[Pieces, Doubles]:
    """``links`` has each span's governor and head, and is empty for constituents."""
    tags, shares, spans, odds = guesses
    most = 2 * len(shares) + len(odds) + len(lengths)
    table, evidence = np.empty((7, most), np.int64), np.zeros((most, len(trust)))
    count = span = first = 0
    for row, length in enumerate(lengths):
        for token in range(first, first + length):
            end = token + 1
            for choice in range(2 if shares[token] > _LEAST_TAG_SHARE else 1):
                label = min(tags[token, choice], n_tags)  # all unknown tags are alike
                _put(table, count, (token, end, TOKEN - tags[token, choice], label, label, end, end))
                if shares[token] > _LEAST_TAG_SHARE:
                    evidence[count, 4] = np.log(shares[token] if choice else 1 - shares[token])
                count += 1
            while span < len(odds) and spans.rows[span] == row and first + spans.ends[span] == end:
                start, chain = first + spans.starts[span], spans.chains[span]
                lowest, top = chain_labels[chain, 0], chain_labels[chain, 1]
                governor, head = (links[span, 0], links[span, 1]) if len(links) else (0, 0)
                _put(table, count, (start, end, chain, lowest, top, first + head, first + governor))
                probability = spans.probabilities[span]
                evidence[count, 0], evidence[count, 1] = min(odds[span], _MAX_ODDS), np.log(probability)
                evidence[count, 2], evidence[count, 3] = probability, 1.0
                count, span = count + 1, span + 1
        if length:
            _put(table, count, (first, first + length, ROOT, -1, -1, first, first))
            count, first = count + 1, first + length
    if not len(links):
        table[5:] = 0
    scores = np.zeros(count)
    for piece in range(count):
        for i in range(len(trust)):
            scores[piece] += trust[i] * evidence[piece, i]
    starts, ends, kinds = table[0, :count], table[1, :count], table[2, :count]
    inner, outer, heads, governors = table[3, :count], table[4, :count], table[5, :count], table[6, :count]
    return Pieces(starts, ends, kinds, inner, outer, heads, governors, scores), evidence[:count]


@njit(cache=True, inline="always")
def _put(table: Ints, column: int, values: tuple[int, ...]) -> None:
    for i, value in enumerate(values):
        table[i, column] = value
