"""Whether a whole file or column holds text, tagged words or trees, from its first records."""

import re

from dtkspark.syntax.items import TAGGED, TEXT, TREES, form_of, separator_in, tags_in
from dtkspark.syntax.tags import STANDARD, known_share

_NESTED = re.compile(r"\s*+\([^\s()]*+\s*+\(")
_OPENS_TAGGED = re.compile(r"[^\s/_|\\]*+[/_|\\]\S++ ")


def form_of_most(texts: list[str]) -> str:
    """The ``form_of`` over a third of the records, so that broken ones are rejected and not read as text.

    Many records show what one cannot: that a corpus has labels of its own.
    """
    if 2 * sum(map(_is_bracketed, texts)) > len(texts):
        return TREES
    labels = STANDARD.including(_own_tags(texts))
    forms = [form_of(text, labels) for text in texts]
    return next((form for form in (TREES, TAGGED) if 3 * forms.count(form) > len(texts)), TEXT)


def _is_bracketed(text: str) -> bool:
    """A tree has a bracket for every word, where prose has a few."""
    brackets = text.count("(")
    return bool(_NESTED.match(text)) and brackets > 2 and len(text.replace(")", " ").split()) < 3 * brackets


def _own_tags(texts: list[str]) -> list[str]:
    """The tags of word/TAG records, if they are mostly well known or keep recurring."""
    tags = [tag for text in texts if _OPENS_TAGGED.match(text) for tag in tags_in(text, separator_in(text))]
    recur = len(tags) >= max(20, 2 * len(set(tags))) and 2 * sum(tag[0].isalpha() for tag in tags) > len(tags)
    return tags if recur or (len(tags) > 5 and known_share(tags) >= 0.5) else []
