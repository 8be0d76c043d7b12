"""The phrases' chains as flat arrays, in the order in which the chart reads them."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.simd import LANES
from dtkspark.research.baseline.markov import Chain

# Unsigned, so that compiled code need not test for a negative index.
Numbers = NDArray[np.uint32]
Scores = NDArray[np.float32]


class Arcs(NamedTuple):
    """Rows ``starts[key]`` to ``starts[key + 1]`` are those of one key."""

    starts: Numbers
    source: Numbers
    target: Numbers
    score: Scores


class Grammar(NamedTuple):
    """An edge is a phrase child with the state that it leads to, whichever state came before."""

    states_of: Numbers
    """Phrase p has the states from ``states_of[p]`` to ``states_of[p + 1]``."""
    phrase_of: Numbers
    end: Scores
    shorter: Numbers
    shorter_score: Scores
    edge_child: Numbers
    """One entry for each ``LANES`` edges, which share their child."""
    edge_target: Numbers
    """An edge that only fills a lane leads to state 0, and never has a score."""
    possible: Arcs
    """By terminal: to each state that a span which ends with it can be in. Longer histories first."""
    to_edges: Arcs
    """By state: from it to an edge."""
    possible_edges: Arcs
    """The same, by terminal, from the states that only a terminal leads to. The last key has the others."""
    on_terminal: Arcs
    """By terminal: from state to state."""
    first_terminal: Arcs
    """By terminal: from a phrase to one of its states."""
    first_phrase: Arcs
    """By child: from a phrase to one of its states."""
    unary_terminal: Arcs
    """By terminal: from a phrase to nothing."""
    unary_phrase: Arcs
    """By child: from a phrase to nothing."""


Row = tuple[int, int, int, float]
"""An arc's key, source, target and score."""


def pack(chains: Sequence[Chain], n_terminals: int) -> Grammar:
    states_of = np.cumsum([0, *(len(chain.states) for chain in chains)]).tolist()
    states = [(phrase, state) for phrase, chain in enumerate(chains) for state in chain.states]
    inner: list[Row] = [
        (child, source, states_of[phrase] + target, score)
        for source, (phrase, state) in enumerate(states)
        for child, (target, score) in state.arcs.items()
    ]
    first: list[Row] = [
        (child, phrase, states_of[phrase] + target, score)
        for phrase, chain in enumerate(chains)
        for child, (target, score) in chain.first.items()
    ]
    unary: list[Row] = [
        (child, phrase, 0, score)
        for phrase, chain in enumerate(chains)
        for child, score in chain.unary.items()
    ]
    edges, edge_child, edge_target = _edges(_of_phrases(inner))
    to_edges = [(source, source, edges[child, to], score) for child, source, to, score in _of_phrases(inner)]
    shorter = [states_of[phrase] + state.shorter for phrase, state in states]
    after_phrase, after_terminal = _reachable(inner + first, shorter, n_terminals)
    # Neighbours are of different phrases, so that one need not wait for the other's result.
    possible = [
        (terminal, states_of[states[state][0] + 1] - state, state, 0.0)
        for terminal, reached in enumerate(after_terminal)
        for state in reached | after_phrase
    ]
    edges_of = {state: list(rows) for state, rows in groupby(to_edges, lambda row: row[0])}
    possible_edges = [
        (key, *row[1:])
        for key, reached in enumerate([*(each - after_phrase for each in after_terminal), after_phrase])
        for state in reached
        for row in edges_of.get(state, ())
    ]
    return Grammar(
        _numbers(states_of),
        _numbers([phrase for phrase, _ in states]),
        np.array([state.end for _, state in states], np.float32),
        _numbers(shorter),
        np.array([state.shorter_score for _, state in states], np.float32),
        _numbers(edge_child),
        _numbers(edge_target),
        _arcs(possible, n_terminals),
        _arcs(to_edges, len(states)),
        _arcs(possible_edges, n_terminals + 1),
        _arcs(_of_terminals(inner), n_terminals),
        _arcs(_of_terminals(first), n_terminals),
        _arcs(_of_phrases(first), len(chains)),
        _arcs(_of_terminals(unary), n_terminals),
        _arcs(_of_phrases(unary), len(chains)),
    )


def _of_phrases(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row[0] >= 0]


def _of_terminals(rows: list[Row]) -> list[Row]:
    return [(~child, source, target, score) for child, source, target, score in rows if child < 0]


def _reachable(rows: list[Row], shorter: list[int], n_terminals: int) -> tuple[set[int], list[set[int]]]:
    """The states after any phrase, and after each terminal. A span need visit no others."""
    after_phrase, after_terminal = set[int](), [set[int]() for _ in range(n_terminals)]
    for child, _, state, _ in rows:
        reached = after_phrase if child >= 0 else after_terminal[~child]
        while state not in reached:
            reached.add(state)
            state = shorter[state]
    return after_phrase, after_terminal


def _edges(rows: list[Row]) -> tuple[dict[tuple[int, int], int], list[int], list[int]]:
    numbers: dict[tuple[int, int], int] = {}
    children: list[int] = []
    targets: list[int] = []
    for child, target in sorted({(child, target) for child, _, target, _ in rows}):
        if children and children[-1] != child:
            targets += [0] * (-len(targets) % LANES)
        if len(targets) % LANES == 0:
            children.append(child)
        numbers[child, target] = len(targets)
        targets.append(target)
    return numbers, children, targets + [0] * (-len(targets) % LANES)


def _arcs(rows: list[Row], n_keys: int) -> Arcs:
    keys, sources, targets, scores = np.array(sorted(rows), np.float64).reshape(-1, 4).T
    starts = np.searchsorted(keys, np.arange(n_keys + 1))
    return Arcs(_numbers(starts), _numbers(sources), _numbers(targets), scores.astype(np.float32))


def _numbers(values: Any) -> Numbers:
    return np.array(values, np.uint32)
