import nltk
import pytest
from numpy.testing import assert_array_equal

from dtkspark import DtkError, SentenceEncoder

SENTENCE = [("The", "DT"), ("cat", "NN"), ("sat", "VBD")]


@pytest.mark.parametrize(("max_ngram", "count"), [(1, 3), (2, 5), (3, 6), (5, 6)])
def test_the_self_kernel_counts_distinct_ngrams(max_ngram, count):
    assert SentenceEncoder(max_ngram=max_ngram).exact([SENTENCE])[0, 0] == count


def test_words_count_only_in_lexical_unigrams():
    other = [("The", "DT"), ("dog", "NN"), ("sat", "VBD")]
    assert_array_equal(*SentenceEncoder().transform([SENTENCE, other]))
    assert SentenceEncoder(lexical=True).exact([SENTENCE], [other])[0, 0] == 5


def test_a_tree_gives_its_tagged_words():
    tree = nltk.Tree.fromstring("(S (NP (DT The) (NN cat)) (VBD sat))")
    assert_array_equal(*SentenceEncoder(lexical=True).transform([SENTENCE, tree]))


def test_an_empty_sentence_is_zero():
    assert not SentenceEncoder(normalize=True).transform([[], SENTENCE])[0].any()


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("The cat sat", "tag it first"),
        (["to", "be"], "pairs"),
        ([("a", 1)], "pairs"),
        ([("a",)], "pairs"),
        (7, "pairs"),
    ],
)
def test_bad_input_is_explained(item, message):
    with pytest.raises(DtkError, match=f"item 1: .*{message}"):
        SentenceEncoder().transform([SENTENCE, item])


@pytest.mark.parametrize("max_ngram", [0, 6, 2.0])
def test_max_ngram_is_checked(max_ngram):
    with pytest.raises(DtkError, match="max_ngram must be a whole number from 1 to 5"):
        SentenceEncoder(max_ngram=max_ngram).transform([SENTENCE])
