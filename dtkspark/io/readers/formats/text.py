"""Raw text: a sentence a line, or documents whose hard-wrapped lines are joined."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import tee
from operator import itemgetter

from dtkspark.errors import RecordError
from dtkspark.io.readers.layout import Layout
from dtkspark.io.readers.lines import Damaged, Line, Lines, damage_in, oversize_reason, reject, text_of
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Record, Reject
from dtkspark.messages import limits
from dtkspark.syntax.markers import is_marker
from dtkspark.syntax.normalize import check_token_count
from dtkspark.text import english, wrapping


def checked_sentence(text: str) -> str:
    if len(text) > limits.MAX_TOKENS:
        check_token_count(len(text.split()))
    return text


def sniff(sample: list[Line], options: ReadOptions) -> Layout:
    return Layout()


def read(lines: Lines, options: ReadOptions) -> Iterator[Record | Reject]:
    return _read_passages(lines) if options.documents else _read_lines(lines)


def _read_lines(lines: Lines) -> Iterator[Record | Reject]:
    for line in lines.owned():
        offset, number, text = line
        if type(text) is Damaged:
            yield reject(line, text.reason)
            continue
        text = text.strip()
        if not text or (text[0] in "<-" and is_marker(text)):
            continue
        try:
            yield Record(offset, number, checked_sentence(text))
        except RecordError as error:
            yield reject(line, error)


def _read_passages(lines: Lines) -> Iterator[Record | Reject]:
    for group, is_whole in _groups(lines):
        if not is_whole:
            yield reject(group[0], oversize_reason(), text_of(group))
        elif damage := damage_in(group):
            yield damage
        elif text := wrapping.join_lines([line[2] for line in group]):
            yield Record(group[0][0], group[0][1], text)


def _groups(lines: Lines) -> Iterator[tuple[list[Line], bool]]:
    """The lines of each passage, and whether they are within the limit of a record.

    A passage goes to the split that owns the line ``REACH`` before it, so no split has to look back.
    """
    ahead, behind = tee(lines.onward_from(lines.start))
    recent: deque[int] = deque(maxlen=wrapping.REACH)
    group: list[Line] = []
    is_whole, limit = True, 0
    for line, continues in zip(behind, wrapping.continuations(map(itemgetter(2), ahead)), strict=True):
        if group and continues:
            if line[0] > limit and is_whole and _is_plain_end(group[-1][2], line[2]):
                yield group, True  # a whole book may be one paragraph
                group, limit = [], line[0] + limits.MAX_RECORD_BYTES // 2
            is_whole = is_whole and line[0] <= limit + limits.MAX_RECORD_BYTES // 2
            if is_whole:
                group.append(line)
        else:
            if group:
                yield group, is_whole
                group = []
            is_known = len(recent) == wrapping.REACH
            if is_known and recent[0] >= lines.end:
                return
            if not continues and (is_known or lines.start == 0):
                group, is_whole, limit = [line], True, line[0] + limits.MAX_RECORD_BYTES // 2
        recent.append(line[0])
    if group:
        yield group, is_whole


def _is_plain_end(previous: str, text: str) -> bool:
    """Whether a sentence ends between these lines by any splitter's rules."""
    last, first = previous.rstrip().rpartition(" ")[2], text.lstrip().partition(" ")[0]
    return (
        last[-1:] == "."
        and last[:-1].isalpha()
        and len(last) > 7
        and first.istitle()
        and first.lower() in english.STARTERS
    )
