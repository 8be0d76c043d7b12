"""Records to sentences, and a batch of sentences to vectors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtkspark.errors import RecordError
from dtkspark.io.readers.records import Record, Value
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree

_FLOATS_A_BATCH = 2**22  # 16 MB, which stock Parquet readers take with their default memory
_MAX_BATCH_ROWS = 4096
_UNKNOWN_TAGS_NAMED = 100


@dataclass
class Tally:
    """What a vectorizer noticed of its input. Those of batches and of tasks add up, and are judged once."""

    counts: Counter[str] = field(default_factory=Counter)
    unknown_tags: Counter[str] = field(default_factory=Counter)

    @property
    def n_unknown_tags(self) -> int:
        return self.unknown_tags.total() + self.counts["rarer_unknown_tags"]

    def shortened(self) -> Tally:
        """The same with only the commonest unknown tags named, since a misread file has millions."""
        named = Counter(dict(self.unknown_tags.most_common(_UNKNOWN_TAGS_NAMED)))
        rarer = Counter(rarer_unknown_tags=self.unknown_tags.total() - named.total())
        return Tally(self.counts + rarer, named)

    def __add__(self, other: Tally) -> Tally:
        return Tally(self.counts + other.counts, self.unknown_tags + other.unknown_tags)


@dataclass
class Rows:
    """One vector for each item."""

    vectors: NDArray[np.float32]
    failures: dict[int, str] = field(default_factory=dict)
    """The rows that must not be used, each with the reason."""
    tally: Tally = field(default_factory=Tally)


class Step:
    """What a job sends to its workers, whatever it makes of the records."""

    def split(self, document: str) -> list[str]:
        return [document]

    def review(self, tally: Tally) -> str:
        """Warn of, or refuse, what the tally of a whole input shows. It may give a line for the summary."""
        return ""


class Vectorizer(Step, ABC):
    """What the pipeline asks of an encoder or a model."""

    @property
    @abstractmethod
    def width(self) -> int:
        """The length of a vector."""

    @abstractmethod
    def rows(self, items: Sequence[Any]) -> Rows:
        """The vectors of converted values. It may raise RecordError if it cannot tell which item is bad."""

    def convert(self, value: Any) -> Any:
        """A record's value as an item for ``rows``. Raises RecordError."""
        return value


@dataclass
class Batch:
    """The records that have a vector, and apart from them those that have none."""

    records: Sequence[Record]
    vectors: NDArray[np.float32]
    rejects: list[tuple[Record, str]]
    """In input order, each with the reason."""
    tally: Tally
    _items: Sequence[Any]

    def texts(self) -> list[str]:
        items, values = self._items, [record.value for record in self.records]
        # A model has already split these word/TAG lines, all at once, which is far quicker than one by one.
        if items == values and isinstance(items, SentenceBatch):
            return items.texts()
        return list(map(text_of, values))


def sentences_of(documents: Iterable[Record], vectorizer: Step) -> Iterator[Record]:
    """A record that is not raw text is a document of one sentence."""
    for document in documents:
        sentences = vectorizer.split(document.value) if isinstance(document.value, str) else []
        for position, sentence in enumerate(sentences or [document.value]):
            yield replace(document, value=sentence, position=position)


def rows_a_batch(width: int) -> int:
    return min(max(_FLOATS_A_BATCH // width, 1), _MAX_BATCH_ROWS)


def vectorize(
    records: Sequence[Record], vectorizer: Vectorizer, convert: Callable[[Any], Any] | None = None
) -> Batch:
    """``convert`` stands in for the vectorizer's own. A bad record does not affect the others."""
    convert = convert or vectorizer.convert
    items, failures = [], {}
    for row, record in enumerate(records):
        try:
            items.append(convert(record.value))
        except RecordError as error:
            failures[row] = str(error)
    if all(isinstance(item, Sentence) for item in items):
        items = SentenceBatch(items)
    rows = _rows(items, vectorizer)
    if not failures and not rows.failures:
        return Batch(records, rows.vectors, [], rows.tally, items)
    converted = [row for row in range(len(records)) if row not in failures]
    failures |= {converted[index]: reason for index, reason in rows.failures.items()}
    return Batch(
        [records[row] for row in converted if row not in failures],
        np.delete(rows.vectors, list(rows.failures), axis=0),
        [(records[row], failures[row]) for row in sorted(failures)],
        rows.tally,
        items,
    )


def vectorize_all(items: Sequence[Any], vectorizer: Vectorizer) -> Batch:
    """For the Python API: the items are converted already, and a bad one is an error."""
    batch = vectorize([Record(row, 0, item) for row, item in enumerate(items)], vectorizer, lambda item: item)
    for record, reason in batch.rejects:
        raise RecordError(f"item {record.offset}: {reason}")
    return batch


def text_of(value: Value) -> str:
    if isinstance(value, Tree | Sentence):
        value = value.leaves() if isinstance(value, Tree) else value.words
    return value if isinstance(value, str) else " ".join(value)


def _rows(items: Sequence[Any], vectorizer: Vectorizer) -> Rows:
    """A batch that fails as a whole is halved until the items at fault stand alone."""
    if not items:
        return Rows(np.zeros((0, vectorizer.width), np.float32))
    try:
        return vectorizer.rows(items)
    except RecordError as error:
        if len(items) == 1:
            return Rows(np.zeros((1, vectorizer.width), np.float32), {0: str(error).removeprefix("item 0: ")})
    half = len(items) // 2
    first, second = _rows(items[:half], vectorizer), _rows(items[half:], vectorizer)
    failures = first.failures | {half + row: reason for row, reason in second.failures.items()}
    return Rows(np.vstack([first.vectors, second.vectors]), failures, first.tally + second.tally)
