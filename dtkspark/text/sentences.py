"""Documents into sentences, by NLTK's Punkt with parameters read off a treebank."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

_COMMON_ABBREVIATIONS = """
    mr mrs ms messrs dr drs prof rev hon st sr jr gen gov sen rep lt col sgt capt mt ave blvd
    inc corp co ltd bros dept univ jan feb apr jun jul aug sep sept oct nov dec
    e.g i.e etc vs cf al approx ca viz fig figs eq eqs ref refs vol vols pp ch
    a.m p.m u.s u.s.a u.k u.n ph.d
"""
_COMMON_STARTERS = "The This These That There It He She They We But However In If When"
_ABBREVIATION = re.compile(r"[^\W\d_]+(?:\.[^\W\d_]+)*\.")
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\r[^\S\r\n]*\r|[\f\u2029]")
_POSSIBLE_END = re.compile(
    r"""[.?!](?P<closers>[)\]}"'”’»]*+)\s++(?=[(\["'`“‘«]{0,3}(?P<next>\w{1,40}|\S))"""
)
_OPENERS = "([{\"'`“‘«"
_CONTEXT = 40
_MIN_STARTS = 3


@dataclass
class SentenceSplitter:
    abbreviations: list[str]
    """In lower case, without the final period."""
    starters: list[str]
    """Words whose capital shows that a sentence has begun, even after an abbreviation. In lower case."""

    @classmethod
    def learn(cls, sentences: Sequence[Sequence[str]]) -> SentenceSplitter:
        inner = Counter(chain.from_iterable(words[1:-1] for words in sentences))
        first = Counter(words[0] for words in sentences if words)
        last = Counter(words[-2].lower() for words in sentences if len(words) > 1 and words[-1] == ".")
        abbreviations = {
            word[:-1].lower()
            for word, count in inner.items()
            # Punkt has its own rule for initials.
            if len(word) > 2 and _ABBREVIATION.fullmatch(word) and count > last[word[:-1].lower()]
        }
        starters = {
            word
            for word, count in first.items()
            if word.istitle() and count >= max(_MIN_STARTS, 4 * inner[word]) and word.lower() in inner
        }
        return cls(
            sorted(abbreviations.union(_COMMON_ABBREVIATIONS.split())),
            sorted({word.lower() for word in starters.union(_COMMON_STARTERS.split())}),
        )

    def split(self, document: str) -> list[str]:
        """The sentences, as stripped pieces of the document. A blank line always ends one."""
        pieces = (piece.strip() for block in _BLANK_LINE.split(document) for piece in self._pieces(block))
        return [piece for piece in pieces if piece]

    def _pieces(self, paragraph: str) -> Iterator[str]:
        # Punkt sees two words at a time, which is all that it decides on. Given a long paragraph, it can
        # run into NLTK's time limit on regular expressions.
        start = 0
        for end in _POSSIBLE_END.finditer(paragraph):
            if end["closers"] and end["next"].islower():
                continue  # "Why?" he asked.
            last = paragraph[max(start, end.start() - _CONTEXT) : end.start() + 1].split()[-1]
            if self._punkt.text_contains_sentbreak(f"{last.lstrip(_OPENERS)} {end['next']}"):
                yield paragraph[start : end.end()]
                start = end.end()
        yield paragraph[start:]

    @cached_property
    def _punkt(self) -> Any:
        from nltk.tokenize import punkt  # costs a second, which workers that never split need not pay

        parameters = punkt.PunktParameters()
        parameters.abbrev_types = set(self.abbreviations)
        for word in self.starters:
            parameters.add_ortho_context(word, punkt._ORTHO_BEG_UC | punkt._ORTHO_MID_LC)
        return punkt.PunktSentenceTokenizer(parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return SentenceSplitter, (self.abbreviations, self.starters)  # unpickling must not import NLTK
