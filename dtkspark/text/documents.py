"""Documents as sentences and tokens that know their places in them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dtkspark.text.edits import Ints
from dtkspark.text.splitting import Splitter
from dtkspark.text.tokens import Tokens
from dtkspark.text.wrapping import placed_passages


class Token(NamedTuple):
    """A word as the model spells it. The document has it as ``document[start:end]``."""

    word: str
    start: int
    end: int


class Documents(NamedTuple):
    """The sentences of some documents, one after another. Each place is in the sentence's own document."""

    sentences: list[str]
    """As ``split`` gives them."""
    counts: Ints
    """How many sentences each document has."""
    starts: Ints
    ends: Ints
    tokens: Tokens

    @classmethod
    def read(
        cls, documents: Sequence[str], splitter: Splitter, tokenize: Callable[[list[str]], Tokens]
    ) -> Documents:
        """``tokenize`` must give places."""
        # Places are first counted in all the passages in a row. Each line has its shift to the document.
        sentences: list[str] = []
        firsts, line_starts, shifts, counts, size = [], [], [], [], 0
        for document in documents:
            before = len(sentences)
            for text, lines in placed_passages(document):
                for start, end in splitter.spans(text):
                    sentences.append(text[start:end])
                    firsts.append(size + start)
                for in_passage, in_document in lines:
                    line_starts.append(size + in_passage)
                    shifts.append(in_document - in_passage - size)
                size += len(text)
            counts.append(len(sentences) - before)
        starts, anchors, moves = (np.array(each, np.int64) for each in (firsts, line_starts, shifts))

        def in_documents(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
            first, last = (anchors.searchsorted(at, "right") - 1 for at in (starts, ends - 1))
            return starts + moves[first], ends + moves[last]

        tokens = tokenize(sentences)
        assert tokens.starts is not None and tokens.ends is not None
        offsets = starts.repeat(tokens.lengths)
        token_starts, token_ends = in_documents(tokens.starts + offsets, tokens.ends + offsets)
        spans = in_documents(starts, starts + np.fromiter(map(len, sentences), np.int64, len(sentences)))
        tokens = tokens._replace(starts=token_starts, ends=token_ends)
        return cls(sentences, np.array(counts, np.int64), *spans, tokens)

    def token_lists(self) -> list[list[Token]]:
        """The tokens of each sentence."""
        words, numbers, lengths, starts, ends = self.tokens
        assert starts is not None and ends is not None
        tokens = map(Token, map(words.__getitem__, numbers.tolist()), starts.tolist(), ends.tolist())
        return [list(islice(tokens, length)) for length in lengths.tolist()]
