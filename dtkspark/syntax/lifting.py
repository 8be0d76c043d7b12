"""Lift the crossing arcs of a dependency parse, so that its tree keeps the words in order.

An arc crosses if its head does not dominate every word that it spans. The shortest such arc, or of equal ones
that of the earliest word, moves up to the nearest ancestor at which it does not. Then the next is chosen.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dtkspark.errors import RecordError
from dtkspark.messages import limits


def lift_crossing_arcs(heads: Sequence[int], preorder: Sequence[int]) -> list[int]:
    """``heads[0]`` stands for the root's head. ``preorder`` has each word before those that it dominates."""
    parse = _Parse(heads, preorder)
    crossing = parse.crossing()
    if len(crossing) > limits.MAX_CROSSING_ARCS:
        raise RecordError(
            f"{len(crossing):,} crossing arcs are more than the limit of {limits.MAX_CROSSING_ARCS:,}; "
            "check the heads, and give one sentence a record"
        )
    while len(crossing):
        parse.lift(crossing[np.abs(parse.heads[crossing] - crossing).argmin()])
        crossing = parse.crossing()
    return parse.heads.tolist()


class _Parse:
    """A word dominates the ``sizes[word]`` words whose places start at its own.

    Its reach, from ``firsts[word]`` to ``lasts[word]``, is the unbroken stretch of those around it. An arc
    crosses just when it leaves its head's reach.
    """

    def __init__(self, heads: Sequence[int], preorder: Sequence[int]) -> None:
        places, sizes = [0] * len(heads), [1] * len(heads)
        firsts, lasts = list(range(len(heads))), list(range(len(heads)))
        for place, word in enumerate(preorder):
            places[word] = place
        for word in reversed(preorder):
            below = range(places[word], places[word] + sizes[word])
            while firsts[word] > 0 and places[firsts[word] - 1] in below:
                firsts[word] = firsts[firsts[word] - 1]
            while lasts[word] + 1 < len(heads) and places[lasts[word] + 1] in below:
                lasts[word] = lasts[lasts[word] + 1]
            if word:
                sizes[heads[word]] += sizes[word]
        self.heads, self.places, self.sizes = np.array(heads), np.array(places), np.array(sizes)
        self.firsts, self.lasts, self.words = np.array(firsts), np.array(lasts), np.arange(len(heads))

    def crossing(self) -> np.ndarray:
        return np.flatnonzero((self.words < self.firsts[self.heads]) | (self.words > self.lasts[self.heads]))

    def lift(self, word: int) -> None:
        places, place, size = self.places, self.places[word], self.sizes[word]
        ancestors = np.flatnonzero((places < place) & (places + self.sizes > place))
        reaches = (self.firsts[ancestors] <= word) & (self.lasts[ancestors] >= word)
        self.heads[word] = head = ancestors[reaches][places[ancestors[reaches]].argmax()]
        # The ancestors that were passed lose the word's subtree, so their reach ends at its nearest word.
        passed = ancestors[places[ancestors] > places[head]]
        moved = np.flatnonzero((places >= place) & (places < place + size))
        fences = np.concatenate([[-1], moved, [len(places)]])
        after = fences.searchsorted(passed)
        self.firsts[passed] = np.maximum(self.firsts[passed], fences[after - 1] + 1)
        self.lasts[passed] = np.minimum(self.lasts[passed], fences[after] - 1)
        self.sizes[passed] -= size
        # The subtree takes the places just after its new head.
        start = places[head] + 1
        places += size * ((places >= start) & (places < place))
        places[moved] -= place - start
