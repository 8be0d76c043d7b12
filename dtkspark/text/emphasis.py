"""The marks of Markdown's ``**emphasis**``, told from products, footnotes, blanks and names in code."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dtkspark.text.edits import Edit

_PYTHON_NAMES = """
    add annotations bool builtins call class contains del delitem dict doc enter eq exit file future getattr
    getattribute getitem hash import init iter len main module mul name path proto pycache repr setattr
    setitem slots str version
"""
_RUN = re.compile(
    rf"""__(?:{"|".join(_PYTHON_NAMES.split())})__(?![^\W_])
      | \*\*(?P<inside>(?<![^\W_]..)[^\W\d_]{{1,30}}|[^\W\d_]{{2,30}})\*\*(?=[^\W\d_])  # **un**happy
      | (?P<run>(?:[*_]|~~)++)""",
    re.VERBOSE,
)
_OPENS = re.compile(r"""(?<![^\s(\[{<"'`“‘«>—–:,;/-])[*_~]++(?:[^\s.,;:!?)\]}/=]|\.\.\.)""")
_CLOSES = re.compile(r"""(?<=[^\s(\[{/=])(?:[*_~]++(?![\w(@]|\.[a-z])|(?<=[:.!?,])[*_~]++)""")
_INSIDE_WORD = re.compile(r"(?<=[^\W\d_])\*\*(?=[^\W\d_]{2,30}\*\*(?!\w))")
# Emphasis that runs over several sentences leaves each with one half of a pair.
_LONE_OPENER = re.compile(
    r"""(?:^|(?<=^["“(]))[*_]++["“]?[A-Z] | \*{2,3}(?!kw)[^\W\d_]{2} | _[^\W_]""", re.VERBOSE
)
_LONE_CLOSER = re.compile(
    r"""(?:(?<=[^\W\d][.!?])|(?<=[.!?]["”)]))[*_] | (?<=[^\W\d_]{3})\*{2,3}(?!\*) | (?<!\b[A-Z])_(?!_)""",
    re.VERBOSE,
)
_LONGEST_RUN = 3
_ADDRESS = re.compile(r"\w[/@]|://")
_LONGEST_ADDRESS = 200


def marks(text: str) -> Iterator[Edit]:
    """Take out each run of marks that opens or closes emphasis."""
    dropped: list[tuple[int, int]] = []
    waiting: dict[str, list[tuple[int, int]]] = {mark: [] for mark in "*_~"}
    for found in _RUN.finditer(text):
        span = start, end = found.span()
        if found["inside"]:
            dropped += (start, start + 2), (end - 2, end)
        if not (run := found["run"]) or max(map(run.count, waiting)) > _LONGEST_RUN:
            continue
        closes = _CLOSES.match(text, start)
        if closes and any(waiting[mark] for mark in run):
            dropped += [span, *(waiting[mark].pop() for mark in run if waiting[mark])]
        elif _is_in_address(text, start):
            continue
        elif _OPENS.match(text, start) or _INSIDE_WORD.match(text, start):
            for mark in run:
                waiting[mark].append(span)
            if _LONE_OPENER.match(text, start):
                dropped.append(span)
        elif closes and _LONE_CLOSER.match(text, start):
            dropped.append(span)
    for start, end in sorted(set(dropped)):
        yield start, end, ""


def _is_in_address(text: str, at: int) -> bool:
    if text[at] != "_":
        return False
    return bool(_ADDRESS.search(text[max(at - _LONGEST_ADDRESS, 0) : at].rpartition(" ")[2]))
