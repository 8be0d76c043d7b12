"""Raw text: a sentence a line, or a document a paragraph, whose hard-wrapped lines are joined."""

from collections import deque
from collections.abc import Iterator
from itertools import groupby, tee

from dtkspark.io.readers.layout import Layout, Source
from dtkspark.io.readers.lines import Damaged, Line, Lines, oversize_reason, records
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Items
from dtkspark.messages import limits
from dtkspark.syntax.normalize import check_token_count
from dtkspark.text import wrapping
from dtkspark.text.places import Paragraph

_PARAGRAPHS = "paragraphs"


def checked_sentence(text: str) -> str:
    if len(text) > limits.MAX_TOKENS:
        check_token_count(len(text.split()))
    return text


def sniff(source: Source, sample: list[Line], options: ReadOptions) -> Layout:
    """Blank lines end paragraphs, if any stands between two texts. Otherwise each passage is a paragraph."""
    runs_of_text = sum(is_text for is_text, _ in groupby(bool(text.strip()) for _, _, text in sample))
    return Layout(style=_PARAGRAPHS if runs_of_text > 1 else "")


def read(lines: Lines, options: ReadOptions) -> Items:
    if options.documents:
        return records(_paragraphs(lines), _joined)
    return records(
        lines.singly(), lambda text: checked_sentence(text if options.keeps_places else text.strip())
    )


def _joined(written: str) -> Paragraph | None:
    """Each passage on one line. Blank lines keep them apart when the sentences are split."""
    passages = written.split("\n\n")
    joined = (wrapping.join_lines(passage.split("\n")) for passage in passages)
    paragraph = Paragraph("\n\n".join(filter(None, joined)))
    paragraph.passages = passages
    return paragraph or None


def _paragraphs(lines: Lines) -> Iterator[list[Line]]:
    """The lines of each paragraph, with an empty one between its passages.

    A paragraph goes to the split that owns the line ``REACH`` before it.
    """
    ahead, behind = tee(lines.onward_from(lines.start))
    recent: deque[int] = deque(maxlen=wrapping.REACH)
    group: list[Line] = []
    has_gaps, was_in_text = lines.source.layout.style == _PARAGRAPHS, False
    for line, continues in zip(behind, wrapping.continuations(text for _, _, text in ahead), strict=True):
        is_in_text = has_gaps and bool(line[2].strip())
        goes_on = continues or (is_in_text and was_in_text)
        if not (group and goes_on):
            yield group
            is_known = len(recent) == wrapping.REACH
            if is_known and recent[0] >= lines.end:
                return
            group = [line] if not goes_on and (is_known or lines.start == 0) else []
        elif not continues and line[0] - group[0][0] > limits.MAX_RECORD_BYTES // 2:
            yield group  # a whole corpus may follow its title with no blank line
            group = [line]
        elif line[0] - group[0][0] > limits.MAX_RECORD_BYTES:
            yield [*group, (group[0][0], group[0][1], Damaged("...", oversize_reason()))]
            group = []
        else:
            group += [line] if continues else [(line[0], line[1], ""), line]
        recent.append(line[0])
        was_in_text = is_in_text
    yield group
