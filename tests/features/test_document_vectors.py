import numpy as np
import pandas as pd
import pytest

from dtkspark import DRP, DtkError, TreeEncoder, read_trees
from dtkspark.syntax.function_words import is_function_word
from dtkspark.syntax.tree import WORD, Tree


def test_a_document_is_the_mean_of_its_unit_sentence_vectors():
    drp, text = DRP.pretrained(dim=256), "The bridge fell. Who built it? Nobody knows."
    sentences = drp.transform(drp.split(text))
    vectors = drp.transform_documents(pd.Series([None, text, " ", drp.split(text)]))
    assert vectors.dtype == np.float32 and not vectors[[0, 2]].any()
    mean = (sentences / np.linalg.norm(sentences, axis=1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(vectors[[1, 3]], [mean, mean], atol=1e-6)
    assert drp.transform_documents([]).shape == (0, 256)


def test_function_words_are_the_only_ones_kept(demo_data):
    def without_content_words(tree):
        nodes = []
        for label, arity in zip(tree.labels, tree.arities, strict=True):
            is_dropped = nodes and nodes[-1][1] == WORD and not is_function_word(nodes[-1][0], label)
            nodes[len(nodes) - bool(is_dropped) :] = [(label, 0 if is_dropped else arity)]
        return Tree(*map(list, zip(*nodes, strict=True)))

    trees = [*read_trees(demo_data / "dev.trees"), *read_trees(demo_data / "test.trees")[:1]]
    np.testing.assert_array_equal(
        TreeEncoder(256, lexical="function").transform(trees),
        TreeEncoder(256, lexical=True).transform(list(map(without_content_words, trees))),
    )
    assert (
        is_function_word("do", "ADP") and is_function_word("na", "ADP") and not is_function_word("dog", "IN")
    )


def test_the_model_keeps_the_same_words_as_the_encoder():
    drp, sentences = (
        DRP.pretrained("en", lexical="function"),
        ["The dog barked at us.", "A dog barked at them!"],
    )
    predicted, gold = drp.transform(sentences), drp.tree_encoder_.transform(drp.parse(sentences))
    assert np.linalg.norm(predicted - gold) < 0.2 * np.linalg.norm(gold)


def test_other_uses_of_lexical_are_refused(demo_data):
    with pytest.raises(DtkError, match="neural recipe only"):
        DRP(lexical="function").fit(read_trees(demo_data / "dev.trees"))
    with pytest.raises(DtkError, match="or 'function'"):
        DRP.pretrained(lexical="functions")
