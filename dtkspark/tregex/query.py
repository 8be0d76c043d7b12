"""The public face of a Tregex pattern."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from dtkspark.encoders.forest import FlatTrees, Ints
from dtkspark.errors import DtkError
from dtkspark.io.batching import in_batches
from dtkspark.syntax.items import as_tree, convert_all
from dtkspark.syntax.tree import Subtrees, Tree
from dtkspark.tregex.matcher import TregexMatcher
from dtkspark.tregex.syntax import nodes_in, parse_pattern

_TREES_PER_BATCH = 4096


class Match(NamedTuple):
    """A node that a pattern matches, and the nodes with names in the first way that it does."""

    tree: Tree
    named: dict[str, Tree]


@dataclass(frozen=True)
class Tregex:
    """A pattern in Tregex, the query language for trees, such as ``Tregex("VP !<< NP")``.

    Give it to ``search`` to query text, or call its methods on trees. It sees each tree under a ``ROOT``.
    A malformed pattern raises DtkError, which points at the place.
    """

    pattern: str
    matcher: TregexMatcher = field(init=False, repr=False, compare=False)
    """Runs the pattern on flat trees. For dtkspark's own use."""

    def __post_init__(self) -> None:
        if not isinstance(self.pattern, str):
            raise DtkError(f"a Tregex pattern is a string, not {type(self.pattern).__name__}")
        object.__setattr__(self, "matcher", TregexMatcher([self.pattern]))

    def __str__(self) -> str:
        return self.pattern

    @property
    def labels(self) -> list[str]:
        """The labels and words that it spells out. For dtkspark's own use."""
        nodes = (node for top in parse_pattern(self.pattern) for node in nodes_in(top))
        return list(dict.fromkeys(label for node in nodes for label in node.description.labels))

    def count(self, trees: Iterable[Any]) -> Ints:
        """For each tree, the number of distinct nodes that match. A tree may be a string, or NLTK's."""
        batches = map(FlatTrees.of, in_batches(convert_all(trees, as_tree), _TREES_PER_BATCH))
        counts = [self.matcher.count(batch).counts[:, 0] for batch in batches]
        return np.concatenate([np.zeros(0, np.int64), *counts])

    def findall(self, tree: Any) -> list[Match]:
        """The distinct nodes of one tree that match, from the left, and outer before inner."""
        tree = as_tree(tree)
        found, names = self.matcher.find(FlatTrees.of([tree])), self.matcher.names(0)
        subtree = Subtrees(Tree([*tree.labels, "ROOT"], [*tree.arities, 1], origin=tree.origin)).at
        return [
            Match(subtree(node), {name: subtree(named[i]) for name, i in names.items() if named[i] >= 0})
            for node, named in zip(found.nodes.tolist(), found.named.tolist(), strict=True)
        ]
