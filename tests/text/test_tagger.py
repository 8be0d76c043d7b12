from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark.syntax.sentence import Sentence
from dtkspark.text import cache, features, tagger
from dtkspark.text.tagger import Tagger

WORDS = st.sampled_from(["the", "The", "dog", "saw", "runs", ".", "3.5", "Zürich", "", "\ud800"]) | st.text()


def literal_scores(model, words):
    """Each word's score for each tag, with Python integers and a dictionary."""
    arrays = model.arrays()
    rows = dict(zip(arrays["keys"].tolist()[1:], arrays["weights"][1:], strict=True))
    checksums = features.describe([words])[0].tolist()
    scores = np.zeros((len(words), len(model.tags)), np.int64)
    for position, (number, template) in product(range(len(words)), enumerate(features.TEMPLATES.tolist())):
        key = (number + 1) * 0x9E3779B97F4A7C15 % 2**64
        for offset, attribute in template:
            value = checksums[position + offset][attribute] if 0 <= position + offset < len(words) else 0
            key = (key ^ value) * 0x9E3779B97F4A7C15 % 2**64
            key ^= key >> 32
        scores[position] += rows.get(key, 0)
    return scores


@pytest.fixture(scope="module")
def three_tag_model(demo_sentences):
    coarse = [
        Sentence(sentence.words, [tag[0] if tag[0] in "NV" else "X" for tag in sentence.tags])
        for sentence in demo_sentences
    ]
    return Tagger.train(coarse, seed=0)


@given(st.lists(WORDS, min_size=1, max_size=6))
def test_decoder_finds_the_best_of_all_tag_sequences(three_tag_model, words):
    scores = literal_scores(three_tag_model, words)
    transitions = three_tag_model.arrays()["transitions"].tolist()

    def total(path):
        steps = sum(transitions[before][tag] for before, tag in pairwise([-1, *path]))
        return steps + sum(scores[position, tag] for position, tag in enumerate(path))

    best = max(product(range(3), repeat=len(words)), key=lambda path: (total(path), [-t for t in path[::-1]]))
    assert three_tag_model.tag([words]) == [[three_tag_model.tags[tag] for tag in best]]


@given(st.lists(st.lists(WORDS, max_size=8), max_size=6))
def test_tags_depend_on_neither_batch_nor_cache(demo_pipeline, batch):
    together = demo_pipeline.tag(batch)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "MAX_ENTRIES", 1)
        patch.setattr(features, "_CHECKSUMS", cache.BoundedCache(features._checksums))
        assert together == [demo_pipeline.tag([words])[0] for words in batch]
    assert [len(tags) for tags in together] == [len(words) for words in batch]


def test_three_sentences_are_learned_by_heart(demo_sentences):
    few = demo_sentences[:3]
    assert Tagger.train(few, seed=0).tag([s.words for s in few]) == [s.tags for s in few]


def test_a_treebank_with_one_tag():
    assert Tagger.train([Sentence(["a"], ["X"]), Sentence([], [])], seed=0).tag([["b", "c"]]) == [["X", "X"]]


def test_training_goes_on_when_the_table_of_features_is_full(demo_sentences, monkeypatch):
    monkeypatch.setattr(tagger, "MAX_WEIGHTS", 48 * 1000)
    model = Tagger.train(demo_sentences, seed=0)
    assert len(model.arrays()["keys"]) == 1001
    assert model.tag([["the", "."]]) == [["DT", "."]]


def test_scores_of_a_very_long_sentence_do_not_overflow():
    transitions = np.array([[32_000, 0], [0, 32_767], [0, 0]], np.int16)
    model = Tagger(["A", "B"], np.zeros(1, np.uint64), np.zeros((1, 2), np.int16), transitions)
    assert model.tag([["x"] * 100_000]) == [["B"] * 100_000]


def test_a_huge_word_is_known_by_its_ends():
    assert features.attributes("Un" + "a" * 4_000_000 + "ing") == features.attributes("Un" + "a" * 99 + "ing")
