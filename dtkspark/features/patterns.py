"""A fragment as it is written.

``(VP VBN PP)`` is a node with all its children, ``...`` among children stands for any number of others, and
``(IN of) DT NN``, with no brackets around it, is a run of neighbouring tokens.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from dtkspark.errors import DtkError
from dtkspark.syntax.escapes import escaped, unescaped
from dtkspark.syntax.tree import Tree

GAP = "..."
_PIECE = re.compile(r"[()]|[^\s()]+", re.ASCII)
_BRACKETS = str.maketrans({"(": "-LRB-", ")": "-RRB-"})
_EXAMPLE = "write it as (VP VBN PP), or as (PP (IN by) ...) with a word and a gap"
_TREGEX_RELATION = re.compile(r"!?(?:[<>]|\$[-+.,])\S*")
_NEAREST = 4


def spelled(text: str, is_word: bool) -> str:
    """A label or a word as a fragment has it. Words are in lower case, and ( is the same as -LRB-."""
    if not text.isalpha():
        text = escaped(storable(text).translate(_BRACKETS))
    return text.lower().replace("’", "'") if is_word else text


def storable(text: str) -> str:
    """Valid UTF-8, and not empty."""
    return text.encode(errors="replace").decode() or "ROOT"


@dataclass(frozen=True)
class Pattern:
    """One tree, or several for a run of tokens. A node that is not expanded has arity 0."""

    parts: list[Tree]

    @classmethod
    def read(cls, fragment: object) -> Pattern:
        if not isinstance(fragment, str | Tree):
            raise DtkError(f"a fragment is a string, not {type(fragment).__name__}; {_EXAMPLE}")
        text = str(fragment)
        try:
            return cls(_parts(_PIECE.findall(text)))
        except ValueError as error:
            nearest = _repaired(text)
            remedy = f"did you mean {storable(nearest)}?" if nearest else _EXAMPLE
            raise DtkError(f"cannot read the fragment {text[:200]!r}: {error}; {remedy}") from None

    def words(self, tags: Collection[str]) -> list[str]:
        """The leaves that stand alone under a tag."""
        return [
            word
            for part in self.parts
            for (word, below), (tag, above) in pairwise(zip(part.labels, part.arities, strict=True))
            if (below, above) == (0, 1) and tag in tags and word != GAP
        ]

    def fault(self, tags: Collection[str], phrases: Collection[str], lacks: str) -> str | None:
        """Why nothing with these labels can match. ``lacks`` is such as "the model has no"."""
        known = {*tags, *phrases}
        if any(_TREGEX_RELATION.fullmatch(part.label()) and part.label() not in known for part in self.parts):
            return "this looks like a Tregex pattern; give it with --tregex, or in Python as Tregex(pattern)"
        for part in self.parts:
            labels = [spelled(label, False) for label in part.labels]
            for node, parent in enumerate(part.parents()):
                label, is_leaf, above = labels[node], part.arities[node] == 0, labels[parent]
                is_word = is_leaf and node != parent and above in tags
                if label not in known and not is_word and not (is_leaf and label == GAP):
                    return f"{lacks} label {label!r}; {_suggestion(label, known, is_leaf)}"
                is_phrase = label in phrases and not label.islower()  # "case" is a relation, and a word too
                if is_word and above not in phrases and (part.arities[parent] > 1 or is_phrase):
                    return f"{above} is a tag, so it takes one word; {_EXAMPLE}"
                if node == parent and len(self.parts) > 1 and label not in tags:
                    return (
                        f"{label} is a phrase, but a fragment with no brackets around it is a run of tags; "
                        f"put it inside its parent, as in (VP VBN PP) or (VP {GAP} NP PP {GAP})"
                    )
        return None


def _parts(pieces: list[str]) -> list[Tree]:
    parts: list[Tree] = []
    opened: list[tuple[str, list[bool]]] = []  # each label, and which of its children are gaps
    remaining = iter(pieces)
    for piece in remaining:
        if not opened:
            parts.append(Tree([], []))
        if piece == "(":
            if (label := next(remaining, ")")) in "()":
                raise ValueError("a '(' has no label after it")
            opened.append((label, []))
            continue
        if piece == ")" and not opened:
            raise ValueError("a ')' closes nothing")
        if piece in ("->", "→") and not opened:
            raise ValueError("it is written as a rule")
        label, children = opened.pop() if piece == ")" else (piece, [])
        is_gap = label == GAP and not children
        if is_gap and not opened:
            raise ValueError(f"{GAP} can only stand among a node's children")
        if label == GAP and len(children) > 1:  # with one, it may be a treebank's tag for an ellipsis
            raise ValueError(f"{GAP} stands for children, and not for a label, as __ does in Tregex")
        if is_gap and opened[-1][1][-1:] == [True]:
            continue
        parts[-1].labels.append(unescaped(label))
        parts[-1].arities.append(len(children))
        if opened:
            opened[-1][1].append(is_gap)
    if opened:
        raise ValueError("a '(' is never closed")
    if not parts:
        raise ValueError("it is empty")
    return parts


def _repaired(text: str) -> str | None:
    """The nearest fragment that is well formed, if its brackets or an arrow are all that is wrong."""
    text = " ".join(re.sub("->|→", " ", text).split())
    text = text if text.startswith("(") else f"({text}"
    excess = text.count("(") - text.count(")")
    text = text + ")" * excess if excess >= 0 else text.removesuffix(")" * -excess)
    try:
        return text if len(_parts(_PIECE.findall(text))) == 1 and len(text) < 200 else None
    except ValueError:
        return None


def _suggestion(label: str, known: Collection[str], is_leaf: bool) -> str:
    if _TREGEX_RELATION.fullmatch(label):
        return "if this is a Tregex pattern, give it with --tregex, or in Python as Tregex(pattern)"
    by_capitals = {each.upper(): each for each in sorted(known)}
    nearest = [
        by_capitals[each] for each in difflib.get_close_matches(label.upper(), by_capitals, _NEAREST, 0.5)
    ]
    advice = (
        f"the nearest are {', '.join(nearest)}" if nearest else f"there are {' '.join(sorted(known)[:100])}"
    )
    may_be_word = is_leaf and not label.isupper() and not (nearest and nearest[0].islower())
    return f"{advice}. A word goes under its tag, as in (IN by)" if may_be_word else advice
