from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.errors import RecordError
from dtkspark.io.readers.records import Record
from dtkspark.pipeline.steps import Tally, VectorStep, vectors_per_batch
from dtkspark.syntax.sentence import Sentence, TaggedLine


class Lengths(VectorStep):
    """A text's vector is its length. One word fails as it is converted, and another with its batch."""

    width = 1

    def convert(self, value):
        if value == "unreadable":
            raise RecordError("unreadable")
        return value

    def compute(self, items):
        if "huge" in items:
            raise RecordError("huge").at_item(items.index("huge"))
        lengths = [len(getattr(item, "words", item)) for item in items]
        return np.float32(lengths)[:, None], Tally(Counter(items=len(items)))

    def split(self, document):
        return document.split()


BAD = ["unreadable", "huge"]


def batches_of(values, splits=False):
    """Also gives the rejects, each as its place among the values and its reason."""
    records, rejects = [Record(row, 0, value) for row, value in enumerate(values)], []
    batches = Lengths().batches(
        records, lambda record, error: rejects.append((record.offset, error.reason)), splits
    )
    return list(batches), sorted(rejects)


@given(st.lists(st.sampled_from([*BAD, "a", "bb", "ccc"]), max_size=9))
def test_each_record_gets_its_own_vector_or_its_own_reason(values):
    batches, rejects = batches_of(values)
    good = [(row, value) for row, value in enumerate(values) if value not in BAD]
    assert [(record.offset, record.value) for batch in batches for record in batch.records] == good
    assert [row for batch in batches for row in batch.result.tolist()] == [[len(value)] for _, value in good]
    assert [text for batch in batches for text in batch.texts()] == [value for _, value in good]
    assert rejects == [(row, value) for row, value in enumerate(values) if value in BAD]
    assert sum(batch.tally.counts["items"] for batch in batches) == len(good)


def test_in_python_the_first_bad_item_is_the_error():
    with pytest.raises(RecordError, match=r"^item 3: huge$"):
        list(Lengths().over(["a", "b", "c", "huge", "huge"], splits=False))


def test_a_sentence_knows_its_document_and_its_position_and_an_empty_document_has_none():
    tagged = Sentence(["d"], ["NN"])
    documents = [Record(7, 1, "a b", ("x",), 2), Record(20, 3, tagged), Record(30, 4, " ")]
    [batch] = Lengths().batches(documents, None, splits=True)
    assert batch.records == [
        Record(7, 1, "a", ("x",), 2, 0),
        Record(7, 1, "b", ("x",), 2, 1),
        Record(20, 3, tagged, position=0),
    ]


def test_the_text_of_a_record_is_its_words():
    lines = [TaggedLine("a/DT b/NN", "/"), TaggedLine("c/NN", "/")]
    assert batches_of(lines)[0][0].texts() == ["a b", "c"]
    assert batches_of([["d", "e"], lines[1], "f  g"])[0][0].texts() == ["d e", "c", "f  g"]


def test_a_batch_of_long_texts_is_cut_short():
    assert [len(batch.records) for batch in batches_of(["x" * 2**19] * 5)[0]] == [2, 2, 1]


def test_tallies_add_up_and_keep_their_total_when_shortened():
    first, second = Tally(Counter(tokens=2), Counter(X=1)), Tally(Counter(tokens=3), Counter(X=1, Y=2))
    assert first + second == Tally(Counter(tokens=5), Counter(X=2, Y=2))
    many = Tally(unknown_tags=Counter(map(str, range(250)))).shortened()
    assert (len(many.unknown_tags), (many + many).n_unknown_tags) == (100, 500)


def test_a_batch_holds_16_megabytes_and_at_least_one_row():
    assert list(map(vectors_per_batch, [1, 4096, 2**23])) == [4096, 1024, 1]
