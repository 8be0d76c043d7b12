"""A dependency parse as an ordinary tree."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dtkspark.errors import RecordError
from dtkspark.messages import limits
from dtkspark.syntax.lifting import lift_crossing_arcs
from dtkspark.syntax.normalize import check_token_count
from dtkspark.syntax.tree import WORD, Tree

_CYCLE_SHOWN = 8


class HeadError(RecordError):
    """The heads form no tree. ``word``, counted from 1, is where that shows."""

    def __init__(self, reason: str, word: int = 1) -> None:
        super().__init__(reason)
        self.word = word


def dependency_tree(
    words: Iterable[str], tags: Iterable[str], heads: Iterable[int], relations: Iterable[str]
) -> Tree:
    """The tree of one sentence's dependency parse. ``heads`` count from 1, and the root's head is 0.

    Each word gives a node labelled with its relation, over its dependents and its own ``(TAG word)``. A
    crossing arc is lifted to the nearest ancestor at which it crosses nothing, so the words keep their order.
    """
    words, tags, relations = (
        _strings(words, "words"),
        _strings(tags, "tags"),
        _strings(relations, "relations"),
    )
    numbers = [_head(head, place) for place, head in enumerate(_listed(heads, "heads"))]
    if not len(words) == len(tags) == len(numbers) == len(relations):
        raise RecordError(
            f"the lists differ in length: words {len(words)}, tags {len(tags)}, heads {len(numbers)}, "
            f"relations {len(relations)}; give one of each for every word"
        )
    if not words:
        raise RecordError("the sentence has no words; leave it out")
    return build_tree(words, tags, numbers, relations)


def _listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping | set | frozenset) or not isinstance(values, Iterable):
        raise RecordError(f"{name} must be a list with one item for each word, not {type(values).__name__}")
    return values.to_pylist() if hasattr(values, "to_pylist") else list(values)


def _strings(values: Any, name: str) -> list[str]:
    items = _listed(values, name)
    for place, item in enumerate(items):
        if not (isinstance(item, str) and item):
            raise RecordError(
                f"{name}[{place}] is {item!r:.40}; give a string that is not empty for each word"
            )
    return list(map(str, items))


def _head(head: Any, place: int) -> int:
    if hasattr(head, "__index__") and not isinstance(head, bool):
        return operator.index(head)
    raise RecordError(
        f"heads[{place}] is {head!r:.40}; give each head as an integer, counted from 1, and 0 for the root"
    )


def build_tree(
    words: Sequence[str], tags: Sequence[str], heads: Sequence[int], relations: Sequence[str]
) -> Tree:
    """``heads`` count from 1. Raises HeadError unless they form one tree under 0."""
    check_token_count(len(words))
    _check_numbers(heads)
    heads = [0, *heads]
    nodes = _nodes(heads)
    leaves = [-node for node in nodes if node < 0]
    if len(leaves) < len(words):
        raise _cycle(heads, min(set(range(1, len(heads))).difference(leaves)))
    if leaves != list(range(len(words), 0, -1)):
        heads = lift_crossing_arcs(heads, [0, *(node for node in nodes if node > 0)])
        nodes = _nodes(heads)
    if len(words) >= limits.MAX_DEPTH:
        _check_depth(heads, nodes)
    n_children = [1] * len(heads)
    for head in heads:
        n_children[head] += 1
    labels: list[str] = []
    arities: list[int] = []
    for node in reversed(nodes):
        if node < 0:
            labels += (words[~node], tags[~node])
            arities += (WORD, 1)
        else:
            labels.append(relations[node - 1])
            arities.append(n_children[node])
    return Tree(labels, arities)


def _nodes(heads: Sequence[int]) -> list[int]:
    """Post-order backwards. A word's number is its relation's node, and the negative its ``(TAG word)``."""
    children: list[list[int]] = [[] for _ in heads]
    for word in range(1, len(heads)):
        children[word].append(-word)
        children[heads[word]].append(word)
    nodes, waiting = [], children[0]
    while waiting:
        nodes.append(node := waiting.pop())
        if node > 0:
            waiting += children[node]
    return nodes


def _check_numbers(heads: Sequence[int]) -> None:
    has_root = False
    for word, head in enumerate(heads, 1):
        if not 0 <= head <= len(heads):
            raise HeadError(
                f"the head of word {word} is {head}, which is out of range; "
                f"give a word's number, from 1 to {len(heads)}, or 0 for the root",
                word,
            )
        if head == 0 and has_root:
            raise HeadError(
                f"word {word} is a second root, after word {heads.index(0) + 1}; "
                "attach it to another word, or give each sentence apart",
                word,
            )
        has_root = has_root or head == 0


def _cycle(heads: Sequence[int], stray: int) -> HeadError:
    """A word that the root does not dominate is in a cycle, or under one."""
    path: dict[int, int] = {}
    while stray not in path:
        path[stray], stray = len(path), heads[stray]
    cycle = list(path)[path[stray] :]
    shown = " -> ".join(map(str, [*cycle[:_CYCLE_SHOWN], "..." if len(cycle) > _CYCLE_SHOWN else stray]))
    rootless = "" if 0 in heads[1:] else ", and no word is the root"
    return HeadError(
        f"the heads form a cycle ({shown}){rootless}; "
        "count them from 1, and lead every word to one root, whose head is 0",
        min(cycle),
    )


def _check_depth(heads: Sequence[int], nodes: list[int]) -> None:
    depths = [1] * len(heads)
    for node in nodes:
        if node > 0:
            depths[node] = depths[heads[node]] + 1
    if max(depths) > limits.MAX_DEPTH:
        raise RecordError(
            f"the tree is {max(depths):,} levels deep and the limit is {limits.MAX_DEPTH:,}; check its heads"
        )
