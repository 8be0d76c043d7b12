"""A step: what one command does to records, wherever they come from and wherever it runs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, Generic, NoReturn, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dtkspark.errors import LongSentence, RecordError
from dtkspark.io.folders.vector_folder import FORMAT, TABLE_FORMAT, VECTOR, vector_column
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.records import Document, Record, Value
from dtkspark.pipeline.groups import SENTENCES, Grouping, Ints, Sums, Totals, merge_groups, partial_rows
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.staged import Staged
from dtkspark.pipeline.values import size_of, text_of
from dtkspark.syntax.batch import SentenceBatch
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tags import Labels

R = TypeVar("R")
V = TypeVar("V")
Columns = list[Any]
"""Arrow arrays, or lists that Arrow can convert, all of one length."""
OnReject = Callable[[Record, RecordError], None]

_CHARACTERS_PER_BATCH = 2**20
_FLOATS_PER_BATCH = 2**22  # 16 MB, which stock Parquet readers take with their default memory
_ROWS_PER_BATCH = 4096
_UNKNOWN_TAGS_NAMED = 100


@dataclass
class Tally:
    """What a step noticed of its input. The tallies of batches and of tasks add up, and are judged once."""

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
class Batch(Generic[R]):
    """Some good records, the items that a step converted them to, and what it computed from those."""

    records: list[Record]
    items: Sequence[Any]
    result: R
    tally: Tally

    def texts(self) -> list[str]:
        values = [record.value for record in self.records]
        # A model has already split these word/TAG lines, all at once, which is far quicker than one by one.
        if self.items == values and isinstance(self.items, SentenceBatch):
            return self.items.texts()
        return list(map(text_of, values))


class Step(ABC, Generic[R]):
    """Turns sentences into rows. A subclass needs only ``fields`` and ``compute``."""

    activity: ClassVar[str] = "Writing rows"
    format: ClassVar[str] = TABLE_FORMAT
    last_pass_settings: ClassVar[tuple[str, ...]] = ()
    """Those of ``settings`` that only ``finish`` uses, so that the tasks' work stands if they change."""

    @property
    @abstractmethod
    def fields(self) -> Sequence[pa.Field]:
        """The step's own columns. They follow ``source``, ``offset``, ``text`` and the kept ones."""

    @abstractmethod
    def compute(self, items: Sequence[Any]) -> tuple[R, Tally]:
        """The result for a batch of converted values. Raises RecordError if any of them is bad."""

    # From records to batches

    def batches(self, records: Iterable[Record], reject: OnReject, splits: bool) -> Iterator[Batch[R]]:
        """The good records in order, a bounded batch at a time. ``splits`` says that text is documents."""
        held, items, size, most = [], [], 0, self.rows_per_batch
        reject = partial(_after_splitting, reject) if splits else reject
        for record in self._for_each_row(records, splits):
            try:
                items.append(self.convert(record.value))
            except RecordError as error:
                reject(record, error)
                continue
            held.append(record)
            size += size_of(record.value)
            if size >= _CHARACTERS_PER_BATCH or len(held) >= most:
                yield from self._computed(held, items, reject)
                held, items, size = [], [], 0
        if held:
            yield from self._computed(held, items, reject)

    def over(self, values: Iterable[Value], splits: bool) -> Iterator[Batch[R]]:
        """``batches`` for a Python function: a record's offset is its index, and a bad one is an error."""
        tally = Tally()
        for batch in self.batches((Record(i, 0, value) for i, value in enumerate(values)), _refuse, splits):
            tally += batch.tally
            yield batch
        self.review(tally)

    @property
    def rows_per_batch(self) -> int:
        return _ROWS_PER_BATCH

    @property
    def labels(self) -> Labels | None:
        """Those by which a tree or a tagged sentence is known among text. None takes all text as text."""
        return None

    def split(self, document: str) -> list[str]:
        """The document's sentences. An empty document has none."""
        return [document] if self.has_words(document) else []

    def has_words(self, text: str) -> bool:
        return bool(text.strip())

    def convert(self, value: Any) -> Any:
        """A record's value as an item for ``compute``. Raises RecordError."""
        return value

    def review(self, tally: Tally) -> str:
        """Warn of, or refuse, what the tally of a whole input shows. It may give a line for the summary."""
        return ""

    def _sentences(self, value: Value) -> list[Value]:
        if isinstance(value, Document):
            return [each for each in value if not isinstance(each, str) or self.has_words(each)]
        return list(self.split(value)) if isinstance(value, str) else [value]

    def _for_each_row(self, records: Iterable[Record], splits: bool) -> Iterable[Record]:
        if not splits:
            return records
        return (
            Record(record.offset, record.line, sentence, record.kept, record.split, position, record.source)
            for record in records
            for position, sentence in enumerate(self._sentences(record.value))
        )

    def _computed(self, records: list[Record], items: list[Any], reject: OnReject) -> Iterator[Batch[R]]:
        """A batch that fails is halved until each bad record stands alone."""
        if all(isinstance(item, Sentence) for item in items):
            items = SentenceBatch(items)
        try:
            result, tally = self.compute(items)
        except RecordError as error:
            if len(records) == 1:
                reject(records[0], error)
                return
        else:
            yield Batch(records, items, result, tally)
            return
        half = len(records) // 2
        yield from self._computed(records[:half], items[:half], reject)
        yield from self._computed(records[half:], items[half:], reject)

    # What only a job asks

    def read_options(self, given: ReadOptions) -> ReadOptions:
        """How files are to be read for this step, from what the user gave."""
        return given

    def check(self, source: Input) -> None:
        """Refuse, or warn of, input that does not suit the step, before any work."""

    @property
    def own_names(self) -> list[str]:
        """Those that no kept column may have."""
        return [field.name for field in self.fields]

    def columns(self, batch: Batch[R]) -> Columns:
        """The batch's values of ``fields``. By default that is what ``compute`` gave."""
        return list(batch.result)  # type: ignore[call-overload]

    def rows(self, heads: pa.RecordBatch, batch: Batch[R]) -> Iterator[Columns]:
        """Whole rows to stage. ``heads`` has the place, the text and the kept columns of each record."""
        yield [*heads.columns, *self.columns(batch)]

    def finish(self, staged: Staged) -> None:
        """A last pass over all that the tasks staged. If it is cut short, --resume does all of it again."""

    @property
    def width(self) -> int:
        """The length of a row's vector, if it has one."""
        return 0

    def fingerprint(self) -> str:
        """Equal for two folders exactly when their vectors may be compared."""
        return ""

    def settings(self) -> dict[str, Any]:
        """All that decides the rows, as JSON values. --resume refuses a run with others."""
        return {}

    def manifest(self) -> dict[str, Any]:
        about = {"format": self.format, "space": self.fingerprint(), "width": self.width}
        return about | {"settings": self.settings()}

    @property
    def payload_mb(self) -> int:
        """What the step takes in Spark's JVM, on its way to the workers."""
        return 0

    def reloader(self) -> Callable[[], Step[R]] | None:
        """A small function that makes this step again, for workers that it is too large to be sent to."""
        return None


class VectorStep(Step[NDArray[np.float32]]):
    """A step that gives each sentence or tree a vector."""

    activity = "Writing vectors"
    format = FORMAT

    @property
    def fields(self) -> Sequence[pa.Field]:
        return [VECTOR]

    @property
    def rows_per_batch(self) -> int:
        return vectors_per_batch(self.width)

    def columns(self, batch: Batch[NDArray[np.float32]]) -> Columns:
        return [vector_column(batch.result)]


class PerDocument(Step[R]):
    """A step whose items are whole documents, each as the list of its sentences."""

    def convert(self, value: Value) -> list[Value]:
        return self._sentences(value)

    def _for_each_row(self, records: Iterable[Record], splits: bool) -> Iterable[Record]:
        return records if splits else (replace(each, value=Document([each.value])) for each in records)


@dataclass(frozen=True, kw_only=True)
class DocumentStep(PerDocument[Totals[V]]):
    """A step that adds up sentences into a row for each document. An empty document keeps its row."""

    grouping: Grouping | None = None
    """Which documents are joined into one, if any are."""

    @property
    @abstractmethod
    def sums(self) -> Sums[V]: ...

    @abstractmethod
    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[V, Tally]:
        """``rows`` rises, and has the document of each sentence. Raises RecordError."""

    @property
    def fields(self) -> Sequence[pa.Field]:
        return [SENTENCES, *(self.sums.staged_fields if self.grouping else self.sums.finished_fields)]

    @property
    def own_names(self) -> list[str]:
        return [*super().own_names, *(field.name for field in self.sums.finished_fields)]

    def compute(self, items: Sequence[list[Value]]) -> tuple[Totals[V], Tally]:
        lengths = np.array(list(map(len, items)), np.int64)
        sentences = [sentence for document in items for sentence in document]
        values, tally = self.totals(sentences, np.repeat(np.arange(len(items)), lengths), len(items))
        return Totals(lengths, values), tally

    def columns(self, batch: Batch[Totals[V]]) -> Columns:
        return self.sums.finished(batch.result)

    def rows(self, heads: pa.RecordBatch, batch: Batch[Totals[V]]) -> Iterator[Columns]:
        if self.grouping:
            return partial_rows(pa.table(heads), batch.result, self.grouping, self.sums)
        return super().rows(heads, batch)

    def finish(self, staged: Staged) -> None:
        if self.grouping:
            merge_groups(staged, self.grouping, self.sums)

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"pooled": (self.grouping or Grouping()).settings()}


def vectors_per_batch(width: int) -> int:
    return min(max(_FLOATS_PER_BATCH // width, 1), _ROWS_PER_BATCH)


def _after_splitting(reject: OnReject, record: Record, error: RecordError) -> None:
    reject(record, error.after_splitting() if isinstance(error, LongSentence) else error)


def _refuse(record: Record, error: RecordError) -> NoReturn:
    raise error.at_item(record.offset) from None
