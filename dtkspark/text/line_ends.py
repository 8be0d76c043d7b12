"""What the words on each side of a line end say about it."""

from __future__ import annotations

import re

from dtkspark.text import english, hyphens, speech

BREAK, STOP, ITEM = -100, -101, -102
"""Clues that are no scores: a sure break, a stop before the line end, and a likely list item after it."""

OPENERS = "([{\"'`“‘«_*"
LABEL = r"\(?(?:\d{1,3}(?:\.\d{1,2})*|[a-zA-Z]|[ivx]{2,5}|[IVX]{2,5})"
"""What numbers a list item or a section, without its period or closing bracket."""
LIST_ITEM = re.compile(rf"(?!p\. \d)(?:[-*+–—]|{LABEL}[.)]|\[\d{{1,3}}\]|\d(?:\.\d+)+(?= [A-Z]))\s")
INNER_STOP = re.compile(r"""[.?!]["'”’)]?\s""")

_CLOSERS = ")]}\"'”’»_*"
_STOPS = ".?!…。？！؟।"
_MAY_CLOSE = frozenset(_CLOSERS + "0123456789⁰¹²³⁴⁵⁶⁷⁸⁹†‡")
_CLOSED_STOP = re.compile(r"""[.?!…](?!(?<=\d\.)\d)(?:[)\]"'”’»_*†‡\d⁰¹²³⁴-⁹]| ?\[[^\[\]]*\])++$""")
_FIRST_WORD = re.compile(r"[^\W\d_]+(?![\w.-])")
_BULLETS = "•◦▪▫‣⁃●○■□►▶➢➤✓✔·"
_WIDE_PAUSES = "，、"
_WEB = ("http", "www.")
_LAST_WORDS = dict.fromkeys(english.SELDOM_LAST | {"I", "Mr", "Mrs", "Dr", "Sir", "Miss"}, 2) | dict.fromkeys(
    english.NEVER_LAST, 4
)
_BEFORE_NUMBERS = english.NUMBERING_ABBREVIATIONS | english.ABBREVIATIONS
_TAIL = 40


def clue(previous: str, text: str) -> int:
    """Above 0 if the sentence seems to run on from one line to the next, and below 0 if it seems not to."""
    end, start = previous[-1], text[0]
    may_be_item_or_link = ". " in text[:6] or ")" in text[:5] or ":/" in text
    if end.isalpha() and start.islower() and not may_be_item_or_link:
        return 2 + _LAST_WORDS.get(previous.rsplit(None, 1)[-1], 0)  # the usual case, decided quickly
    if start in _BULLETS:
        return BREAK
    if end in _STOPS or (end in _MAY_CLOSE and _CLOSED_STOP.search(previous[-_TAIL:])):
        return _clue_after_stop(previous, text)
    if LIST_ITEM.match(text):
        return ITEM
    if end in hyphens.HYPHENS and hyphens.runs_on(previous, text):
        return 8  # a broken word, however short its line is
    if end in _WIDE_PAUSES or start in _WIDE_PAUSES or start == "。":
        return 5
    if _is_caseless(start) or _is_caseless(end):
        return 2  # no capital shows that a sentence starts, so the lines' widths and stops decide
    score = 2 if end in ",;-—&" else _LAST_WORDS.get(previous.rsplit(None, 1)[-1], 0)
    if start in "@#" or text.startswith(_WEB):
        return score - 1
    if start.islower() or (start in OPENERS and text[1:2].islower()) or text.startswith("--"):
        return score + 2
    word = _first_word(text)
    if word == "I":
        return score - 1
    is_shouted = text[:12].isupper() or word[1:].isupper()  # so its capital shows nothing
    return score - 5 if word.lower() in english.STARTERS and not is_shouted else score


def _clue_after_stop(previous: str, text: str) -> int:
    """Whether the stop ends the sentence is the splitter's decision, so in doubt the lines are joined."""
    if previous[-1] != ".":
        is_speech = previous[-1] in _CLOSERS and (text[0].islower() or speech.is_tag(text))
        return BREAK if LIST_ITEM.match(text) else 3 if is_speech else STOP
    if text[0] == ".":
        return 7
    word = previous.rsplit(None, 1)[-1][:-1].lstrip(OPENERS).lower()
    is_short = len(word) == 1 and word.isalpha()
    if word in english.LEADING_ABBREVIATIONS:
        return 7
    is_item = LIST_ITEM.match(text) is not None
    if (
        (is_short or word in _BEFORE_NUMBERS)
        and text[0].isdigit()
        and not (is_item and LIST_ITEM.match(previous))
    ):
        return 3
    if is_item and not (is_short and text[0].isupper() and not LIST_ITEM.match(previous)):
        return BREAK
    if (
        word[-1:] in "."
        or is_short
        or word in english.ABBREVIATIONS
        or (word[-2:-1] == "." and word[-1].isalpha())
    ):
        takes_name = word[-1:].isalpha() and word not in english.TRAILING_ABBREVIATIONS
        if text[0].islower() or (takes_name and _first_word(text).lower() not in english.STARTERS):
            return 3
    return STOP


def has_stop(text: str) -> bool:
    """Whether a sentence may end in this line."""
    return text[-1] in _STOPS or bool(INNER_STOP.search(text) or _CLOSED_STOP.search(text[-_TAIL:]))


def is_title(text: str) -> bool:
    """Whether the last word and all the longer ones have capitals."""
    *words, last = text.split()
    return (
        last[0].isalnum()
        and not (last.islower() or _is_caseless(last[-1]))
        and not any(len(word) > 4 and word.islower() for word in words)
    )


def _is_caseless(character: str) -> bool:
    return character.isalpha() and not (character.islower() or character.isupper())


def _first_word(text: str) -> str:
    match = _FIRST_WORD.match(text)
    return match[0] if match else ""
