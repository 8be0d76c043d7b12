"""The smoothed tree kernel of Ferrone and Zanzotto: equal fragments count by how alike their heads are."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import njit
from dtkspark.algebra.run import Scaled, run
from dtkspark.algebra.space import Space, Symbol
from dtkspark.algebra.tape import ZERO, Circuit, Steps, collect, compose, finish, given, mix, new_tape
from dtkspark.encoders.base import Encoder, Pairs
from dtkspark.encoders.forest import Forest, Ints, build_forest, children_of, number_labels
from dtkspark.encoders.kernels.subset_tree import (
    UNCAPPED,
    fragments_at,
    no_fragments,
    number_productions,
    sum_deltas,
)
from dtkspark.encoders.words.cooccurrence import learn_word_vectors
from dtkspark.encoders.words.heads import HeadRules, penn_rules, read_head_rules
from dtkspark.encoders.words.word_vectors import WordVectors, from_mapping, read_word_vectors
from dtkspark.errors import DtkError
from dtkspark.io.location import PathLike
from dtkspark.messages.checks import check_flag, check_number, check_whole
from dtkspark.messages.limits import MAX_DEPTH
from dtkspark.syntax.items import as_tree
from dtkspark.syntax.tree import WORD, Tree

T = TypeVar("T")
_MAX_MATRIX_FLOATS = 2**22
_SPREAD_ROLE = "head map"
_FLOAT32_SAFE_BITS = 100


class _HeadedForest(NamedTuple):
    forest: Forest
    symbols: list[Symbol]
    heads: Ints
    """Each node's head, as an index among the batch's leaves."""
    words: Ints
    """Each leaf's row in ``vectors``."""
    vectors: NDArray[np.float32]


@dataclass
class SmoothedTreeEncoder(Encoder[Tree]):
    """Distributed smoothed trees. Dot products estimate ``K = Σ Δ(n, m)·⟨w(n), w(m)⟩``.

    Δ is that of ``TreeEncoder``, and w(n) is the unit vector, of k numbers, of n's lexical head.

    Args:
        word_vectors: a GloVe or word2vec text file, or a mapping from words to vectors, such as
            ``learn_word_vectors`` gives. Any other word gets a vector from a hash.
        head_rules: a file of rules to use in place of those for Penn labels.
        lexical: keep the words in the fragments. Otherwise they count only as heads.
        matrix: give the dim × k matrix ``Σ s(n)·w(n)ᵀ``, row by row, in place of the dim numbers of
            ``Σ s(n)∘R·w(n)``.

    The other settings are those of ``TreeEncoder``.

    >>> encoder = SmoothedTreeEncoder(word_vectors={"cat": [1, 0], "dog": [0.8, 0.6]}, lexical=False)
    >>> encoder.exact(["(NP (DT a) (NN cat))"], ["(NP (DT the) (NN dog))"]).round(6)
    array([[0.8]])
    """

    _name: ClassVar[str] = "smoothed-tree"
    dim: int = 4096
    decay: float = 0.4
    word_vectors: PathLike | Mapping[str, Any] | None = field(default=None, repr=False)
    head_rules: PathLike | None = None
    lexical: bool = True
    matrix: bool = False
    composition: str = "product"
    max_height: int | None = None
    normalize: bool = False
    seed: int = 0

    learn_word_vectors = staticmethod(learn_word_vectors)

    def __getstate__(self) -> dict[str, Any]:
        """With the files' contents, so that whoever unpickles it need not see them."""
        self._check()
        return vars(self)

    def _check(self) -> None:
        super()._check()
        check_number("decay", self.decay, 0, 1)
        check_flag("lexical", self.lexical)
        check_flag("matrix", self.matrix)
        if self.max_height is not None:
            check_whole("max_height", self.max_height, 1, MAX_DEPTH)
        _, size = self._rules, self._vectors.size
        if self._width > _MAX_MATRIX_FLOATS:
            raise DtkError(
                f"a matrix of {self.dim:,} by {size:,} is over the limit of {_MAX_MATRIX_FLOATS:,} numbers; "
                "lower dim, or leave matrix off"
            )

    @property
    def _vectors(self) -> WordVectors:
        return self._loaded("word_vectors", _load_vectors)

    @property
    def _rules(self) -> HeadRules:
        return self._loaded("head_rules", _load_rules)

    def _loaded(self, setting: str, load: Callable[[Any], T]) -> T:
        """What a setting names. It is read at first use, and again only if the setting is replaced."""
        source, held = getattr(self, setting), vars(self).get(f"_loaded_{setting}")
        if held is None or held[0] is not source:
            held = vars(self)[f"_loaded_{setting}"] = source, load(source)
        return held[1]

    @property
    def _width(self) -> int:
        return self.dim * self._vectors.size if self.matrix else self.dim

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {
            "word_vectors": self._vectors.checksum,
            "head_rules": self._rules.checksum,
        }

    def _convert(self, item: Any) -> Tree:
        return as_tree(item)

    def _circuit(self, structures: Sequence[Tree]) -> Circuit:
        headed = self._headed(structures)
        steps = _distributed(headed.forest, headed.heads, headed.words, *self._parameters, False)
        return Circuit(steps, headed.symbols, len(structures), spread(headed.vectors, self._space))

    def _fill(self, structures: Sequence[Tree], out: Scaled) -> None:
        if not self.matrix:
            super()._fill(structures, out)
            return
        headed = self._headed(structures)
        steps = _distributed(headed.forest, headed.heads, headed.words, *self._parameters, True)
        sums = Scaled.zeros(len(headed.words), self.dim)
        run(Circuit(steps, headed.symbols, len(headed.words)), self._space, sums)
        n_leaves = [sum(arity <= 0 for arity in tree.arities) for tree in structures]
        for row, (start, end) in enumerate(pairwise(np.cumsum([0, *n_leaves]))):
            words = headed.vectors[headed.words[start:end]]
            out.vectors[row], out.exponents[row] = _outer_sum(sums[start:end], words)

    def _kernel(self, structures: Sequence[Tree], pairs: Pairs) -> NDArray[np.float64]:
        return self._exact(structures, pairs, *self._parameters)

    def _self_kernel(self, structures: Sequence[Tree]) -> NDArray[np.float64]:
        each = np.arange(len(structures))
        return self._exact(structures, (each, each), float(self.decay), UNCAPPED)

    def _exact(
        self, trees: Sequence[Tree], pairs: Pairs, decay: float, max_height: int
    ) -> NDArray[np.float64]:
        forest, _, heads, words, vectors = self._headed(trees)
        return sum_deltas(
            forest, number_productions(forest), *pairs, decay, max_height, False, vectors[words[heads]]
        )

    @property
    def _parameters(self) -> tuple[float, int]:
        return float(self.decay), int(self.max_height or UNCAPPED)

    def _headed(self, trees: Sequence[Tree]) -> _HeadedForest:
        forest, symbols = build_forest(trees, self.lexical)
        labels = list(chain.from_iterable(tree.labels for tree in trees))
        arities = np.fromiter(chain.from_iterable(tree.arities for tree in trees), np.int64)
        leaves = np.flatnonzero(arities <= 0)
        heads = np.searchsorted(leaves, self._rules.head_leaves(trees))
        words, distinct = number_labels([labels[leaf] for leaf in leaves.tolist()])
        kept_heads = heads if self.lexical else heads[arities != WORD]
        return _HeadedForest(forest, symbols, kept_heads, words, self._vectors[distinct])


def _load_vectors(source: Any) -> WordVectors:
    if source is None:
        return WordVectors.none()
    if isinstance(source, Mapping):
        return from_mapping(source)
    if isinstance(source, str | os.PathLike):
        return read_word_vectors(source)
    raise DtkError(
        f"word_vectors must be a path, or a mapping from words to vectors, not {type(source).__name__}"
    )


def _load_rules(source: Any) -> HeadRules:
    if source is None:
        return penn_rules()
    if isinstance(source, str | os.PathLike):
        return read_head_rules(source)
    raise DtkError(f"head_rules must be the path of a file of rules, not {type(source).__name__}")


@njit(cache=True)
def _distributed(
    forest: Forest, heads: Ints, words: Ints, decay: float, max_height: int, matrix: bool
) -> Steps:
    """``D = Σ s(n)∘R·w(n)``. The s(n) of one head are added up first, so there is one composition a word.

    For the matrix, row i is that sum for leaf i.
    """
    tape = new_tape()
    s, heights = no_fragments(forest, max_height)
    sums = np.full(len(words), ZERO)
    is_highest = np.ones(len(heads), np.bool_)
    for node in range(len(heads)):
        for child in children_of(forest, node):
            is_highest[child] = heads[child] != heads[node]
    for tree in range(len(forest.tree_starts) - 1):
        for node in range(forest.tree_starts[tree], forest.tree_starts[tree + 1]):
            head = heads[node]
            fragments = fragments_at(tape, forest, node, s, heights, decay, max_height)
            sums[head] = mix(tape, 1.0, sums[head], 1.0, fragments)
            if not is_highest[node] or sums[head] == ZERO:
                continue
            if matrix:
                collect(tape, head, 1.0, sums[head])
            else:
                collect(tape, tree, 1.0, compose(tape, sums[head], given(tape, words[head])))
    return finish(tape)


def spread(vectors: NDArray[np.float32], space: Space) -> NDArray[np.float32]:
    """``R·w`` for each row: a random rotation, repeated to length d under random signs.

    It costs d steps where a dense R costs d·k. It keeps dot products on average, and exactly if k, rounded
    up to a power of two, divides d. The Walsh-Hadamard rotation evens out the large first coordinates of
    an SVD, which would otherwise leave most of the d numbers idle.
    """
    count, size = vectors.shape
    padded = 1 << (size - 1).bit_length()
    rotated = np.zeros((count, padded), np.float32)
    rotated[:, :size] = vectors * _signs(space, "in", size)
    for bit in range(padded.bit_length() - 1):
        halves = rotated.reshape(count, padded >> (bit + 1), 2, 1 << bit)
        halves[:, :, 0], halves[:, :, 1] = (
            halves[:, :, 0] + halves[:, :, 1],
            halves[:, :, 0] - halves[:, :, 1],
        )
    return _repeated(rotated, _signs(space, "out", space.dim) / np.float32(np.sqrt(space.dim)))


def _signs(space: Space, side: str, count: int) -> NDArray[np.float32]:
    return np.sign(Space(count, space.composition, space.seed).vector(_SPREAD_ROLE, side)).astype(np.float32)


@njit(cache=True, nogil=True)
def _repeated(rows: NDArray[np.float32], weights: NDArray[np.float32]) -> NDArray[np.float32]:
    result = np.empty((len(rows), len(weights)), np.float32)
    for row in range(len(rows)):
        for start in range(0, len(weights), rows.shape[1]):
            source, factors, target = rows[row], weights[start:], result[row, start : start + rows.shape[1]]
            for i in range(len(target)):
                target[i] = source[i] * factors[i]
    return result


def _outer_sum(sums: Scaled, words: NDArray[np.float32]) -> tuple[NDArray[np.float32], int]:
    """``Σ sᵢ·wᵢᵀ``, flattened, and the binary exponent that keeps it within float32."""
    magnitudes = sums.exponents + np.frexp(np.abs(sums.vectors).max(axis=1))[1]
    exponent = max(0, int(magnitudes.max()) - _FLOAT32_SAFE_BITS)
    aligned = np.ldexp(sums.vectors, (sums.exponents - exponent)[:, None].astype(np.int32))
    return (aligned.T @ words).ravel(), exponent
