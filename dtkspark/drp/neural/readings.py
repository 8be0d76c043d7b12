"""A network's chart as the packed forest that ``search`` matches."""

from __future__ import annotations

import numpy as np

from dtkspark.algebra.space import LABEL_ROLE, WORD_ROLE
from dtkspark.drp.neural.chart import ROOT, TOKEN
from dtkspark.drp.neural.decoding import label_columns
from dtkspark.drp.neural.parser import Passage
from dtkspark.drp.readings import Hyperedges, Readings

_ROUNDING = 1e-9


def readings_of(passage: Passage) -> Readings:
    chart, numbers, words = passage.chart, passage.tokens.numbers, passage.tokens.words
    kinds, is_token = chart.pieces.kinds, chart.pieces.kinds <= TOKEN
    names, firsts, heights = label_columns(passage, kinds)
    lowest, pieces = np.cumsum(heights) - heights, np.repeat(np.arange(len(kinds)), heights)
    levels = np.arange(len(pieces)) - lowest[pieces]
    labels = firsts[pieces] + levels
    labels[lowest[is_token]] = len(names) + numbers[chart.pieces.starts[is_token]]
    symbols = [(LABEL_ROLE, name) for name in names]
    symbols += [(WORD_ROLE, word) for word in words]

    owners, sizes = (
        np.repeat(np.arange(len(kinds)), np.diff(chart.first_hyperedges)),
        np.diff(chart.bounds)[:, 0],
    )
    # A root is a node only where no one phrase covers the sentence.
    shares = np.where((kinds[owners] == ROOT) & (sizes == 1), 0.0, chart.shares)
    present = np.where(kinds == ROOT, np.bincount(owners, shares, len(kinds)), 1.0)
    children = (lowest + heights - 1)[chart.children[: chart.bounds.max(initial=0)]]
    upper = np.flatnonzero(levels)
    edges = Hyperedges(
        np.append(lowest[owners], upper),
        np.append(chart.bounds[:, 0], len(children) + np.arange(len(upper))),
        np.append(sizes, np.ones_like(upper)),
        np.append(shares / np.maximum(present[owners], _ROUNDING), np.ones(len(upper))),
        np.append(children, upper - 1),
    )
    starts, ends = chart.pieces.starts[pieces], chart.pieces.ends[pieces]
    marginals, bounds = (passage.marginals * present)[pieces], np.append(0, np.cumsum(passage.lengths))
    return Readings(symbols, labels, marginals, starts, ends, edges, passage.words, bounds)
