"""The sentences of a batch in which a fragment or a Tregex pattern matches, and the words that it covers."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

import numpy as np

from dtkspark.drp.readings import Readings
from dtkspark.encoders.forest import FlatTrees
from dtkspark.features.matching import Matcher
from dtkspark.features.patterns import Pattern
from dtkspark.syntax.tree import WORD
from dtkspark.text.spelling import BRACKETS
from dtkspark.tregex.query import Tregex

MIN_PROBABILITY = 0.4
OPEN, CLOSE = "«", "»"
_ROUNDING = 1e-6


class Span(NamedTuple):
    """A match covers its sentence's words from ``first`` up to ``end``."""

    first: int
    end: int
    probability: float


class Hit(NamedTuple):
    row: int
    probability: float
    words: list[str]
    spans: list[Span]
    """One for each match, from the left."""

    @property
    def match(self) -> str:
        """The words of the likeliest match, or of the first of several."""
        first, end, _ = max(self.spans, key=attrgetter("probability"))
        return " ".join(BRACKETS.get(word, word) for word in self.words[first:end])

    @property
    def marked(self) -> str:
        """Matches that overlap share one pair of marks."""
        merged: list[tuple[int, int]] = []
        for first, end, _ in self.spans:
            if merged and first < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            elif first < end:
                merged.append((first, end))
        words = list(map(BRACKETS.get, self.words, self.words))
        for first, end in merged:
            words[first] = OPEN + words[first]
            words[end - 1] += CLOSE
        return " ".join(words)


def tregex_hits(trees: FlatTrees, pattern: Tregex) -> Iterator[Hit]:
    found, bounds = pattern.matcher.find(trees), np.append(0, trees.ends)
    matches = zip(found.trees.tolist(), found.starts.tolist(), found.ends.tolist(), strict=True)
    for row, own in groupby(matches, itemgetter(0)):
        nodes = slice(bounds[row], bounds[row + 1])
        words = [trees.labels[each] for each in trees.numbers[nodes][trees.arities[nodes] == WORD].tolist()]
        yield Hit(row, 1.0, words, [Span(first, end, 1.0) for _, first, end in own])


def hits_in(readings: Readings, pattern: Pattern, least: float) -> Iterator[Hit]:
    """The sentences in which the fragment is at least so likely.

    Matches that start together are mostly rival readings, so their chances add, and the best gives the end.
    A sum well over 1 shows that there are more, one inside another.
    """
    matches, bounds = Matcher(readings).find(pattern), readings.bounds
    chances = np.minimum(matches.expected, 1)
    order = np.lexsort((-matches.ends, -chances, matches.starts))
    starts, bests, places = np.unique(matches.starts[order], return_index=True, return_inverse=True)
    sums, ends = np.bincount(places, chances[order]), matches.ends[order]
    rows = np.minimum(np.searchsorted(bounds, starts, "right"), len(bounds) - 1) - 1
    absent = np.ones(len(bounds) - 1)
    np.multiply.at(absent, rows, 1 - np.minimum(sums, 1))
    probabilities, shown = (1 - absent).round(6), max(least, MIN_PROBABILITY) - _ROUNDING
    kept = np.flatnonzero(probabilities[rows] >= max(least, _ROUNDING))
    columns = (each[kept].tolist() for each in (rows, starts, bests, sums))
    for row, group in groupby(zip(*columns, strict=True), itemgetter(0)):
        first, own = int(bounds[row]), list(group)
        least_shown = min(shown, max(each[3] for each in own))
        spans = [
            Span(start - first, int(ends[best + inner]) - first, round(min(total - inner, 1.0), 6))
            for _, start, best, total in own
            if total >= least_shown
            for inner in range(max(int(total + 1 - shown), 1))
        ]
        yield Hit(row, float(probabilities[row]), readings.words[first : bounds[row + 1]], spans)
