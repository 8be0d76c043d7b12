"""The scheme behind all the kernels, for structures of the user's own."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.run import Scaled, non_finite_rows
from dtkspark.algebra.space import LABEL_ROLE
from dtkspark.algebra.tape import ZERO, Circuit, Steps, collect, compose, finish, mix, new_tape, symbol
from dtkspark.encoders.base import Encoder, Pairs
from dtkspark.encoders.custom.expansion import PAIR, SUM, TERMINAL, Terms, expand
from dtkspark.encoders.forest import Ints, number_labels
from dtkspark.errors import DtkError, RecordError
from dtkspark.syntax.sentence import Sentence

Doubles = NDArray[np.float64]


@dataclass(kw_only=True)
class CustomEncoder(Encoder[Terms]):
    """A kernel defined by how its structures decompose. Subclass it as a dataclass of your settings.

    A string is a terminal, with a vector of its own. Any other part has the vector
    ``Σ weight·(part₁∘part₂∘…)`` over its decompositions. docs/kernels.md has a full example.

    >>> class Bigrams(CustomEncoder):
    ...     def decompose(self, words):
    ...         return [(1.0, words[i : i + 2]) for i in range(len(words) - 1)]
    >>> Bigrams().exact([["a", "b", "c"]], [["b", "c", "d"]])
    array([[1.]])
    """

    _name: ClassVar[str] = "custom"
    _reads: ClassVar[tuple[str, ...]] = ("text", "sentence", "tree")
    _decays: ClassVar[str] = "the weights"
    dim: int = 4096
    composition: str = "product"
    normalize: bool = False
    seed: int = 0

    def parts(self, item: Any) -> Iterable[Any]:
        """The parts whose vectors add up to the item's. Raise ValueError for a bad item."""
        return [item]

    @abstractmethod
    def decompose(self, part: Any) -> Iterable[tuple[float, Sequence[Any]]]:
        """Each way to take apart something that is not a string, as a weight and a list of parts."""

    def _convert(self, item: Any) -> Terms:
        try:
            return expand(self.parts(item.pairs() if isinstance(item, Sentence) else item), self.decompose)
        except DtkError:
            raise
        except ValueError as error:
            raise RecordError(str(error)) from error

    def _circuit(self, structures: Sequence[Terms]) -> Circuit:
        *terms, labels = _joined(structures)
        return Circuit(_distributed(*terms), [(LABEL_ROLE, label) for label in labels], len(structures))

    def _kernel(self, structures: Sequence[Terms], pairs: Pairs) -> Doubles:
        return _exact(*_joined(structures)[:3], *pairs) if structures else np.empty(0)

    def _fill(self, structures: Sequence[Terms], out: Scaled) -> None:
        super()._fill(structures, out)
        # Huge weights can overflow with no exponent to show for it, and only such rows are checked later.
        out.exponents[non_finite_rows(out.vectors)] = 2**10

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings() | {"class": type(self).__name__}
        try:
            json.dumps(settings, sort_keys=True)
        except TypeError as error:
            raise DtkError(f"{error}; make each setting a number, a string or a list of them") from None
        return settings


def _joined(structures: Sequence[Terms]) -> tuple[Ints, Doubles, Ints, list[str]]:
    """All links and weights, where each item starts among them, and the labels that they now share."""
    numbers, labels = number_labels(list(chain.from_iterable(each.labels for each in structures)))
    links = np.concatenate([each.links for each in structures])
    links[links[:, 0] == TERMINAL, 1] = numbers  # each label has one terminal, in order of appearance
    starts = np.cumsum([0, *(len(each.links) for each in structures)], dtype=np.int64)
    return links, np.concatenate([each.weights for each in structures]), starts, labels


@njit(cache=True)
def _distributed(links: Ints, weights: Doubles, starts: Ints) -> Steps:
    tape = new_tape()
    for row in range(len(starts) - 1):
        values = np.full(starts[row + 1] - starts[row], ZERO)
        for term in range(len(values)):
            kind, a, b = links[starts[row] + term]
            weight_a, weight_b = weights[starts[row] + term]
            if kind == TERMINAL:
                values[term] = symbol(a)
            elif kind == PAIR:
                values[term] = compose(tape, values[a], values[b])
            elif kind == SUM:
                values[term] = mix(tape, weight_a, values[a], weight_b, values[b])
        collect(tape, row, 1.0, values[-1])
    return finish(tape)


@njit(cache=True, nogil=True)
def _exact(links: Ints, weights: Doubles, starts: Ints, firsts: Ints, seconds: Ints) -> Doubles:
    kernel = np.empty(len(firsts))
    for pair in range(len(firsts)):
        x = slice(starts[firsts[pair]], starts[firsts[pair] + 1])
        y = slice(starts[seconds[pair]], starts[seconds[pair] + 1])
        kernel[pair] = _inner_product(links[x], weights[x], links[y], weights[y])
    return kernel


@njit(cache=True, nogil=True)
def _inner_product(x: Ints, x_weights: Doubles, y: Ints, y_weights: Doubles) -> float:
    """K is linear in sums, 1 for equal terminals, and ``K(a∘b, c∘d) = K(a, c)·K(b, d)``.

    Row i holds K between term i of x and all terms of y. It is let go after its last use.
    """
    last_use = np.zeros(len(x), np.int64)
    for i in range(len(x)):
        if x[i, 0] != TERMINAL:
            last_use[x[i, 1]] = last_use[x[i, 2]] = i
    zeros = np.zeros(len(y))
    rows = [zeros] * len(x)
    for i in range(1, len(x)):
        kind, a, b = x[i]
        left, right = (zeros, zeros) if kind == TERMINAL else (rows[a], rows[b])
        if kind == SUM:
            rows[i] = x_weights[i, 0] * left + x_weights[i, 1] * right
        else:
            rows[i] = row = np.zeros(len(y))
            for j in range(len(y)):
                c, d = y[j, 1], y[j, 2]
                if y[j, 0] == SUM:
                    row[j] = y_weights[j, 0] * row[c] + y_weights[j, 1] * row[d]
                elif y[j, 0] == kind:
                    row[j] = left[c] * right[d] if kind == PAIR else 1.0 if a == c else 0.0
        for operand in (a, b):
            if kind != TERMINAL and last_use[operand] == i:
                rows[operand] = zeros
    return float(rows[-1][-1])
