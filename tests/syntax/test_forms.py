"""One function says whether a string is text, tagged words or a tree."""

import pytest

from dtkspark.syntax.items import form_of, separator_in
from dtkspark.syntax.tags import STANDARD

PROSE = [
    "",
    "DVD/CD",
    "DVD/CD players",
    "DVD/CD TCP/IP",
    "TCP/IP HTTP/DNS SSL/TLS",
    "and/or his/her",
    "snake_case other_name",
    "(AP Photo)",
    "(NN rain)",
    "(see (Figure 1))",
    "(see (CD 1) (CD 2))",
    "(NP (UK edition))",
    "((CD 1))",
    "(a) (b)",
    "(Reuters (UK edition)) - Shares fell.",
    "(NP (DT the) (NN dog)) is a noun phrase (or NP)",
    "(S (NP (NN rain)) (VP",
    "( " * 40 + "hello",
    "(" * 100_000,
]
TAGGED = ["Otters/NNS swim/VBP", " Otters_NOUN\tswim_VERB\n", "(/( and/or/CC )/)", "a_b/NN c_d/NN"]
TREES = [
    "(NP (NN rain))",
    "( (S (NP-SBJ-1 (-NONE- *)) (VP (VB Go))) )",
    "(ROOT\n  (UH Hello))",
    "(S (NP (NN rain) (RARE x)) (ODD (VBD fell)) (-LRB- ())",
    "(root (nsubj:pass (PRON It)) (VERB went))",
]


@pytest.mark.parametrize(("form", "strings"), [("text", PROSE), ("tagged", TAGGED), ("trees", TREES)])
def test_a_string_is_text_unless_it_is_beyond_doubt_something_else(form, strings):
    assert [text[:60] for text in strings if form_of(text) != form] == []


def test_a_models_own_labels_count():
    labels = STANDARD.including(["ART", "VVFIN"], ["SIMPX"])
    strings = "das/ART geht/VVFIN", "(SIMPX (ART das) (VVFIN geht))"
    assert [form_of(text) for text in strings] == ["text", "text"]
    assert [form_of(text, labels) for text in strings] == ["tagged", "trees"]


def test_the_separator_is_the_one_before_the_tags():
    assert [separator_in(text) for text in ("a_b/NN c_d/NN", "a/b_NN c/d_NN", "no tags")] == ["/", "_", "/"]
