"""Stand-ins for the brackets and spaces inside a word or label, wherever a tree is written as a string."""

from __future__ import annotations

import re

_LITERAL = "␛"
"""The next character is itself, and no stand-in."""
_STAND_INS = dict(zip("() \t\n\r\f\v", "⦅⦆␣␉␊␍␌␋", strict=True))
_ORIGINALS = {stand_in: original for original, stand_in in _STAND_INS.items()}
_RESERVED = "".join(_ORIGINALS) + _LITERAL
_ESCAPES = str.maketrans(_STAND_INS | {each: _LITERAL + each for each in _RESERVED})
_NEEDS_ESCAPE = re.compile(f"[{''.join(_STAND_INS)}{_RESERVED}]")
_ESCAPED = re.compile(f"{_LITERAL}([{_RESERVED}])|[{''.join(_ORIGINALS)}]")


def escaped(label: str) -> str:
    return label if label.isalnum() else label.translate(_ESCAPES)


def unescaped(label: str) -> str:
    return label if label.isascii() else _ESCAPED.sub(lambda found: found[1] or _ORIGINALS[found[0]], label)


def all_escaped(labels: list[str]) -> list[str]:
    return list(map(escaped, labels)) if _NEEDS_ESCAPE.search("".join(labels)) else labels


def all_unescaped(labels: list[str], text: str) -> list[str]:
    """``labels`` were cut from ``text``, which is quicker to search."""
    return labels if text.isascii() or not _ESCAPED.search(text) else list(map(unescaped, labels))
