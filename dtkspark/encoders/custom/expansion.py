"""Unfold a user's decomposition into a flat list of terms, with no recursion."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Hashable, Iterable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.errors import DtkError, RecordError

NOTHING, TERMINAL, PAIR, SUM = range(4)
_EMPTY = 0
_MAX_TERMS = 1_000_000

Decompositions = Iterable[tuple[float, Any]]


class Terms(NamedTuple):
    """Each term is made of earlier ones. The first is NOTHING, and the last is the whole item."""

    links: NDArray[np.int64]
    """(n, 3): the kind of term and its two operands. A TERMINAL has an index into ``labels``."""
    weights: NDArray[np.float64]
    """(n, 2): the weights of a SUM's operands."""
    labels: list[str]


def expand(parts: Iterable[Any], decompose: Callable[[Any], Decompositions]) -> Terms:
    """The sum of the parts' features. A part that is met again is decomposed only once."""
    builder = _Builder()
    # A part is kept beside its term, or else another object could take over its id.
    known: dict[Hashable, tuple[Any, int | None]] = {}
    stack = [(None, builder.sum_of((1.0, [part]) for part in parts))]
    term = None
    while stack:
        key, work = stack[-1]
        try:
            part = work.send(term)
        except StopIteration as finished:
            term = finished.value
            stack.pop()
            if stack:
                known[key] = known[key][0], term
            continue
        key = _identity(part)
        if key not in known:
            _check_size(len(known))
            known[key] = part, None
            stack.append((key, builder.sum_of(decompose(part))))
        elif known[key][1] is None:
            raise RecordError(f"a {type(part).__name__} is among its own parts; make each part smaller")
        term = known[key][1]
    assert term is not None
    return builder.finish(term)


def _identity(part: Any) -> Any:
    """Hashing or comparing a deep structure would recurse, so only a tuple's top level is looked at."""
    if not isinstance(part, tuple):
        return part if isinstance(part, int) else (None, id(part))
    return type(part), *((type(x), x) if isinstance(x, str | int | float) else id(x) for x in part)


def _check_size(count: int) -> None:
    if count >= _MAX_TERMS:
        raise RecordError(
            f"it takes over {_MAX_TERMS:,} steps; check that decompose ends, and that equal parts are "
            "the same object or flat tuples, so that they are decomposed once"
        )


class _Builder:
    def __init__(self) -> None:
        self._terms: dict[tuple[int, int, int, float, float], int] = {(NOTHING, 0, 0, 0.0, 0.0): _EMPTY}
        self._labels: dict[str, int] = {}

    def sum_of(self, decompositions: Decompositions) -> Generator[Any, Any, int]:
        """Yields each part whose term it needs, and is sent that term."""
        if not isinstance(decompositions, Iterable):
            raise DtkError("decompose must yield (weight, parts) pairs, or return a list of them")
        total = _EMPTY
        for weight, parts in map(_checked, decompositions):
            product = None
            for part in parts:
                term = self._terminal(part) if isinstance(part, str) else (yield part)
                product = term if product is None else self._add(PAIR, product, term)
            assert product is not None
            is_all = total == _EMPTY and weight == 1
            total = product if is_all else self._add(SUM, total, product, 1.0, weight)
        return total

    def finish(self, whole: int) -> Terms:
        terms = np.array([*self._terms, (SUM, whole, _EMPTY, 1.0, 0.0)])
        return Terms(terms[:, :3].astype(np.int64), terms[:, 3:].copy(), list(self._labels))

    def _terminal(self, label: str) -> int:
        return self._add(TERMINAL, self._labels.setdefault(label, len(self._labels)), 0)

    def _add(self, kind: int, a: int, b: int, weight_a: float = 0.0, weight_b: float = 0.0) -> int:
        _check_size(len(self._terms))
        return self._terms.setdefault((kind, a, b, weight_a, weight_b), len(self._terms))


def _checked(decomposition: Any) -> tuple[float, Any]:
    match decomposition:
        case (Real() as weight, list() | tuple() as parts) if math.isfinite(weight) and parts:
            return float(weight), parts
    raise DtkError(
        "decompose must yield pairs of a finite weight and a list of one or more parts, "
        f"such as (1.0, ['Call', node]), not {str(decomposition)[:60]}"
    )
