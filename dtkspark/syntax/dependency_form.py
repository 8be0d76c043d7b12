"""Tell a dependency tree from a phrase-structure tree. It goes by form, so a tree and its string agree."""

from __future__ import annotations

import re
from collections.abc import Sequence

from dtkspark.syntax.tags import UNIVERSAL_TAGS
from dtkspark.syntax.tree import WORD, Tree

_PHRASE = r"(?:S|SQ|SINV|SBARQ|FRAG|NP|VP|PP|ADJP|ADVP|INTJ)(?:[-=][^\s()]*)?"
_PHRASE_LABEL = re.compile(_PHRASE)
_OPENED_PHRASE = re.compile(rf"\({_PHRASE}\s*\(")


def has_penn_phrase(text: str) -> bool:
    """A quick way to see that a bracketed string is no dependency tree."""
    return _OPENED_PHRASE.search(text) is not None


def is_dependency_tree(tree: Tree) -> bool:
    """Whether its root is ``root``, in any letter case, and each node has just one tagged word of its own."""
    labels, arities = tree.labels, tree.arities
    if len(labels) < 3 or labels[-1].lower() != "root" or "" in labels or 0 in arities:
        return False
    if len(labels) == 3 and labels[-1] == "ROOT" and labels[1] not in UNIVERSAL_TAGS - {"SYM"}:
        return False  # a wrapper; SYM is a Penn tag too
    arcs = None if "-NONE-" in labels else arcs_of(tree)
    return arcs is not None and not any(map(_PHRASE_LABEL.fullmatch, set(arcs.values())))


def are_mostly_dependency_trees(trees: Sequence[Tree]) -> bool:
    return 2 * sum(map(is_dependency_tree, trees)) > len(trees)


def arcs_of(tree: Tree) -> dict[tuple[int, int], str] | None:
    """The relation of each (head, dependent), where 0 is the root and words count from 1.

    None unless each phrase has exactly one word of its own.
    """
    arcs: dict[tuple[int, int], str] = {}
    waiting: list[tuple[int, str | None]] = []  # a bare word has no relation, and a tag an empty one
    n_words = 0
    for label, arity in zip(tree.labels, tree.arities, strict=True):
        children = [waiting.pop() for _ in range(arity)]
        own = [word for word, relation in children if not relation]
        if arity == WORD:
            waiting.append((n_words := n_words + 1, None))
        elif len(own) != 1 or (arity > 1 and (own[0], None) in children):
            return None
        else:
            arcs.update(((own[0], word), relation) for word, relation in children if relation)
            waiting.append((own[0], "" if children[0][1] is None else label))
    word, relation = waiting[-1]
    return arcs | {(0, word): relation} if relation else None
