"""Raw text: a sentence a line, or documents whose hard-wrapped lines are joined."""

from collections import deque
from collections.abc import Iterator
from itertools import tee

from dtkspark.io.readers.lines import Damaged, Line, Lines, oversize_reason, records
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Items
from dtkspark.messages import limits
from dtkspark.syntax.normalize import check_token_count
from dtkspark.text import wrapping


def checked_sentence(text: str) -> str:
    if len(text) > limits.MAX_TOKENS:
        check_token_count(len(text.split()))
    return text


def read(lines: Lines, options: ReadOptions) -> Items:
    if options.documents:
        return records(_passages(lines), lambda text: wrapping.join_lines(text.split("\n")) or None)
    return records(lines.singly(), lambda text: checked_sentence(text.strip()))


def _passages(lines: Lines) -> Iterator[list[Line]]:
    """The lines of each passage. It goes to the split that owns the line ``REACH`` before it."""
    ahead, behind = tee(lines.onward_from(lines.start))
    recent: deque[int] = deque(maxlen=wrapping.REACH)
    group: list[Line] = []
    for line, continues in zip(behind, wrapping.continuations(text for _, _, text in ahead), strict=True):
        if group and continues and line[0] - group[0][0] > limits.MAX_RECORD_BYTES:
            yield [*group, (group[0][0], group[0][1], Damaged("...", oversize_reason()))]
            group = []
        elif group and continues:
            group.append(line)
        else:
            yield group
            is_known = len(recent) == wrapping.REACH
            if is_known and recent[0] >= lines.end:
                return
            group = [line] if not continues and (is_known or lines.start == 0) else []
        recent.append(line[0])
    yield group
