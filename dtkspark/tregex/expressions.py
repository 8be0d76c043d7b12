"""Regular expressions in Java's dialect, as Tregex has them, run under a time limit."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import regex

from dtkspark.errors import DtkError

SECONDS_PER_LABEL = 0.5
MAX_REPEATS = 100_000
# For all the new labels of a batch, a hundred times what a sound expression takes.
_SECONDS_PER_BATCH, _SECONDS_PER_CHARACTER = 1.0, 2e-5
_LABELS_BETWEEN_CHECKS = 32
_PIECE = re.compile(
    r"\\Q(?P<quoted>.*?)(?:\\E|\Z)|\\x\{(?P<code>[0-9a-fA-F]{1,6})\}|\\[pP]\{\w+\}|\\.|\{(?P<least>[0-9]+)"
    r"|\(\?(?P<flags>[a-zA-Z-]+)[:)]|\(\?(?:[-+]?[0-9]|&|P[>&])|\[\^?\]?|--|.",
    re.DOTALL,
)
_ASCII_CLASSES = {r"\w": "a-zA-Z0-9_", r"\d": "0-9", r"\s": r" \t\n\x0b\f\r"} | {
    rf"\p{{{name}}}": members
    for name, members in {
        "Lower": "a-z",
        "Upper": "A-Z",
        "Alpha": "a-zA-Z",
        "Digit": "0-9",
        "Alnum": "a-zA-Z0-9",
        "Punct": r"!-/:-@\[-`{-~",
        "Graph": "!-~",
        "Print": " -~",
    }.items()
}
_SET_OPERATORS = {"|": r"\|", "~": r"\~", "--": r"-\-"}  # which are plain signs in Java
_WORD = r"(?:[A-Za-z0-9'’,:;!_-]|\\[.$?])+"
_WORD_LIST = re.compile(rf"(\(\?i\))?\^(?:({_WORD})|\((?:\?:)?({_WORD}(?:\|{_WORD})*)\))\$")


@lru_cache(maxsize=256)
def compile_expression(expression: str) -> Any:
    try:
        return regex.compile("(?-f)" + _translated(expression), regex.V1)
    except DtkError:
        raise
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError) as error:
        reason = (
            "it is nested too deep" if isinstance(error, RecursionError) else getattr(error, "msg", error)
        )
        raise DtkError(
            f"the regular expression is malformed ({reason}); put \\ before a plain sign"
        ) from None


def word_list(expression: str) -> tuple[list[str], bool] | None:
    """The words of an expression such as ``(?i)^(?:a|an)$``, and whether it ignores case.

    Most expressions are of this kind, and one look-up of a label serves them all.
    """
    if not (found := _WORD_LIST.fullmatch(expression)):
        return None
    words = (found[2] or found[3]).replace("\\", "")
    return (words.lower() if found[1] else words).split("|"), bool(found[1])


def search_each(expression: str, labels: Sequence[str]) -> list[Any]:
    """The expression's first match in each label, or None."""
    search, found = compile_expression(expression).search, []
    deadline = time.thread_time() + _SECONDS_PER_BATCH + _SECONDS_PER_CHARACTER * sum(map(len, labels))
    try:
        for first in range(0, len(labels), _LABELS_BETWEEN_CHECKS):
            some = labels[first : first + _LABELS_BETWEEN_CHECKS]
            found += [search(label, None, None, False, False, SECONDS_PER_LABEL) for label in some]
            if time.thread_time() > deadline:
                raise TimeoutError
    except (TimeoutError, MemoryError):
        raise DtkError(
            f"the regular expression /{expression[:80]}/ takes too long, and was stopped; "
            "remove any repetition inside a repetition, as in (a+)+"
        ) from None
    return found


def _translated(expression: str) -> str:
    """Java's expression in the dialect of the regex package."""
    pieces, open_sets, is_unicode, size = [], 0, False, _Size()
    for found in _PIECE.finditer(expression):
        piece = found[0]
        if found["quoted"] is not None:
            piece = regex.escape(found["quoted"], special_only=False)
        elif found["code"]:
            piece = rf"\U{found['code']:0>8}"
        elif (members := _ASCII_CLASSES.get(piece[:2].lower() + piece[2:])) and not is_unicode:
            piece = f"[{'^' if piece[1].isupper() else ''}{members}]"
        elif piece[0] == "[" or (piece == "]" and open_sets):
            open_sets += -1 if piece == "]" else 1
        elif open_sets:
            piece = _SET_OPERATORS.get(piece, piece)
        elif piece.startswith("(?"):
            if not set(found["flags"] or "?") <= set("idmsuU-"):
                raise DtkError(f"{piece} is not supported in a regular expression; remove it")
            is_unicode |= "U" in found["flags"]
            piece = re.sub("[duU]", "", piece).replace("(?)", "")
        if not open_sets:
            size.add(piece, found)
        pieces.append(piece)
    return "".join(pieces)


class _Size:
    """The package writes each repeat out, so ``a{1000}`` inside two more such would fill the memory."""

    def __init__(self) -> None:
        self._groups = [0]  # the size so far of the expression, and of each group that is open
        self._last = 1  # that of the piece or group which a repeat would multiply

    def add(self, piece: str, found: re.Match[str]) -> None:
        if found["least"]:
            repeated = self._last * max(int(found["least"][:12]), 1)
            self._groups[-1] += repeated - self._last
            self._last = repeated
        elif piece.startswith("(") and not piece.endswith(")"):
            self._groups.append(0)
        elif piece not in ("}", ",") and not piece.isdigit():
            closes_group = piece == ")" and len(self._groups) > 1
            self._last = max(self._groups.pop() if closes_group else len(found["quoted"] or ""), 1)
            self._groups[-1] += self._last
        if self._groups[-1] > MAX_REPEATS:
            raise DtkError(f"the regular expression has over {MAX_REPEATS:,} repeats; use + or * instead")
