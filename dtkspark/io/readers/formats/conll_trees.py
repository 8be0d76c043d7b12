"""CoNLL-U and CoNLL-X as dependency trees."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from dtkspark.errors import DtkError, RecordError
from dtkspark.io.readers.formats import conll_rows
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import SPACES, Damaged, Line, Lines, damage_in, reject, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.syntax.dependency import HeadError, build_tree
from dtkspark.syntax.written import Written, as_written

_TEXT = re.compile(r"#\s*text\s*=(.*)", re.DOTALL)
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})")
_NUMBER = re.compile(r"(-?\d{1,9})(?:\.0)?", re.ASCII)  # pandas writes 3.0 in a column that has gaps
# Rows that may come before a sentence's first word: its multiword token, and empty nodes.
_BEFORE_FIRST_WORD = re.compile(r"(?:1-|0\.)\d+[\t ]")
_BEFORE_A_WORD = re.compile(r"(?:\d+-|0\.)\d+[\t ]")


def sniff(layout: Layout, sample: list[Line], options: ReadOptions) -> Layout | None:
    """The layout for reading trees, given that for reading tagged sentences. None if there are no heads."""
    names = layout.header or conll_rows.CONLLU
    rows = (conll_rows.fields_of(text, layout.separator) for _, _, text in sample if text[:1] != "#")
    if layout.index_position is not None and layout.first_index == 1 and {"HEAD", "DEPREL"} <= set(names):
        head, relation = names.index("HEAD"), names.index("DEPREL")
        is_standard = bool(layout.header) or layout.index_position == 0
        widths = range(max(head, relation) + 1, len(names) + 1)
        has_heads = any(
            len(row) in widths
            and _NUMBER.fullmatch(row[head].strip())
            and not row[relation].strip().isdecimal()
            for row in rows
        )
        if is_standard and (has_heads or options.read_as == "trees"):
            standard = tuple(names.index(name) for name in ("FORM", "UPOS", "XPOS") if name in names)
            return replace(
                layout,
                positions=layout.positions if options.column else standard,
                arc_positions=(head, relation),
                shows_spacing=any(_joins(text) for _, _, text in sample),
            )
    if options.read_as == "trees":
        raise DtkError(
            "these are not the columns of CoNLL-U or CoNLL-X, with heads; leave out --read-as trees"
        )
    return None


def _starts_sentence(previous: str, text: str) -> bool:
    """Comments stay with the rows that follow them. A blank line between sentences may be missing."""
    if not previous[:1].isdecimal():
        return conll_rows.is_gap(previous)
    is_first = text.startswith(("1\t", "1 ", "#")) or _BEFORE_FIRST_WORD.match(text)
    return bool(is_first) and not _BEFORE_A_WORD.match(previous)


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    layout = lines.source.layout
    boundary = _starts_sentence if layout.index_position == 0 else lambda before, _: conll_rows.is_gap(before)
    for paragraph in lines.groups(boundary):
        conll_rows.check_declarations(paragraph, layout)
        group = conll_rows.token_rows(paragraph, layout)
        if group and (item := damage_in(group) or _read_tree(group, _text_in(paragraph), layout)):
            yield item


def _text_in(paragraph: list[Line]) -> str | None:
    for _, _, text in paragraph:
        if text[:1] != "#":
            break
        if type(text) is not Damaged and (found := _TEXT.match(text)):
            return found[1].strip()
    return None


def _read_tree(group: list[Line], text: str | None, layout: Layout) -> Record | Reject | None:
    rows = conll_rows.Rows(layout)
    heads: list[int] = []
    relations: list[str] = []
    line = group[0]
    try:
        for line in group:
            if fields := rows.add(line):
                head, relation = (fields[position].strip(SPACES) for position in layout.arc_positions)
                heads.append(_head(head))
                relations.append(relation)
                if relation in ("_", ""):
                    raise RecordError("the row lacks its relation; fill in DEPREL, with dep if it is unknown")
        if not heads:
            return None
        line = rows.lines[0]
        tree = build_tree(rows.words, rows.tags, heads, relations)
    except RecordError as error:
        line = rows.lines[error.word - 1] if isinstance(error, HeadError) else line
        return reject(((rows.lines or group)[0][0], line[1], text_of(group)), error)
    tree.written = _written(rows, text, layout)
    return Record(line[0], line[1], tree)


def _head(field: str) -> int:
    if number := _NUMBER.fullmatch(field):
        return int(number[1])
    fault = "the head is missing" if field in ("_", "") else f"the head {field[:20]!r} is no word's number"
    raise RecordError(f"{fault}; in HEAD, give the number of the word that it depends on, or 0 for the root")


def _joins(row: str) -> bool:
    return "SpaceAfter=No" in row.replace("CorrectSpaceAfter", "")


def _written(rows: conll_rows.Rows, text: str | None, layout: Layout) -> Written | None:
    """None also if the multiword tokens overlap or overrun, which does the tree no harm."""
    assert layout.index_position is not None
    form = layout.positions[0]
    spans = {
        int(found[1]): (int(found[2]), fields[form].strip(SPACES), line)
        for fields, line in rows.others
        if (found := _RANGE.fullmatch(fields[layout.index_position])) and form < len(fields)
    }
    tokens, sizes, joined = [], [], []
    word = 1
    while word <= len(rows.words):
        last, token, line = spans.pop(word, (word, rows.words[word - 1], rows.lines[word - 1]))
        if not (token and word <= last <= len(rows.words)):
            return None
        tokens.append(token)
        sizes.append(last - word + 1)
        joined.append(_joins(line[2]))
        word = last + 1
    return None if spans else as_written(text, tokens, sizes, joined, layout.shows_spacing)
