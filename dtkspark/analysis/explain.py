"""Decode vectors into the tree fragments that they hold."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from dtkspark.analysis.fragments import fragment_vectors, spell
from dtkspark.analysis.pursuit import pursue
from dtkspark.analysis.queries import as_numbers, is_single
from dtkspark.analysis.vector_space import ModelLike, VectorSpace
from dtkspark.drp.inventory import Inventory
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.errors import DtkError, Setting
from dtkspark.io.location import PathLike
from dtkspark.io.readers.reader import read_trees
from dtkspark.messages.checks import check_whole
from dtkspark.reports.drawing import gallery, in_notebook
from dtkspark.syntax.items import as_tree, convert_all, evenly_spaced
from dtkspark.syntax.normalize import read_tree
from dtkspark.syntax.tree import Tree

TreebankLike = Iterable[Any] | PathLike
MAX_TOP = 500
NOTHING_FOUND = "No known fragment stands out from the noise."
_TREEBANK = Setting("treebank")
_MOST_TREES = 20_000
_MOST_FLOATS = 2**27  # 512 MB of fragment vectors
_LEAST_TERMS = 128  # those beyond the ones asked for still take their noise out of the remainder


class Explanation(dict[str, float]):
    """Fragments with their weights, the strongest first. A notebook draws them as trees."""

    def __init__(self, terms: Sequence[tuple[Tree, float]] = ()) -> None:
        super().__init__((spell(tree), weight) for tree, weight in terms)
        self._trees = {spell(tree): tree for tree, _ in terms}

    def __html__(self) -> Markup:
        drawn = [(tree, f"{self[name]:+.3g}") for name, tree in self._trees.items() if name in self]
        return gallery(drawn) if drawn else Markup("<p>{}</p>").format(NOTHING_FOUND)

    def _repr_html_(self) -> str:
        return in_notebook(self.__html__())


class _Explanations(list[Explanation]):
    def _repr_html_(self) -> str:
        return in_notebook(Markup("<hr>").join(self))


def explain(
    items: Any,
    model: ModelLike | None = None,
    *,
    top: int = 10,
    treebank: TreebankLike | None = None,
    components: int | None = None,
) -> Any:
    """The strongest fragments of a vector, as a dict from ``"(NP DT NN)"`` to its weight.

    In a distributed tree, a production's weight is its count. A classifier's weights may be negative.

    Args:
        items: a vector, a sentence or a tree. A matrix or a list gives a list of dicts.
        model: a DRP, its folder, or a TreeEncoder. By default, the shipped English model.
        top: the most fragments to give. Those that do not stand out from the noise are left out.
        treebank: trees, or their path, whose fragments are sought in place of those that the DRP kept.
        components: K, if the vectors were reduced to K components.
    """
    check_whole("top", top, 1, MAX_TOP)
    space = VectorSpace.of(model, components)
    decoder = Decoder(space, treebank)
    numbers = as_numbers(items, space.width)
    found = decoder.decode(
        space.encode(space.read(items)) if numbers is None else np.atleast_2d(numbers), top
    )
    is_one = is_single(items) if numbers is None else numbers.ndim == 1
    return found[0] if is_one else _Explanations(found)


class NoFragments(DtkError):
    """These vectors cannot be decoded, though they can still be clustered."""


class Decoder:
    """Making one checks that the space can be explained. The fragments' vectors are made only to decode."""

    def __init__(self, space: VectorSpace, treebank: TreebankLike | None) -> None:
        if type(space.encoder) is not TreeEncoder:
            raise NoFragments(
                f"vectors of the {space.kernel.name} encoder cannot be decoded into fragments; "
                "only those of the tree encoder can"
            )
        self._encoder, self._basis = space.encoder, space.basis  # not the DRP, which is large
        if treebank is not None:
            sample = evenly_spaced(_trees(treebank, space.raw_labels), _MOST_TREES)
            inventory = Inventory.learn(sample, self._encoder)
            if not len(inventory):
                raise DtkError("the treebank has no fragments; give trees with phrases")
        elif space.drp is None:
            raise NoFragments("there are no fragments to look for; give a model, or {setting}", _TREEBANK)
        elif not len(inventory := space.drp.model_.inventory):
            raise NoFragments("this model keeps no fragments; give {setting}", _TREEBANK)
        self._fragments = inventory.fragments()[: _MOST_FLOATS // self._encoder.dim]

    def decode(
        self, vectors: NDArray[np.floating], top: int, only_positive: bool = False
    ) -> list[Explanation]:
        atoms = fragment_vectors(self._fragments, self._encoder)
        found, restored = [], vectors if self._basis is None else vectors @ self._basis.T
        for rows, weights in pursue(restored, atoms, max(2 * top, _LEAST_TERMS)):
            terms = zip(map(self._fragments.__getitem__, rows), weights.tolist(), strict=True)
            found.append(Explanation([term for term in terms if term[1] > 0 or not only_positive][:top]))
        return found


def _trees(treebank: TreebankLike, raw_labels: bool) -> list[Tree]:
    """Read as queries are."""
    if isinstance(treebank, str | os.PathLike):
        return read_trees(treebank, raw_labels=raw_labels)
    return convert_all(
        treebank, lambda item: read_tree(item, raw_labels) if isinstance(item, str) else as_tree(item)
    )
