"""Labelled bracket precision, recall and F1, by evalb's COLLINS.prm but for the ``UNSCORED`` labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence, Set
from itertools import accumulate
from typing import Any

from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import WORD, Tree

PUNCTUATION = frozenset((",", ":", ".", "``", "''", '"', "PUNCT"))
UNSCORED = frozenset(("NML", "PRN"))
"""Treebanks differ on whether they have these phrases at all, so they are not counted."""
_SAME_LABELS = {"PRT": "ADVP"}


def flat_tree(sentence: Sentence, label: str) -> Tree:
    """All the tagged words under one phrase."""
    labels = [each for pair in sentence.pairs() for each in pair]
    return Tree([*labels, label], [*(WORD, 1) * len(sentence.tags), len(sentence.tags)])


def bracket_scores(
    gold: Sequence[Tree], parsed: Sequence[Tree | None], unscored: Set[str] = UNSCORED
) -> dict[str, Any]:
    """Shares from 0 to 1 over all the brackets, the share of ``exact`` trees, and the number that ``failed``.

    A failed parse, None, has no brackets. Tags are not brackets. Tokens whose gold tag is in
    ``PUNCTUATION`` are left out of every span, and PRT equals ADVP.
    """
    return scores_of(bracket_counts(gold, parsed, unscored))


def bracket_counts(
    gold: Sequence[Tree], parsed: Sequence[Tree | None], unscored: Set[str] = UNSCORED
) -> Counter[str]:
    """These add up over the parts of a treebank."""
    counts = Counter[str]()
    for tree, parse in zip(gold, parsed, strict=True):
        places = list(accumulate((tag not in PUNCTUATION for _, tag in tree.pos()), initial=0))
        wanted = _brackets(tree, places, unscored)
        found = Counter() if parse is None else _brackets(parse, places, unscored)
        counts.update(trees=1, gold=wanted.total(), parsed=found.total(), right=(wanted & found).total())
        counts.update(exact=int(parse is not None and wanted == found), failed=int(parse is None))
    return counts


def scores_of(counts: Counter[str]) -> dict[str, Any]:
    return {
        "precision": counts["right"] / max(counts["parsed"], 1),
        "recall": counts["right"] / max(counts["gold"], 1),
        "f1": 2 * counts["right"] / max(counts["parsed"] + counts["gold"], 1),
        "exact": counts["exact"] / max(counts["trees"], 1),
        "failed": counts["failed"],
    }


def _brackets(tree: Tree, places: Sequence[int], unscored: Set[str]) -> Counter[tuple[str, int, int]]:
    """``places[i]`` is the number of counted tokens before token i."""
    if tree.arities.count(WORD) != len(places) - 1:
        raise ValueError("a parse and its gold tree differ in their number of words")
    brackets = Counter[tuple[str, int, int]]()
    starts: list[int] = []
    position = 0
    for node, (label, arity) in enumerate(zip(tree.labels, tree.arities, strict=True)):
        start = position
        for _ in range(arity):
            start = starts.pop()
        starts.append(start)
        position += arity == WORD
        is_tag = arity == 1 and tree.arities[node - 1] == WORD
        if arity != WORD and not is_tag and label not in unscored and places[start] < places[position]:
            brackets[_SAME_LABELS.get(label, label), places[start], places[position]] += 1
    return brackets
