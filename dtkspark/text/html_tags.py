"""HTML tags that were left in a text, told from ``x<y and y>z``, ``List<B>`` and "the <p> element"."""

from __future__ import annotations

import re
from collections.abc import Iterator

from dtkspark.text.edits import Edit

_BLOCKS = """
    article aside blockquote body caption center dd div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 head
    header hr html li main nav ol p pre section table tbody td tfoot th thead title tr ul
"""
_INLINE = """
    a abbr b big cite code del em font i img ins kbd mark q s small span strike strong sub sup time tt u wbr
"""
_READ_AS = dict.fromkeys(_BLOCKS.split(), "\n") | dict.fromkeys(_INLINE.split(), "")
_ATTRIBUTE = r"""\s++[\w:-]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++)"""
_TAG = re.compile(rf"</?(?P<name>[A-Za-z]++[1-6]?)(?:{_ATTRIBUTE})*+\s*+/?>")
_AS_A_WORD = re.compile(r"(?:(?<=\w )|(?<=[\w`]))<\w+>(?= [a-z]|[.,;:?!)`])")
_MOST_ENCLOSED = 300


def tags(text: str) -> Iterator[Edit]:
    """Take out each tag. That of a paragraph, heading, list item or cell leaves a line end."""
    for tag in _TAG.finditer(text):
        new = _READ_AS.get(tag["name"].lower())
        if new is not None and not _is_mentioned(text, tag):
            yield tag.start(), tag.end(), new


def _is_mentioned(text: str, tag: re.Match[str]) -> bool:
    """Whether it stands in its sentence as a word does, and nothing closes it."""
    is_closed = f"</{tag['name']}>" in text[tag.end() : tag.end() + _MOST_ENCLOSED]
    return not is_closed and _AS_A_WORD.match(text, tag.start()) is not None
