"""Parse one bracketed tree, exactly as written."""

from __future__ import annotations

import re

from dtkspark.errors import RecordError
from dtkspark.syntax.escapes import all_unescaped
from dtkspark.syntax.tree import WORD, Tree

# Only ASCII white space separates tokens: treebanks keep no-break and thin spaces inside words.
# A tag with its word is one match, which halves the turns of the loop below.
TOKEN = re.compile(r"(\()\s*([^\s()]*+)(?:\s++([^\s()]++)\s*+\))?|([^\s()]+)|\)", re.ASCII)


def parse_tree(text: str) -> Tree:
    """The tree that ``text`` spells, with no normalisation."""
    labels: list[str] = []
    arities: list[int] = []
    open_nodes: list[tuple[str, int]] = []
    children = 0
    for bracket, label, word, bare_word in TOKEN.findall(text):
        if word:
            labels += (word, label)
            arities += (WORD, 1)
            children += 1
        elif bracket:
            open_nodes.append((label, children))
            children = 0
        elif not open_nodes:
            found = f"{bare_word[:40]!r} stands outside the brackets" if bare_word else "a ')' closes nothing"
            raise RecordError(f"{found}; write a tree as (S (NP (NN word)) ...)")
        elif bare_word:
            labels.append(bare_word)
            arities.append(WORD)
            children += 1
        else:
            label, older_siblings = open_nodes.pop()
            labels.append(label)
            arities.append(children)
            children = older_siblings + 1
    if open_nodes:
        raise RecordError(f"{len(open_nodes)} '(' never closed; write a bracket in a word as -LRB- or -RRB-")
    if children != 1:
        raise RecordError(f"expected one tree, found {children}; give each tree as its own string")
    return Tree(all_unescaped(labels, text), arities)
