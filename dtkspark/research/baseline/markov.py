"""Estimate the children of each phrase as a Markov chain, from left to right.

A state is a phrase and its last few children. P(next child, or the end | state) is interpolated with that
of the next shorter history by Witten–Bell. A state lists the children seen after it, and reaches the others
by a step to that shorter history, at the cost of the interpolation weight.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from math import inf, log

from dtkspark.research.baseline.annotation import Tuning

Children = tuple[int, ...]
"""A phrase is its number, and terminal t is ``~t``."""
History = tuple[Hashable, ...]
_START, _END = "start", None


@dataclass
class State:
    """Scores are natural logarithms. States are numbered within their phrase, and a shorter history first."""

    arcs: dict[int, tuple[int, float]] = field(default_factory=dict)
    """For a child, the next state and the score."""
    end: float = -inf
    shorter: int = 0
    shorter_score: float = -inf


@dataclass
class Chain:
    """All the rules of one phrase."""

    unary: dict[int, float]
    first: dict[int, tuple[int, float]]
    """As ``State.arcs``, for the first of two or more children."""
    states: list[State]


def estimate(rules: Mapping[Children, int], kinds: Mapping[int, Hashable], tuning: Tuning) -> Chain:
    """From the counts of one phrase's rules. A history remembers only the kind of each child."""
    total = sum(rules.values())
    unary = {children[0]: log(count / total) for children, count in rules.items() if len(children) == 1}
    firsts, counts = _count(rules, kinds, tuning.history)
    kept = [each for each in counts if len(each) < 2 or counts[each].total() >= tuning.min_history_count]
    numbers = {history: number for number, history in enumerate(sorted(kept, key=len))}

    def after(history: History, child: int) -> int:
        history = (*history, kinds[child])[-tuning.history :]
        while history not in numbers:
            history = history[1:]
        return numbers[history]

    states: list[State] = []
    chances: list[dict[int | None, float]] = []
    for history in numbers:
        seen, state = counts[history], State()
        spare = tuning.smoothing * len(seen) if history else 0.0
        mass = seen.total() + spare
        shorter: Mapping[int | None, float] = defaultdict(float)
        if spare:
            state.shorter, state.shorter_score = numbers[history[1:]], log(spare / mass)
            shorter = chances[state.shorter]
        chances.append({each: (seen[each] + spare * shorter[each]) / mass for each in [*seen, _END]})
        for child, chance in chances[-1].items():
            if child is not None:
                state.arcs[child] = after(history, child), log(chance)
            elif chance:
                state.end = log(chance)
        states.append(state)
    first = {child: (after((_START,), child), log(count / total)) for child, count in firsts.items()}
    return Chain(unary, first, states)


def _count(
    rules: Mapping[Children, int], kinds: Mapping[int, Hashable], longest: int
) -> tuple[Counter[int], dict[History, Counter[int | None]]]:
    firsts = Counter[int]()
    counts: dict[History, Counter[int | None]] = defaultdict(Counter)
    for children, count in rules.items():
        if len(children) > 1:
            firsts[children[0]] += count
            past = (_START, *map(kinds.__getitem__, children))
            for stop, following in enumerate([*children[1:], _END], 2):
                for start in range(max(stop - longest, 0), stop + 1):
                    counts[past[start:stop]][following] += count
    return firsts, counts
