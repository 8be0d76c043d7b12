"""What the user is told: of limits, of rejects, and in the terms of the door that was used."""

import json
import pickle
import re
import shutil
import warnings
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.exceptions import NotFittedError

from dtkspark import DRP, DtkError, DtkWarning, FragmentVectorizer, read_sentences, read_trees, search
from dtkspark.drp import atlas
from dtkspark.features import vocabulary

HERE = "--no-spark", "--quiet"
TREES = ["(S (NP (NNS Otters)) (VP (VBP swim)))", "(NP (DT the) (JJ old) (NN mill))"]
TITLE = "\x1b]0;title\x07\x9b2J"
NEURAL = Path(__file__).parents[1] / "fixtures" / "v2" / "neural"


@pytest.fixture(scope="module")
def drp():
    return DRP.pretrained("en", dim=512)


@pytest.fixture
def table(tmp_path):
    def write(*rows, name="in.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


def manifest(folder):
    return json.loads((folder / "_manifest.json").read_text())


def rejects(folder):
    return list(map(json.loads, (folder / "_rejects.jsonl").read_text().splitlines()))


def test_control_codes_in_names_and_cells_do_not_reach_the_terminal(cli, table, tmp_path):
    file = table({f"a{TITLE}": TREES[0], "b": TITLE}, {f"a{TITLE}": "(S", "b": ""}, name=f"{TITLE}.jsonl")
    (tmp_path / f"{TITLE}.pdf").touch()
    column, out = ("--column", f"a{TITLE}"), ("--out", tmp_path / f"out{TITLE}", "--dim", 8)
    for output in (
        cli("preview", tmp_path, code=1),
        cli("preview", file, *column, "--keep", "b", "--on-error", "skip"),
        cli("encode", file, *column, *out, code=1),
        cli("encode", file, *column, *out, "--on-error", "skip"),
        cli("word-vectors", file, *column, "--out", file, code=1),
    ):
        assert re.search(r"\\(x|u00)07", output.out + output.err)
        assert not re.search("[\x1b\x07\x9b]", output.out + output.err)
    with pytest.raises(DtkError, match=re.escape(r"a\x1b]0;title\x07\x9b2J")):
        read_trees(file)


def test_python_errors_name_arguments_and_the_commands_name_flags(cli, table, drp):
    file = table({"a": "Rain.", "b": "Snow."})
    assert "give --column the text's column" in cli("preview", file, code=1).err
    with pytest.raises(DtkError, match="give column= the text's column"):
        read_sentences(file)
    file.with_name("page.txt").write_text("<html>")
    with pytest.raises(DtkError, match=r"with format='text'$"):
        read_trees(file.with_name("page.txt"))
    file.with_name("a.conll").write_text("a O\nb O\n")
    with pytest.raises(DtkError, match=re.escape("as in column=(1, 2)")):
        read_sentences(file.with_name("a.conll"))
    with pytest.raises(DtkError, match="use read_as='text' for raw text"):
        drp.transform(["no tags"], read_as="tagged")


def test_a_reject_has_its_kept_columns_and_one_kind_of_offset(cli, table, tmp_path):
    long = "It rained. " + "so " * 50_001
    rows = [
        {"text": "Fine.", "id": 1},
        {"text": 5, "id": 2},
        {"text": long, "id": 3},
        {"text": "Ok.", "id": "4"},
    ]
    flags = "--keep", "id", "--split-sentences", "--on-error", "skip", "--dim", 512, *HERE
    cli("apply", file := table(*rows, {"text": "Good.", "id": 5}), *flags, "--out", tmp_path / "out")
    cell, sentence, kept = rejects(tmp_path / "out")
    starts = [found.start() for found in re.finditer("{", file.read_text())]
    assert [(each["offset"], each["sentence"], each["kept"]) for each in (cell, sentence, kept)] == [
        (starts[1], None, {"id": 2}),
        (starts[2], 1, {"id": 3}),
        (starts[3], None, {"id": "4"}),
    ]
    assert cell["reason"].startswith("in column 'text', the cell holds int")
    assert "over 50,000 tokens" in sentence["reason"] and "split" not in sentence["reason"]


def test_a_reject_has_kept_values_that_json_lacks(cli, tmp_path):
    when = pa.array([0, 86400], pa.timestamp("s"))
    pq.write_table(
        pa.table({"tree": [TREES[0], None], "when": when, "x": [1, float("nan")]}), tmp_path / "in.parquet"
    )
    cli(
        "encode", tmp_path / "in.parquet", "--keep", "when,x", "--on-error", "skip", "--out", tmp_path / "out"
    )
    [reject] = rejects(tmp_path / "out")
    assert reject["kept"] == {"when": "1970-01-02 00:00:00", "x": None}
    assert "the cell is empty in column 'tree'" in reject["reason"]


def test_a_file_that_is_replaced_takes_its_rejects_with_it(cli, table, tmp_path):
    flags = "--on-error", "skip", "--overwrite", "--out", tmp_path / "all.mrg", *HERE
    cli("parse", table({"tree": TREES[0]}, {"tree": TREES[1]}, {"tree": "(S"}), *flags)
    assert (tmp_path / "all.mrg.rejects.jsonl").exists()
    cli("parse", table({"tree": TREES[0]}), *flags)
    assert not (tmp_path / "all.mrg.rejects.jsonl").exists()


@pytest.mark.parametrize(
    "sentence",
    [
        "so " * 50_001,
        ["so"] * 50_001,
        [("so", "RB")] * 50_001,
        "so/RB " * 50_001,
        "(S" + " (RB so)" * 50_001 + ")",
    ],
    ids=["text", "words", "pairs", "tagged", "tree"],
)
def test_every_form_of_sentence_has_the_limit_on_tokens(drp, sentence):
    with pytest.raises(DtkError, match=r"item 1: .*50,000"):
        drp.transform(["It rained.", sentence])


def test_a_sentence_that_is_read_in_pieces_is_reported(cli, drp, table, tmp_path):
    whole, long = "we ran and " * 133 + "we", "we ran and " * 133 + "we ran"
    with warnings.catch_warnings(action="error", category=DtkWarning):
        drp.transform([whole])
    for door in (
        *(drp.transform, drp.transform_documents, drp.parse, drp.tag),
        FragmentVectorizer("en").fit,
        lambda texts: search(texts, "NP", "en"),
    ):
        with pytest.warns(DtkWarning, match="^1 long sentence had to be read in pieces"):
            door([whole, long])
    command = (
        "parse",
        table({"text": long}, {"text": long}),
        "--model",
        "en",
        "--out",
        tmp_path / "out",
        *HERE,
    )
    finding = "2 long sentences had to be read in pieces"
    assert f"Warning: {finding}" in cli(*command).err
    assert manifest(tmp_path / "out")["cautions"] == [finding]
    assert f"Take care: {finding}." in cli(*command, "--resume").out


def test_a_vocabulary_that_is_cut_says_so(cli, table, tmp_path):
    whole = FragmentVectorizer().fit(TREES)
    with warnings.catch_warnings(action="error", category=DtkWarning):
        assert FragmentVectorizer(max_features=len(whole.get_feature_names_out())).fit(TREES).cautions_ == []
    finding = "the vocabulary is cut to the 5 commonest fragments"
    with pytest.warns(DtkWarning, match=f"{finding}; to keep more, raise max_features"):
        assert FragmentVectorizer(max_features=5).fit(TREES).cautions_ == [finding]
    file = table(*({"tree": tree} for tree in TREES))
    output = cli("count", file, "--max-features", 5, "--out", tmp_path / "out", *HERE)
    assert "raise --max-features" in output.err and f"Take care: {finding}." in output.out
    assert manifest(tmp_path / "out")["cautions"] == [finding]


def test_a_limit_that_leaves_no_fragment_is_corrected_with_no_second_parse(cli, table, tmp_path):
    job = "count", table(*({"tree": tree} for tree in TREES)), "--out", tmp_path / "out", *HERE
    assert "lower --min-df" in cli(*job, "--min-df", 3, code=1).err
    assert "2 rows from the earlier run" in cli(*job, "--min-df", 2).out
    assert manifest(tmp_path / "out")["width"] == len(
        FragmentVectorizer(min_df=2).fit(TREES).get_feature_names_out()
    )
    assert "the last pass changed" in cli(*job, "--min-df", 1, "--resume", code=1).err


def test_a_choice_that_is_approximate_says_so(monkeypatch):
    monkeypatch.setattr(vocabulary, "_FEWEST_CANDIDATES", 1)
    monkeypatch.setattr(vocabulary, "_SMALLEST_MERGE", 1)
    with pytest.warns(DtkWarning):
        assert "approximate" in FragmentVectorizer(max_features=5).fit(TREES).cautions_[1]


def test_components_are_derived_once_and_only_for_a_job_that_can_run(cli, table, tmp_path, monkeypatch):
    derived, derive = [], atlas.exact_directions
    monkeypatch.setattr(atlas, "exact_directions", lambda rows: derived.append(1) or derive(rows))
    monkeypatch.setattr(atlas, "cache_folders", lambda: [tmp_path / "cache"])
    monkeypatch.setattr(atlas, "_TREES_FOR_COMPONENTS", 64)
    job = "apply", table({"text": "It rained."}), "--dim", 64, *HERE
    cli(*job, "--out", tmp_path / "full")
    assert "already holds vectors" in cli(*job, "--components", 4, "--out", tmp_path / "full", code=1).err
    assert "from 1 to 64" in cli(*job, "--components", 65, "--out", tmp_path / "a", code=1).err
    assert not derived
    for out in "ab":
        cli(*job, "--components", 4, "--out", tmp_path / out)
    assert len(derived) == 1 and pq.read_table(tmp_path / "a") == pq.read_table(tmp_path / "b")
    [file] = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:-4] + bytes(4))
    cli(*job, "--components", 4, "--out", tmp_path / "damaged")
    cli(*job, "--components", 4, "--seed", 1, "--out", tmp_path / "other")
    assert len(derived) == 3


@pytest.mark.parametrize("estimator", [DRP(), FragmentVectorizer()], ids=["DRP", "FragmentVectorizer"])
def test_an_unfitted_estimator_raises_scikit_learns_error(estimator):
    for use in lambda: estimator.transform(TREES), estimator.get_feature_names_out:
        with pytest.raises(NotFittedError, match="not fitted") as raised:
            use()
        copy = pickle.loads(pickle.dumps(raised.value))
        assert (
            isinstance(copy, NotFittedError) and isinstance(copy, DtkError) and str(copy) == str(raised.value)
        )


@pytest.mark.filterwarnings("ignore:.*unlike the model's")
def test_a_pickled_vectorizer_needs_neither_its_model_nor_its_vocabulary_on_disk(cli, table, tmp_path):
    model, counts = shutil.copytree(NEURAL, tmp_path / "model"), tmp_path / "counts"
    cli("count", table({"text": "The rain fell."}), "--model", model, "--out", counts, *HERE)
    vectorizer = FragmentVectorizer(model, vocabulary=counts)
    expected, pickled = vectorizer.transform(["The rain fell."]), pickle.dumps(vectorizer)
    shutil.rmtree(model), shutil.rmtree(counts)
    assert expected.nnz and (pickle.loads(pickled).transform(["The rain fell."]) != expected).nnz == 0


@pytest.mark.parametrize(("command", "rows"), [("count", 3), ("parse", 2)])
def test_other_tools_read_the_parts_of_a_folder_that_has_side_tables(cli, table, tmp_path, command, rows):
    cli(
        command,
        table({"text": "It rained."}, {"text": ""}, {"text": "We left."}),
        "--out",
        tmp_path / "out",
        *HERE,
    )
    assert list((tmp_path / "out").glob("_*.parquet"))
    pattern = f"{tmp_path}/out/part-*.parquet"
    assert len(pl.read_parquet(pattern)) == len(duckdb.sql(f"SELECT * FROM '{pattern}'")) == rows
