"""Sentences as they were written, with some of their words marked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from markupsafe import Markup

from dtkspark.drp.places import Places
from dtkspark.features.hits import CLOSE, OPEN
from dtkspark.features.patterns import storable
from dtkspark.pipeline.groups import Ints
from dtkspark.text.spelling import BRACKETS

_BRACKET = re.compile("|".join(map(re.escape, BRACKETS)))
_MOST_CHARACTERS = 600


@dataclass(frozen=True)
class Quote:
    pieces: list[str]
    """Plain and marked in turn. They are kept apart, since the text may have « and » of its own."""

    def __str__(self) -> str:
        return "".join(OPEN + text + CLOSE if place % 2 else text for place, text in enumerate(self.pieces))

    def __html__(self) -> Markup:
        marked = Markup("<mark>{}</mark>").format
        return Markup().join(marked(text) if place % 2 else text for place, text in enumerate(self.pieces))


class Spelling(NamedTuple):
    """A sentence as its document has it, and each word's place in it."""

    text: str
    starts: list[int]
    ends: list[int]

    def quote(self, spans: Iterable[tuple[int, int]]) -> Quote:
        """Each span is of words. Those that overlap share one mark."""
        cuts = [0]
        for first, end in sorted(span for span in spans if span[0] < span[1]):
            if len(cuts) > 1 and self.starts[first] < cuts[-1]:
                cuts[-1] = max(cuts[-1], self.ends[end - 1])
            else:
                cuts += [self.starts[first], self.ends[end - 1]]
        pieces = (self.text[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True))
        return Quote([_shortened(_BRACKET.sub(lambda found: BRACKETS[found[0]], each)) for each in pieces])


def spellings(places: Places, rows: Ints) -> Iterator[Spelling]:
    """Those of these sentences of a batch."""
    shifts = places.text_starts.repeat(places.bounds[1:] - places.bounds[:-1])
    starts, ends, bounds = (places.starts - shifts).tolist(), (places.ends - shifts).tolist(), places.bounds
    for row in rows.tolist():
        words, text = slice(bounds[row], bounds[row + 1]), places.written[row]
        yield Spelling(text and storable(text), starts[words], ends[words])


def _shortened(text: str) -> str:
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:half]} … {text[-half:]}"
