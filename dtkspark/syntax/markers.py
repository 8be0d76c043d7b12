"""Lines such as ``<doc>`` that corpus files put between their texts."""

from __future__ import annotations

import re

_MARKER = re.compile(
    r"""\s*(?:
        -DOCSTART-.*
      | <\|endoftext\|>
      | (?:<(?:/?(?:docs?|document|text|body|corpus|file|article|headline|p|s|g|turn|seg)|\?xml)
            (?:\s[^<>=]*+=[^<>]*+)?\s*+/?>\s*+)++
      | <(docno|docid|doctype)>[^<>]*+</\1>
    )\s*""",
    re.VERBOSE | re.IGNORECASE,
)


def is_marker(text: str) -> bool:
    """Whether the line only marks where a document, paragraph or sentence starts or ends."""
    return _MARKER.fullmatch(text) is not None
