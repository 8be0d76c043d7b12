"""A sentence into the words of a dependency treebank: cut the text, and then read each piece."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dtkspark.text.learned.boundaries import Boundaries
from dtkspark.text.learned.lessons import Lesson, plain
from dtkspark.text.learned.marks import learn_characters, learn_marks, respell_marks
from dtkspark.text.learned.readings import Readings

_NOT_INSIDE_EMOJI = r"(?!(?<=[^\w\s]\u200d)[\u2600-\u2bff\U0001f300-\U0001faff])"


@dataclass(eq=False, repr=False)
class LearnedTokenizer:
    characters: dict[str, str]
    boundaries: Boundaries
    marks: dict[str, list[str]]
    readings: Readings

    def __post_init__(self) -> None:
        odd = f"[{re.escape(''.join(self.characters))}]" if self.characters else "(?!)"
        self._odd = re.compile(odd + _NOT_INSIDE_EMOJI)

    @classmethod
    def learn(cls, lessons: Sequence[Lesson]) -> LearnedTokenizer:
        counts = Counter(piece for lesson in lessons for piece in lesson.pieces)
        return cls(
            learn_characters(counts), Boundaries.learn(lessons), learn_marks(counts), Readings.learn(lessons)
        )

    def tokenize(self, text: str) -> list[str]:
        """The words of one sentence."""
        return self.tokenize_all([text])[0]

    def tokenize_all(self, texts: Sequence[str]) -> list[list[str]]:
        texts, sentences = list(map(self.cleaned, texts)), []
        for text, pieces in zip(texts, self.boundaries.cut(texts), strict=True):
            is_plain = self.marks.keys().isdisjoint(pieces)
            sentences.append(
                self.readings.read(pieces if is_plain else respell_marks(pieces, text, self.marks))
            )
        return sentences

    def cleaned(self, text: str) -> str:
        return plain(self._odd.sub(lambda odd: self.characters[odd[0]], text))

    def respell(self, words: Sequence[str]) -> list[str]:
        """Words from elsewhere stay as they are. One that is a multiword token is not expanded."""
        return list(words)
