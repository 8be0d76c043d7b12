"""Bracketed trees, one a line or spread over lines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

from dtkspark.errors import RecordError
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import (
    SPACES,
    Damaged,
    Line,
    Lines,
    damage_in,
    oversize_reason,
    reject,
    text_of,
)
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.messages import limits
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import escape_literal_brackets, missing_word, read_tree
from dtkspark.syntax.tree import WORD, Tree

_WRAPPED = re.compile(r"\((?:\s*(?:\(|$)|(?:ROOT|TOP|S1)(?:[\s(]|$))")
_NESTED = re.compile(r"\([^\s()]*+\s*+\(")
_TAGGED_WORD = re.compile(r"\([^\s()]++\s++[^\s()]++\s*+\)")
_CHILDLESS = re.compile(r"\([^\s()]++\s*+\)")
_CAPITAL_LABEL = re.compile(r"\s*\([A-Z][^\sa-z()]*+(?: [^\s()]++)++\)\s*")
_LIST_ITEM = re.compile(r"\([^()]*+\)\s*+[^\s()]")
_SVMLIGHT_TREE = re.compile(r"\|BT(?::\w+)?\|")
_COMMENT_STARTS = ("#", "*x*", "%", ";", "//")
_NOT_A_TREE = "this line is not part of a tree; start a comment with #, or choose another --format"
_MAX_TRAILING_LINES = 1_000


def is_comment(text: str) -> bool:
    return text.lstrip().startswith(_COMMENT_STARTS) or is_marker(text)


def tree_share(texts: list[str]) -> float:
    """The share of lines that look like part of a tree, or 0 if no line shows a real one."""
    texts = [_bracketed_part(text).strip() for text in texts if not is_comment(text)]
    dense = [text for text in texts if text.startswith(("(", ")")) and _is_dense(text)]
    joined = " ".join(dense)
    if _NESTED.search(joined) and (joined.count("(") > 2 or (len(dense) == len(texts) and joined[1] != "(")):
        return len(dense) / len(texts)
    return float(bool(texts) and all(_CAPITAL_LABEL.fullmatch(text) for text in texts))


def _is_dense(text: str) -> bool:
    """A tree has a bracket for every word, where prose has a few."""
    if _LIST_ITEM.match(text):
        return False
    return len(text.replace(")", " ").split()) <= 2.5 * text.count("(") + 1


def sniff(sample: list[Line], options: ReadOptions) -> Layout:
    """Find out whether a "(" in the first column always starts a tree.

    It does in the style "margin". In "wrapped" only a wrapper such as ``(ROOT`` is sure to, and in
    "flush" the inner lines of a tree are not indented, so brackets must be counted.
    """
    depth = trees = flush_trees = 0
    all_wrapped, is_flush = True, False
    roots = set()
    for _, _, text in sample[:400]:
        if depth <= 0 and not text.lstrip().startswith("("):
            continue
        if depth <= 0 or _WRAPPED.match(text):
            depth, is_flush = 0, False
            all_wrapped = all_wrapped and bool(_WRAPPED.match(text))
            roots.add(text.split()[0])
        elif text.startswith("(") and text.split()[0] not in roots:
            # One that starts like a root is more likely the tree after an unclosed one.
            is_flush = True
        depth += _balance(escape_literal_brackets(text))
        trees += depth == 0
        flush_trees += depth == 0 and is_flush
        if trees >= 20:
            break
    style = "wrapped" if all_wrapped and trees else "margin"
    start = " ".join(text[:2000] for _, _, text in sample[:100] if not is_comment(text))
    has_words = len(_TAGGED_WORD.findall(start)) > len(_CHILDLESS.findall(start))
    return Layout(style="flush" if flush_trees and 3 * flush_trees >= trees else style, has_words=has_words)


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    needs_words = lines.source.layout.has_words and not options.raw_labels

    def parse(text: str) -> Tree:
        tree = read_tree(text, options.raw_labels)
        if needs_words and tree.arities[0] != WORD:
            raise missing_word(tree)
        return tree

    for group in _tree_groups(lines):
        offset, number, text = group[0]
        if damage := damage_in(group):
            yield damage
        elif not text.lstrip(SPACES).startswith(("(", ")")):
            yield reject(group[0], _NOT_A_TREE)
        else:
            text = text if len(group) == 1 else text_of(group)
            try:
                yield Record(offset, number, parse(text))
            except RecordError as error:
                yield from _several_trees((offset, number, text), error, parse)


def _tree_groups(lines: Lines) -> Iterator[list[Line]]:
    """The lines of each tree. Lines that are neither tree nor comment come alone."""
    style = lines.source.layout.style

    def starts_tree(previous: str, text: str) -> bool:
        if text.startswith("("):
            return style == "margin" or (_WRAPPED.match(text) is not None and previous.strip() != "(")
        return "|BT" in text

    group: list[Line] = []
    depth = indent = 0
    discarding = False
    for line, fresh in lines.between(starts_tree):
        text = _cleaned(line[2])
        line = (line[0], line[1], text)
        if group and not fresh and line[0] - group[0][0] > limits.MAX_RECORD_BYTES:
            *whole, group = _cut_unclosed(group, style)
            yield from whole
            depth = _balance(text_of(group))
            if not whole and depth > 0:
                yield [(*group[0][:2], Damaged.of(group[0][2], oversize_reason()))]
                group, discarding = [], True
        if discarding and not fresh and not _may_start_tree(text, indent):
            continue
        discarding = False
        if group and (fresh or (depth <= 0 and not _trails(group, text, indent))):
            yield from _cut_unclosed(group, style) if depth > 0 else [group]
            group = []
        if group:
            group.append(line)
            depth += _balance(text)
        elif text.lstrip(SPACES).startswith("("):
            group, depth, indent = [line], _balance(text), _indent(text)
        elif text.strip() and not is_comment(text):
            yield [line]
    if group:
        yield from _cut_unclosed(group, style) if depth > 0 else [group]


def _cleaned(text: str) -> str:
    if type(text) is Damaged:
        return text
    if "|BT" in text:
        if len(_SVMLIGHT_TREE.findall(text)) > 1:
            return Damaged.of(text, "this SVM-light-TK example has several trees; give one a line")
        text = _bracketed_part(text)
    return escape_literal_brackets(text.replace(")\ufeff(", ")("))


def _bracketed_part(text: str) -> str:
    """The tree of an SVM-light-TK line, without its class and features."""
    start = _SVMLIGHT_TREE.search(text)
    if start is None or "(" in text[: start.start()] or text.startswith("#"):
        return text
    return text[start.end() :].partition("|ET|")[0].strip(SPACES) or "()"


def _balance(text: str) -> int:
    return text.count("(") - text.count(")")


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(SPACES))


def _may_start_tree(text: str, indent: int) -> bool:
    return text.lstrip(SPACES).startswith("(") and _indent(text) <= indent


def _trails(group: list[Line], text: str, indent: int) -> bool:
    """Whether an indented line follows a tree that closed early, and so is no tree of its own."""
    indented = _indent(text) > indent + 1 or text.startswith("\t" * (indent + 1))
    return indented and len(group) < _MAX_TRAILING_LINES and text.lstrip(SPACES).startswith(("(", ")"))


def _cut_unclosed(group: list[Line], style: str) -> list[list[Line]]:
    """Free the trees that an unclosed one has swallowed."""
    indent = _indent(group[0][2])
    pieces = [[group[0]]]
    for line in group[1:]:
        after_blank = not pieces[-1][-1][2].strip()
        if _may_start_tree(line[2], indent) and (style != "flush" or after_blank):
            pieces.append([line])
        elif not is_comment(line[2]):
            pieces[-1].append(line)
    return pieces


def _several_trees(
    whole: Line, error: RecordError, parse: Callable[[str], Tree]
) -> Iterator[Record | Reject]:
    """Read text that failed as one tree as a row of trees, or else reject it."""
    offset, number, text = whole
    ends, depth = [0], 0
    for bracket in re.finditer(r"[()]", text):
        depth += 1 if bracket[0] == "(" else -1
        if depth < 0:
            break
        if depth == 0:
            ends.append(bracket.end())
    pieces = [text[start:end] for start, end in pairwise(ends)]
    only_trees = not text[ends[-1] :].strip() and all(piece.lstrip().startswith("(") for piece in pieces)
    if depth or not only_trees:
        yield reject(whole, error)
        return
    for ordinal, piece in enumerate(pieces):
        place = (offset + ordinal, number + piece.count("\n", 0, piece.index("(")), piece.strip())
        number += piece.count("\n")
        try:
            yield Record(place[0], place[1], parse(place[2]))
        except RecordError as piece_error:
            yield reject(place, piece_error)
