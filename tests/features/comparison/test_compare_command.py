import json
import random

import pyarrow.parquet as pq
import pytest

import dtkspark
from dtkspark import read_counts, read_trees
from dtkspark.features.comparison.step import Comparer
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import SplitReader
from dtkspark.io.readers.records import Record
from dtkspark.io.readers.sources import find_sources
from dtkspark.io.readers.splits import plan_tasks

HERE = "--no-spark", "--quiet", "--overwrite"
WRITERS = "student", "model \x1b[2J", "other"


@pytest.fixture(scope="module")
def texts(demo_data):
    return [" ".join(tree.leaves()) for tree in read_trees(demo_data / "train.trees")]


@pytest.fixture
def essays(texts, tmp_path):
    rows = [
        {
            "text": " ".join(texts[2 * i : 2 * i + 2]),
            "writer": WRITERS[i % 3],
            "topic": i // 3,
            "n": i,
            "one": 1,
        }
        for i in range(75)
    ]
    for row in rows[1::3]:
        row["text"] += " Oh, what a pity!"
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path / "in.jsonl", rows


def table_in(folder):
    return pq.read_table(folder / "comparison.parquet")


def documents_in(folder):
    return [each["documents"] for each in json.loads((folder / "_manifest.json").read_text())["corpora"]]


def test_the_command_on_text_and_on_a_tree_folder_agrees_with_python(cli, essays, tmp_path):
    (file, rows), out, patterns = essays, tmp_path / "out", tmp_path / "own.tregex"
    patterns.write_text("wow = UH\n")
    flags = "--by", "writer", "--reference", "student", "--pair-by", "topic", "--set", "l2sca,prose"
    flags += "--patterns", patterns, "--look-up", "SBAR", "--out", out, *HERE
    groups = {name: [row["text"] for row in rows if row["writer"] == name] for name in sorted(WRITERS)}
    settings = {"pair_by": range(25), "measures": "l2sca,prose", "patterns": patterns, "look_up": "SBAR"}
    expected = dtkspark.compare(groups, reference="student", **settings)
    said = cli("compare", file, *flags, "--partitions", 3)
    assert table_in(out) == expected
    assert "wow" in said.out and "\x1b" not in said.out + said.err
    assert pq.read_table(out / "unfolded.parquet") == dtkspark.compare(groups, fold=False, **settings)
    assert all((out / name).stat().st_size for name in ("report.html", "comparison.csv", "comparison.svg"))
    cli("parse", file, "--keep", "writer,topic", "--out", tmp_path / "trees", *HERE)
    cli("compare", tmp_path / "trees", *flags)
    assert table_in(out) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "author"], "author"),
        (["--by", "one"], "2 to 1,000 values, but 'one' has '1'"),
        (["--by", "n"], "too few documents to compare: 74 has 1 document"),
        (["--by", "writer", "--reference", "teacher"], r"which are 'model \x1b[2J', 'other', 'student'"),
        (["--by", "writer", "--pair-by", "n"], "too few pairs"),
        (["--by", "writer", "--group-by", "one"], "too few documents"),
        (["--by", "writer", "--look-up", "(VP VBM)"], "no label 'VBM'"),
        (["--by", "writer", "--set", "bibre"], "l2sca"),
    ],
)
def test_wrong_flags_are_refused_before_any_parsing(cli, essays, tmp_path, monkeypatch, flags, message):
    monkeypatch.setattr(Comparer, "totals", lambda *_: pytest.fail("it parsed"))
    error = cli("compare", essays[0], *flags, "--out", tmp_path / "out", *HERE, code=1).err
    assert message in error and "\x1b" not in error and not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore:.*only 5 documents")
def test_group_by_joins_rows_within_each_group_and_rows_with_no_group_are_left_out(cli, texts, tmp_path):
    sides = ["a", " b "] * 20 + ["", "a"]
    lines = [
        f'"{text.replace(chr(34), "")}",{side},{i // 2 % 5}'
        for i, (text, side) in enumerate(zip(texts, sides, strict=False))
    ]
    (tmp_path / "in.csv").write_text("\n".join(["text,side,author", *lines]))
    flags = "--by", "side", "--group-by", "author", "--reference", "b", "--out", tmp_path / "out", *HERE
    assert "not given for 1 document" in cli("compare", tmp_path / "in.csv", *flags).err
    assert documents_in(tmp_path / "out") == [5, 5]


def test_files_are_documents_beside_a_tables_rows_and_a_users_page_is_left_alone(
    cli, essays, texts, tmp_path
):
    for number in range(12):
        (folder := tmp_path / "ab"[number % 2]).mkdir(exist_ok=True)
        (folder / f"{number // 2}.txt").write_text(f"{texts[number]}\n\nIt rained.\n")
    folders, out = (tmp_path / "a", tmp_path / "b"), tmp_path / "out"
    assert "a has only 6 documents" in cli("compare", *folders, essays[0], *HERE, "--out", out).err
    assert documents_in(out) == [6, 6, 75]
    assert "a has only 6 pairs" in cli("compare", *folders, "--pair-files", *HERE, "--out", out).err
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "report.html").write_text("mine")
    assert "will not touch" in cli("compare", *folders, *HERE, "--out", tmp_path / "mine", code=1).err


def test_two_files_of_trees_get_no_q_unless_each_tree_is_said_to_stand_alone(cli, demo_data, tmp_path):
    command = "compare", demo_data / "dev.trees", demo_data / "test.trees", "--out", tmp_path, *HERE
    said, table = cli(*command), table_in(tmp_path)
    assert "does not mark documents" in said.err and "Tested nothing" in said.out
    assert table["q"].null_count == len(table) > 0
    assert "no q or interval for dev" in (tmp_path / "report.html").read_text()
    cli(*command, "--pool", "document")
    assert table_in(tmp_path)["q"].null_count == 0


def conllu(documents):
    lines = []
    for number, words in enumerate(documents):
        lines += [f"# newdoc id = {number}", *[""] * (number % 3 == 2)]
        for word in words:
            lines += [
                f"1\t{word}\t_\tPRON\t_\t_\t2\tnsubj\t_\t_",
                "2\tleft\t_\tVERB\t_\t_\t0\troot\t_\t_",
                "",
            ]
    return "\n".join(lines) + "\n"


def test_newdoc_marks_the_documents_in_files_and_in_tree_folders(cli, tmp_path):
    # Two writers of the first file always say "I", which would be a finding among sentences.
    (tmp_path / "a.conllu").write_text(conllu([["I"] * 30] * 2 + [["we"] * 30] * 20))
    (tmp_path / "b.conllu").write_text(conllu([["we"] * 30] * 21))
    for name in "ab":
        cli("parse", tmp_path / f"{name}.conllu", "--out", tmp_path / name, *HERE)
    for ending in ".conllu", "":
        inputs = tmp_path / f"a{ending}", tmp_path / f"b{ending}"
        cli("compare", *inputs, "--look-up", "(PRON i)", "--out", tmp_path / "out", *HERE)
        assert documents_in(tmp_path / "out") == [22, 21]
        assert min(table_in(tmp_path / "out")["q"].to_pylist()) > 0.05
    cli("count", tmp_path / "a.conllu", "--out", tmp_path / "counts", *HERE)
    assert read_counts(tmp_path / "counts")[0]["sentences"].to_pylist() == [30] * 22


def test_files_that_are_each_one_newdoc_get_rates_but_no_q(cli, tmp_path):
    for name, word in ("a", "I"), ("b", "we"):
        (tmp_path / f"{name}.conllu").write_text(conllu([[word] * 30]))
    said = cli("compare", tmp_path / "a.conllu", tmp_path / "b.conllu", "--out", tmp_path / "out", *HERE)
    table = table_in(tmp_path / "out")
    assert "it has only 1 document" in said.err and table["q"].null_count == len(table)
    assert max(table["rate_a"].to_pylist()) >= 500


@pytest.mark.parametrize("task_bytes", [7, 50, 333, 10**6])
def test_documents_do_not_depend_on_how_the_file_is_cut(tmp_path, task_bytes):
    choose, options = random.Random(0), ReadOptions(documents=True, prefers_trees=True)
    documents = [[f"w{number}"] * choose.randint(1, 6) for number in range(12)]
    (tmp_path / "in.conllu").write_text("\n\n" + conllu(documents).replace("w5\t_\tPRON", "w5\t_\t_", 1))
    documents[5].pop()
    splits = [
        each for task in plan_tasks(find_sources([tmp_path], options).sources, task_bytes) for each in task
    ]
    items = [(reader, item) for reader in (SplitReader(each, options) for each in splits) for item in reader]
    read = [[tree.leaves()[0] for tree in item.value] for _, item in items if isinstance(item, Record)]
    assert read == list(filter(None, documents))
    [(reader, reject)] = [each for each in items if not isinstance(each[1], Record)]
    line = int(reader.where(reject.line).rpartition(" ")[2])
    assert "w5\t_\t_" in (tmp_path / "in.conllu").read_text().splitlines()[line - 1]


@pytest.mark.parametrize(
    ("values", "given", "expected"),
    [([True, False], "false", "False"), ([2020.0, 2020.5], "2020", "2020"), ([1.0, 1.5], "1.0", "1")],
)
def test_the_reference_is_found_as_the_file_spells_it(cli, texts, tmp_path, values, given, expected):
    rows = [{"text": text, "side": values[number % 2]} for number, text in enumerate(texts[:12])]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    flags = "--by", "side", "--reference", given, "--no-fragments", "--look-up", "NP"
    cli("compare", tmp_path / "in.jsonl", *flags, "--out", tmp_path / "out", *HERE)
    assert json.loads((tmp_path / "out" / "_manifest.json").read_text())["settings"]["reference"] == expected


def test_inputs_are_groups_that_share_no_file_and_the_reference_may_be_a_path(cli, demo_data, tmp_path):
    dev, test = demo_data / "dev.trees", demo_data / "test.trees"
    flags = "--no-fragments", "--look-up", "NP", "--out", tmp_path / "out", *HERE
    said = cli("compare", dev, test, "--reference", dev, *flags)
    assert table_in(tmp_path / "out")["group"].to_pylist() == ["test"]
    assert said.err.count("does not mark documents") == 1
    assert "is in two groups" in cli("compare", dev, demo_data / "*.trees", *flags, code=1).err
    (tmp_path / "empty.txt").touch()
    assert "no records in" in cli("compare", dev, test, tmp_path / "empty.txt", *flags, code=1).err
