"""Lines into passages: a hard-wrapped paragraph is joined, and a heading, list item or post stands alone.

Each line end gets a score from the words beside it, the line's width, and the lines within ``REACH`` of it.
Nothing further away counts, so a file can be read in parts with the same result.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from operator import sub

from dtkspark.syntax.markers import is_marker
from dtkspark.text import english, hyphens, line_ends
from dtkspark.text.cleaning import FOR_SPLITTING, HTML_LINE_END
from dtkspark.text.edits import Edited
from dtkspark.text.line_ends import BREAK, ITEM, STOP

_NEIGHBOURS = 6
REACH = _NEIGHBOURS + 2
"""Whether a line continues the last depends on at most this many lines before it and after it."""

_BATCH_CHARACTERS = 2**15
_USUAL_WIDTH = 160
_HEADING_WIDTH = 25
_SURE = 4
_MOST_NEIGHBOURS = 7
_QUOTE_MARKS = re.compile(r">(?:\s*+>)*(?:\s+|$|(?=[^\W\d]))")
_OWN_LINE = re.compile(r"#{1,6} |\||[-=*_~#+ ]{3,}+$|-{3,}+.*--$|--$|-DOCSTART-")
_HEADER = re.compile(r"(?:From|To|Cc|Bcc|Date|Sent|Subject|Re): ")
_MAY_BE_LAYOUT = frozenset("<>-#|=*_~+FTCBDSR")
_LINE_END = re.compile(rf"({HTML_LINE_END}(?:[ \t]*+(?:\r\n?|\n))?|\r\n?|\n)")
_BREAK_AFTER_DASH = re.compile(r"\n(?:(?<=\S--\n)|(?<=\S—\n))")
_FILE_MARKS = "\x1a\ufeff"
_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f]"  # Chinese and Japanese
_BREAK_WITHOUT_SPACE = re.compile(f"\n(?<={_UNSPACED}\n)(?={_UNSPACED})")
_SPACED_ALL_THE_SAME = re.compile(f" (?<={_UNSPACED} ){_UNSPACED}")


def passages(document: str, is_clean: bool = False) -> list[str]:
    """The document's passages, each on one line. Blank lines are dropped.

    It is quicker for a caller who knows that ``FOR_SPLITTING`` has nothing to clean.
    """
    if "\r" in document:
        document = document.replace("\r\n", "\n").replace("\r", "\n")
    elif is_clean and "\n" not in document and (text := document.strip())[:1] not in "->\x1a":
        return [text]  # one line that is no marker and no quoted mail
    has_tags = not is_clean and ("<" in document or "&" in document)
    lines = _LINE_END.split(document)[::2] if has_tags else document.split("\n")
    if "\ufeff" in document or "\x1a" in document:
        lines = [line.lstrip(_FILE_MARKS) for line in lines]  # as the file readers do
    if len(lines) == 1:
        return [text] if (text := join_lines(lines)) else []
    return [text for start, end in _groups(lines, is_clean) if (text := join_lines(lines[start:end]))]


def placed_passages(document: str) -> Iterator[tuple[str, list[tuple[int, int]]]]:
    """Each of the ``passages``, with where each of its lines starts in it and in the document."""
    parts = _LINE_END.split(document)
    lines = [line.lstrip(_FILE_MARKS) for line in parts[::2]]
    ends = list(accumulate(map(len, parts)))[::2]
    for first, last in _groups(lines) if len(lines) > 1 else [(0, 1)]:
        if text := join_lines(lines[first:last]):
            yield text, line_starts(text, lines[first:last], ends[first:last])


def line_starts(passage: str, lines: Sequence[str], ends: Sequence[int]) -> list[tuple[int, int]]:
    """Where each line starts in their passage, and in a document in which they end at ``ends``."""
    starts, at = [], 0
    for line, body, end in zip(lines, _bodies(lines), ends, strict=True):
        starts.append((at, end - len(line) + len(line.rstrip()) - len(body)))
        # Joining may take a line's hyphen, and may put a space after it.
        at += len(body) - (not passage.startswith(body, at))
        at += passage.startswith(" ", at)
    return starts


def join_lines(lines: Sequence[str]) -> str:
    """One passage as one line, without the ``>`` marks of a quoted e-mail."""
    text = "\n".join(map(str.strip, lines))
    if text[:1] == ">":
        text = "\n".join(_bodies(lines))
    if len(lines) > 1:
        if "-\n" in text or "—\n" in text or "\u2010" in text or "\u00ad" in text or "¬\n" in text:
            edited = Edited(text)
            edited.apply(hyphens.broken_words)
            text = _BREAK_AFTER_DASH.sub("", edited.text)
        if not text.isascii() and not _SPACED_ALL_THE_SAME.search(text):
            text = _BREAK_WITHOUT_SPACE.sub("", text)
        text = text.replace("\n", " ")
    if text[:1] in "<-&" or not text[0].isprintable():
        return text if _cleaned(text) else ""
    return text


def _groups(lines: Sequence[str], is_clean: bool = False) -> Iterator[tuple[int, int]]:
    """Where the lines of each passage start and end."""
    continues = _Page(lines, is_clean).continuations(0, len(lines))
    starts = [index for index, joined in enumerate(continues) if not joined]
    return ((start, end) for start, end in pairwise([*starts, len(lines)]) if lines[start])


def _bodies(lines: Sequence[str]) -> list[str]:
    """A passage's lines without the white space and the quoting marks around them."""
    bodies = list(map(str.strip, lines))
    return [_unquoted(body)[1] for body in bodies] if bodies[0][:1] == ">" else bodies


def _cleaned(line: str) -> str:
    return FOR_SPLITTING.clean(line).text.strip() if FOR_SPLITTING.steps_due(line) else line


def continuations(lines: Iterable[str]) -> Iterator[bool]:
    """For each line, whether it continues the passage of the line before. Reads a little ahead."""
    batch: list[str] = []
    done = characters = 0
    for line in lines:
        batch.append(line)
        characters += len(line) + 1
        if characters > _BATCH_CHARACTERS and len(batch) > 3 * REACH:
            yield from _Page(batch).continuations(done, len(batch) - REACH)
            batch, done, characters = batch[-2 * REACH :], REACH, 0
    yield from _Page(batch).continuations(done, len(batch))


class _Page:
    """Some lines, with the clue of the line end before each."""

    def __init__(self, lines: Sequence[str], is_clean: bool = False) -> None:
        self.texts = texts = list(map(str.strip, lines))
        if not is_clean and FOR_SPLITTING.steps_due("".join(texts)):
            texts[:] = map(_cleaned, texts)
        self.clues = clues = [BREAK] * len(texts)
        word_clue = line_ends.clue
        previous, depth_before, width_before = "", 0, 0
        for index, text in enumerate(texts):
            depth, may_continue = 0, previous != ""
            if text and text[0] in _MAY_BE_LAYOUT:
                if text[0] == ">":
                    depth, text = _unquoted(text)
                if _OWN_LINE.match(text) or (text[:1] == "<" and is_marker(text)):
                    text = ""
                elif _HEADER.match(text):
                    may_continue = False
                texts[index] = text
            width = len(previous)
            if may_continue and text and depth == depth_before:
                clue = word_clue(previous, text)
                margin = width_before if width_before > len(text) else len(text)
                if clue > BREAK and (width < 0.8 * margin or width > _USUAL_WIDTH):
                    clue += _width_clue(width, margin, text)
                clues[index] = clue
            previous, depth_before, width_before = text, depth, width
        self.votes = [1 if clue > 1 else -1 if BREAK < clue < 0 else 0 for clue in clues]

    def continuations(self, start: int, stop: int) -> list[bool]:
        votes = _near_sums(self.votes)
        return [
            clue != BREAK
            and (
                clue > _SURE
                or (
                    clue > 1
                    and votes[index] > 2
                    and (votes[index] > _MOST_NEIGHBOURS or self._is_prose(index))
                )
                or self._continues(index, votes[index] - self.votes[index])
            )
            for index, clue in enumerate(self.clues[start:stop], start)
        ]

    def _continues(self, index: int, support: int) -> bool:
        """Judge a doubtful line end. ``support`` is the sum of the other near lines' votes."""
        clue = self.clues[index]
        if clue == STOP:
            return support > 1 and self._is_full(index)
        if clue == ITEM:
            return self._only_looks_like_item(index, support)
        previous, text = self.texts[index - 1], self.texts[index]
        is_prose = support > _MOST_NEIGHBOURS or (clue > -3 and self._is_prose(index))
        score = clue + min(max(support, -2), 2 if is_prose else 0)
        if is_prose and score > 0 and support > 2:
            return True
        if score < 0 and not text[0].islower():  # a capital may also start a wrapped line, as after a colon
            is_inside = self.clues[index - 1] > 0 or previous[-1] in ",;:-—"
            return support > 2 and is_inside and self._is_full(index)
        score += self._paragraph_clue(index, support, is_prose)
        return score > 0 or (score == 0 and len(previous) >= _HEADING_WIDTH)

    def _is_prose(self, index: int) -> bool:
        """Posts in lower case also seem to run on, but lack capitalised sentences and ends such as "the"."""
        near = slice(max(index - _NEIGHBOURS, 0), index + _NEIGHBOURS + 1)
        text = "\n".join(self.texts[near])
        if "." in text and not text.islower():
            return True
        clues = self.clues[near]
        return (
            max(clues) > _SURE
            or clues.count(_SURE) > 1
            or any(line[:1].isupper() for line in self.texts[near])
        )

    def _paragraph_clue(self, index: int, support: int, is_prose: bool) -> int:
        previous, text, (first, last) = self.texts[index - 1], self.texts[index], self._paragraph(index)
        ends = any(map(line_ends.has_stop, self.texts[index - 1 : last + 1]))
        score = 0 if ends else -2  # sentences that are wrapped also end
        if not text[0].islower():
            is_first_line = self.clues[index - 1] <= BREAK
            is_heading = is_first_line and (line_ends.is_title(previous) or _HEADER.match(previous))
            return score - 3 if is_heading else score
        if text.partition(" ")[0] in english.SELDOM_FIRST:
            score += 2
        if self.texts[first][0].islower() and (self.clues[first] == BREAK or not is_prose):
            # This writer starts sentences in lower case.
            return score - (1 if any(map(line_ends.INNER_STOP.search, self.texts[first : last + 1])) else 3)
        return score + 2 if ends and support >= 0 else score

    def _only_looks_like_item(self, index: int, support: int) -> bool:
        """Whether a number or a dash happens to start a wrapped line."""
        previous, (first, last) = self.texts[index - 1], self._paragraph(index)
        return (
            sum(line_ends.LIST_ITEM.match(text) is not None for text in self.texts[first : last + 1]) == 1
            and (previous[-1].isalnum() or previous[-1] == ",")
            and (support > 0 or len(previous) > 2 * _HEADING_WIDTH or line_ends.clue(previous, "and") > 2)
            and self._is_full(index)
        )

    def _is_full(self, index: int) -> bool:
        """Whether the line before this one ends at the margin of the wrapped lines near it."""
        near = range(max(index - _NEIGHBOURS, 0), min(index + _NEIGHBOURS + 1, len(self.clues)))
        texts, votes = self.texts, self.votes
        widths = [len(texts[at - 1]) for at in near if votes[at] > 0]
        width, margin = len(texts[index - 1]), max(widths) if widths else len(texts[index])
        reach = width + 1 + len(texts[index].partition(" ")[0])
        return reach >= 0.9 * margin and (not widths or width <= 1.25 * margin)

    def _paragraph(self, index: int) -> tuple[int, int]:
        """The first and last of the near lines that no sure break parts from this one."""
        first, last, end = index - 1, index, min(index + _NEIGHBOURS, len(self.clues) - 1)
        while first > index - _NEIGHBOURS and self.clues[first] != BREAK:
            first -= 1
        while last < end and self.clues[last + 1] != BREAK:
            last += 1
        return first, last


def _width_clue(width: int, margin: int, following: str) -> int:
    """A wrapped line ends where the next word would not fit. ``margin`` is its wider neighbour's width."""
    if width > _USUAL_WIDTH and margin < 0.8 * width:
        return -1
    return -3 if width + 1 + len(following.partition(" ")[0]) < 0.8 * margin else 0


def _near_sums(values: Sequence[int]) -> list[int]:
    """For each line, the sum of its value and its neighbours'."""
    padding = [0] * _NEIGHBOURS
    sums = list(accumulate([0, *padding, *values, *padding]))
    return list(map(sub, sums[2 * _NEIGHBOURS + 1 :], sums))


def _unquoted(text: str) -> tuple[int, str]:
    """How many ``>`` marks quote the line, and its text."""
    marks = _QUOTE_MARKS.match(text)
    return (marks[0].count(">"), text[marks.end() :]) if marks else (0, text)
