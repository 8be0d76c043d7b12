"""Quotes, dashes and other marks that a treebank lacks, and those that it has in their place."""

from __future__ import annotations

from collections.abc import Mapping

from dtkspark.text.spelling import learn_replacements

_SEEN = 3
_DOUBLE_QUOTES = [("“", "”"), ("«", "»"), ("„", "“"), ("``", "''"), ('"', '"'), ("「", "」")]
_SAME_USE = ["— – ― -- -", "… ...", "' ’ ‘"]
_FULL_WIDTH = "，；：？！（）"
_FULL_WIDTH_SHIFT = ord("！") - ord("!")


def learn_characters(counts: Mapping[str, int]) -> dict[str, str]:
    """What to put, before the text is cut, for each odd character that the treebank never uses."""
    characters, replacements = set("".join(counts)), learn_replacements(counts)
    if usual := next((mark for mark in "'’" if mark in characters), ""):
        replacements |= {mark: usual for mark in "'’‘" if mark not in characters}
    return replacements


def learn_marks(counts: Mapping[str, int]) -> dict[str, list[str]]:
    """For each token that the treebank lacks: what to write where it opens, and where it closes."""

    def count(mark: str) -> int:
        return counts.get(mark, 0)

    pairs = [[mark, chr(ord(mark) - _FULL_WIDTH_SHIFT)] for mark in _FULL_WIDTH]
    marks: dict[str, list[str]] = {}
    for group in [*map(str.split, _SAME_USE), *pairs]:
        seen = [mark for mark in group if count(mark) >= _SEEN]
        marks |= {mark: [seen[0]] * 2 for mark in group if seen and mark not in seen and mark != "-"}
    if count(full_stop := max(".。", key=count)) >= _SEEN:  # a mark that was never seen would pass for a word
        marks = {mark: [full_stop] * 2 for mark in ".!?。！？" if not count(mark)} | marks
    usual = max(_DOUBLE_QUOTES, key=lambda pair: min(map(count, pair)) / (1 + (pair[0] == pair[1])))
    if min(map(count, usual)) >= _SEEN:
        marks |= {mark: list(usual) for mark in '"“”„«»' if count(mark) < _SEEN}
    return marks


def respell_marks(pieces: list[str], text: str, marks: Mapping[str, list[str]]) -> list[str]:
    """Languages turn their quotes either way, so the spaces show which ones open. Else they take turns."""
    respelled, end, is_open = [], 0, False
    for piece in pieces:
        start = end + text.startswith(" ", end)
        end = start + len(piece)
        if piece in marks:
            opening, closing = marks[piece]
            if opening != closing:
                is_first, is_last = start == 0 or text[start - 1] in " ([", text[end : end + 1] in " .,;:)]"
                is_open = is_first if is_first != is_last else not is_open
            piece = opening if is_open else closing
        respelled.append(piece)
    return respelled
