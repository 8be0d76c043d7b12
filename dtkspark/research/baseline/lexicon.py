"""What the parser sees of a token: its terminal, and with words, how well the word suits each phrase."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dtkspark.research.baseline.annotation import Phrase, Rule, Token
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

_TAG_SPELLINGS = {"(": "-LRB-", ")": "-RRB-", "-LRB-": "(", "-RRB-": ")"}
_MIN_SPLIT_COUNT = 30


class Terminals:
    """A terminal is a tag. Each of the ``split_words`` commonest tagged words is one of its own."""

    def __init__(self, trees: Sequence[Tree], split_words: int) -> None:
        counts = Counter(Token(tag, word.lower()) for tree in trees for word, tag in tree.pos())
        forms = Counter(token.tag for token in counts)
        # Each tag keeps its rarest word, so that its plain terminal has rules for unseen words.
        left, split = forms.copy(), []
        for token, count in sorted(counts.items(), key=lambda each: (-each[1], each[0]))[:split_words]:
            if count >= _MIN_SPLIT_COUNT and left[token.tag] > 1:
                left[token.tag] -= 1
                split.append(token)
        self._of_tag = {tag: number for number, tag in enumerate(sorted(forms))}
        self._of_word = {token: number for number, token in enumerate(split, len(forms))}
        self._open_tag = max(self._of_tag, key=forms.__getitem__, default="")

    def __len__(self) -> int:
        return len(self._of_tag) + len(self._of_word)

    def number(self, token: Token) -> int:
        return self._of_word.get(token) or self._of_tag[token.tag]

    def tokens(self, sentence: Sentence) -> list[Token]:
        """An unknown tag is read as the tag that had the most distinct words."""
        return [Token(self._known(tag), word.lower()) for word, tag in sentence.pairs()]

    def _known(self, tag: str) -> str:
        return next((each for each in (tag, _TAG_SPELLINGS.get(tag)) if each in self._of_tag), self._open_tag)


class WordScores:
    """log P(word | tag, the phrase above it), less log P(word | tag), which is the same in every parse.

    By Bayes' rule that is log P(phrase | word, tag) / P(phrase | tag). A word's counts are smoothed towards
    those of the phrase's plain label, and these towards the tag's. An unseen word scores 0.
    """

    def __init__(self, rules: Sequence[Rule], phrases: Sequence[Phrase], terminals: Terminals, weight: float):
        numbers = {phrase: number for number, phrase in enumerate(phrases)}
        self._terminals, self._weight = terminals, weight
        self._labels = np.unique([phrase.label for phrase in phrases], return_inverse=True)[1]
        # Never zero, which would leave a ratio undefined.
        self._of_terminal = np.full((len(terminals), len(phrases)), 1e-6)
        above: dict[Token, Counter[int]] = defaultdict(Counter)
        for phrase, children in rules:
            for child in children:
                if type(child) is Token:
                    above[child][numbers[phrase]] += 1
        self._of_word = {token: dict(counts) for token, counts in above.items()}
        for token, counts in above.items():
            self._of_terminal[terminals.number(token), list(counts)] += list(counts.values())

    def scores(self, tokens: Sequence[Token]) -> NDArray[np.float32]:
        """(tokens, phrases)"""
        scores = np.zeros((len(tokens), len(self._labels)), np.float32)
        for row, token in zip(scores, tokens, strict=True):
            if seen := self._of_word.get(token):
                counts = np.bincount(list(seen), list(seen.values()), len(row))
                of_terminal = self._of_terminal[self._terminals.number(token)]
                expected = of_terminal / of_terminal.sum()
                of_label = self._smoothed(self._by_label(counts), self._by_label(expected), counts.sum())
                prior = expected * of_label / self._by_label(expected)
                row[:] = np.log(self._smoothed(counts, prior, counts.sum()) / expected)
        return scores

    def _by_label(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._labels, values)[self._labels]

    def _smoothed(self, counts: np.ndarray, prior: np.ndarray, total: float) -> np.ndarray:
        return (counts + self._weight * prior) / (total + self._weight)
