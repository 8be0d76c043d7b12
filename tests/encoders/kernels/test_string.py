import nltk
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from dtkspark import DtkError, StringEncoder

WORDS, TAGS = ["a", "big", "cat"], ["DT", "JJ", "NN"]
TAGGED = list(zip(WORDS, TAGS, strict=True))
TREE = nltk.Tree.fromstring("(NP (DT a) (JJ big) (NN cat))")


def test_the_worked_value():
    assert StringEncoder(0.5, 2).exact(["cat"], ["cart"])[0, 0] == 0.1015625


def test_shorter_lengths_add_up():
    strings = ["banana", "bandana", "an"]
    total = sum(StringEncoder(0.5, length).exact(strings) for length in (1, 2, 3))
    assert StringEncoder(0.5, 3, include_shorter=True).exact(strings) == pytest.approx(total)


@pytest.mark.parametrize(
    ("unit", "items", "symbols"),
    [
        ("auto", ["a big cat"], list("a big cat")),
        ("auto", [tuple(WORDS), np.array(WORDS), TAGGED, TREE], WORDS),
        ("characters", ["a big cat", WORDS, TAGGED, TREE], list("a big cat")),
        ("words", [" a  big\tcat", WORDS, TAGGED, TREE], WORDS),
        ("tags", [TAGS, TAGGED, TREE], TAGS),
    ],
)
def test_the_unit_chooses_the_symbols(unit, items, symbols):
    expected = StringEncoder(length=2).transform([symbols] * len(items))
    assert_array_equal(StringEncoder(length=2, unit=unit).transform(items), expected)


def test_a_string_shorter_than_the_length_is_zero():
    assert not StringEncoder(length=3, normalize=True).transform(["", "ab", []]).any()


def test_normalizing_survives_weights_below_float32():
    vector = StringEncoder(0.01, 30, normalize=True).transform(
        ["the quick brown fox jumps over the lazy dog"]
    )
    assert np.linalg.norm(vector) == pytest.approx(1, abs=0.1)


def test_a_vector_beyond_float32_names_its_own_remedy():
    with pytest.raises(DtkError, match="float32; lower decay or length, or set normalize"):
        StringEncoder(1, 40, dim=512).transform(["a" * 400])


@pytest.mark.parametrize(
    ("settings", "items", "message"),
    [
        ({}, "cat", "Put a single item in a list"),
        ({}, ["cat", b"cat"], "item 1: expected a string"),
        ({}, [[1, 2]], "item 0: expected a string"),
        ({}, [None], "item 0: expected a string"),
        ({"unit": "tags"}, ["a cat"], "raw text has no tags"),
        ({"unit": "bytes"}, ["cat"], "unit must be one of"),
        ({"length": 0}, ["cat"], "length must be"),
    ],
)
def test_bad_input_is_explained(settings, items, message):
    with pytest.raises(DtkError, match=message):
        StringEncoder(**settings).transform(items)
