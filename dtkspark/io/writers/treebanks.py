"""A tree folder as a file of brackets, or as CoNLL-U."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pyarrow.compute as pc

from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.io.readers.records import POSITION_BITS
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.normalize import WRAPPERS
from dtkspark.syntax.tags import UNIVERSAL_TAGS
from dtkspark.syntax.tree import WORD, Tree

_WRAPPED = rf"^\((?:{'|'.join(WRAPPERS)}) \("
_LINE_END = re.compile(r"[\t\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def write_brackets(folder: VectorFolder, stream: Any) -> None:
    """A tree a line, under a ROOT as Stanford's parser writes it."""
    for table in folder.tables(["tree"]):
        wrapped = pc.binary_join_element_wise("(ROOT ", table[0], ")", "")
        trees = pc.if_else(pc.match_substring_regex(table[0], _WRAPPED), table[0], wrapped)
        stream.write("".join(f"{tree}\n" for tree in trees.to_pylist()).encode())


def write_conllu(folder: VectorFolder, stream: Any) -> None:
    n_documents, kept = 0, folder.manifest["kept"]
    for table in folder.tables():
        lines = []
        for row in table.to_pylist():
            if not (position := row["offset"] % 2**POSITION_BITS):
                lines.append(f"# newdoc id = {(n_documents := n_documents + 1)}")
                about = (name for name in ("source", *kept) if row[name] is not None)
                lines += [_LINE_END.sub(" ", f"# meta::{name} = {row[name]}") for name in about]
            lines += [f"# sent_id = {n_documents}-{position + 1}", *_sentence(row), ""]
        stream.write("".join(f"{line}\n" for line in lines).encode())


def _sentence(row: dict[str, Any]) -> Iterator[str]:
    """Its text and its rows. A token is spelled as it was written, and words that share a place are one."""
    tree, written, at = parse_tree(row["tree"]), row["written"] or row["text"], row["text_start"]
    words, arcs = tree.pos(), _arcs(tree)
    places = [(start - at, end - at) for start, end in zip(row["starts"], row["ends"], strict=True)]
    text, lines = "", []
    for (start, end), group in groupby(range(len(words)), places.__getitem__):
        own, form = list(group), written[start:end]
        if _LINE_END.search(form):  # a word that was broken at a line end
            form = _LINE_END.sub(" ", "".join(words[word][0] for word in own))
        is_joined = own[-1] + 1 < len(words) and not any(
            map(str.isspace, written[end : places[own[-1] + 1][0]])
        )
        text, misc = text + form + ("" if is_joined else " "), "SpaceAfter=No" if is_joined else "_"
        if len(own) > 1:
            lines.append("\t".join([f"{own[0] + 1}-{own[-1] + 1}", form, *"_______", misc]))
        for word in own:
            spelling, tag = words[word]
            tags = (tag, "_") if tag in UNIVERSAL_TAGS else ("_", tag)
            spelling, own_misc = (spelling, "_") if len(own) > 1 else (form, misc)
            lines.append(
                "\t".join(map(str, [word + 1, spelling, "_", *tags, "_", *arcs[word], "_", own_misc]))
            )
    yield f"# text = {text.rstrip()}"
    yield from lines


def _arcs(tree: Tree) -> list[tuple[int, str]]:
    """Each word's head, counted from 1, and relation. Of several roots, the later depend on the first."""
    heads: list[int] = []
    relations: list[str] = []
    waiting: list[tuple[int, bool]] = []  # a subtree's head word, and whether the subtree is just that word
    for label, arity, before in zip(tree.labels, tree.arities, [0, *tree.arities], strict=False):
        if arity == WORD:
            waiting.append((len(heads), True))
            heads.append(0)
            relations.append("dep")
        elif arity > 1 or (arity == 1 and before != WORD):
            children = waiting[-arity:]
            own = [word for word, is_alone in children if is_alone]
            head = own[0] if own else children[0][0]
            for word, _ in children:
                heads[word] = 0 if word == head else head + 1
            relations[head] = label if own else relations[head]
            waiting[-arity:] = [(head, False)]
    return [
        (head, name if (name.lower() == "root") == (head == 0) else "dep" if head else "root")
        for head, name in zip(heads, relations, strict=True)
    ]
