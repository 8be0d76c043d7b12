"""The likely trees of each sentence, packed into one chart.

The network judges each tag and phrase alone. Here they are made to agree: a tree's score is the sum of its
pieces' scores and of a learned weight for each production, and its probability follows from that.
A *piece* is a token with one tag, or a span with one chain. A *hyperedge* is a piece's list of children.
In a dependency tree a piece also has a head word, and takes only the children which that word governs.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import entry, inner, njit
from dtkspark.drp.spans import Ints

Doubles = NDArray[np.float64]
# Stored models depend on these.
N_RULES = 2**17
"""Productions and pairs of neighbouring children are hashed into this many weights."""
_MOST_HYPEREDGES = 10
_EDGE = 1 << 20  # stands before a first child and after a last


class Pieces(NamedTuple):
    """By sentence, then by end, then by length. A sentence's last piece is a root that holds its tree."""

    starts: Ints
    ends: Ints
    """Positions count from the batch's first token. A token has ``starts == ends - 1``."""
    kinds: Ints
    """A chain's number, ``ROOT``, or ``TOKEN - tag``."""
    inner: Ints
    outer: Ints
    """Numbers for the label that its children see, and the one that its parent sees."""
    heads: Ints
    governors: Ints
    """A child's governor is its parent's head. Both are the position after a word, or 0 in constituents."""
    scores: Doubles


ROOT, TOKEN = -1, -2


class Chart(NamedTuple):
    pieces: Pieces
    first_hyperedges: Ints
    """Piece i has the hyperedges from ``first_hyperedges[i]`` up to ``first_hyperedges[i + 1]``."""
    bounds: Ints
    """Hyperedge j has ``children[bounds[j, 0]:bounds[j, 1]]``, from left to right."""
    children: Ints
    rule_scores: Doubles
    shares: Doubles
    """The probability of each hyperedge, given its piece."""


class _Search(NamedTuple):
    best: Doubles
    path: Ints
    losses: Doubles
    cuts: Ints
    """Where each tiling of the current span starts among the children."""
    beam: float


def build_chart(pieces: Pieces, rules: NDArray[np.float32], beam: float) -> Chart:
    """Each span gets the hyperedges that score within the beam of its best."""
    count, n_positions = len(pieces.ends), int(pieces.ends.max(initial=0)) + 2
    most_hyperedges = _MOST_HYPEREDGES * np.count_nonzero(pieces.kinds > TOKEN)
    ending = np.append(0, np.cumsum(np.bincount(pieces.ends, minlength=n_positions - 1)))
    first_hyperedges, bounds = np.zeros(count + 1, np.int64), np.empty((most_hyperedges, 2), np.int64)
    rule_scores, shares = np.empty((2, most_hyperedges))
    best, losses = np.empty((2, n_positions))
    search = _Search(
        best, np.empty(n_positions, np.int64), losses, np.zeros(_MOST_HYPEREDGES + 2, np.int64), beam
    )
    chart = Chart(pieces, first_hyperedges, bounds, np.empty(8 * count, np.int64), rule_scores, shares)
    while not _fill(chart, rules, ending, pieces.scores.copy(), search):
        chart = chart._replace(children=np.empty(4 * len(chart.children), np.int64))
    used = slice(first_hyperedges[-1])
    return chart._replace(bounds=bounds[used], rule_scores=rule_scores[used], shares=shares[used])


@entry
def _fill(chart: Chart, rules: NDArray[np.float32], ending: Ints, inside: Doubles, search: _Search) -> bool:
    """False if the chart has too little room for children. ``ending[i]`` is the first piece to end at i."""
    pieces, first_hyperedges, bounds, children, rule_scores, shares = chart
    starts, ends, kinds, inner, outer, heads, _, _ = pieces
    best, path, losses, cuts, _ = search
    n_tilings = cuts[0] = 0
    for piece in range(len(starts)):
        hyperedge = first_hyperedges[piece]
        if kinds[piece] > TOKEN:
            # The chains of one span have the same tilings.
            is_new = starts[piece - 1] != starts[piece] or heads[piece - 1] != heads[piece]
            if is_new or kinds[piece] == ROOT or kinds[piece - 1] <= TOKEN:
                cuts[0], beam = cuts[n_tilings], search.beam
                if cuts[0] + (_MOST_HYPEREDGES + 1) * (ends[piece] - starts[piece]) > len(children):
                    return False
                _best_tilings(pieces, inside, ending, piece, best)
                while True:
                    n_tilings = _tilings(
                        pieces, inside, ending, piece, best, beam, path, losses, children, cuts
                    )
                    if n_tilings <= _MOST_HYPEREDGES or beam < 0.1:
                        break
                    beam *= 0.5
                n_tilings -= n_tilings > _MOST_HYPEREDGES
            for tiling in range(n_tilings):
                first, end = bounds[hyperedge, 0], bounds[hyperedge, 1] = cuts[tiling], cuts[tiling + 1]
                score = rules[whole_rule(inner[piece], outer, children, first, end)]
                for place in range(first, end + 1):
                    score += rules[pair_rule(inner[piece], outer, children, first, end, place)]
                rule_scores[hyperedge], hyperedge = score, hyperedge + 1
            inside[piece] += _weigh_hyperedges(
                first_hyperedges[piece], hyperedge, bounds, children, rule_scores, inside, shares
            )
        first_hyperedges[piece + 1] = hyperedge
    return True


@inner(forceinline=True)
def _best_tilings(pieces: Pieces, inside: Doubles, ending: Ints, parent: int, best: Doubles) -> None:
    """The best score of children from the parent's start up to each position."""
    start, end = pieces.starts[parent], pieces.ends[parent]
    best[start] = 0.0
    for position in range(start + 1, end + 1):
        top = -np.inf
        for piece in range(ending[position], ending[position + 1]):
            if piece >= parent or pieces.starts[piece] < start:
                break
            score = best[pieces.starts[piece]] + inside[piece]
            if score > top and pieces.governors[piece] == pieces.heads[parent]:
                top = score
        best[position] = top


@inner(forceinline=True)
def _tilings(
    pieces: Pieces, inside: Doubles, ending: Ints, parent: int, best: Doubles, beam: float,
    path: Ints, losses: Doubles, children: Ints, cuts: Ints,
) -> int:  # fmt: skip
    """List the ways to fill the parent, depth first from its end. It stops at one too many."""
    start, depth, found = pieces.starts[parent], 0, 0
    path[0], losses[0] = ending[pieces.ends[parent]] - 1, 0.0
    while depth >= 0:
        position = pieces.starts[path[depth - 1]] if depth else pieces.ends[parent]
        path[depth] += 1
        piece = path[depth]
        if piece >= ending[position + 1] or piece >= parent or pieces.starts[piece] < start:
            depth -= 1
            continue
        loss = losses[depth] + (best[position] - (best[pieces.starts[piece]] + inside[piece]))
        if loss > beam or pieces.governors[piece] != pieces.heads[parent]:
            continue
        if pieces.starts[piece] > start:
            depth += 1
            path[depth], losses[depth] = ending[pieces.starts[piece]] - 1, loss
            continue
        for i in range(depth + 1):
            children[cuts[found] + i] = path[depth - i]
        cuts[found + 1] = cuts[found] + depth + 1
        found += 1
        if found > _MOST_HYPEREDGES:
            break
    return found


@inner(forceinline=True)
def _weigh_hyperedges(
    first: int, end: int, bounds: Ints, children: Ints, rule_scores: Doubles, inside: Doubles, shares: Doubles
) -> float:
    """Fill in the shares of one piece's hyperedges. Gives the logarithm of their summed weights."""
    top, total = -np.inf, 0.0
    for hyperedge in range(first, end):
        score = rule_scores[hyperedge]
        for place in range(bounds[hyperedge, 0], bounds[hyperedge, 1]):
            score += inside[children[place]]
        shares[hyperedge], top = score, score if score > top else top
    for hyperedge in range(first, end):
        shares[hyperedge] = 1.0 if shares[hyperedge] == top else math.exp(shares[hyperedge] - top)
        total += shares[hyperedge]
    for hyperedge in range(first, end):
        shares[hyperedge] /= total
    return top if total == 1.0 else top + math.log(total)


@njit(cache=True, nogil=True)
def shares_with(chart: Chart, bonuses: Doubles) -> Doubles:
    """The shares that the hyperedges would have if each piece scored this much more."""
    inside, shares = chart.pieces.scores + bonuses, np.empty(len(chart.shares))
    for piece in range(len(inside)):
        first, end = chart.first_hyperedges[piece], chart.first_hyperedges[piece + 1]
        if first < end:
            inside[piece] += _weigh_hyperedges(
                first, end, chart.bounds, chart.children, chart.rule_scores, inside, shares
            )
    return shares


def marginals_of(chart: Chart, shares: Doubles) -> Doubles:
    """The probability that each piece is in its sentence's tree."""
    marginals = (chart.pieces.kinds == ROOT).astype(np.float64)
    _pass_down(chart.first_hyperedges, chart.bounds, chart.children, shares, marginals)
    return marginals


@entry
def _pass_down(
    first_hyperedges: Ints, bounds: Ints, children: Ints, shares: Doubles, marginals: Doubles
) -> None:
    for piece in range(len(marginals) - 1, -1, -1):
        for hyperedge in range(first_hyperedges[piece], first_hyperedges[piece + 1]):
            for place in range(bounds[hyperedge, 0], bounds[hyperedge, 1]):
                marginals[children[place]] += marginals[piece] * shares[hyperedge]


@inner(forceinline=True)
def pair_rule(parent: int, outer: Ints, children: Ints, first: int, end: int, place: int) -> int:
    """The rule of the two children that meet before ``place``."""
    before = outer[children[place - 1]] if place > first else _EDGE
    return _stirred(
        _stirred(_stirred(1, parent), before), outer[children[place]] if place < end else _EDGE
    ) & (N_RULES - 1)


@inner(forceinline=True)
def whole_rule(parent: int, outer: Ints, children: Ints, first: int, end: int) -> int:
    code = _stirred(2, parent)
    for place in range(first, end):
        code = _stirred(code, outer[children[place]])
    return code & (N_RULES - 1)


@inner()
def _stirred(code: int, number: int) -> int:
    return ((code * 1_000_003 + number) * 0x2545F4914F6CDD1D >> 24) & 0xFFFFFFFF
