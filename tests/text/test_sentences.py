import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dtkspark.text.sentences import SentenceSplitter

SPLITTER = SentenceSplitter.learn([])


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Smith paid $3.50.| Was it enough?| Yes!",
        "He said, “Go home.”| She left (quickly).| ‘Why?’| Nobody knew.",
        '"Why?" he asked (of “Dr. Who”).| Ask the author (S.S.P.).',
        "It grew in the U.S.| The rest, e.g. Canada, did not.",
        "C. elegans lacks vitamin A.| This is known.",
        "A heading|\n\nA line that is\nwrapped.|\r\n\r\nNo period|\r\rThe end",
        "One.|\u00a0Two.|\u2003Three.",
        "See https://example.org/" + "a." * 60 + "html.| It is long.",
    ],
)
def test_splits_at_the_bars(marked):
    assert SPLITTER.split(marked.replace("|", "")) == [piece.strip() for piece in marked.split("|")]


def test_learns_abbreviations_from_the_treebank():
    text = "It maps to Chr. Four of the mouse."
    assert len(SPLITTER.split(text)) == 2
    assert SentenceSplitter.learn([["on", "Chr.", "2", "."]]).split(text) == [text]


def test_a_word_that_ends_sentences_is_not_an_abbreviation():
    treebank = [["see", "cat.", "2", "."], ["a", "cat", "."], ["my", "cat", "."]]
    assert SentenceSplitter.learn(treebank).split("I fed the cat. Dogs ate.") == [
        "I fed the cat.",
        "Dogs ate.",
    ]


@settings(max_examples=300)
@given(st.text() | st.text("aA1 .?!\"”')\n\r\u00a0"))
def test_loses_nothing_but_white_space(document):
    pieces = SPLITTER.split(document)
    assert "".join("".join(pieces).split()) == "".join(document.split())
    assert all(piece and piece == piece.strip() and piece in document for piece in pieces)


@pytest.mark.parametrize("unit", ["a", ".", '"', '."', "?", ". ", " ", "a.", "\n "])
def test_long_runs_lose_nothing(unit):
    document = "x" + unit * 5_000 + "y. Z"
    assert "".join("".join(SPLITTER.split(document)).split()) == "".join(document.split())


def test_a_long_paragraph_of_ordinary_sentences():
    assert SPLITTER.split("It rains here. " * 10_000) == ["It rains here."] * 10_000
