"""A tree as two flat lists in post-order, so that no code that walks one needs recursion."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dtkspark.errors import DtkError
from dtkspark.syntax.escapes import all_escaped
from dtkspark.syntax.origin import NOWHERE, Origin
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
    origin: Origin = field(default=NOWHERE, compare=False, kw_only=True)
    """Where its words are in their sentence, and in its text. For dtkspark's own use."""

    def label(self) -> str:
        """The label at the top."""
        return self.labels[-1]

    def children(self) -> list[Tree]:
        """The trees directly under the top, left to right. A word is a tree of one node."""
        subtrees = Subtrees(self)
        return list(map(subtrees.at, subtrees.children_of(len(self.labels) - 1)))

    def subtrees(self, label: str | None = None) -> Iterator[Tree]:
        """This tree and each phrase and tag in it, or those with one label, in the order of writing."""
        subtrees, waiting = Subtrees(self), [len(self.labels) - 1] if self.labels else []
        while waiting:
            node = waiting.pop()
            if self.arities[node] != WORD and label in (None, self.labels[node]):
                yield subtrees.at(node)
            waiting += reversed(subtrees.children_of(node))

    def height(self) -> int:
        """The number of nodes on the longest path down. As in NLTK, ``(NN dog)`` has 2."""
        waiting: list[int] = []
        for arity in self.arities:
            waiting.append(1 + max([waiting.pop() for _ in range(arity)], default=0))
        return max(waiting, default=0)

    def span(self) -> tuple[int, int]:
        """The words that it covers, as a slice of the whole sentence's ``leaves()``."""
        return self.origin.first_word, self.origin.first_word + self.arities.count(WORD)

    def places(self) -> list[tuple[int, int]] | None:
        """Each word's start and end in the text that was parsed. None if the tree was not made from text."""
        return self.origin.places(*self.span())

    def text(self) -> str:
        """Its words as the parsed text spells and spaces them, or else joined by spaces."""
        places = self.places()
        return self.origin.text[places[0][0] : places[-1][1]] if places else " ".join(self.leaves())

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

    def to_nltk(self) -> Any:
        """The same tree as an ``nltk.Tree``."""
        try:
            import nltk
        except ImportError:
            raise DtkError("to_nltk needs NLTK; run: pip install nltk") from None
        waiting: list[Any] = []
        for label, arity in zip(self.labels, self.arities, strict=True):
            children = [waiting.pop() for _ in range(arity)]
            waiting.append(label if arity == WORD else nltk.Tree(label, children[::-1]))
        return waiting[0] if waiting else nltk.Tree("", [])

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
        return "".join(pieces)[1:].replace("\\)", "\\ )")  # NLTK would take the bracket as escaped

    def __repr__(self) -> str:
        return f"<Tree {self}>"

    def _repr_html_(self) -> str | None:
        from dtkspark.syntax.drawing import for_notebook

        return for_notebook(self)


class Subtrees:
    """Cuts the subtree at any node out of one tree. The subtree's words keep their places."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._firsts: list[int] = []  # the first node of each node's subtree
        self._words_before = [tree.origin.first_word]
        for node, arity in enumerate(tree.arities):
            first = node
            for _ in range(arity):
                first = self._firsts[first - 1]
            self._firsts.append(first)
            self._words_before.append(self._words_before[-1] + (arity == WORD))

    def at(self, node: int) -> Tree:
        tree, nodes = self._tree, slice(self._firsts[node], node + 1)
        origin = tree.origin._replace(first_word=self._words_before[nodes.start])
        return Tree(tree.labels[nodes], tree.arities[nodes], origin=origin)

    def children_of(self, node: int) -> list[int]:
        children, child = [], node - 1
        while child >= 0 and child >= self._firsts[node]:
            children.append(child)
            child = self._firsts[child] - 1
        return children[::-1]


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
