"""The string kernel: gap-weighted subsequences of characters, words or tags."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.space import WORD_ROLE
from dtkspark.algebra.tape import ZERO, Circuit, Steps, collect, compose, finish, mix, new_tape, symbol
from dtkspark.encoders.base import Encoder, Pairs
from dtkspark.encoders.forest import Ints, number_labels
from dtkspark.encoders.kernels.gaps import advance_gaps
from dtkspark.errors import RecordError
from dtkspark.messages.checks import check_choice, check_flag, check_number, check_whole
from dtkspark.syntax.items import as_sentence

UNITS = ("auto", "characters", "words", "tags")
MAX_LENGTH = 64
Symbols = Sequence[str]


@dataclass
class StringEncoder(Encoder[Symbols]):
    """``D(x) = Σ λ^(last−first+1)·v(a₁)∘…∘v(aₚ)`` over the subsequences of x with p symbols.

    An item is a string, a list of strings, a list of (word, tag), or a tree that is already parsed.

    Args:
        decay: λ. A subsequence loses this factor for each symbol that it spans.
        length: p.
        include_shorter: sum over the lengths from 1 to p.
        unit: "characters", "words" or "tags". "auto" takes the characters of a string, the items of
            a list of strings, and the words of a tagged sentence or a tree.

    The other settings are those of ``TreeEncoder``.

    >>> StringEncoder(decay=0.5, length=2).exact(["cat"], ["cart"])
    array([[0.1015625]])
    """

    _name: ClassVar[str] = "string"
    _reads: ClassVar[tuple[str, ...]] = ("text", "sentence", "tree")
    _decays: ClassVar[str] = "decay or length"
    decay: float = 0.4
    length: int = 3
    _: KW_ONLY
    include_shorter: bool = False
    unit: str = "auto"
    dim: int = 4096
    composition: str = "product"
    normalize: bool = False
    seed: int = 0

    def _check(self) -> None:
        super()._check()
        check_number("decay", self.decay, 0, 1)
        check_whole("length", self.length, 1, MAX_LENGTH)
        check_flag("include_shorter", self.include_shorter)
        check_choice("unit", self.unit, UNITS)

    def _convert(self, item: Any) -> Symbols:
        if isinstance(item, str):
            if self.unit == "tags":
                raise RecordError("raw text has no tags; give tagged sentences or trees, or another unit")
            return item.split() if self.unit == "words" else item
        is_list = type(item) in (list, tuple, np.ndarray)
        if not is_list or not all(isinstance(each, str) for each in item):
            try:
                sentence = as_sentence(item)
            except RecordError:
                expected = "a string, a list of strings or of (word, tag), or a tree"
                raise RecordError(f"expected {expected}, not {str(item)[:60]}") from None
            item = sentence.tags if self.unit == "tags" else sentence.words
        return " ".join(item) if self.unit == "characters" else list(item)

    def _circuit(self, structures: Sequence[Symbols]) -> Circuit:
        numbers, starts, labels = _numbered(structures)
        steps = _distributed(numbers, starts, float(self.decay), self._length_weights)
        return Circuit(steps, [(WORD_ROLE, label) for label in labels], len(structures))

    def _kernel(self, structures: Sequence[Symbols], pairs: Pairs) -> NDArray[np.float64]:
        numbers, starts, _ = _numbered(structures)
        return _exact(numbers, starts, *pairs, float(self.decay), self._length_weights**2)

    @property
    def _length_weights(self) -> NDArray[np.float64]:
        """``λᵏ`` for each wanted length k, and 0 for the others. The recurrences weigh only the gaps."""
        lengths = np.arange(1, self.length + 1)
        shortest = 1 if self.include_shorter else self.length
        # Normalising cancels a common factor, which could be too small for float32.
        cancelled = shortest if self.normalize and self.decay else 0
        return (lengths >= shortest) * float(self.decay) ** np.maximum(lengths - cancelled, 0)


def _numbered(strings: Sequence[Symbols]) -> tuple[Ints, Ints, list[str]]:
    """All symbols as indices, where each string starts and ends among them, and the distinct symbols."""
    numbers, labels = number_labels(list(chain.from_iterable(strings)))
    return numbers, np.cumsum([0, *map(len, strings)], dtype=np.int64), labels


@njit(cache=True)
def _distributed(numbers: Ints, starts: Ints, decay: float, weights: NDArray[np.float64]) -> Steps:
    """For each symbol a, and k from p down: ``e = g_(k−1)∘v(a)`` joins D, and ``g_k ← λ·g_k + e``."""
    tape = new_tape()
    for row in range(len(starts) - 1):
        g = np.full(len(weights), ZERO)
        for number in numbers[starts[row] : starts[row + 1]]:
            for k in range(len(weights) - 1, -1, -1):
                e = compose(tape, g[k - 1], symbol(number)) if k else symbol(number)
                collect(tape, row, weights[k], e)
                if k < len(weights) - 1:
                    g[k] = mix(tape, decay, g[k], 1.0, e)
    return finish(tape)


@njit(cache=True, nogil=True)
def _exact(
    numbers: Ints, starts: Ints, firsts: Ints, seconds: Ints, decay: float, weights: NDArray[np.float64]
) -> NDArray[np.float64]:
    """``K = Σ λ²ᵏ·E_k(i, j)``, with ``E_k(i, j) = [xᵢ = yⱼ]·G_(k−1)(i−1, j−1)`` and ``G_0 = 1``."""
    kernel = np.zeros(len(firsts))
    for pair in range(len(firsts)):
        y = numbers[starts[seconds[pair]] : starts[seconds[pair] + 1]]
        gaps, ends = np.zeros((len(weights), len(y) + 1)), np.empty(len(y))
        gaps[0] = 1.0
        for x in numbers[starts[firsts[pair]] : starts[firsts[pair] + 1]]:
            for k in range(len(weights) - 1, -1, -1):
                for j in range(len(y)):
                    ends[j] = gaps[k, j] if x == y[j] else 0.0
                if weights[k]:
                    kernel[pair] += weights[k] * ends.sum()
                if k < len(weights) - 1:
                    advance_gaps(gaps[k + 1], ends, len(y), decay)
    return kernel
