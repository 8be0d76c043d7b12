"""Named Tregex patterns, from a dict or from a file. docs/measures.md describes the file's format."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from unicodedata import normalize

from dtkspark.encoders.words.side_files import numbered_lines
from dtkspark.errors import DtkError, Setting
from dtkspark.io.location import PathLike, locate
from dtkspark.tregex.query import Tregex
from dtkspark.tregex.syntax import MAX_CHARACTERS, parse_pattern

MAX_PATTERNS = 2_000
_MAX_CHARACTERS_IN_ALL = 2_000_000
_FORM = "a pattern a line, such as 'passive = VP < (VP < VBN)'"
_ENTRY = re.compile(r"(?:(let|words)\s+)?([^\s=<>$]+?)\s*(\+?=)\s*(.*)", re.DOTALL)
_PIECE = re.compile(r"\$\{(\w+)\}")
_SIGN = re.compile(r"[^\w'’,:;!-]")

Patterns = Mapping[str, str | Tregex] | PathLike


class NamedPattern(NamedTuple):
    """The counts of patterns with one name are added."""

    name: str
    text: str
    place: str


def read_patterns(patterns: Patterns) -> list[NamedPattern]:
    """Each is checked, and an error names its key, or its file and line."""
    if isinstance(patterns, str | os.PathLike):
        location = locate(patterns)
        return _checked(_parse(str(location), numbered_lines(location, _FORM)), str(location))
    if not isinstance(patterns, Mapping):
        raise DtkError(
            f"{{setting}} must be a dict from names to patterns, or a file, not {type(patterns).__name__}",
            Setting("patterns"),
        )
    for name, text in patterns.items():
        if not (
            isinstance(name, str) and name.strip() and name.isprintable() and isinstance(text, str | Tregex)
        ):
            raise DtkError(f"give each pattern as a name and a string, not {name!r:.40} and {text!r:.40}")
    named = (NamedPattern(name, str(text), f"pattern {name!r}") for name, text in patterns.items())
    return _checked(named, "patterns") if patterns else []


@cache
def built_in(name: str) -> list[NamedPattern]:
    file = files("dtkspark.measures") / "sets" / f"{name}.tregex"
    return list(_parse(file.name, enumerate(file.read_text("utf-8").splitlines(), 1)))


def _checked(patterns: Iterable[NamedPattern], source: str) -> list[NamedPattern]:
    checked: list[NamedPattern] = []
    for pattern in patterns:
        if len(checked) == MAX_PATTERNS:
            raise DtkError(f"{source}: there are more than {MAX_PATTERNS:,} patterns; measure some at a time")
        try:
            parse_pattern(pattern.text)
        except DtkError as error:
            raise error.at(pattern.place) from None
        checked.append(pattern)
    if not checked:
        raise DtkError(f"{source}: it holds no patterns; write {_FORM}")
    return checked


def _parse(file: str, lines: Iterable[tuple[int, str]]) -> Iterator[NamedPattern]:
    pieces: dict[str, str] = {}
    word_lists: dict[str, str] = {}
    names, size = set(), 0
    for number, entry in _entries(file, lines):
        place = f"{file}, line {number}"
        if not (found := _ENTRY.fullmatch(entry)) or not found[4]:
            raise DtkError(f"{entry[:60]!r} is not a name, = and a pattern; write {_FORM}", place=place)
        kind, name, sign, text = found.groups()
        text = _expanded(text, word_lists if kind == "words" else pieces, place)
        if (size := size + len(text)) > _MAX_CHARACTERS_IN_ALL:
            raise DtkError(
                f"the patterns pass {_MAX_CHARACTERS_IN_ALL:,} characters; measure some at a time",
                place=place,
            )
        if kind and (name in pieces or sign == "+=" or not _PIECE.fullmatch(f"${{{name}}}")):
            raise DtkError(
                f"after {kind}, write a new name of letters, digits and _, and then =", place=place
            )
        if kind == "words":
            word_lists[name] = text
            words = (_SIGN.sub(r"\\\g<0>", word) for word in dict.fromkeys(normalize("NFC", text).split()))
            pieces[name] = f"/(?i)^(?:{'|'.join(words)})$/"
        elif kind:
            pieces[name] = text
        elif (name in names) != (sign == "+="):
            remedy = (
                "is taken; rename it, or add to its count with +=" if name in names else "is new; write ="
            )
            raise DtkError(f"the name {name!r} {remedy}", place=place)
        else:
            names.add(name)
            yield NamedPattern(name, text, place)


def _entries(file: str, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Each line that starts an entry, joined with the lines after it that are indented further."""
    first, parts, size, margin = 0, list[str](), 0, 0
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        indent = len(line) - len(line.lstrip())
        if indent <= margin or not parts:
            if parts:
                yield first, " ".join(parts)
            first, parts, size, margin = number, [], 0, indent
        parts.append(line.strip())
        if (size := size + len(parts[-1])) > MAX_CHARACTERS:
            raise _too_long(f"{file}, line {first}")
    if parts:
        yield first, " ".join(parts)


def _expanded(text: str, pieces: Mapping[str, str], place: str) -> str:
    used = _PIECE.findall(text)
    for name in used:
        if name not in pieces:
            raise DtkError(f"${{{name}}} is not defined; define it above, with let or words", place=place)
    if len(text) + sum(len(pieces[name]) for name in used) > MAX_CHARACTERS:
        raise _too_long(place)
    return _PIECE.sub(lambda found: pieces[found[1]], text)


def _too_long(place: str) -> DtkError:
    return DtkError(f"the pattern has over {MAX_CHARACTERS:,} characters; make it several", place=place)
