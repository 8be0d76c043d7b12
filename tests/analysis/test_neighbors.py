import json
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from dtkspark import DRP, DtkError, DtkWarning, SentenceEncoder, StringEncoder, TreeEncoder, neighbors
from dtkspark.analysis.queries import read_query
from dtkspark.io.folders.vector_folder import VectorFolder
from dtkspark.syntax.tags import STANDARD


def brute_force(matrix, query, top):
    cosines = np.float32(np.nan_to_num(1 - cdist([query], matrix, "cosine")[0]))
    rows = np.argsort(-cosines, kind="stable")[:top]
    return rows.tolist(), cosines[rows]


def assert_is_brute_force(table, matrix, query, top):
    rows, cosines = brute_force(matrix, query, top)
    assert table["row"].to_pylist() == table["offset"].to_pylist() == rows
    np.testing.assert_allclose(table["cosine"], cosines, atol=1e-6)


@pytest.fixture(scope="module")
def corpus(drp, trees, store):
    matrix = drp.transform(trees)
    return store(matrix, drp, [" ".join(tree.leaves()) for tree in trees]), matrix


@pytest.mark.parametrize("top", [1, 7, 40, 10**12])
def test_it_equals_brute_force_with_ties_zeros_and_huge_rows(store, top):
    rng = np.random.default_rng(top)
    matrix = np.float32(rng.standard_normal((60, 24)) * 10 ** rng.uniform(-20, 30, (60, 1)))
    matrix[0] = 0
    matrix, queries = matrix[rng.integers(60, size=200)], rng.standard_normal((4, 24))
    found = neighbors(store(matrix), queries, top=top)
    for number, query in enumerate(queries):
        assert_is_brute_force(found.filter(np.equal(found["query"], number)), matrix, query, top)


def test_sentences_are_predicted_and_trees_and_fragments_are_encoded(corpus, drp, trees):
    folder, matrix = corpus
    sentence, encode = "Who ordered the soup?", drp.tree_encoder_.transform
    for query, vector in [
        (sentence, drp.transform([sentence])),
        (trees[5].pos(), drp.transform([trees[5].pos()])),
        (trees[5], encode([trees[5]])),
        ("( (S (NP-SBJ (PRP I)) (VP (VBD ran))) )", encode(["(S (NP (PRP I)) (VP (VBD ran)))"])),
        ("(VP VBN (PP IN NP))", encode(["(VP (VBN) (PP (IN) (NP)))"])),
    ]:
        assert_is_brute_force(neighbors(folder, query, drp), matrix, vector[0], 10)


def test_a_fragment_finds_the_trees_that_hold_it(store, trees):
    encoder = TreeEncoder(decay=0)
    folder, holders = store(encoder.transform(trees), encoder), encoder.exact(trees, ["(VP (VBN) (PP))"])
    assert np.count_nonzero(holders) >= 5
    assert holders[neighbors(folder, "(VP VBN PP)", top=5)["row"]].all()
    with pytest.warns(DtkWarning, match="no row stands out"):
        neighbors(folder, "(VP PP VBN PP)")


def test_reduced_vectors_need_their_own_model(store, drp, trees):
    matrix = drp.transform(trees, components=64)
    folder = store(matrix, drp, components=64)
    query = drp.transform(["Who ordered the soup?"], components=64)[0]
    assert_is_brute_force(neighbors(folder, "Who ordered the soup?", drp), matrix, query, 10)
    assert "(NP (EX" in str(trees[neighbors(folder, "(NP EX)", drp)["row"][0].as_py()])
    other = DRP(dim=512).fit(trees[:80])
    for model, message in [
        (None, "name the model"),
        (other, "another model"),
        (drp.tree_encoder_, "spaces"),
    ]:
        with pytest.raises(DtkError, match=message):
            neighbors(folder, "(NP EX)", model)


def test_folders_of_other_encoders(store, trees):
    encoder, texts = StringEncoder(dim=256), ["(a) kitten", "mitten", "(a) dog"]
    assert neighbors(store(encoder.transform(texts), encoder), "(a) dogs")["row"][0].as_py() == 2
    encoder = SentenceEncoder(dim=256)
    folder = store(encoder.transform(trees[:9]), encoder)
    assert neighbors(folder, " ".join(map("/".join, trees[4].pos())))["row"][0].as_py() == 4
    with pytest.raises(DtkError, match="hold no tree fragments"):
        neighbors(folder, "(NP NN)")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("(VP VBN PP)", "fragment"),
        ("(NP NN)", "fragment"),
        ("(NP (DT the) NN)", "fragment"),
        ("(NP (DT) (NN))", "fragment"),
        ("(NP (NN NP))", "tree"),
        ("(S (NP John) (VP runs))", "tree"),
        ("(A) Section of a limb.", "sentence"),
        ("(see below)", "sentence"),
        ("(AP Photo)", "sentence"),
        ("(see (Figure 1))", "sentence"),
        ("(Reuters (UK edition)) - Shares fell.", "sentence"),
        ("(NN rain)", "tree"),
        ("Rain (again)", "sentence"),
    ],
)
def test_how_a_query_is_read(text, kind):
    assert read_query(text, STANDARD, raw_labels=False).kind == kind


@pytest.mark.parametrize(
    ("query", "model", "message"),
    [
        ("(NP DT NN)", TreeEncoder(dim=512, decay=0.2), "different spaces.*decay 0.4, not 0.2"),
        (np.ones(512), TreeEncoder(dim=512, seed=1), "different spaces"),
        (np.ones(64), None, "expected vectors of 512"),
        ("A sentence.", None, "needs a model"),
        ("(NN rain)", None, "its vector is zero"),
        ("(VP VBN PP", None, "never closed"),
        ([], None, "no query"),
    ],
)
def test_bad_queries(corpus, query, model, message):
    with pytest.raises(DtkError, match=message):
        neighbors(corpus[0], query, model)


def test_doubtful_fragments_draw_a_warning(corpus, drp):
    for query, message in [("(NP DT NOUN)", "knows no label NOUN"), ("(NP (DT the) NN)", "hold no words")]:
        with pytest.warns(DtkWarning) as caught:
            neighbors(corpus[0], query, drp)
        assert message in str(caught[0].message)


def test_it_holds_one_row_group_at_a_time(store):
    matrix = np.random.default_rng(0).standard_normal((1000, 2048), np.float32)
    folder = store(matrix)
    tracemalloc.start()
    neighbors(folder, matrix[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 5


def test_select_gives_the_rows_asked_for(corpus):
    rows = np.array([0, 16, 17, 99, 100, 250, 299])
    batches = [vectors for _, vectors in VectorFolder.open(corpus[0]).select(rows)]
    np.testing.assert_array_equal(np.concatenate(batches), corpus[1][rows])


def test_a_vector_that_is_not_finite_is_damage(store):
    with pytest.raises(DtkError, match=r"part-00001.* is damaged"):
        neighbors(store(np.array([[1, 0], [np.nan, 1], [0, 1]])), [1, 0])


def test_the_command(cli, store, corpus, small_model):
    lines = cli(
        "neighbors", corpus[0], "(NP EX)", "Who ordered the soup?", "--model", small_model, "--top", 1
    )
    lines = lines.out.splitlines()
    assert lines[::2] == ["Fragment: (NP EX)", "Sentence: Who ordered the soup?"]
    assert "there" in lines[1].lower()
    assert lines[3].endswith("?")
    folder = store(np.eye(3), texts=["a\x1b[2J\nb", "c", "d"], Cosine=[np.nan, 1.0, 2.0])
    assert (
        cli("neighbors", folder, "--row", 0, "--top", 1).out == "Row 0: a [2J b\n   1.000  row 0  a [2J b\n"
    )
    row = json.loads(cli("neighbors", folder, "--row", 0, "--top", 1, "--json").out)
    kept = {"source": "corpus", "offset": 0, "text": "a\x1b[2J\nb", "input_Cosine": None}
    assert row == {"query": 0, "row": 0, "cosine": 1} | kept
    assert "Give either" in cli("neighbors", folder, code=2).err
