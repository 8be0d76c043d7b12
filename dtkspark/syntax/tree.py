"""A tree as two flat lists in post-order, so that no code that walks one needs recursion."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from dtkspark.syntax.escapes import all_escaped
from dtkspark.syntax.written import Written

WORD = -1
"""The arity that marks a word. A labelled bracket with no children has arity 0."""


@dataclass(slots=True, repr=False)
class Tree:
    """Node ``i`` has ``labels[i]`` and ``arities[i]`` children. The root comes last.

    ``str(tree)`` gives the bracketed form, in which a word's own brackets and spaces are ⦅, ⦆ and ␣.
    """

    labels: list[str]
    arities: list[int]
    written: Written | None = field(default=None, compare=False, kw_only=True)
    """The sentence before it was cut into words, if its treebank says. For dtkspark's own use."""

    def leaves(self) -> list[str]:
        """The words, left to right."""
        return [label for label, arity in zip(self.labels, self.arities, strict=True) if arity == WORD]

    def pos(self) -> list[tuple[str, str]]:
        """The (word, tag) pairs, left to right. A word's tag is the label of its parent."""
        labels, arities = self.labels, self.arities
        nodes = range(len(arities) - 1)
        # A word is nearly always the only child of the next node.
        pairs = [(labels[i], labels[i + 1]) for i in nodes if arities[i] == WORD and arities[i + 1] == 1]
        if len(pairs) == arities.count(WORD):
            return pairs
        parents = self.parents()
        return [(labels[i], labels[parents[i]]) for i, arity in enumerate(arities) if arity == WORD]

    def parents(self) -> list[int]:
        """The index of each node's parent. The root is its own parent."""
        parents = list(range(len(self.arities)))
        waiting: list[int] = []
        for node, arity in enumerate(self.arities):
            for _ in range(arity):
                parents[waiting.pop()] = node
            waiting.append(node)
        return parents

    def __str__(self) -> str:
        labels = all_escaped(self.labels)
        opened_before: list[list[str]] = [[] for _ in labels]
        first_nodes: list[int] = []
        for node, arity in enumerate(self.arities):
            first = node
            for _ in range(arity):
                first = first_nodes.pop()
            first_nodes.append(first)
            if arity != WORD:
                opened_before[first].append(f" ({labels[node]}")
        pieces: list[str] = []
        for label, arity, opened in zip(labels, self.arities, opened_before, strict=True):
            pieces.extend(reversed(opened))
            pieces.append(f" {label}" if arity == WORD else ")")
        return "".join(pieces)[1:]

    def __repr__(self) -> str:
        return f"<Tree {self}>"


def from_nltk(root: Any) -> Tree:
    """Flatten an ``nltk.Tree``."""
    labels: list[str] = []
    arities: list[int] = []
    # Root first and children right to left is post-order backwards.
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if hasattr(node, "label"):
            labels.append(str(node.label()))
            arities.append(len(node))
            waiting.extend(node)
        elif isinstance(node, tuple) and len(node) == 2:  # NLTK's chunk trees have (word, tag) leaves
            labels += [str(node[1]), str(node[0])]
            arities += [1, WORD]
        else:
            labels.append(str(node))
            arities.append(WORD)
    return Tree(labels[::-1], arities[::-1])
