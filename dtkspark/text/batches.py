"""The rule tokeniser for many sentences at once. Plain words need no rule, and other pieces are cut once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, compress, count

import numpy as np

from dtkspark.text import pieces
from dtkspark.text.code_points import CharacterTable, Codes, code_points
from dtkspark.text.edits import Edited, Ints
from dtkspark.text.tokenizer import CLOSERS, Tokenizer
from dtkspark.text.tokens import Tokens, places_of, text_ends

_ODD = 2 * pieces.OTHER
"""The bit of a character that may call for cleaning."""


class BatchTokenizer:
    """Gives the tokens that its ``Tokenizer`` gives for each sentence."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._kinds = tokenizer, CharacterTable(self._kind)
        self._fused = frozenset(form for word in tokenizer.fused for form in (word, word.capitalize()))
        self._shortest = np.full((2, 128), pieces.NEVER, np.int64)
        for is_last in (False, True):
            for mark, size in tokenizer.shortest_before_marks(is_last).items():
                self._shortest[int(is_last), ord(mark)] = size

    def tokenize(self, texts: Sequence[str], places: bool = False) -> Tokens:
        joined, codes, kinds, ends = self._encoded(texts)
        if cleaned := self._cleaned(texts, joined, kinds, ends):
            texts = list(texts)
            for row, edited in cleaned.items():
                texts[row] = edited.text
            _, codes, kinds, ends = self._encoded(texts)
        distinct, piece_kinds, sequence, piece_ends = pieces.cut_pieces(codes, kinds, ends, self._shortest)
        is_fused = np.fromiter(map(self._fused.__contains__, distinct), bool, len(distinct))
        is_word = (piece_kinds == pieces.WORD) & ~is_fused
        words, others = list(compress(distinct, is_word.tolist())), np.flatnonzero(~is_word)
        rules = self._tokenizer.chunks, self._tokenizer.chunks, self._tokenizer.tails
        cuts = [
            rules[kind][distinct[at]]
            for at, kind in zip(others.tolist(), piece_kinds[others].tolist(), strict=True)
        ]
        # The tokens of the distinct pieces stand in a row: the plain words, and then those of each cut.
        known = defaultdict(count(len(words)).__next__, zip(words, count()))
        numbers = np.fromiter(map(known.__getitem__, chain.from_iterable([cut[0] for cut in cuts])), np.int64)
        counts, firsts = np.ones(len(distinct), np.int64), is_word.cumsum() - 1
        counts[others] = [len(cut[0]) for cut in cuts]
        firsts[others] = len(words) + counts[others].cumsum() - counts[others]
        chosen, bounds = _ranges(firsts[sequence], counts[sequence])
        lengths = np.diff(bounds[piece_ends], prepend=0)
        tokens = Tokens(list(known), np.append(np.arange(len(words)), numbers)[chosen], lengths)
        if not places:
            return tokens
        sizes = np.fromiter(chain(map(len, words), *[cut[1] for cut in cuts]), np.int64)[chosen]
        visible = np.flatnonzero(kinds & pieces.SPACE == 0)
        return tokens.placed(*places_of(sizes, visible, lengths, ends), cleaned)

    def _encoded(self, texts: Sequence[str]) -> tuple[str, Codes, Codes, Ints]:
        joined = " ".join([*texts, ""])
        codes = code_points(joined)
        return joined, codes, self._kinds.of(codes), text_ends(texts)

    def _cleaned(self, texts: Sequence[str], joined: str, kinds: Codes, ends: Ints) -> dict[int, Edited]:
        """The texts that cleaning changes, by row."""
        hints = np.append(np.flatnonzero(kinds >= _ODD), self._tokenizer.spacing_hints(joined))
        rows = set(ends.searchsorted(hints).tolist())
        return {row: edited for row in rows if (edited := self._tokenizer.cleaned(texts[row])).is_changed}

    def _kind(self, character: str) -> int:
        if character.isspace():
            kind = pieces.SPACE
        elif character.isalpha():
            kind = pieces.LOWER if character == character.lower() else pieces.CAPITAL
        else:
            kind = pieces.CLOSER if character in CLOSERS else pieces.OTHER
        return kind | (_ODD if self._tokenizer.cleaner.steps_due(character) else 0)


def _ranges(firsts: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """So many numbers from each first one on, in a row, and the bounds of each range in that row."""
    bounds = np.append(0, counts.cumsum())
    return (firsts - bounds[:-1]).repeat(counts) + np.arange(bounds[-1]), bounds
