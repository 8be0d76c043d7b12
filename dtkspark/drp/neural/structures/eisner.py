"""From a dependency network's likely arcs to the phrases that they can form.

The network judges each word's head alone, so its arcs may cross, form cycles or give two roots. Eisner's
algorithm finds the best tree without those faults. A second pass, from the root down, lists each phrase of
any tree that is nearly as good. In both, a *half* is a word with all that it governs on one side of it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import inner, njit
from dtkspark.drp.neural.batches import spread
from dtkspark.drp.neural.chart import Doubles
from dtkspark.drp.neural.design import Predictions
from dtkspark.drp.spans import Ints, Spans

Scores = NDArray[np.float32]
# Stored models depend on these.
_BEAM = 3.3
_SPARE_PROBABILITY = 0.002
_PHRASES_PER_WORD = 8
_STEPS_PER_NAT = 64
"""Scores are whole numbers, so that a tree's sum is the same in any order."""


class _Arcs(NamedTuple):
    """Those of one sentence. Head h has the ones from ``firsts[h]`` up to ``firsts[h + 1]``, in order."""

    firsts: Ints
    dependents: Ints
    scores: Scores


class _Phrases(NamedTuple):
    """The columns of ``Spans``, and more of each one's arc."""

    rows: Ints
    starts: Ints
    ends: Ints
    chains: Ints
    probabilities: Doubles
    odds: Doubles
    governors: Ints
    heads: Ints


def phrases_of_arcs(
    predictions: Predictions, lengths: Ints, spare: tuple[int, int]
) -> tuple[Predictions, Ints]:
    """The likely spans, and beside each the head and the dependent of the arc that it hangs by.

    A phrase has its arc's label, probability and odds. ``spare`` are the two spare chains of ``Arcs``.
    """
    found = _phrases(predictions.spans, predictions.odds, lengths)
    lacks_tree = np.bincount(found.rows, minlength=len(lengths)) < lengths
    if lacks_tree.any():
        own = lacks_tree[predictions.spans.rows]
        more = _with_spare_arcs(
            predictions.spans.take(own), predictions.odds[own], lengths * lacks_tree, spare
        )
        found = _Phrases._make(map(np.concatenate, zip(found, _phrases(*more, lengths), strict=True)))
    side = lengths.max(initial=0) + 1
    order = np.argsort(
        ((found.rows * side + found.ends) * side - found.starts) * side + found.heads, kind="stable"
    )
    *spans, odds, governors, heads = _Phrases._make(np.asarray(column)[order] for column in found)
    return predictions._replace(spans=Spans._make(spans), odds=odds), np.column_stack([governors, heads])


def _phrases(arcs: Spans, odds: Doubles, lengths: Ints) -> _Phrases:
    """A sentence whose arcs make no tree has none."""
    heads = (np.cumsum(lengths + 1) - lengths - 1)[arcs.rows] + arcs.starts
    order = np.argsort(heads * (lengths.max(initial=0) + 1) + arcs.ends, kind="stable")
    firsts = np.append(0, np.cumsum(np.bincount(heads, minlength=(lengths + 1).sum())))
    scores = np.rint(_STEPS_PER_NAT * np.log(arcs.probabilities[order])).astype(np.float32)
    used, starts, ends = _list_phrases(_Arcs(firsts, arcs.ends[order], scores), lengths, _BEAM).T
    rows, governors, words, chains, probabilities = arcs.take(order[used])
    return _Phrases(rows, starts, ends, chains, probabilities, odds[order[used]], governors, words)


def _with_spare_arcs(
    arcs: Spans, odds: Doubles, lengths: Ints, spare: tuple[int, int]
) -> tuple[Spans, Doubles]:
    """Any word may be the root, or hang by a neighbour, so that every sentence has a tree."""
    (root, other), (rows, places) = spare, spread(lengths)
    tokens = (np.cumsum(lengths) - lengths)[arcs.rows] + arcs.ends - 1
    labels, rising = np.full(len(rows), other), np.argsort(arcs.probabilities, kind="stable")
    rising = rising[arcs.starts[rising] > 0]
    labels[tokens[rising]] = arcs.chains[rising]  # the last, which is the likeliest, stays
    heads = np.column_stack([np.zeros_like(places), places, places + 2])
    is_open = np.column_stack([places >= 0, places > 0, places + 1 < lengths[rows]])
    is_open[tokens[arcs.starts == 0], 0] = False
    for column, step in ((1, -1), (2, 1)):
        is_open[tokens[arcs.starts == arcs.ends + step], column] = False
    words, kinds = np.nonzero(is_open)
    probabilities = np.full(len(words), _SPARE_PROBABILITY)
    added = (
        rows[words],
        heads[words, kinds],
        places[words] + 1,
        np.where(kinds, labels[words], root),
        probabilities,
    )
    joined = Spans._make(map(np.concatenate, zip(arcs, added, strict=True)))
    return joined, np.append(odds, np.log(probabilities))


@njit(cache=True, nogil=True)
def _list_phrases(arcs: _Arcs, lengths: Ints, nats: float) -> Ints:
    """The arc, start and end of each phrase."""
    size = (lengths.max() + 1 if len(lengths) else 1) ** 2
    inside, outside = np.empty(size, np.float32), np.empty(size, np.float32)
    joined, found = (
        np.empty(len(arcs.scores), np.float32),
        np.empty((_PHRASES_PER_WORD * lengths.sum(), 3), np.int64),
    )
    leftwards, count, place = np.empty((len(joined) + 1, 2), np.int64), 0, 0
    for length in lengths:
        own, side = _Arcs(arcs.firsts[place : place + length + 2], arcs.dependents, arcs.scores), length + 1
        place += side
        if own.firsts[0] == own.firsts[1]:  # no word may be the root
            continue
        best, rest = inside[: side * side].reshape(side, side), outside[: side * side].reshape(side, side)
        _best_halves(own, best, joined, leftwards)
        beam, added = int(nats * _STEPS_PER_NAT), -1 if best[0, length] > -np.inf else 0
        while added < 0:  # the cost stays linear even where the network knows nothing
            added = _walk_down(
                own, best, joined, rest, beam, found[count : count + _PHRASES_PER_WORD * length]
            )
            beam //= 3
        count += added
    return found[:count]


@inner()
def _best_halves(arcs: _Arcs, best: Scores, joined: Scores, leftwards: Ints) -> None:
    """``best[h, e]`` scores h's half that reaches e. ``joined`` scores an arc with the halves under it.

    It goes by the left end, from the last word back. ``leftwards`` is room for the arcs that point left.
    """
    last, n_leftwards = len(best) - 1, 0
    for head in range(last + 1):
        for end in range(last + 1):
            best[head, end] = -np.inf
        best[head, head] = 0
        for arc in range(arcs.firsts[head], arcs.firsts[head + 1]):
            joined[arc] = -np.inf
            leftwards[n_leftwards, 0], leftwards[n_leftwards, 1] = arc, head
            n_leftwards += arcs.dependents[arc] < head
    first = n_leftwards
    for left in range(last, -1, -1):
        _reach_right(arcs, best, joined, left)
        while first > 0 and leftwards[first - 1, 1] > left:
            first -= 1
        if left:
            _reach_left(arcs, best, joined, left, leftwards[first:n_leftwards])


@inner(forceinline=True)
def _reach_right(arcs: _Arcs, best: Scores, joined: Scores, head: int) -> None:
    """All of a word's right halves."""
    for arc in range(arcs.firsts[head], arcs.firsts[head + 1]):
        word = arcs.dependents[arc]
        if word > head:
            score = joined[arc] = _best_cut(best, head, word) + arcs.scores[arc]
            # Position 0 has only the half that is the whole sentence, so it takes one dependent.
            for end in range(np.uintp(word if head else len(best) - 1), np.uintp(len(best))):
                best[head, end] = max(best[head, end], score + best[word, end])


@inner(forceinline=True)
def _reach_left(arcs: _Arcs, best: Scores, joined: Scores, end: int, leftwards: Ints) -> None:
    """All the left halves that reach ``end``."""
    for place in range(len(leftwards)):
        arc, head = np.uintp(leftwards[place, 0]), np.uintp(leftwards[place, 1])
        word = arcs.dependents[arc]
        if word == end:
            joined[arc] = _best_cut(best, end, np.intp(head)) + arcs.scores[arc]
        best[head, end] = max(best[head, end], joined[arc] + best[np.uintp(word), end])


@inner(forceinline=True)
def _best_cut(best: Scores, left: int, right: int) -> np.float32:
    """The best score of two words' halves that fill the stretch between them."""
    top = np.float32(-np.inf)
    for cut in range(left, right):
        top = max(top, best[left, np.uintp(cut)] + best[right, np.uintp(cut + 1)])
    return top


@inner()
def _walk_down(arcs: _Arcs, best: Scores, joined: Scores, rest: Scores, beam: int, found: Ints) -> int:
    """How many phrases are in a tree within ``beam`` of the best, or -1 if ``found`` is too small.

    ``rest[h, e]`` is the best score of all but that half. With no beam only one tree is listed.
    """
    last, count = len(best) - 1, 0
    for head in range(last + 1):
        for end in range(last + 1):
            rest[head, end] = -np.inf
    rest[0, last], least = 0, best[0, last] - beam
    for width in range(last, 0, -1):
        for head in range(last + 1):
            for step in (-1, 1):
                end, before = head + step * width, count
                if not 0 < end <= last or rest[head, end] == -np.inf:
                    continue
                for arc in range(arcs.firsts[head], arcs.firsts[head + 1]):
                    word = arcs.dependents[arc]
                    if not 0 < step * (word - head) <= width:
                        continue
                    around = rest[head, end] + best[word, end]
                    if around + joined[arc] < least:
                        continue
                    for cut in range(head, word, step):
                        near = cut + step
                        total = around + arcs.scores[arc] + best[head, cut] + best[word, near]
                        if total < least or (beam == 0 and count > before):
                            continue
                        for word_of_half, reach in ((head, cut), (word, near), (word, end)):
                            others = total - best[word_of_half, reach]
                            rest[word_of_half, reach] = max(rest[word_of_half, reach], others)
                        if count == len(found):
                            return -1
                        found[count, 0], found[count, 1] = arc, min(near, end) - 1
                        found[count, 2] = max(near, end)
                        count += 1
    return count
