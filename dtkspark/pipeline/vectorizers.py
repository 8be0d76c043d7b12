"""From a batch of records to rows of a vector folder: by an encoder, or by a fitted model."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import is_
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark import cloudpickle

from dtkspark.algebra.run import non_finite_rows
from dtkspark.drp.model import TOO_LARGE, Model
from dtkspark.encoders.base import Encoder
from dtkspark.encoders.custom.scheme import CustomEncoder
from dtkspark.encoders.kernels.sentence import SentenceEncoder
from dtkspark.errors import RecordError
from dtkspark.io.readers.records import Record
from dtkspark.messages.limits import MAX_TOKENS
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

SENTENCE_BITS = 21
"""A sentence of a document has the offset ``document's offset · 2^21 + its number``."""
TOKEN_COLUMNS = [pa.field("tokens", pa.list_(pa.string())), pa.field("tags", pa.list_(pa.string()))]


@dataclass
class Rows:
    vectors: NDArray[np.float32]
    texts: list[str]
    columns: list[list[Any]] = field(default_factory=list)
    """The values of ``Vectorizer.columns``."""
    failures: dict[int, str] = field(default_factory=dict)
    """Rows that must not be written, each with the reason."""
    tokens: int = 0
    unknown_tags: Counter[str] = field(default_factory=Counter)


class Vectorizer(Protocol):
    @property
    def width(self) -> int: ...

    @property
    def columns(self) -> list[pa.Field]: ...

    def expand(self, record: Record) -> Sequence[Record]:
        """The sentences of a document."""

    def rows(self, values: Sequence[Tree | Sentence | str]) -> Rows: ...


def text_of(value: Tree | Sentence | str) -> str:
    if isinstance(value, Sentence):
        return " ".join(value.words)
    return value if isinstance(value, str) else " ".join(value.leaves())


@dataclass(frozen=True)
class EncoderVectorizer:
    encoder: Encoder[Any]

    def __reduce__(self) -> tuple[Any, ...]:
        # A broadcast uses plain pickle, which names a class and does not send it. Workers lack the user's.
        if isinstance(self.encoder, CustomEncoder):
            return _unpickled_vectorizer, (cloudpickle.dumps(self.encoder),)
        return EncoderVectorizer, (self.encoder,)

    @property
    def width(self) -> int:
        return self.encoder._width

    @property
    def columns(self) -> list[pa.Field]:
        # `fit` needs the tokens beside S, for its n-gram table and its tagger.
        return TOKEN_COLUMNS if isinstance(self.encoder, SentenceEncoder) else []

    def expand(self, record: Record) -> Sequence[Record]:
        return [record]

    def rows(self, values: Sequence[Tree | Sentence | str]) -> Rows:
        try:
            structures = [self.encoder._convert(value) for value in values]
            vectors, too_large = self.encoder._encode(structures).into_float32()
        except RecordError as error:
            return self._one_by_one(values, str(error).removeprefix("item 0: "))
        columns = [[s.words for s in structures], [s.tags for s in structures]] if self.columns else []
        failures = dict.fromkeys(too_large.tolist(), self.encoder._too_large)
        return Rows(vectors, list(map(text_of, values)), columns, failures)

    def _one_by_one(self, values: Sequence[Tree | Sentence | str], reason: str) -> Rows:
        """Find which records of a failed batch are at fault."""
        if len(values) == 1:
            blank = np.zeros((1, self.width), np.float32)
            return Rows(blank, [text_of(values[0])], [[None] for _ in self.columns], {0: reason})
        singles = [self.rows([value]) for value in values]
        return Rows(
            np.concatenate([single.vectors for single in singles]),
            [single.texts[0] for single in singles],
            [[single.columns[i][0] for single in singles] for i in range(len(self.columns))],
            {row: single.failures[0] for row, single in enumerate(singles) if single.failures},
        )


def _unpickled_vectorizer(encoder: bytes) -> EncoderVectorizer:
    return EncoderVectorizer(pickle.loads(encoder))


@dataclass(frozen=True)
class ModelVectorizer:
    model: Model

    @property
    def width(self) -> int:
        return self.model.predictor.width

    @property
    def columns(self) -> list[pa.Field]:
        return []

    def expand(self, record: Record) -> Sequence[Record]:
        pieces = self.model.text.split_sentences(record.value) if isinstance(record.value, str) else []
        return [
            replace(record, offset=(record.offset << SENTENCE_BITS) + number, value=piece)
            for number, piece in enumerate(pieces or [record.value])
        ]

    def rows(self, values: Sequence[Tree | Sentence | str]) -> Rows:
        sentences = self.model.tagged(values)
        lengths = sentences.tokens.lengths.tolist()
        failures = {
            row: f"over {MAX_TOKENS:,} tokens in one sentence; if it is a document, pass --split-sentences"
            if length
            else "it has no words; remove it"
            for row, length in enumerate(lengths)
            if not 0 < length <= MAX_TOKENS
        }
        vectors, unknown = self.model.predict_unchecked(sentences)
        failures = dict.fromkeys(non_finite_rows(vectors).tolist(), TOO_LARGE) | failures
        texts = sentences.texts() if all(map(is_, sentences, values)) else list(map(text_of, values))
        return Rows(vectors, texts, [], failures, sum(lengths), unknown)
