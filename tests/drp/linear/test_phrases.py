"""The flat phrases that tie words to their context in the lexical linear recipe."""

import numpy as np
import pytest

from dtkspark import DRP, DtkError
from dtkspark.drp.linear import regression
from dtkspark.drp.linear.phrases import FlatPhrases
from dtkspark.drp.spans import flat_phrases_of
from dtkspark.syntax.sentence import Sentence


@pytest.fixture(scope="module")
def lexical(train, dev):
    return DRP(dim=2048, lexical=True).fit(train, dev=dev)


def test_likely_phrases_are_mostly_the_gold_ones(lexical, unseen):
    phrases, features = lexical._model.predictor.phrases, lexical._model.predictor.features
    spans = phrases.spans(features.streams(list(map(Sentence.of, unseen))))
    found = {(r, s, e, phrases.labels[c]) for r, s, e, c, p in zip(*spans, strict=True) if p > 0.5}
    gold = {(row, *phrase) for row, tree in enumerate(unseen) for phrase in flat_phrases_of(tree)}
    assert 2 * len(found & gold) / (len(found) + len(gold)) > 0.8


def test_a_word_that_training_never_saw_is_tied_to_its_phrase(lexical):
    sentence = [("The", "DT"), ("quokka", "NN"), ("slept", "VBD"), (".", ".")]
    with_word, with_other, word, other = lexical.tree_encoder_.transform(
        ["(NP (DT The) (NN quokka))", "(NP (DT The) (NN wombat))", "(NN quokka)", "(NN wombat)"]
    )
    tie = (with_word - word) - (with_other - other)
    assert 0.3 < lexical.transform([sentence])[0] @ tie / (tie @ tie) < 0.7  # half of it is the wombat's


@pytest.mark.slow
def test_phrases_raise_the_cosine(lexical, train, dev, unseen, monkeypatch):
    monkeypatch.setattr(regression.FlatPhrases, "learn", lambda *_: None)
    assert lexical.score(unseen) > DRP(dim=2048, lexical=True).fit(train, dev=dev).score(unseen) + 0.02


def test_phrases_are_stored_and_reduced(lexical, unseen, tmp_path):
    lexical.save(tmp_path)
    loaded, vectors = DRP.load(tmp_path), lexical.transform(unseen)
    np.testing.assert_array_equal(loaded.transform(unseen), vectors)
    reduced = vectors @ lexical._model.components[:, :9]
    np.testing.assert_allclose(loaded.transform(unseen, components=9), reduced, atol=1e-3)


def test_a_sentence_does_not_depend_on_its_neighbours(lexical, unseen):
    sentences = [[], *(tree.pos()[:n] for n, tree in enumerate(unseen[:8])), []]
    alone = np.concatenate([lexical.transform([sentence]) for sentence in sentences])
    np.testing.assert_allclose(lexical.transform(sentences), alone, atol=1e-5)


def test_inconsistent_parts_are_refused(lexical):
    predictor = lexical._model.predictor
    labels, arrays = predictor.phrases.to_parts()
    with pytest.raises(ValueError, match="inconsistent"):
        FlatPhrases.from_parts(labels[:1], arrays, len(predictor.tags))


def test_score_needs_a_fragment(train):
    with pytest.raises(DtkError, match="no tree has a fragment"):
        DRP(dim=16, ridge=1).fit(train).score(["(NN rain)"])
