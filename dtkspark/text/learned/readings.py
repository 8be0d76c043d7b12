"""Pieces of text that are not the words they stand for, such as Portuguese ``do``, which is ``de o``."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from dtkspark.text.learned.lessons import Lesson
from dtkspark.text.learned.odds import learn_odds, log_odds

_DOUBTFUL_SHARE = 0.03
_AGREEMENT = 2.0


@dataclass
class Readings:
    words: dict[str, list[str]]
    """The words of a piece, all in lower case."""
    doubts: dict[str, dict[str, float]]
    """For a piece that is also a word, such as ``nos``: weights of the context, in favour of ``words``."""

    def __post_init__(self) -> None:
        self._cased: dict[str, tuple[list[str], dict[str, float] | None]] = {}
        for piece, words in self.words.items():
            doubt = self.doubts.get(piece)
            self._cased[piece.upper()] = [word.upper() for word in words], doubt
            self._cased[piece.capitalize()] = [words[0].capitalize(), *words[1:]], doubt
            self._cased[piece] = words, doubt

    @classmethod
    def learn(cls, lessons: Sequence[Lesson]) -> Readings:
        changed: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for lesson in lessons:
            for piece, reading in zip(lesson.pieces, lesson.readings, strict=True):
                if reading != (piece,):
                    changed[piece.lower()][tuple(map(str.lower, reading))] += 1
        uses: dict[str, list[tuple[list[str], bool]]] = defaultdict(list)
        for lesson in lessons:
            for at, piece in enumerate(lesson.pieces):
                if piece.lower() in changed:
                    uses[piece.lower()].append((_context(lesson.pieces, at), lesson.readings[at] != (piece,)))
        words, doubts, endings = {}, {}, _endings_after(lessons)
        for piece, readings in sorted(changed.items()):
            cases, answers = zip(*uses[piece], strict=True)
            rarer = min(sum(answers), len(answers) - sum(answers))
            usual = list(readings.most_common(1)[0][0])
            if rarer > _DOUBTFUL_SHARE * len(answers):
                doubts[piece] = learn_odds(cases, answers, _agreement(endings, usual[-1]))
            if piece in doubts or 2 * sum(answers) > len(answers):
                words[piece] = usual
        return cls(words, doubts)

    def read(self, pieces: list[str]) -> list[str]:
        cased = self._cased
        if cased.keys().isdisjoint(pieces):
            return pieces
        words: list[str] = []
        for at, piece in enumerate(pieces):
            if piece in cased:
                words += self.of(pieces, at)
            else:
                words.append(piece)
        return words

    def of(self, pieces: list[str], at: int) -> list[str]:
        reading, doubt = self._cased.get(pieces[at], (None, None))
        is_read = doubt is None or log_odds(doubt, _context(pieces, at)) > 0
        return reading if reading and is_read else [pieces[at]]


def _endings_after(lessons: Sequence[Lesson]) -> dict[str, Counter[str]]:
    """The last letters of the words that follow each word, and under "" those of all words."""
    endings: dict[str, Counter[str]] = defaultdict(Counter)
    for lesson in lessons:
        for word, following in pairwise(word.lower() for reading in lesson.readings for word in reading):
            endings[word][following[-1]] += 1
            endings[""][following[-1]] += 1
    return endings


def _agreement(endings: dict[str, Counter[str]], last_word: str) -> dict[str, float]:
    """``nos`` is too rare to show that ``em os`` goes before a plural, but ``os`` is not."""
    own, usual = endings[last_word], endings[""]
    scale = own.total() / max(usual.total(), 1)
    return {
        f"after -{ending}": _AGREEMENT * math.log((own[ending] + 1) / (count * scale + 1))
        for ending, count in usual.items()
        if count * scale >= 1
    }


def _context(pieces: Sequence[str], at: int) -> list[str]:
    before = pieces[at - 1].lower() if at else ""
    after = pieces[at + 1] if at + 1 < len(pieces) else ""
    return [
        "always",
        f"written {pieces[at]}",
        f"before {before}",
        f"before -{before[-2:]}",
        f"after {after.lower()}",
        *(f"after -{after[-size:].lower()}" for size in (1, 2, 3)),
        f"after is lower {after.islower()}",
    ]
