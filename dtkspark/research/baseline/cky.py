"""Exact Viterbi CKY, with no pruning.

Spans are filled by falling start and rising end, so unfinished phrases are needed for one start at a time.
Only finished phrases stay in the chart, and the best tree's rules are found again on the way down.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.simd import LANES, add, load, splat, store
from dtkspark.research.baseline.grammar import Grammar, Scores

Integers = NDArray[np.int32]
CELL_BYTES = 8
TOKEN = -1
"""A child that is the token itself."""
_SEVERAL = -2
_TILE = 4
_NEVER = np.float32(-np.inf)


@intrinsic
def _maximum(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return a(a, b), emit


@njit(cache=True, nogil=True)
def best_derivation(grammar: Grammar, terminals: Integers, words: Scores, root: int) -> list[tuple[int, int]]:
    """(phrase or ``TOKEN``, arity) in reversed post-order. Empty if ``root`` cannot derive the terminals.

    ``words[i, p]`` is added where token i is a child of phrase p.
    """
    n = len(terminals)
    chart, only_child = _fill(grammar, terminals, words)
    nodes = [(0, 0) for _ in range(0)]
    waiting = [(root, 0, n)]
    while len(waiting) and chart[_cell(0, n), root] > _NEVER:
        phrase, start, stop = waiting.pop()
        if phrase == TOKEN:
            nodes.append((TOKEN, 0))
            continue
        child = np.int64(only_child[_cell(start, stop), phrase])
        if child == _SEVERAL:
            children = _children(grammar, terminals, words, chart, phrase, start, stop)
        else:
            children = [(child, start, stop)]
        nodes.append((phrase, len(children)))
        waiting.extend(children)
    return nodes


@njit(inline="always")
def _cell(start: int, stop: int) -> int:
    return stop * (stop - 1) // 2 + start


@njit(cache=True, nogil=True)
def _fill(g: Grammar, terminals: Integers, words: Scores) -> tuple[Scores, Integers]:
    n, n_phrases, n_edges = len(terminals), words.shape[1], len(g.edge_target)
    chart = np.full((_cell(0, n + 1), n_phrases), _NEVER, np.float32)
    only_child = np.full(chart.shape, _SEVERAL, np.int32)
    # ready[k, e]: the best score of a phrase that runs from start to k and next takes edge e.
    ready = np.empty((n, n_edges), np.float32)
    tile = np.empty((_TILE, n_edges), np.float32)
    states, earlier = np.empty(len(g.end), np.float32), np.empty(len(g.end), np.float32)
    for start in range(n - 1, -1, -1):
        for stop in range(start + 1, n + 1):
            cell, via = chart[_cell(start, stop)], only_child[_cell(start, stop)]
            terminal, word = terminals[stop - 1], words[stop - 1]
            states, earlier = earlier, states
            states[:] = _NEVER
            if stop == start + 1:
                tile[:] = _NEVER
                _begin_with_token(g, terminal, word, states, cell, via)
            else:
                row = (stop - start - 1) % _TILE
                if row == 0:
                    _take_early_splits(g.edge_child, ready, chart, start, stop, tile)
                edges = tile[row]
                for split in range(stop - row, stop):
                    _take_phrases(g.edge_child, ready[split], chart[_cell(split, stop)], edges)
                _advance(g, terminal, word, earlier, edges, states, cell)
            _close_unary_chains(g, cell, via)
            if stop < n:
                _prepare(g, terminal, cell, states, ready[stop])
    return chart, only_child


@njit(cache=True, nogil=True)
def _begin_with_token(
    g: Grammar, terminal: int, word: Scores, states: Scores, cell: Scores, via: Any
) -> None:
    starts, phrases, targets, scores = g.first_terminal
    for arc in range(starts[terminal], starts[terminal + 1]):
        states[targets[arc]] = scores[arc] + word[phrases[arc]]
    starts, phrases, _, scores = g.unary_terminal
    for arc in range(starts[terminal], starts[terminal + 1]):
        cell[phrases[arc]], via[phrases[arc]] = scores[arc] + word[phrases[arc]], TOKEN


@njit(cache=True, nogil=True)
def _take_early_splits(
    children: Any, ready: Scores, chart: Scores, start: int, stop: int, tile: Scores
) -> None:
    """``_take_phrases`` for the next few stops at once, since ``ready`` outgrows the cache."""
    (n, n_edges), n_phrases, scores = ready.shape, chart.shape[1], chart.ravel()
    tile[:] = _NEVER
    for split in range(start + 1, stop, _TILE):
        for group in range(len(children)):
            at = group * LANES
            for row in range(_TILE):
                child = _cell(split, min(stop + row, n)) * n_phrases + children[group]
                best = load(tile, row * n_edges + at)
                for step in range(_TILE):
                    score = splat(scores[np.uint64(child + step * n_phrases)])
                    best = _maximum(add(load(ready, (split + step) * n_edges + at), score), best)
                store(tile, row * n_edges + at, best)


@njit(inline="always")
def _take_phrases(children: Any, ready: Scores, cell: Scores, edges: Scores) -> None:
    for group in range(len(children)):
        at = group * LANES
        store(edges, at, _maximum(add(load(ready, at), splat(cell[children[group]])), load(edges, at)))


@njit(cache=True, nogil=True)
def _advance(
    g: Grammar, terminal: int, word: Scores, earlier: Scores, edges: Scores, states: Scores, cell: Scores
) -> None:
    """Score the states after two or more children, and the phrases that end there."""
    starts, sources, targets, scores = g.on_terminal
    edge_target, phrase_of, end = g.edge_target, g.phrase_of, g.end
    for arc in range(starts[terminal], starts[terminal + 1]):
        source, target = sources[arc], targets[arc]
        states[target] = _maximum(states[target], earlier[source] + scores[arc] + word[phrase_of[source]])
    for edge in range(len(edges)):
        states[edge_target[edge]] = _maximum(states[edge_target[edge]], edges[edge])
    for state in _possible(g, terminal):
        cell[phrase_of[state]] = _maximum(cell[phrase_of[state]], states[state] + end[state])


@njit(inline="always")
def _possible(g: Grammar, terminal: int) -> Any:
    return g.possible.target[g.possible.starts[terminal] : g.possible.starts[terminal + 1]]


@njit(cache=True, nogil=True)
def _close_unary_chains(g: Grammar, cell: Scores, via: Integers) -> None:
    starts, phrases, _, scores = g.unary_phrase
    pending = cell > _NEVER
    while pending.any():
        for child in range(len(cell)):
            if pending[child]:
                pending[child] = False
                for arc in range(starts[child], starts[child + 1]):
                    phrase, score = phrases[arc], cell[child] + scores[arc]
                    if score > cell[phrase]:
                        cell[phrase], via[phrase], pending[phrase] = score, child, True


@njit(cache=True, nogil=True)
def _prepare(g: Grammar, terminal: int, cell: Scores, states: Scores, ready: Scores) -> None:
    """Begin phrases with those of this span, and score each edge that may come next.

    Nothing tests whether a score is finite: such branches are unpredictable, and cost more than they save.
    """
    shorter, shorter_score = g.shorter, g.shorter_score
    starts, _, targets, scores = g.first_phrase
    for child in range(len(cell)):
        for arc in range(starts[child], starts[child + 1]):
            states[targets[arc]] = _maximum(states[targets[arc]], cell[child] + scores[arc])
    for state in _possible(g, terminal):
        states[shorter[state]] = _maximum(states[shorter[state]], states[state] + shorter_score[state])
    ready[:] = _NEVER
    starts, sources, targets, scores = g.possible_edges
    for key in (np.int64(terminal), len(starts) - 2):
        for arc in range(starts[key], starts[key + 1]):
            ready[targets[arc]] = _maximum(ready[targets[arc]], states[sources[arc]] + scores[arc])


@njit(cache=True, nogil=True)
def _children(
    g: Grammar, terminals: Integers, words: Scores, chart: Scores, phrase: int, start: int, stop: int
) -> list[tuple[int, int, int]]:
    """The best two or more children of one phrase, each with its span. It runs that phrase's chain alone."""
    low, count = np.int64(g.states_of[phrase]), np.int64(g.states_of[phrase + 1] - g.states_of[phrase])
    best = np.full((stop + 1, count), _NEVER, np.float32)
    # The last child, where it starts, and the state before it.
    back = np.empty((stop + 1, count, 3), np.int64)

    def offer(end: int, target: int, score: float, child: int, begin: int, source: int) -> None:
        if score > best[end, target - low]:
            best[end, target - low] = score
            back[end, target - low, 0], back[end, target - low, 1] = child, begin
            back[end, target - low, 2] = source

    starts, sources, targets, scores = g.first_terminal
    for arc in range(starts[terminals[start]], starts[terminals[start] + 1]):
        if sources[arc] == phrase:
            offer(start + 1, targets[arc], scores[arc] + words[start, phrase], TOKEN, start, 0)
    starts, sources, targets, scores = g.first_phrase
    for child in range(chart.shape[1]):
        for arc in range(starts[child], starts[child + 1]):
            if sources[arc] == phrase:
                for end in range(start + 1, stop):
                    offer(end, targets[arc], chart[_cell(start, end), child] + scores[arc], child, start, 0)
    for at in range(start + 1, stop):
        starts, sources, targets, scores = g.to_edges
        for state in range(count - 1, -1, -1):
            score = best[at, state]
            if score > _NEVER:
                child, begin, source = back[at, state]
                offer(at, g.shorter[low + state], score + g.shorter_score[low + state], child, begin, source)
                for arc in range(starts[low + state], starts[low + state + 1]):
                    child, target = np.int64(g.edge_child[targets[arc] // LANES]), g.edge_target[targets[arc]]  # type: ignore[assignment]
                    for end in range(at + 1, stop + 1):
                        offer(
                            end, target, score + scores[arc] + chart[_cell(at, end), child], child, at, state
                        )
        starts, sources, targets, scores = g.on_terminal
        for arc in range(starts[terminals[at]], starts[terminals[at] + 1]):
            state = sources[arc] - low
            if 0 <= state < count:
                offer(
                    at + 1, targets[arc], best[at, state] + scores[arc] + words[at, phrase], TOKEN, at, state
                )

    children = []
    at, state = stop, np.argmax(best[stop] + g.end[low : low + count])  # type: ignore[assignment]
    while at > start:
        child, begin, state = back[at, state]
        children.append((child, begin, at))
        at = begin
    return children[::-1]
