"""A list of words is a sentence."""

import numpy as np
import pytest

from dtkspark import DRP, DtkError, read_sentences
from dtkspark.drp import model
from dtkspark.syntax.sentence import Sentence


@pytest.fixture(scope="module")
def drp(demo_data):
    return DRP.load(demo_data.parents[1] / "tests" / "fixtures" / "v1" / "lexical")


@pytest.mark.parametrize("kind", [list, tuple, np.array])
def test_words_are_tagged_but_not_cut_again(drp, kind):
    words = ["It", "can't", "rain."]
    pairs = list(zip(words, drp.model_.text.tag([words])[0], strict=True))
    as_words, as_pairs, as_text = drp.transform([kind(words), pairs, " ".join(words)])
    assert (as_words == as_pairs).all() and (as_words != as_text).any()


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([("Otters", "NNS"), ("swim", "VBP")], "expected a list of .word, tag. pairs"),
        ([["Otters", "NNS"], ["swim", "VBP"]], "looks like a word and its tag"),
        ([["It rained.", "It stopped."]], "not of sentences"),
        ([["It", ""]], "a word is empty"),
    ],
)
def test_other_lists_of_strings_are_not_taken_for_words(drp, items, message):
    with pytest.raises(DtkError, match=f"item 0: .*{message}"):
        drp.transform(items)


def test_a_column_of_words_is_read_unless_tags_lie_unnamed_beside_it(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"tokens": ["It", "rained", "."]}')
    assert read_sentences(tmp_path / "a.jsonl") == [["It", "rained", "."]]
    (tmp_path / "b.jsonl").write_text('{"tokens": ["It"], "upos": ["PRON"], "xpos": ["PRP"]}')
    with pytest.raises(DtkError, match="name the tags with a second column="):
        read_sentences(tmp_path / "b.jsonl")


def test_words_are_spelled_as_the_treebank_spells_them(drp):
    theirs, ours = drp.transform([["(", "rain", ")"], ["-LRB-", "rain", "-RRB-"]])
    assert (theirs == ours).all()


def test_the_limit_on_words_is_exact(drp, monkeypatch):
    monkeypatch.setattr(model, "MAX_TOKENS", 3)
    assert drp.transform([["a"] * 3, "a a a", " "]).any(axis=1).tolist() == [True, True, False]
    for too_long in ["a"] * 4, "a a a a":
        with pytest.raises(DtkError, match=r"item 1: over .* tokens"):
            drp.transform(["a", too_long])


def test_batches_change_neither_the_vectors_nor_the_tally(drp, monkeypatch):
    items = ["It rained.", Sentence(["Rain"], ["NOUN"]), ["Otters", "swim"], Sentence(["Go"], ["VERB"])]
    together, _ = drp.model_.vectors(items)
    monkeypatch.setattr(model, "_FLOATS_PER_BATCH", 1024)
    apart, tally = drp.model_.vectors(items)
    np.testing.assert_array_equal(apart, together)
    assert tally.unknown_tags == {"NOUN": 1, "VERB": 1}
    assert tally.counts == {"tokens": 7}
