"""Whether a symbol that touches a word is part of it: "anti-mouse" but "wild - type", "Ca2+" but "5 %"."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from dtkspark.text.spelling import BRACKETS, unescape

LETTER = r"[\w\u0300-\u036f]"
"""Digits and combining accents count as letters."""

_SYMBOL = re.compile(r"""([^\w\u0300-\u036f\s.'’"`“”‘„«»()\[\]{}])""")
_LEADING_LETTERS = re.compile(f"{LETTER}*")
_SPLIT_BY_NLTK = frozenset(",:;@#$%&?!*<>‒–—―…")
_MIN_EVIDENCE = 2

Contact = tuple[str, str, str]
"""The letters on the left, a symbol, and the letters on the right. One side may be empty."""


@dataclass(slots=True)
class Joining:
    """A habit for each symbol and kind of neighbours, and the words that break it."""

    habits: dict[str, bool]
    exceptions: set[str]

    @classmethod
    def learn(cls, sentences: Iterable[Sequence[str]], is_special: Callable[[str], bool]) -> Joining:
        """Special words, such as web addresses, say nothing about the symbols in them."""
        seen = Counter(chain.from_iterable(_contacts(words, is_special) for words in sentences))
        votes: Counter[str] = Counter()
        for (contact, joined), count in seen.items():
            votes[_kind(*contact)] += count if joined else -count
        joining = cls({kind: vote > 0 for kind, vote in sorted(votes.items()) if vote}, set())
        # Left words go first, so that "anti-rabbit" is put down to "anti" and not to "rabbit".
        for side in (0, 1):
            gains: Counter[str] = Counter()
            for (contact, joined), count in seen.items():
                names = _exception_names(*contact)
                if contact[2 * side] and joining.exceptions.isdisjoint(names):
                    gains[names[side]] += count if joined != joining.joins(*contact) else -count
            joining.exceptions.update(name for name, gain in gains.items() if gain >= _MIN_EVIDENCE)
        return joining

    def joins(self, left: str, symbol: str, right: str) -> bool:
        """Whether the symbol stays in one token with the letters beside it."""
        if symbol == "," and left.isdigit() and right.isdigit() and len(left) <= 3 == len(right):
            return True
        habit = self.habits.get(_kind(left, symbol, right))
        if habit is None:
            habit = symbol not in _SPLIT_BY_NLTK or (symbol in ",:" and left.isdigit() and right.isdigit())
        return habit == self.exceptions.isdisjoint(_exception_names(left, symbol, right))

    def shortest_apart(self, symbol: str) -> int:
        """No word of at least so many letters keeps the symbol at its end. 0 if there is no such length."""
        words = [name[:-1] for name in self.exceptions if name.endswith(symbol) and not name[:-1].isdigit()]
        size = 1 + max(map(len, words), default=0)
        return 0 if self.joins("a" * size, symbol, "") else size


def _kind(left: str, symbol: str, right: str) -> str:
    if left.isdigit() and right.isdigit():
        return f"0{symbol}0"
    return f"{'a' if left else ''}{symbol}{'a' if right else ''}"


def _exception_names(left: str, symbol: str, right: str) -> tuple[str, str]:
    return f"{left.lower()}{symbol}{'~' if right else ''}", f"{'~' if left else ''}{symbol}{right.lower()}"


def _contacts(words: Sequence[str], is_special: Callable[[str], bool]) -> Iterator[tuple[Contact, bool]]:
    """Each symbol next to letters, and whether they are one token."""
    for position, word in enumerate(words):
        if word.isalnum() or word in BRACKETS or (len(word) > 1 and is_special(word)):
            continue
        pieces = _SYMBOL.split(unescape(word))
        if len(pieces) == 3 and not pieces[0] and not pieces[2]:
            # Trees do not record spaces, so a lone symbol may have touched either neighbour or both.
            left = _last_letters(words[position - 1]) if position else ""
            right = _first_letters(words[position + 1]) if position + 1 < len(words) else ""
            for before, after in {(left, right), (left, ""), ("", right)} - {("", "")}:
                yield (before, pieces[1], after), False
            continue
        for index in range(1, len(pieces), 2):
            left, right = _last_letters(pieces[index - 1]), _first_letters(pieces[index + 1])
            if left or right:
                yield (left, pieces[index], right), True


def _first_letters(text: str) -> str:
    match = _LEADING_LETTERS.match(text)
    return match[0] if match else ""


def _last_letters(text: str) -> str:
    return _first_letters(text[::-1])[::-1]
