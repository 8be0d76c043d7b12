"""Turn trees into rules whose symbols carry their context, after Klein and Manning (2003).

The marks that name Penn labels simply never apply to a treebank with other labels.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dtkspark.syntax.tree import WORD, Tree

_VERB_FORMS = {"TO": "TO", "VB": "VB", "VBG": "VBG", "VBN": "VBN"} | dict.fromkeys(
    ("VBD", "VBP", "VBZ", "MD"), "finite"
)


@dataclass(frozen=True)
class Tuning:
    """The defaults were chosen on CRAFT dev."""

    history: int = 2
    """How many older siblings a child's probability depends on."""
    min_history_count: int = 10
    smoothing: float = 2.0
    """Witten–Bell's weight of a shorter history."""
    min_symbol_count: int = 20
    split_words: int = 100
    word_smoothing: float = 15.0


class Phrase(NamedTuple):
    label: str
    parent: str | None = None
    marks: tuple[str, ...] = ()


class Token(NamedTuple):
    tag: str
    word: str


Rule = tuple[Phrase, tuple[Phrase | Token, ...]]
TOP = Phrase("", None, ("top",))
"""Stands above each root."""


class _Node(NamedTuple):
    label: str
    children: Sequence[_Node] = ()
    word: str | None = None
    form: str = ""
    has_verb: bool = False


def annotated_rules(trees: Sequence[Tree], tuning: Tuning) -> list[Rule]:
    """Every use of a rule. A rare symbol loses its marks, and if that is not enough, its parent."""
    rules = [rule for tree in trees for rule in _rules(tree)]
    counts = Counter(phrase for phrase, _ in rules)
    names = {phrase: phrase for phrase in counts}
    for coarser in (lambda each: Phrase(each.label, each.parent), lambda each: Phrase(each.label)):
        totals = Counter[Phrase]()
        for phrase, name in names.items():
            totals[name] += counts[phrase]
        names = {
            phrase: name if totals[name] >= tuning.min_symbol_count or name is TOP else coarser(name)
            for phrase, name in names.items()
        }
    return [
        (names[phrase], tuple([names[child] if type(child) is Phrase else child for child in children]))
        for phrase, children in rules
    ]


def _rules(tree: Tree) -> Iterator[Rule]:
    waiting = [(TOP, roots) for roots in [_roots(tree)] if roots]
    while waiting:
        phrase, nodes = waiting.pop()
        children: list[Phrase | Token] = []
        for node in nodes:
            if node.word is None:
                child = Phrase(node.label, phrase.label, _marks(node))
                children.append(child)
                waiting.append((child, node.children))
            else:
                children.append(Token(node.label, node.word))
        yield phrase, tuple(children)


def _roots(tree: Tree) -> Sequence[_Node]:
    """The root, or nothing if it has no words. Brackets with no words cannot be parsed, and are dropped."""
    stack: list[_Node | str | None] = []
    for label, arity in zip(tree.labels, tree.arities, strict=True):
        if arity == WORD:
            stack.append(label)
        elif arity == 1 and isinstance(word := stack[-1], str):
            stack[-1] = _tagged(label, word)
        else:
            below = stack[len(stack) - arity :]
            children = [_tagged(label, each) if isinstance(each, str) else each for each in below if each]
            stack[len(stack) - arity :] = [_phrase(label, children) if children else None]
    return [node for node in stack if isinstance(node, _Node)]


def _tagged(tag: str, word: str) -> _Node:
    form = _VERB_FORMS.get(tag, "")
    return _Node(tag, (), word.lower(), form, form not in ("", "TO"))


def _phrase(label: str, children: list[_Node]) -> _Node:
    form = ""
    if label in ("VP", "S"):
        form = next((each.form for each in children if each.form and each.label != "S"), "")
    return _Node(label, children, None, form, any(each.has_verb for each in children))


def _marks(node: _Node) -> tuple[str, ...]:
    children, first, last = node.children, node.children[0], node.children[-1]
    applies = {
        "unary": len(children) == 1 and first.word is None,
        "only words": node.label == "NP" and all(each.word is not None for each in children),
        f"verb form {node.form}": node.form,
        "holds a verb": node.has_verb and not node.form,
        "conjoined": any(each.label in ("CC", "CONJP") for each in children[1:]),
        "ends in NP": node.label == last.label == "NP",
        f"starts with {first.label}": node.label in ("SBAR", "PRN"),
        "ends in a stop": last.label == ".",
    }
    return tuple([mark for mark, holds in applies.items() if holds])
