"""Where tokens start: the features of a gap between two characters, and the training of their weights."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dtkspark.caching import cached_property
from dtkspark.text.code_points import code_points, text_of
from dtkspark.text.learned import scan
from dtkspark.text.learned.characters import ATTACHED, BETWEEN_TEXTS, KINDS, SPACE, cuts_by_default, facts_of
from dtkspark.text.learned.lessons import Lesson, running_text

_COLUMNS = {
    "c": (scan.CHARACTER, scan.CHARACTER),
    "k": (scan.KIND, scan.KIND),
    "run": (scan.RUN_BEFORE, scan.RUN_AFTER),
    "chunk": (scan.CHUNK_BEFORE, scan.CHUNK_AFTER),
    "shape": (scan.SHAPE_BEFORE, scan.SHAPE_AFTER),
    "length": (scan.LENGTH_BEFORE, scan.LENGTH_AFTER),
    "word": (scan.WORD_BEFORE, scan.WORD_AFTER),
    "across": (scan.WORD_ACROSS, scan.WORD_ACROSS),
    "known": (scan.IS_WORD_BEFORE, scan.IS_WORD_AFTER),
    "neighbour": (scan.LAST_CHUNK, scan.NEXT_CHUNK),
    "token": (scan.TOKEN_BEFORE, scan.NOTHING),
    "size": (scan.TOKEN_LENGTH, scan.NOTHING),
}
# -1 is the character before the gap and +0 the one after it. Each looks away from the gap.
_FEATURES = """
    k-1 k+0 across+0 known+0, c-1 c+0, c-2 c-1 c+0, k-1 c+0 c+1 c+2, k-1 run+0,
    k-1 k+0, k-2 k-1 k+0, k-1 k+0 k+1, k-2 k-1 k+0 k+1, k-1 c+0 k+1 k+2, k-3 k-2 c-1 k+0,
    c-1, c+0, c-2 k-1 k+0, k-1 k+0 c+1, c-2 c-1, c+0 c+1, c-1 k+0, k-1 c+0, c-1 c+0 c+1, c-3 c-2 c-1 k+0,
    run-1 k+0, run-1 run+0, run-2 c-1 k+0, k-1 c+0 run+1, chunk-1 c+0, c-1 chunk+0,
    shape-1 shape+0, length-1 shape-1 c+0, length-2 c-1 k+0 length+0, length-1 c+0 length+1 k+1,
    word-1 word+0 across+0 k+0, across+0 k-1 k+0, word-1 c+0, c-1 word+0,
    known-1 known+0 across+0 k+0, known-1 run+0, known-1 k-1 c+0 k+1, c-1 c-2 run+0, chunk+0 neighbour+0,
    size-1 k-1 k+0, size-1 c+0, size-1 word+0 across+0 k+0, token-1 k+0,
    size-1 c-1, word-1 word+0 size-1 across+0, word+1 word+0 across+0 across+1, c-1 across+0, c+0 across+0,
    word-1 word-2 across-1 across+0, c-1 c+1, c-2 c+0, c+0 word+0 length+1
"""
_SLOTS = 2**20
_FOLDS = 8
_IN_A_ROW = 4
_EPOCHS = 6
_RATE = 0.2
_DAMPING = 0.1
_WINDOW = 2**16  # the scan's table takes 80 bytes a character


@dataclass(eq=False, repr=False)
class Boundaries:
    verdicts: np.ndarray
    """By whether a space lies in the gap, the kind before it and the kind after it."""
    templates: np.ndarray
    lexicon: np.ndarray
    """A hash table of the treebank's tokens."""
    slots: np.ndarray
    weights: np.ndarray
    """Those that are not zero, with their ``slots``."""

    def __post_init__(self) -> None:
        """Compiled code checks no index, so all that it relies on is checked here."""
        verdicts, templates, lexicon, slots, weights = self.arrays().values()
        reach = scan.MARGIN * scan.COLUMNS
        if not (
            (verdicts.dtype, verdicts.shape) == (np.uint8, (2, KINDS, KINDS))
            and (templates.dtype, templates.shape[1:]) == (np.int32, (4,))
            and (lexicon.dtype, lexicon.ndim, lexicon.size.bit_count()) == (np.int64, 1, 1)
            and (slots.dtype, weights.dtype, slots.ndim) == (np.int32, np.float32, 1)
            and slots.shape == weights.shape
            and (verdicts <= scan.LIKELY_CUT).all()
            and ((-reach <= templates) & (templates < reach)).all()
            and not lexicon.all()
            and ((slots >= 0) & (slots < _SLOTS)).all()
            and np.isfinite(weights).all()
        ):
            raise ValueError("the tokeniser's arrays do not fit together")

    def __reduce__(self) -> tuple[Any, ...]:
        return Boundaries, tuple(self.arrays().values())  # without the dense weights

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def learn(cls, lessons: Sequence[Lesson]) -> Boundaries:
        """Sentences are shown alone and in a row, since a user's text may hold more than one."""
        alone, in_a_row = [], []
        for fold, group in _groups(lessons):
            # To a sentence, the words of its own fold are as new as some of the user's will be.
            alone += [(*_marked(lesson), scan.ALL_FOLDS ^ fold) for lesson in group]
            in_a_row.append((*_marked(running_text(group)[0]), scan.ALL_FOLDS ^ fold))
        verdicts, templates, lexicon = _verdicts(in_a_row), _templates(), _lexicon(lessons)
        weights, squares = np.zeros(_SLOTS, np.float32), np.full(_SLOTS, _DAMPING, np.float32)
        for epoch in range(_EPOCHS):
            for facts, cuts, folds in alone if epoch % 2 else in_a_row:
                scan.scan(facts, verdicts, templates, lexicon, folds, weights, cuts, squares, _RATE)
        slots = np.flatnonzero(weights).astype(np.int32)
        return cls(verdicts, templates, lexicon, slots, weights[slots])

    def cut(self, texts: Sequence[str]) -> list[list[str]]:
        """The pieces of each text, whose spaces must be single and inside it."""
        codes = code_points(joined := BETWEEN_TEXTS.join(texts))
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        model = self.verdicts, self.templates, self.lexicon, self._dense_weights
        cuts = scan.scan_texts(facts_of(joined, codes), lengths, *model, _WINDOW)
        lines = text_of(scan.token_lines(codes, cuts)).split(BETWEEN_TEXTS) if texts else []
        return [each.split("\n") if each else [] for each in lines]

    @cached_property
    def _dense_weights(self) -> np.ndarray:
        dense = np.zeros(_SLOTS, np.float32)
        dense[self.slots] = self.weights
        return dense


def _groups(lessons: Sequence[Lesson]) -> Iterator[tuple[int, Sequence[Lesson]]]:
    """A few sentences at a time, with the bit of their fold."""
    for number, start in enumerate(range(0, len(lessons), _IN_A_ROW)):
        yield 1 << number % _FOLDS, lessons[start : start + _IN_A_ROW]


def _marked(lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
    cuts = np.zeros(len(lesson.text), np.uint8)
    cuts[lesson.starts] = 1
    return facts_of(lesson.text, code_points(lesson.text)), cuts


def _verdicts(texts: Sequence[tuple[np.ndarray, np.ndarray, int]]) -> np.ndarray:
    """The model is asked only about pairs of kinds at which the treebank ever departs from the default."""
    defaults = np.full((2, KINDS, KINDS), scan.CUT, np.uint8)
    defaults[0] = [[cuts_by_default(left, right) for right in range(KINDS)] for left in range(KINDS)]
    verdicts = defaults.copy()
    for facts, cuts, _ in texts:
        kinds = facts % KINDS
        at = np.flatnonzero((kinds != SPACE) & (kinds != ATTACHED))[1:]
        spaced = (kinds[at - 1] == SPACE).astype(np.intp)
        pairs = np.ravel_multi_index((spaced, kinds[at - 1 - spaced], kinds[at]), defaults.shape)
        verdicts.flat[pairs[defaults.flat[pairs] != cuts[at]]] |= scan.LIKELY_JOIN
    return verdicts


def _templates() -> np.ndarray:
    features = _FEATURES.split(",")
    templates = np.full((len(features), 4), scan.NOTHING, np.int32)
    for template, feature in zip(templates, features, strict=True):
        for number, cell in enumerate(feature.split()):
            name, distance = cell[:-2], int(cell[-2:])
            template[number] = distance * scan.COLUMNS + _COLUMNS[name][distance >= 0]
    return templates


def _lexicon(lessons: Sequence[Lesson]) -> np.ndarray:
    folds: dict[str, int] = defaultdict(int)
    for fold, group in _groups(lessons):
        for lesson in group:
            for piece in lesson.pieces:
                if len(piece) <= scan.LONGEST_WORD:
                    folds[piece] |= fold
    prefixes = {word[: end + 1] for word in folds for end in range(len(word))}
    lexicon = np.zeros(2 ** (2 * len(prefixes)).bit_length(), np.int64)
    ends = np.cumsum([len(word) for word in folds], dtype=np.int64)
    facts = facts_of("", code_points("".join(folds)))
    scan.enter_words(lexicon, facts, ends, np.array(list(folds.values()), np.int64))
    return lexicon
