"""Kernels, fragments and commands on dependency trees. The sample parses are model-labelled."""

import json

import numpy as np
import pyarrow.parquet as pq
import pytest

import dtkspark
from dtkspark import (
    FragmentVectorizer,
    TreeEncoder,
    compare,
    dependency_tree,
    read_counts,
    read_trees,
    search,
)
from dtkspark.encoders.words.heads import penn_rules
from dtkspark.encoders.words.word_vectors import read_word_vectors, write_word_vectors
from dtkspark.evaluation.outside import read_parses
from dtkspark.io.readers.options import ReadOptions

HERE = "--no-spark", "--quiet"
PASSIVE = [
    ("Es", "PRON", "PRP", 3, "nsubj:pass"),
    ("wurde", "AUX", "VBD", 3, "aux:pass"),
    ("verkauft", "VERB", "VBN", 0, "root"),
    ("(", "PUNCT", "-LRB-", 5, "punct"),
    ("10 000", "NUM", "CD", 3, "obl"),
    (")", "PUNCT", "-RRB-", 5, "punct"),
]
ACTIVE = [
    ("Er", "PRON", "PRP", 2, "nsubj"),
    ("will", "VERB", "VBZ", 0, "root"),
    ("5", "NUM", "CD", 4, "nummod"),
    ("%", "SYM", "NN", 2, "obj"),
    ("bis zu", "ADP", "IN", 4, "case"),
]


def tree_of(rows):
    words, tags, _, heads, relations = zip(*rows, strict=True)
    return dependency_tree(words, tags, heads, relations)


def write(path, sentences):
    row = "{}\t{}\t_\t{}\t{}\t_\t{}\t{}\t_\t_\n"
    path.write_text("".join("".join(row.format(i, *r) for i, r in enumerate(s, 1)) + "\n" for s in sentences))
    return path


TREES = [tree_of(PASSIVE), tree_of(ACTIVE)]


@pytest.mark.parametrize("name", ["Tree", "PartialTree", "Subpath", "Route", "SmoothedTree"])
def test_each_kernel_estimates_its_exact_form_and_reads_a_string_as_its_tree(name):
    encoder = getattr(dtkspark, f"{name}Encoder")(lexical=True, normalize=True)
    vectors = encoder.transform(TREES)
    assert np.array_equal(encoder.transform(list(map(str, TREES))), vectors)
    assert vectors @ vectors.T == pytest.approx(encoder.exact(TREES, TREES), abs=0.1)


def test_a_relations_head_is_its_own_word():
    like_a_phrase = dependency_tree(["a", "b", "c"], ["A", "B", "C"], [0, 3, 1], ["ROOT", "x", "PRN"])
    for tree in *TREES, like_a_phrase:
        parents, heads = tree.parents(), penn_rules().head_leaves([tree])
        words = [node for node, arity in enumerate(tree.arities) if arity < 0]
        assert [heads[parents[word + 1]] for word in words] == words


def test_no_english_list_touches_universal_tags():
    kept = "(root (nsubj (PRON Er)) (VERB) (obj (nummod (NUM)) (SYM) (case (ADP bis␣zu))))"
    assert np.array_equal(
        TreeEncoder(lexical="function").transform(TREES[1:]), TreeEncoder(lexical=True).transform([kept])
    )


@pytest.mark.parametrize(
    ("fragment", "matches"),
    [
        ("(root nsubj:pass aux:pass VERB obl)", ["Es wurde verkauft ( 10 000 )"]),
        ("(root nsubj VERB ...)", ["Er will 5 % bis zu"]),
        ("(obl ... (NUM 10␣000) ...)", ["( 10 000 )"]),
        ("(PUNCT ⦅)", ["("]),
        ("(PUNCT -RRB-)", [")"]),
        ("(NUM 10_000)", []),
        ("(VERB case)", []),
    ],
)
@pytest.mark.filterwarnings("error")
def test_search(fragment, matches):
    for items in TREES, list(map(str, TREES)):
        assert search(items, fragment)["match"].to_pylist() == matches


def test_a_mistyped_relation_gets_the_nearest():
    with pytest.warns(dtkspark.DtkWarning, match=r"no label 'nsubj:pas'; the nearest are nsubj:pass[^.]*$"):
        search(TREES, "(root nsubj:pas ...)")


def test_search_finds_each_counted_fragment_where_it_was_counted():
    vectorizer = FragmentVectorizer()
    counts, names = vectorizer.fit_transform(TREES).toarray(), vectorizer.get_feature_names_out().tolist()
    assert {"nsubj:pass", "(ADP bis␣zu)", "(PUNCT -lrb-)"} <= set(names)
    for name, column in zip(names, counts.T, strict=True):
        assert search(TREES, name)["row"].to_pylist() == np.flatnonzero(column).tolist(), name


@pytest.mark.filterwarnings("ignore:there is no q")
def test_the_commands_read_conllu_as_trees(cli, tmp_path):
    a = write(tmp_path / "a.conllu", [PASSIVE] * 19 + [ACTIVE])
    b = write(tmp_path / "b.conllu", [ACTIVE] * 19 + [PASSIVE])
    assert cli("search", a, "--fragment", "(nsubj PRON)").out == "1.00  «Er» will 5 % bis zu\n"
    cli("count", a, "--out", tmp_path / "counts", *HERE)
    assert (read_counts(tmp_path / "counts")[1] != FragmentVectorizer().fit_transform(read_trees(a))).nnz == 0
    cli("compare", a, b, "--out", tmp_path / "compared", *HERE)
    [table] = (tmp_path / "compared").glob("comparison*.parquet")
    rows = pq.read_table(table).to_pylist()
    assert rows == compare({"a": read_trees(a), "b": read_trees(b)}).to_pylist()
    shown = {each.replace("«", "").replace("»", "") for row in rows for each in row["examples"]}
    assert shown == {" ".join(tree.leaves()) for tree in TREES}


def test_dependencies_are_not_compared_with_phrases(cli, tmp_path):
    (tmp_path / "b.txt").write_text("It rained.\n")
    inputs = write(tmp_path / "a.conllu", [ACTIVE]), tmp_path / "b.txt"
    assert "--read-as tagged" in cli("compare", *inputs, "--out", tmp_path / "out", *HERE, code=1).err


def test_python_refuses_that_too(demo_data):
    for phrases in read_trees(demo_data / "dev.trees"), ["It rained."] * 20:
        with pytest.raises(dtkspark.DtkError, match="B has dependency trees and A has trees of phrases"):
            compare(phrases, TREES * 10)


def test_a_vocabulary_of_the_other_kind_of_tree_gets_a_warning(cli, tmp_path, demo_data):
    text = ["The cat sat on the mat, and the dog barked."]
    for fitted, given in (TREES, text), (text, TREES):
        with pytest.warns(dtkspark.DtkWarning, match="nearly all counts are 0"):
            FragmentVectorizer().fit(fitted).transform(given)
    cli("count", write(tmp_path / "a.conllu", [PASSIVE, ACTIVE]), "--out", tmp_path / "a", *HERE)
    story = demo_data / "story.txt", "--vocabulary", tmp_path / "a", "--out", tmp_path / "b"
    assert "nearly all counts are 0" in cli("count", *story, *HERE).err


@pytest.mark.filterwarnings("ignore:the vocabulary is cut")
@pytest.mark.filterwarnings("error:.*nearly all counts")
def test_a_small_vocabulary_of_the_same_kind_gets_none(demo_data):
    trees = read_trees(demo_data / "dev.trees")
    for most in 1, 5:
        assert FragmentVectorizer(max_features=most).fit_transform([trees, trees]).shape == (2, most)


def test_a_search_for_a_word_that_the_model_respells_says_so():
    with pytest.warns(dtkspark.DtkWarning, match="the model reads don't as do n't"):
        assert not len(search(["They don't swim."], "(VBP don't)", "en"))


def test_an_outside_parser_may_write_conll(tmp_path):
    path = write(tmp_path / "parses.conllu", [PASSIVE, ACTIVE])
    assert read_parses(path, TREES, ReadOptions()) == TREES
    with pytest.raises(dtkspark.DtkError, match="line 1: from token 1 the parse has 'Es"):
        read_parses(path, TREES[::-1], ReadOptions())


def test_word_vectors_keep_a_word_with_a_space(tmp_path):
    vectors = {"10 000": np.float32([1, 0]), "bis zu": np.float32([0, 1])}
    write_word_vectors(vectors, tmp_path / "vectors.txt")
    assert read_word_vectors(tmp_path / "vectors.txt")[list(vectors)].tolist() == [[1, 0], [0, 1]]


def test_the_jobs_agree_with_python(spark, cli, tmp_path):
    treebank, model = write(tmp_path / "a.conllu", [PASSIVE, ACTIVE] * 20), tmp_path / "model"
    trees = read_trees(treebank)

    def vectors(*command):
        cli(*command, treebank, "--out", tmp_path / "out", "--overwrite", "--dim", 256, "--partitions", 2)
        return dtkspark.read_vectors(tmp_path / "out")[1]

    assert np.array_equal(vectors("encode", "--lexical"), TreeEncoder(256, lexical=True).transform(trees))
    fine_tags = dtkspark.SentenceEncoder(256).transform(dtkspark.read_sentences(treebank))
    assert np.array_equal(vectors("encode", "--encoder", "sentence"), fine_tags)
    cli("fit", treebank, "--dev", write(tmp_path / "dev.conllu", [ACTIVE]), "--dim", 256, "--out", model)
    assert vectors("apply", "--model", model) == pytest.approx(
        dtkspark.DRP.load(model).transform(trees), abs=1e-5
    )
    parses = write(tmp_path / "parses.conllu", [PASSIVE, ACTIVE] * 20)
    cli("evaluate", treebank, "--model", model, "--parsed", parses, "--out", tmp_path / "scores")
    metrics = json.loads((tmp_path / "scores" / "metrics.json").read_text())
    assert (metrics["rows"], metrics["unknown_tag_share"]) == (40, 0)
