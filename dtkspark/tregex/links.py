"""One tree as a table with a row for each node, whose columns lead to the node's neighbours.

Nodes are numbered in post-order from 0, and -1 is no node. A ROOT is added unless the tree has one. Compiled
code fills the same table for each tree in turn, so it stays in the processor's cache.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.algebra.compiled import inner
from dtkspark.encoders.forest import FlatTrees, Ints, check_trees
from dtkspark.syntax.tree import WORD
from dtkspark.tregex.heads import HeadTables, head_tables

Table = NDArray[np.int32]

NOTHING, TOP, PARENT, FIRST_CHILD, LAST_CHILD, ONLY_CHILD, HEAD_CHILD = range(7)
# The parent, but only of a node that is its first, last, only or head child.
ABOVE_FIRST, ABOVE_LAST, ABOVE_ONLY, ABOVE_HEAD = range(7, 11)
FIRST_SISTER, NEXT_SISTER, PREVIOUS_SISTER = range(11, 14)
# The highest nodes that start where this one ends, and that end where it starts.
AFTER, BEFORE = range(14, 16)
NEXT_IN_PREORDER, EARLIER_IN_POSTORDER = range(16, 18)
# Which child it is, from 1 or from -1, the leaves that it spans, and the number of its label.
POSITION, POSITION_FROM_END, START, END, LABEL = range(18, 23)
_COLUMNS = 23
_ESCAPES = {"-LRB-": "(", "-RRB-": ")", "\\/": "/", "\\*": "*"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))


class Batch(NamedTuple):
    """``FlatTrees`` for compiled code."""

    numbers: Ints
    arities: Ints
    ends: Ints
    root_label: int
    heads: HeadTables
    links: Table
    """Room for the largest tree."""


def batch_of(trees: FlatTrees) -> tuple[Batch, list[str]]:
    """The arrays, and the labels as Tregex sees them."""
    check_trees(trees)
    numbers, arities, ends = (
        np.ascontiguousarray(each, np.int64) for each in (trees.numbers, trees.arities, trees.ends)
    )
    labels = list(trees.labels)
    # Tregex reads the word -LRB- as the bracket that it stands for, and leaves the tag as it is.
    if escaped := [number for number, label in enumerate(labels) if "RB-" in label or "\\" in label]:
        as_word = np.arange(len(labels))
        as_word[escaped] = len(labels) + np.arange(len(escaped))
        numbers = np.where(arities == WORD, as_word[numbers], numbers)
        labels += [_ESCAPE.sub(lambda found: _ESCAPES[found[0]], labels[number]) for number in escaped]
    labels.append("ROOT")
    used = np.flatnonzero(np.bincount(numbers, arities != WORD, len(labels)))
    links = np.empty((np.diff(ends, prepend=0).max(initial=0) + 1, _COLUMNS), np.int32)
    return Batch(numbers, arities, ends, len(labels) - 1, head_tables(labels, used), links), labels


@inner()
def link_tree(batch: Batch, tree: int) -> tuple[int, bool]:
    """Fill ``batch.links``. Gives the root, and whether it is a dependency tree."""
    links, heads = batch.links, batch.heads
    first = batch.ends[tree - 1] if tree else 0
    size = batch.ends[tree] - first
    top_label = batch.numbers[first + size - 1]
    has_root = heads.is_wrapper[top_label] and batch.arities[first + size - 1] > 0
    root, n_leaves = size - 1 if has_root else size, 0
    for node in range(root + 1):
        arity = max(batch.arities[first + node], 0) if node < size else 1
        for column in range(POSITION):
            links[node, column] = -1
        links[node, TOP], links[node, EARLIER_IN_POSTORDER] = root, node - 1
        links[node, LABEL] = batch.numbers[first + node] if node < root else batch.root_label
        links[node, POSITION] = links[node, POSITION_FROM_END] = 0
        if arity == 0:
            links[node, START], links[node, BEFORE] = n_leaves, node - 1
            n_leaves += 1
        else:
            _adopt(links, node, arity)
        links[node, END] = n_leaves
    is_dependency = heads.is_root[top_label] and _has_own_words(links, size - 1, has_root, heads)
    for node in range(root, -1, -1):
        parent, sister, child = links[node, PARENT], links[node, NEXT_SISTER], links[node, FIRST_CHILD]
        if parent >= 0:
            links[node, FIRST_SISTER] = links[parent, FIRST_CHILD]
            links[node, AFTER] = sister if sister >= 0 else links[parent, AFTER]
        links[node, NEXT_IN_PREORDER] = child if child >= 0 else links[node, AFTER]
        if child >= 0:
            head = child if child == node - 1 else _head_child(links, node, is_dependency, heads)
            links[node, HEAD_CHILD], links[head, ABOVE_HEAD] = head, node
    return root, is_dependency


@inner()
def is_tag(links: Table, node: int) -> bool:
    return links[node, ONLY_CHILD] >= 0 and links[node - 1, FIRST_CHILD] < 0


@inner()
def _adopt(links: Table, node: int, arity: int) -> None:
    child, later = node - 1, -1
    links[node, LAST_CHILD], links[child, ABOVE_LAST] = child, node
    for position in range(arity, 0, -1):
        links[child, PARENT], links[child, NEXT_SISTER] = node, later
        links[child, POSITION], links[child, POSITION_FROM_END] = position, position - arity - 1
        if later >= 0:
            links[later, PREVIOUS_SISTER] = child
        later, child = child, links[child, BEFORE]
    links[node, FIRST_CHILD], links[later, ABOVE_FIRST] = later, node
    links[node, START], links[node, BEFORE] = links[later, START], child
    if arity == 1:
        links[node, ONLY_CHILD], links[later, ABOVE_ONLY] = later, node


@inner()
def _has_own_words(links: Table, top: int, may_be_wrapper: bool, heads: HeadTables) -> bool:
    """Whether each phrase has just one tagged word among its children, as a relation does."""
    if is_tag(links, top) or (may_be_wrapper and top == 2):
        return False
    for node in range(top + 1):
        child, n_tags = links[node, FIRST_CHILD], 0
        if child >= 0 and not is_tag(links, node):
            while child >= 0:
                n_tags += is_tag(links, child)
                child = links[child, NEXT_SISTER]
            if n_tags != 1 or (may_be_wrapper and heads.categories[links[node, LABEL]]):
                return False
    return True


@inner()
def _head_child(links: Table, node: int, is_dependency: bool, heads: HeadTables) -> int:
    category, best_rank = heads.categories[links[node, LABEL]], 0
    child = links[node, FIRST_CHILD]
    best = node - 1 if heads.from_right[category, 0] else child
    while child >= 0:
        if is_dependency and is_tag(links, child):
            return child
        own = heads.categories[links[child, LABEL]] if links[child, FIRST_CHILD] >= 0 else 0
        rank = heads.ranks[category, own]
        if rank > best_rank or (0 < rank == best_rank and heads.from_right[category, own]):
            best, best_rank = child, rank
        child = links[child, NEXT_SISTER]
    # Of two conjuncts, the first is the head.
    if best_rank and links[best, POSITION] > 2:
        between = links[best, PREVIOUS_SISTER]
        conjunct = links[between, PREVIOUS_SISTER]
        is_mark = heads.is_punctuation[links[conjunct, LABEL]] and is_tag(links, conjunct)
        if heads.is_conjunction[links[between, LABEL]] and links[between, FIRST_CHILD] >= 0 and not is_mark:
            return conjunct
    return best
