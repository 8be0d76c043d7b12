"""Text, sentences, documents and empty documents mean the same in each function and command."""

import json
import textwrap

import numpy as np
import pyarrow.parquet as pq
import pytest

from dtkspark import DRP, DtkError, DtkWarning, FragmentVectorizer, read_counts, read_vectors, search
from dtkspark.errors import Setting

HERE = "--model", "en", "--no-spark"
SMALL = *HERE, "--dim", 64
PROSE = [
    "DVD/CD",
    "(AP Photo)",
    "(see (Figure 1))",
    "TCP/IP HTTP/DNS SSL/TLS",
    "(Reuters (UK edition)) - Shares fell.",
    "( " * 40 + "hello",
]
SENTENCES = ["The river rose in May.", "Nobody left.", "We walked home by the mill.", "It was sold by them."]
DOCUMENTS = [" ".join(SENTENCES[:2]), " ".join(SENTENCES[2:])]
EMPTY = ["", " \n", "\u200b", None]


@pytest.fixture(scope="module")
def drp():
    return DRP.pretrained("en", dim=64)


@pytest.fixture
def table(tmp_path):
    def write(texts, **columns):
        rows = [
            dict(zip(["text", *columns], row, strict=True))
            for row in zip(texts, *columns.values(), strict=True)
        ]
        (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / "in.jsonl"

    return write


@pytest.mark.filterwarnings("ignore:.*unlike the model's")
def test_prose_with_brackets_and_slashes_is_text(drp):
    for text, pairs in zip(PROSE, drp.tag(PROSE), strict=True):
        spelled = "".join(word for word, _ in pairs).replace("-LRB-", "(").replace("-RRB-", ")")
        assert spelled == text.replace(" ", "")
    vectorizer = FragmentVectorizer("en")
    as_text = FragmentVectorizer("en", read_as="text").fit_transform(PROSE)
    assert (vectorizer.fit_transform(PROSE) != as_text).nnz == 0
    assert not {"AP", "Figure", "UK", "IP"} & set(vectorizer.get_feature_names_out())


def test_the_caller_can_say_what_a_string_holds(drp):
    assert drp.tag(["DVD/CD", "(NN rain)"], read_as="text") == drp.tag(["DVD/CD", "(NN rain)"])
    assert drp.tag(["DVD/CD"], read_as="tagged") == [[("DVD", "CD")]]
    assert drp.tag(["(NN rain)"], read_as="trees") == [[("rain", "NN")]]
    assert drp.tag(["(NP (NN rain))"], read_as="text")[0][0][0] == "-LRB-"
    assert search(["(A (B c) (D e))"], "(A B D)", "en", read_as="trees")["match"].to_pylist() == ["c e"]
    with pytest.raises(DtkError, match="read_as must be one of auto, text, tagged, trees"):
        drp.transform(["It rained."], read_as="tree")


@pytest.mark.parametrize(
    ("text", "form"),
    [("(S (NP (NN rain)) (VP", "trees"), ("(A (B c) (D e) (F g))", "trees"), ("a/DT b/NEW c/NN", "tagged")],
)
def test_text_that_may_be_something_else_gets_a_warning(drp, text, form):
    with pytest.warns(DtkWarning, match=f"is read as text.*read_as='{form}'"):
        drp.transform(["It rained.", text])


def test_a_tree_in_a_string_is_normalised_as_the_commands_do():
    marked = ["( (S (NP-SBJ (-NONE- *)) (VP (VB Go) (NP-TMP (NN today)))) )"]
    assert search(marked, "(S (VP VB NP))", "en")["row"].to_pylist() == [0]
    assert search(marked, "(VP VB NP-TMP)", "en", raw_labels=True)["row"].to_pylist() == [0]


@pytest.mark.parametrize(
    "sentences", [["Yes.", "No."], ["Yes", "No"], ("Stop!", "Why?"), ["ok", "thanks", "bye"]]
)
def test_a_document_of_short_sentences_is_not_one_sentence(drp, sentences):
    expected = drp.transform_documents([[each] for each in sentences]).mean(axis=0)
    np.testing.assert_allclose(drp.transform_documents([sentences])[0], expected, atol=1e-6)


@pytest.mark.parametrize("kind", [object, str])
def test_an_array_of_one_column_is_that_column(drp, kind):
    column = np.array(DOCUMENTS, kind)[:, None]
    np.testing.assert_array_equal(drp.transform_documents(column), drp.transform_documents(DOCUMENTS))
    np.testing.assert_array_equal(drp.transform(np.array(SENTENCES, kind)[:, None]), drp.transform(SENTENCES))


def test_rows_of_several_sentences_are_documents(drp, cli, table, tmp_path):
    def texts(*command):
        cli(*command, "--out", tmp_path / "out", "--overwrite")
        return pq.read_table(tmp_path / "out")["text"].to_pylist()

    (lines := tmp_path / "lines.txt").write_text("\n".join(DOCUMENTS))
    (wrapped := tmp_path / "wrapped.txt").write_text(textwrap.fill(" ".join(SENTENCES * 3), 40))
    assert texts("apply", table(DOCUMENTS), *SMALL) == texts("apply", lines, *SMALL) == SENTENCES
    assert texts("apply", wrapped, *SMALL) == SENTENCES * 3
    assert texts("apply", table(DOCUMENTS), *SMALL, "--no-split-sentences") == DOCUMENTS
    assert texts("apply", table([*SENTENCES, *DOCUMENTS]), *SMALL) == [*SENTENCES, *DOCUMENTS]
    assert texts("search", table(DOCUMENTS), *HERE, "--fragment", "(VP VBN PP)") == SENTENCES[3:]
    hits = search(DOCUMENTS, "(VP VBN PP)", "en")
    assert (hits["row"].to_pylist(), hits["text"].to_pylist()) == ([1], SENTENCES[3:])
    assert search(DOCUMENTS, "VBN", "en", split_sentences=False)["text"].to_pylist() == DOCUMENTS[1:]
    with pytest.warns(DtkWarning, match="several sentences.*transform_documents"):
        assert len(drp.transform(DOCUMENTS)) == 2


@pytest.mark.parametrize(
    ("layout", "sizes"),
    [
        ("{}\n{}\n\n{}\n{}\n", [2, 2]),
        ("\r\n{}\r\n \r\n\r\n{} {}\r\n{}", [1, 3]),
        ("{} {}\n{}\n{}\n\n", [2, 1, 1]),
    ],
)
def test_a_paragraph_of_plain_text_is_one_document_in_each_command(cli, tmp_path, layout, sizes):
    (file := tmp_path / "in.txt").write_bytes(layout.format(*SENTENCES).encode())

    def run(command, *flags):
        cli(command, file, *flags, "--partitions", 4, "--out", tmp_path / "out", "--overwrite")
        return pq.read_table(tmp_path / "out").to_pydict()

    pooled, counted = run("apply", *SMALL, "--pool", "document"), run("count", *HERE)
    assert pooled["sentences"] == counted["sentences"] == sizes
    split = run("apply", *SMALL, "--split-sentences")
    assert split["text"] == SENTENCES
    assert [offset >> 21 for offset in split["offset"]] == np.repeat(pooled["offset"], sizes).tolist()


def test_a_row_with_no_key_is_a_document_of_its_own(cli, table, tmp_path):
    file = table([*SENTENCES, *SENTENCES[:2]], author=["a", None, None, "a", "", ""])
    cli("count", file, "--group-by", "author", "--partitions", 3, *HERE, "--out", tmp_path / "out")
    rows = read_counts(tmp_path / "out")[0]
    assert rows["author"].to_pylist() == ["a", None, None, "", ""]
    assert rows["sentences"].to_pylist() == [2, 1, 1, 1, 1]


def test_an_empty_document_keeps_its_row_and_has_no_sentences(drp, cli, table, tmp_path):
    texts, out = [*EMPTY, "It rained."], tmp_path / "out"
    is_filled = [False] * len(EMPTY) + [True]

    def run(command, *flags):
        assert " 0 rejects" in cli(command, table(texts), *flags, "--out", out, "--overwrite").out
        return pq.read_table(out)

    for vectors in (
        drp.transform(texts),
        drp.transform_documents(texts),
        drp.transform_documents([*zip(texts)]),
    ):
        assert vectors.any(axis=1).tolist() == is_filled
    assert list(map(any, run("apply", *SMALL)["vector"].to_pylist())) == is_filled
    for splitting in "--split-sentences", "--no-split-sentences":
        assert run("count", *HERE, splitting)["sentences"].to_pylist() == is_filled
        assert run("apply", *SMALL, "--pool", "document", splitting)["sentences"].to_pylist() == is_filled
        assert read_vectors(out)[1].any(axis=1).tolist() == is_filled
        assert run("search", *HERE, "--fragment", "VP", splitting)["text"].to_pylist() == ["It rained."]
    assert run("apply", *SMALL, "--split-sentences")["text"].to_pylist() == ["It rained."]


def test_an_error_has_its_setting_and_place_and_each_door_spells_them(drp, cli, table, tmp_path):
    with pytest.raises(DtkError, match=r"^item 1: the word 'b'.* with raw_labels=True$") as raised:
        search(["(S (NN a))", "(S b (NN c))"], "S", "en", read_as="trees")
    assert (raised.value.place, raised.value.setting) == ("item 1", Setting("raw_labels", True))
    (tmp_path / "in.trees").write_text("(S (NN a))\n(S b (NN c))\n")
    message = cli("count", tmp_path / "in.trees", *HERE, "--out", tmp_path / "out", code=1).err
    assert "in.trees, line 2: the word 'b'" in message and "with --raw-labels" in message
    with pytest.raises(DtkError, match=r"^max_height must be"):
        DRP.pretrained("en", max_height=0)
    job = "apply", table(SENTENCES), "--max-height", 0, "--out", tmp_path / "out"
    assert "Error: --max-height must be" in cli(*job, code=1).err
