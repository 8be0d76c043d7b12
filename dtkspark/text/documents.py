"""Documents as sentences and tokens that know their places in them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from dtkspark.text.edits import Ints
from dtkspark.text.places import PlacedSentence, in_documents, placed_sentences
from dtkspark.text.splitting import Splitter
from dtkspark.text.tokens import Tokens


class Token(NamedTuple):
    """A word as the model spells it. The document has it as ``document[start:end]``."""

    word: str
    start: int
    end: int


class Documents(NamedTuple):
    """The sentences of some documents, one after another. Each place is in the sentence's own document."""

    sentences: list[PlacedSentence]
    counts: Ints
    """How many sentences each document has."""
    tokens: Tokens

    @classmethod
    def read(
        cls, documents: Sequence[str], splitter: Splitter, tokenize: Callable[[Sequence[str]], Tokens]
    ) -> Documents:
        """``tokenize`` must give places."""
        split = [placed_sentences(document, splitter) for document in documents]
        sentences = list(chain.from_iterable(split))
        tokens = tokenize(sentences)
        starts, ends = in_documents(sentences, tokens)
        counts = np.array(list(map(len, split)), np.int64)
        return cls(sentences, counts, tokens._replace(starts=starts, ends=ends))

    def token_lists(self) -> list[list[Token]]:
        """The tokens of each sentence."""
        words, numbers, lengths, starts, ends = self.tokens
        assert starts is not None and ends is not None
        tokens = map(Token, map(words.__getitem__, numbers.tolist()), starts.tolist(), ends.tolist())
        return [list(islice(tokens, length)) for length in lengths.tolist()]
