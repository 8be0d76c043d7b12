"""Bracketed trees, one a line or spread over lines."""

import re
from itertools import accumulate, islice, pairwise

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.layout import Layout, Source
from dtkspark.io.readers.lines import SPACES, Damaged, Line, Lines, damage_in, records, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Items, Record
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import escape_literal_brackets, read_tree
from dtkspark.syntax.tree import Tree

_WRAPPED = re.compile(r"\((?:\s*(?:\(|$)|(?:ROOT|TOP|S1)(?:[\s(]|$))")
_HISTORICAL = re.compile(r"\(ID [^\s()]+\)\s*\)|\(CODE [<{]")
_COMMENT_STARTS = ("#", "*x*", "%", ";", "//")
_SVMLIGHT_TREE = re.compile(r"\|BT(?::\w+)?\|")


def first_records(sample: list[Line]) -> list[str]:
    """The first trees, and the lines between them, if the file were one of trees."""
    lines = _content([(offset, number, text[:5000]) for offset, number, text in sample[:400]])
    depths = accumulate(_balance(text) for _, _, text in lines)
    ends = [at + 1 for at, depth in enumerate(depths) if depth <= 0 or at + 1 == len(lines)]
    return [text_of(lines[start:end]) for start, end in islice(pairwise([0, *ends]), 30)]


def sniff(source: Source, sample: list[Line], options: ReadOptions) -> Layout:
    """Find out what starts a tree. In the style "margin" it is any bracket at the first tree's indent.

    If inner lines are not indented, it is a wrapper such as ``(ROOT`` ("wrapped"), or a blank line ("flush").
    """
    texts = [text for text in first_records(sample) if text.lstrip().startswith("(")]
    if not options.raw_labels and any(map(_HISTORICAL.search, texts)):
        raise DtkError(
            "this is the .psd format of the Penn historical corpora, whose ID, CODE and empty nodes would be "
            "read as words; remove those, or take the trees as they are with --raw-labels"
        )
    roots = {text.split()[0] for text in texts}
    # A line that starts like a root is more likely the tree after an unclosed one.
    inner = (label for text in texts if not _balance(text) for label in re.findall(r"\n(\(\S*)", text))
    if roots.issuperset(inner):
        return Layout(style="margin", indent=min(map(_indent, texts), default=0))
    return Layout(style="wrapped" if _WRAPPED.match(texts[0]) else "flush")


def read(lines: Lines, options: ReadOptions) -> Items:
    style, indent = lines.source.layout.style, lines.source.layout.indent

    def starts_tree(previous: str, text: str) -> bool:
        if not text.lstrip(SPACES).startswith(("(", ")")):
            return "|BT" in text or (bool(text.strip()) and "(" not in previous.rpartition(")")[2])
        if text.lstrip(SPACES)[0] == ")" or _indent(text) > indent or previous.strip() == "(":
            return False
        return style == "margin" or bool(_WRAPPED.match(text)) or (style == "flush" and not previous.strip())

    def parse(text: str) -> Tree:
        if not text.lstrip(SPACES).startswith("("):
            raise RecordError("this line is not part of a tree; start a comment with #, or set --format")
        return read_tree(text, options.raw_labels)

    for group in map(_content, lines.groups(starts_tree)):
        for item in records([group], parse):
            is_final = isinstance(item, Record) or damage_in(group)
            yield from [item] if is_final else records(_several_trees(group), parse)


def _content(lines: list[Line]) -> list[Line]:
    """The lines but for comments, with only the tree of an SVM-light-TK example."""
    kept: list[Line] = []
    for offset, number, text in lines:
        if type(text) is Damaged:
            kept.append((offset, number, text))
        elif text.strip() and not text.lstrip().startswith(_COMMENT_STARTS) and not is_marker(text):
            label, *trees = _SVMLIGHT_TREE.split(text) if "|BT" in text else [text]
            if trees and "(" not in label:
                text = trees[0].partition("|ET|")[0].strip(SPACES) or "()"
            text = escape_literal_brackets(text.replace(")\ufeff(", ")("))
            if len(trees) > 1:
                text = Damaged(text, "this SVM-light-TK example has several trees; give one a line")
            kept.append((offset, number, text))
    return kept


def _balance(text: str) -> int:
    return text.count("(") - text.count(")")


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip(SPACES))


def _several_trees(group: list[Line]) -> list[list[Line]]:
    """Lines that failed as one tree, cut into a row of whole trees if that is what they hold."""
    text, trees = text_of(group), list[list[Line]]()
    depth = start = end = row = 0
    for bracket in re.finditer(r"[()\n]", text):
        row += bracket[0] == "\n"
        if bracket[0] == "(" and depth == 0:
            start, (offset, number, _) = bracket.start(), group[row]
        depth += _balance(bracket[0])
        if bracket[0] == ")" and depth <= 0:
            if depth or text[end:start].strip():
                return [group]
            end = bracket.end()
            trees.append([(max(offset, trees[-1][0][0] + 1 if trees else 0), number, text[start:end])])
    return [group] if text[end:].strip() else trees
