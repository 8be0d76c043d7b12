"""The three functions take the same kinds of input, and read them alike."""

import numpy as np
import pytest

from dtkspark import DtkError, TreeEncoder, cluster, explain, neighbors, read_vectors
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.normalize import is_raw, read_tree

QUERY = "Who ordered the soup?"


@pytest.mark.parametrize("components", [None, 64])
def test_a_folder_a_matrix_and_sentences_give_the_same_results(drp, trees, store, components):
    matrix = drp.transform(trees, components=components)
    folder = store(matrix, drp, [" ".join(tree.leaves()) for tree in trees], components)
    nearest = neighbors(folder, QUERY, drp)
    for items in matrix, read_vectors(folder), [tree.pos() for tree in trees]:
        found = neighbors(items, QUERY, drp, components=components)
        columns = ["row", "cosine", *["text"] * (items is not matrix)]
        assert found.select(columns).to_pydict() == nearest.select(columns).to_pydict()
        clusters = cluster(folder, drp, k=3, keep_length=items is matrix)  # a matrix has no lengths
        again = cluster(items, drp, k=3, components=components)
        assert again.names == clusters.names
        np.testing.assert_array_equal(again.labels, clusters.labels)


def test_a_matrix_needs_a_model_for_a_sentence(drp):
    with pytest.raises(DtkError, match="needs a model"):
        neighbors(np.eye(3), QUERY)
    with pytest.raises(DtkError, match="nothing to search"):
        neighbors([], QUERY, drp)


def test_a_path_is_not_taken_for_a_sentence(cli, drp, small_model, tmp_path):
    with pytest.raises(DtkError, match="is a file or folder"):
        explain(str(tmp_path), drp)
    assert "--vectors" in cli("explain", QUERY, tmp_path, "--model", small_model, code=1).err


def test_a_query_and_its_treebank_are_read_alike(drp, tmp_path):
    tree = "(S (NP-SBJ (DT The) (NN dog)) (VP (VBD barked)))"
    (tmp_path / "one.trees").write_text(tree)
    for treebank in [tree], tmp_path / "one.trees":
        assert "(NP-SBJ DT NN)" in explain(tree, TreeEncoder(512), treebank=treebank)
        assert "(NP DT NN)" in explain(tree, drp, treebank=treebank)


def test_a_report_makes_its_folder(cli, small_model, tmp_path):
    cli("explain", QUERY, "--model", small_model, "--report", tmp_path / "new" / "page.html")
    assert QUERY in (tmp_path / "new" / "page.html").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "(S (NP-SBJ (NN a)) (VP (VB b)))",
        "(ROOT (S (NN a) (VB b)))",
        "( (S (NN a) (VB b)))",
        "(S (NP (-NONE- *)) (VB b))",
        "(S (-LRB- -LRB-) (NN-X a-b))",
        "(ROOT (NP (NN a)) (VP (VB b)))",
        "(TOP a)",
    ],
)
def test_a_tree_is_raw_if_normalising_changes_it(text):
    assert is_raw(parse_tree(text)) == (read_tree(text, raw_labels=False) != parse_tree(text))
