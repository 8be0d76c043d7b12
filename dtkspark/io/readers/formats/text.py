"""Raw text: a sentence a line, or documents whose hard-wrapped lines are joined."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from dtkspark.errors import RecordError
from dtkspark.io.readers.formats.conventions import is_marker
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import Damaged, Line, Lines, damage_in, reject
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.messages import limits
from dtkspark.syntax.normalize import check_token_count

_MAX_WRAP_WIDTH = 160
_MAX_HEADING_WIDTH = 40
_SENTENCE_END = re.compile(r"[.!?…。！？][\"'”’»)\]]*$")
_ABBREVIATION = re.compile(r"\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|St|Figs?|Eq|No|vs|al|cf|e\.g|i\.e)\.$")
_LIST_ITEM = re.compile(r"(?:[-*•]|\d{1,2}[.)])\s")


def checked_sentence(text: str) -> str:
    if len(text) > limits.MAX_TOKENS:
        check_token_count(len(text.split()))
    return text


def continues(previous: str, text: str) -> bool:
    """Whether the line end between these two lines falls inside a sentence."""
    previous, text = previous.strip(), text.strip()
    if not previous or not text or len(previous) > _MAX_WRAP_WIDTH:
        return False
    if is_marker(previous) or is_marker(text) or _LIST_ITEM.match(text):
        return False
    if _SENTENCE_END.search(previous):
        quoted_speech = previous[-1] in "\"'”’»" and text[0].islower()
        return quoted_speech or _ABBREVIATION.search(previous) is not None
    return (
        len(previous) > _MAX_HEADING_WIDTH
        or text[0].islower()
        or previous[-1] in ",;"
        or _ends_open(previous)
    )


def _ends_open(text: str) -> bool:
    """A heading does not end in a word such as "the" or "of"."""
    last = text.rpartition(" ")[2]
    return last in ("a", "an", "the", "of", "in", "on", "at", "to", "by", "for", "from", "with", "and", "or")


def sniff(sample: list[Line], options: ReadOptions) -> Layout:
    """Wrapped lines end near one margin. Titles or posts with no full stop do not, and stay apart."""
    if not options.documents:
        return Layout(style="lines")
    pairs = pairwise(text for _, _, text in sample[:200])
    widths = sorted(len(previous) for previous, text in pairs if continues(previous, text))
    if len(widths) < 4:
        return Layout(style="wrapped")
    margin = widths[len(widths) * 9 // 10]
    full = sum(width >= 0.7 * margin for width in widths)
    has_sentences = any(re.search(r"[.!?](?:\s|$)", text) for _, _, text in sample[:200])
    return Layout(style="wrapped" if has_sentences and full >= 0.7 * len(widths) else "lines")


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    if lines.source.layout.style == "wrapped":
        return _read_wrapped(lines)
    return _read_lines(lines, options.documents)


def _read_lines(lines: Lines, documents: bool) -> Iterator[Record | Reject]:
    surely_short = limits.MAX_RECORD_BYTES if documents else limits.MAX_TOKENS
    for line in lines.owned():
        offset, number, text = line
        if type(text) is Damaged:
            yield reject(line, text.reason)
            continue
        text = text.strip()
        if not text or (text[0] in "<-" and is_marker(text)):
            continue
        try:
            yield Record(offset, number, text if len(text) <= surely_short else checked_sentence(text))
        except RecordError as error:
            yield reject(line, error)


def _read_wrapped(lines: Lines) -> Iterator[Record | Reject]:
    for group in lines.groups(lambda previous, text: not continues(previous, text)):
        text = " ".join([line[2].strip() for line in group])
        if damage := damage_in(group):
            yield damage
        elif text and not is_marker(text):
            yield Record(group[0][0], group[0][1], text)
