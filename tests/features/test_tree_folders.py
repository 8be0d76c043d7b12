"""``parse``, and what other commands make of its folder."""

import csv
import json
import shutil
from pathlib import Path

import conllu
import nltk
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dtkspark import (
    DRP,
    DtkError,
    Tregex,
    measure,
    read_counts,
    read_documents,
    read_trees,
    read_vectors,
    search,
)
from dtkspark.encoders.forest import FlatTrees
from dtkspark.io.writers import treebanks
from dtkspark.pipeline import task
from dtkspark.syntax.brackets import parse_tree
from dtkspark.syntax.flat_brackets import flat_brackets, read_flat_brackets

FIXTURES = Path(__file__).parents[1] / "fixtures"
HERE = "--no-spark", "--quiet"
ENGLISH = "--model", "en", *HERE
ESSAYS = [
    "",
    "  The river 😍 rose (fast).  Nobody left.",
    'He said "no".\r\nThe bridge was built by the govern-\r\nment.',
    " ",
    "",
    " We can't go. It was **sold** &amp; lost.<br>> It rained.",
    "The mill that we saw was closed. It fell. We left.",
    "",
]


def rows_of(folder):
    return pq.read_table(folder).to_pylist()


def spellings(document, row):
    return [document[start:end] for start, end in zip(row["starts"], row["ends"], strict=True)]


@pytest.fixture
def essays(tmp_path):
    with open(tmp_path / "essays.csv", "w", newline="", encoding="utf-8") as file:
        rows = ([number, text, f'"{"ab"[number % 2]}"'] for number, text in enumerate(ESSAYS))
        csv.writer(file).writerows([["id", "text", "writer"], *rows])
    return tmp_path / "essays.csv"


@pytest.fixture
def trees(cli, essays, tmp_path):
    cli("parse", essays, "--keep", "id,writer", "--out", tmp_path / "trees", "--partitions", 3, *ENGLISH)
    return tmp_path / "trees"


LABELS = st.sampled_from(["NP", "a\\", "é", "⦅", "x␣y"])
BRACKETS = st.recursive(
    st.builds("({} {} )".format, LABELS, LABELS) | st.just("(X)"),
    lambda inner: st.builds("({} {} )".format, LABELS, st.lists(inner | LABELS, min_size=1).map(" ".join)),
    max_leaves=12,
)


@given(st.lists(BRACKETS, max_size=4))
def test_flat_trees_are_written_as_trees_are_and_read_back(texts):
    trees = list(map(parse_tree, texts))
    written, flat = flat_brackets(*FlatTrees.of(trees)), FlatTrees.of(trees)
    assert written.to_pylist() == list(map(str, trees))
    numbers, labels, arities, ends = read_flat_brackets(written)
    assert [labels[number] for number in numbers] == [label for tree in trees for label in tree.labels]
    assert (arities.tolist(), ends.tolist()) == (flat.arities.tolist(), flat.ends.tolist())


@pytest.mark.parametrize(
    "texts", [["(A a", "b)"], ["(A a) (B b)"], ["(A a))"], ["a"], [""], ["(A a)", "(B"], [")"]]
)
def test_stored_brackets_that_are_no_trees_are_refused(texts):
    with pytest.raises(DtkError, match="not balanced"):
        read_flat_brackets(pa.array(texts))


@pytest.mark.parametrize("ending", ["csv", "jsonl", "xlsx"])
def test_each_word_has_its_place_in_the_cell(cli, essays, tmp_path, ending):
    file, drp, texts = essays.with_suffix(f".{ending}"), DRP.pretrained("en"), ESSAYS
    if ending == "jsonl":
        file.write_text("".join(json.dumps({"id": i, "text": text}) + "\n" for i, text in enumerate(texts)))
    if ending == "xlsx":
        book, texts = openpyxl.Workbook(), [text.replace("\r", "") for text in ESSAYS]
        for row in ["id", "text"], *enumerate(texts):
            book.active.append(row)
        book.save(file)
    cli("parse", file, "--keep", "id", "--out", tmp_path / "out", *ENGLISH)
    rows, sentences = rows_of(tmp_path / "out"), [each for text in texts for each in drp.split(text)]
    assert [row["text"] for row in rows] == sentences
    assert [row["tree"] for row in rows] == list(map(str, drp.parse(sentences)))
    expected = [[token[1:] for token in each] for text in texts for each in drp.tokenize(text)]
    assert [list(zip(row["starts"], row["ends"], strict=True)) for row in rows] == expected
    assert spellings(texts[1], rows[0]) == ["The", "river", "😍", "rose", "(", "fast", ")", "."]
    for row in rows:
        assert texts[int(row["id"])].startswith(row["written"] or row["text"], row["text_start"])


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("splitting", ["--split-sentences", "--no-split-sentences"])
def test_a_place_in_plain_text_counts_from_its_paragraphs_offset(cli, tmp_path, line_end, splitting):
    paragraphs = [
        "Café Notes\n   We took the early train that runs to the govern-\n   ment house. It was empty.",
        "> The guard woke us at the\n> last stop. We left.",
        "They walked along the river to the\nold mill. It rained.",
    ]
    file = tmp_path / "in.txt"
    file.write_bytes("\n\n".join(paragraphs).replace("\n", line_end).encode())
    cli("parse", file, "--out", tmp_path / "out", splitting, *ENGLISH)
    found = []
    for row in rows_of(tmp_path / "out"):
        with open(file, encoding="utf-8") as text:
            text.seek(row["document"])
            found += zip(parse_tree(row["tree"]).leaves(), spellings(text.read(), row), strict=True)
    broken = [("government", "govern-\n   ment")] if splitting == "--split-sentences" else []
    assert len(found) > 40 and [(word, written) for word, written in found if word != written] == broken


def test_given_trees_and_text_keep_their_order(cli, tmp_path):
    cells = ["It rained.", "(NP (DT the) (NN rain))", "Otters/NNS swim/VBP", "We left.", "We go."]
    (tmp_path / "in.csv").write_text("\n".join(["text", *cells]))
    cli("parse", tmp_path / "in.csv", "--out", tmp_path / "out", *ENGLISH)
    rows = rows_of(tmp_path / "out")
    assert [spellings(row["text"], row) for row in rows] == [parse_tree(row["tree"]).leaves() for row in rows]
    assert (rows[1]["tree"], rows[1]["confidence"], rows[0]["characters"]) == (cells[1], None, 9)
    assert 0.9 < rows[0]["confidence"] <= 1


@pytest.mark.parametrize("partitions", [1, 9])
def test_measures_of_a_tree_folder_are_those_of_its_text(cli, essays, trees, tmp_path, partitions):
    flags = "--set", "l2sca,biber,depth,prose", "--partitions", partitions
    cli("measure", essays, *flags, "--keep", "id,writer", "--out", tmp_path / "direct", *ENGLISH)
    cli("measure", trees, *flags, "--out", tmp_path / "stored", *HERE)
    direct, stored = (pq.read_table(tmp_path / name).drop_columns("text") for name in ("direct", "stored"))
    assert stored["id"].to_pylist() == list("01234567") and stored["S"].to_pylist()[:4] == [0, 2, 2, 0]
    assert stored.to_pylist() == direct.to_pylist()


@pytest.mark.parametrize(
    "command",
    [
        ["apply", "--dim", 64, "--split-sentences"],
        ["apply", "--dim", 64, "--pool", "document"],
        ["count", "--group-by", "writer"],
        ["count", "--pool", "file"],
        ["search", "--tregex", "VP", "--each-match", "--split-sentences"],
    ],
    ids=lambda command: "".join(map(str, command)),
)
def test_a_command_gives_the_same_for_a_tree_folder_as_for_its_text(cli, essays, trees, tmp_path, command):
    cli(*command, essays, "--keep", "id,writer", "--out", tmp_path / "direct", *ENGLISH)
    cli(*command, trees, "--out", tmp_path / "stored", *HERE)
    direct, stored = (pq.read_table(tmp_path / name).drop_columns("text") for name in ("direct", "stored"))
    assert len(direct) and stored.to_pylist() == direct.to_pylist()


def test_trees_encode_and_preview_read_a_tree_folder(cli, trees, tmp_path):
    rows, read = rows_of(trees), read_trees(trees)
    assert read == [parse_tree(row["tree"]) for row in rows] and read[0].text() == "The river 😍 rose (fast)."
    cli("encode", trees, "--dim", 64, "--out", tmp_path / "vectors", *HERE)
    assert read_vectors(tmp_path / "vectors")[0]["text"].to_pylist() == [row["text"] for row in rows]
    shown = json.loads(cli("preview", trees, "--split-sentences").out.splitlines()[1])
    assert (shown["sentence"], shown["tree"], shown["kept"]["id"]) == (1, rows[1]["tree"], "1")
    cli("parse", trees, "--out", tmp_path / "again", *HERE)
    assert rows_of(tmp_path / "again") == rows


@pytest.mark.filterwarnings("ignore:.*only 6 documents")
def test_compare_knows_the_files_that_were_parsed(cli, demo_data, tmp_path):
    texts = [" ".join(tree.leaves()) for tree in read_trees(demo_data / "dev.trees")]
    for number in range(12):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        (folder / f"{number}.txt").write_text("\n\n".join(texts[3 * number : 3 * number + 3]))
    for side in "ab":
        cli("parse", tmp_path / side, "--out", tmp_path / "parsed" / side, *ENGLISH)
    for top in tmp_path, tmp_path / "parsed":
        cli("compare", top / "a", top / "b", "--out", top / "out", *ENGLISH)
    direct, stored = (json.loads((top / "out/_manifest.json").read_text()) for top in (tmp_path, top))
    assert stored["corpora"] == direct["corpora"] and stored["corpora"][0]["documents"] == 6


def test_a_tree_folder_remembers_its_model_and_outlives_it(cli, essays, tmp_path):
    model = shutil.copytree(FIXTURES / "v2" / "neural", tmp_path / "model")
    cli("parse", essays, "--model", model, "--out", tmp_path / "trees", *HERE)
    cli("apply", tmp_path / "trees", "--out", tmp_path / "vectors", *HERE)
    assert json.loads((tmp_path / "vectors/_manifest.json").read_text())["model"]["name"] == str(model)
    shutil.rmtree(model)
    assert "no longer at" in cli("count", tmp_path / "trees", "--out", tmp_path / "counts", *HERE).err
    assert read_counts(tmp_path / "counts")[1].shape[0] == len(ESSAYS)


def test_nltk_reads_the_bracket_file(cli, essays, trees, tmp_path):
    cli("parse", essays, "--out", out := tmp_path / "new" / "essays.mrg", *ENGLISH)
    read = list(map(nltk.Tree.fromstring, out.read_text().splitlines()))
    assert read == [nltk.Tree("ROOT", [tree.to_nltk()]) for tree in read_trees(trees)]
    assert read_trees(out) == read_trees(trees) and list(out.parent.iterdir()) == [out]


def test_conllu_keeps_arcs_spacing_and_multiword_tokens(cli, tmp_path):
    rows = "1 Gosto VERB 0 root _|2-3 do _ _ _ _|2 de ADP 4 case _|3 o DET 4 det _"
    fields = [row.split() for row in f"{rows}|4 rio NOUN 1 obl SpaceAfter=No|5 . PUNCT 1 punct _".split("|")]
    lines = [
        "\t".join([n, form, "_", tag, "_", "_", head, arc, "_", misc])
        for n, form, tag, head, arc, misc in fields
    ]
    (tmp_path / "in.conllu").write_text("\n".join(["# text = Gosto do rio.", *lines, "", ""]))
    cli("parse", tmp_path / "in.conllu", "--out", tmp_path / "out.conllu", *HERE)
    assert (tmp_path / "out.conllu").read_text().endswith((tmp_path / "in.conllu").read_text())
    assert treebanks._arcs(parse_tree("(X (root (A a)) (root (det (B b)) (C c)))")) == [
        (0, "root"),
        (3, "det"),
        (1, "dep"),
    ]


def test_conllu_needs_a_dependency_model(cli, essays, tmp_path):
    command = "parse", essays, "--keep", "id", "--out", tmp_path / "out.conllu"
    assert "write FILE.mrg" in cli(*command, *ENGLISH, code=1).err
    assert list(tmp_path.iterdir()) == [essays]
    cli(*command, "--model", model := FIXTURES / "v2" / "dependencies", *HERE)
    sentences, drp = conllu.parse((tmp_path / "out.conllu").read_text()), DRP.load(model)
    assert [each.metadata["meta::id"] for each in sentences if "newdoc id" in each.metadata] == list("1256")
    assert len(read_trees(tmp_path / "out.conllu")) == sum(len(drp.split(text)) for text in ESSAYS)


def test_a_file_is_written_whole_and_never_over_a_users(cli, essays, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    (out := tmp_path / "out.mrg").write_text("mine")
    command = "parse", essays, "--out", out, *ENGLISH
    assert "--overwrite" in cli(*command, code=1).err
    with monkeypatch.context() as patch:
        patch.setattr(treebanks.pc, "if_else", full)
        assert "add --resume" in cli(*command, "--overwrite", code=1).err
    assert out.read_text() == "mine"
    monkeypatch.setattr(task.TaskSetup, "write", full)
    cli(*command, "--overwrite", "--resume")
    assert out.read_text().startswith("(ROOT (S") and set(tmp_path.iterdir()) == {essays, out}
    assert "also an input" in cli("parse", out, "--out", out, "--overwrite", *HERE, code=1).err


def test_the_rejects_of_a_file_stand_beside_it(cli, tmp_path):
    (tmp_path / "in.mrg").write_text("(NP (NN rain))\n(NP (NN snow)))\n")
    printed = cli(
        "parse", tmp_path / "in.mrg", "--out", tmp_path / "out.mrg", "--on-error", "skip", *HERE
    ).out
    assert (
        tmp_path / "out.mrg"
    ).read_text() == "(ROOT (NP (NN rain)))\n" and "out.mrg.rejects.jsonl" in printed
    assert json.loads((tmp_path / "out.mrg.rejects.jsonl").read_text())["line"] == 2


def test_a_tree_folder_of_version_1_opens(cli, tmp_path):
    folder = FIXTURES / "trees-v1"
    cli("measure", folder, "--set", "l2sca,prose", "--out", tmp_path / "measures", *HERE)
    table = pq.read_table(tmp_path / "measures")
    assert table.select(["id", "S", "W"]).to_pydict() == {"id": list("abc"), "S": [2, 0, 1], "W": [6, 0, 6]}
    assert table["confidence"][0].as_py() == pytest.approx(
        np.mean(pq.read_table(folder)["confidence"][:2]), abs=1e-5
    )
    cli("search", folder, "--tregex", "PP", "--each-match", "--out", tmp_path / "hits", *HERE)
    [hit] = rows_of(tmp_path / "hits")
    assert (hit["id"], hit["match"], hit["start"], hit["end"]) == ("c", "by the govern-\nment", 12, 31)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("measures", ["measure", "--set", "l2sca"]),
        ("concordance", ["search", "--tregex", "PP", "--each-match"]),
    ],
)
def test_a_folder_of_version_1_is_made_again_from_the_stored_trees(cli, tmp_path, name, command):
    out = shutil.copytree(FIXTURES / f"{name}-v1", tmp_path / name)
    job = *command, FIXTURES / "trees-v1", "--out", out, *HERE
    assert "already holds" in cli(*job, code=1).err
    cli(*job, "--overwrite")
    assert rows_of(out) == rows_of(FIXTURES / f"{name}-v1")


def test_a_line_of_symbols_in_a_file_of_brackets_is_no_dependency_tree(cli, tmp_path):
    (tmp_path / "a.mrg").write_text("(ROOT (S (NP (PRP It)) (VP (VBD fell))))\n(ROOT (SYM -----))\n")
    cli("measure", tmp_path / "a.mrg", "--set", "l2sca", "--out", tmp_path / "out")
    assert pq.read_table(tmp_path / "out")["C"].to_pylist() == [1, 0]


def test_a_kept_column_that_got_a_prefix_still_answers_to_its_name(cli, tmp_path):
    (tmp_path / "a.csv").write_text("source,text\nweb,It rained.\nbook,We left.\nweb,It fell.\n")
    cli("parse", tmp_path / "a.csv", "--keep", "source", "--out", tmp_path / "trees")
    cli("measure", tmp_path / "trees", "--set", "l2sca", "--group-by", "source", "--out", tmp_path / "out")
    table = pq.read_table(tmp_path / "out").to_pydict()
    assert dict(zip(table["input_source"], table["S"], strict=True)) == {"web": 2, "book": 1}
    cli("parse", tmp_path / "a.csv", "--out", tmp_path / "bare")
    said = cli("compare", tmp_path / "bare", "--by", "source", "--out", tmp_path / "no", code=1)
    assert "its own tree folder" in said.err


def test_python_reads_a_tree_folder_as_its_documents(trees, essays):
    rows, documents = read_documents(trees)
    assert rows["id"].to_pylist() == [str(number) for number in range(len(ESSAYS))]
    assert set(rows["source"].to_pylist()) == {str(essays)}
    assert measure(documents, ["l2sca", "prose"]) == measure(ESSAYS, ["l2sca", "prose"], "en")
    of_trees = search(documents, Tregex("NP"), each_match=True)
    assert of_trees == search(ESSAYS, Tregex("NP"), "en", each_match=True, split_sentences=True)
    with pytest.raises(DtkError, match=r"essays\.csv is not a tree folder"):
        read_documents(essays)


@pytest.mark.parametrize(
    ("command", "out"), [("parse", "trees"), ("parse", "trees.mrg"), ("templates", "out")]
)
def test_a_table_of_empty_documents_leaves_nothing_to_resume(cli, tmp_path, command, out):
    (tmp_path / "empty.csv").write_text("id,text\n1,\n2, \n")
    message = cli(command, tmp_path / "empty.csv", "--out", tmp_path / out, *ENGLISH, code=1).err
    assert "every document is empty" in message and "--resume" not in message
    assert [each.name for each in tmp_path.iterdir()] == ["empty.csv"]
