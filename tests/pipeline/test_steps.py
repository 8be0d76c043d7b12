from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.errors import RecordError
from dtkspark.io.readers.records import Record
from dtkspark.pipeline.steps import (
    Rows,
    Tally,
    Vectorizer,
    rows_a_batch,
    sentences_of,
    vectorize,
    vectorize_all,
)
from dtkspark.syntax.sentence import Sentence, TaggedLine


class Lengths(Vectorizer):
    """A text's vector is its length. Three words fail, each at another step."""

    width = 1

    def convert(self, value):
        if value == "unreadable":
            raise RecordError("unreadable")
        return value

    def rows(self, items):
        if "fatal" in items:
            raise RecordError(f"item {items.index('fatal')}: fatal")
        failures = {row: "huge" for row, item in enumerate(items) if item == "huge"}
        lengths = [len(getattr(item, "words", item)) for item in items]
        return Rows(np.float32(lengths)[:, None], failures, Tally(Counter(items=len(items))))

    def split(self, document):
        return document.split()


BAD = ["unreadable", "fatal", "huge"]


def records(values):
    return [Record(row, 0, value) for row, value in enumerate(values)]


@given(st.lists(st.sampled_from([*BAD, "a", "bb", "ccc"]), max_size=9))
def test_each_record_gets_its_own_vector_or_its_own_reason(values):
    batch = vectorize(records(values), Lengths())
    good = [(row, value) for row, value in enumerate(values) if value not in BAD]
    assert [(record.offset, record.value) for record in batch.records] == good
    assert batch.vectors.tolist() == [[len(value)] for _, value in good]
    assert batch.texts() == [value for _, value in good]
    assert [(record.offset, why) for record, why in batch.rejects] == [
        (row, value) for row, value in enumerate(values) if value in BAD
    ]
    assert batch.tally.counts["items"] == len(good) + values.count("huge")


def test_in_python_the_first_bad_item_is_the_error():
    with pytest.raises(RecordError, match=r"^item 1: huge$"):
        vectorize_all(["a", "huge", "fatal"], Lengths())


def test_a_sentence_knows_its_document_and_its_position():
    tagged = Sentence(["d"], ["NN"])
    documents = [Record(7, 1, "a b", ("x",), 2), Record(20, 3, tagged), Record(30, 4, " ")]
    assert list(sentences_of(documents, Lengths())) == [
        Record(7, 1, "a", ("x",), 2, 0),
        Record(7, 1, "b", ("x",), 2, 1),
        Record(20, 3, tagged, position=0),
        Record(30, 4, " ", position=0),
    ]


def test_the_text_of_a_record_is_its_words():
    lines = [TaggedLine("a/DT b/NN", "/"), TaggedLine("c/NN", "/")]
    assert vectorize(records(lines), Lengths()).texts() == ["a b", "c"]
    assert vectorize(records([["d", "e"], lines[1], "f  g"]), Lengths()).texts() == ["d e", "c", "f  g"]


def test_tallies_add_up():
    first, second = Tally(Counter(tokens=2), Counter(X=1)), Tally(Counter(tokens=3), Counter(X=1, Y=2))
    assert first + second == Tally(Counter(tokens=5), Counter(X=2, Y=2))


def test_a_rejected_sentence_leaves_no_text_behind():
    class RefusesShort(Lengths):
        def rows(self, items):
            return Rows(super().rows(items).vectors, {0: "too short"})

    lines = [TaggedLine("c/NN", "/"), TaggedLine("a/DT b/NN", "/")]
    assert vectorize(records(lines), RefusesShort()).texts() == ["a b"]


def test_a_batch_holds_16_megabytes_and_at_least_one_row():
    assert list(map(rows_a_batch, [1, 4096, 2**23])) == [4096, 1024, 1]
