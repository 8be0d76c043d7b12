"""The noise of real text, which edited treebanks lack: missing stops, lower case and misspellings."""

from __future__ import annotations

import random
from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Ints
from dtkspark.syntax.tree import Tree
from dtkspark.text.spelling import BRACKETS
from dtkspark.text.symbols import stand_ins

_STOPS = (".", "?", "!")
_LOWER_CASE_SHARE = 0.06
_CAPITALS_SHARE = 0.005
_CARELESS_SHARE, _MISSPELLED_SHARE = 0.1, 0.12
"""A tenth of the sentences are typed carelessly, and this share of their words is misspelled."""
_AS_WRITTEN, _LOWER_CASE, _CAPITALS, _MISSPELLED = range(4)


def words_without_stop(words: list[str]) -> list[str]:
    return words[:-1] if len(words) > 1 and words[-1] in _STOPS else words


def tree_without_stop(tree: Tree) -> Tree:
    """The tree without its final stop, if that is the root's last child and not its only one."""
    if len(tree.labels) > 3 and tree.labels[-3] in _STOPS and tree.labels[-2] == "." and tree.arities[-1] > 1:
        return Tree([*tree.labels[:-3], tree.labels[-1]], [*tree.arities[:-3], tree.arities[-1] - 1])
    return tree


def misspelled(word: str, dice: random.Random) -> str:
    """The word with a letter dropped, doubled, swapped or replaced, or without its apostrophe."""
    if "'" in word and len(word) > 1:
        return word.replace("'", "")
    if len(word) < 4 or not word.isalpha():
        return word
    place = dice.randrange(1, len(word) - 1)
    first, second = word[place : place + 2]
    slip = dice.choice([second, first * 2 + second, second + first, dice.choice(ascii_lowercase) + second])
    return word[:place] + slip + word[place + 2 :]


class Spellings:
    """The table rows of each distinct word as it was written, and as it might have been typed."""

    def __init__(self, words: Sequence[str], vocabulary: Vocabulary) -> None:
        dice = random.Random(0)
        variants = (
            words,
            [word if word in BRACKETS else word.lower() for word in words],
            [word.upper() for word in words],
            [misspelled(word, dice) for word in words],
        )
        self._rows = np.stack([vocabulary.rows_of(stand_ins(each)) for each in variants])

    def noisy_rows(self, words: Ints, sentences: Ints, dice: np.random.Generator) -> NDArray[np.int32]:
        """The rows of each token, given its word's number and its sentence's."""
        case, care = dice.random((2, sentences.max() + 1))[:, sentences]
        variants = np.full(len(words), _AS_WRITTEN)
        variants[case < _LOWER_CASE_SHARE] = _LOWER_CASE
        variants[case > 1 - _CAPITALS_SHARE] = _CAPITALS
        variants[(care < _CARELESS_SHARE) & (dice.random(len(words)) < _MISSPELLED_SHARE)] = _MISSPELLED
        return self._rows[variants, words]
