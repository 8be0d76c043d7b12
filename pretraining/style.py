"""One tree style for three treebanks. It is MASC's, which has the most trees and the most genres."""

from __future__ import annotations

from dtkspark.syntax.tree import WORD, Tree

_WORDS = (
    dict.fromkeys(["``", "''", "“", "”"], '"')
    | dict.fromkeys(["`", "‘"], "'")
    | {"[": "-LSB-", "]": "-RSB-", "{": "-LCB-", "}": "-RCB-", "…": "..."}
)
_TAGS = dict.fromkeys(["``", "''", "'"], '"') | {
    "-LSB-": "-LRB-",
    "-RSB-": "-RRB-",
    "BES": "VBZ",
    "HVS": "VBZ",
}
_TAGS_OF_MARKS = {(";", ":"): ",", ("...", ":"): ",", ("/", "HYPH"): "SYM"}
_PHRASES = {"NX": "NML", "CIT": "REF", "EQUA": "X", "SYM": "X", "LS": "LST"}
_LAYOUT = ("CAPTION", "HEADING", "TITLE")


def restyled(tree: Tree) -> Tree:
    waiting: list[list[Tree]] = []  # what each finished node gives its parent: itself, or its children
    for node, (label, arity) in enumerate(zip(tree.labels, tree.arities, strict=True)):
        children = [child for _ in range(arity) for child in reversed(waiting.pop())][::-1]
        if arity == WORD:
            waiting.append([Tree([_WORDS.get(label, label).replace("’", "'")], [WORD])])
        elif children and children[0].arities == [WORD]:
            tag = _TAGS.get(label, label)
            waiting.append([_node(_TAGS_OF_MARKS.get((children[0].labels[0], tag), tag), children)])
        elif _is_left_out(label, children, is_root=node == len(tree.labels) - 1):
            waiting.append(children)
        else:
            waiting.append(
                [_node("FRAG" if label in (*_LAYOUT, "ROOT") else _PHRASES.get(label, label), children)]
            )
    return waiting[0][0]


def _is_left_out(label: str, children: list[Tree], is_root: bool) -> bool:
    if label in _LAYOUT:
        return len(children) == 1
    # MASC puts brackets, and what they hold, straight under the phrase that they belong to.
    return label in ("PRN", "CIT") and not is_root and children[0].labels[-1] == "-LRB-"


def _node(label: str, children: list[Tree]) -> Tree:
    return Tree(
        [*(each for child in children for each in child.labels), label],
        [*(each for child in children for each in child.arities), len(children)],
    )
