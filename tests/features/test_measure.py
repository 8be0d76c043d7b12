"""The doors of ``measure``. tests/measures has the tests of what each measure is."""

import csv
import json
from pathlib import Path

import nltk
import openpyxl
import pyarrow.parquet as pq
import pytest

from dtkspark import DtkError, measure
from dtkspark.features.measuring import Measurer
from dtkspark.pipeline import task
from dtkspark.tregex import matcher

DEPENDENCIES = Path(__file__).parents[1] / "fixtures" / "v2" / "dependencies"
HERE = "--model", "en", "--no-spark", "--quiet"
TEXTS = [
    "It rained. We said that the bridge was built by the council.",
    "",
    "Nobody left.",
    "We go. You stay.",
]
RISKY = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "#N/A", "-1.5", "a\x07b"]


def save(file, rows):
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return file


def test_a_row_for_each_document():
    given = ["(S (NP (PRP It)) (VP (VBD rained)))", ["We go.", "You stay."], None]
    table = measure([*TEXTS, *given], ["l2sca"], "en", patterns={"passive": "VP < (VP < VBN)"})
    assert table.column_names[:3] == ["W", "S", "VP"] and len(table.column_names) == 24
    assert table.select(["W", "C", "MLS", "passive"]).to_pydict() == {
        "W": [12, 0, 2, 4, 2, 4, 0],
        "C": [3, 0, 1, 2, 1, 2, 0],
        "MLS": [6, None, 2, 2, 2, 2, None],
        "passive": [1, 0, 0, 0, 0, 0, 0],
    }
    assert measure([], "l2sca").column_names == table.column_names[:-1]


def test_a_treebanks_function_tags_and_traces_change_no_count():
    plain = "(S (NP (JJ Old) (NNS mills)) (VP (VBD closed)))"
    marked = "( (S-TPC (NP-SBJ-1 (JJ Old) (NNS mills)) (VP (VBD closed) (NP (-NONE- *-1)))))"
    documents, own = (
        [plain, marked, nltk.Tree.fromstring(marked), [nltk.Tree.fromstring(marked)]],
        {"a": "/SBJ/"},
    )
    rows = measure(documents, "l2sca,depth", "en", patterns=own).to_pylist()
    assert rows == rows[:1] * 4 and rows[0]["CN"] == 1
    assert measure(documents, model="en", patterns=own, raw_labels=True)["a"].to_pylist() == [0, 1, 1, 1]


@pytest.mark.filterwarnings("ignore:.*unlike the model's")
def test_prose_tells_sentences_from_rubbish():
    rubbish = "xq7 zzv_9 0x3f {} qwrtp 77 ;; kjhg"
    documents = ["The river rose in May.", [rubbish], ["It rained.", rubbish], "(NP (NN rain))"]
    good, bad, half, given = measure(documents, "prose", "en").to_pylist()
    assert (good["unfamiliar_share"], bad["unfamiliar_share"], good["clause_share"]) == (0, 1, 1)
    assert half["unfamiliar_share"] == pytest.approx(27 / (27 + 9))
    assert 0 <= bad["confidence"] < 0.9 < good["confidence"] <= 1
    assert given == {"unfamiliar_share": None, "clause_share": 0, "confidence": None}


def test_the_command_agrees_with_python_and_adds_groups_up(cli, tmp_path):
    file = save(tmp_path / "in.jsonl", [{"text": text, "w": i % 2} for i, text in enumerate(TEXTS)])
    (tmp_path / "own.tregex").write_text("pronouns = PRP\n")
    flags = "--set", "l2sca,biber", "--set", "prose", "--patterns", tmp_path / "own.tregex", "--partitions", 3
    for grouping, documents in ([], TEXTS), (["--group-by", "w"], [" ".join(TEXTS[i::2]) for i in (0, 1)]):
        cli("measure", file, *flags, *grouping, "--out", tmp_path / "out", "--overwrite", *HERE)
        expected = measure(documents, "l2sca,biber,prose", "en", patterns={"pronouns": "PRP"})
        assert (
            pq.read_table(tmp_path / "out").select(expected.column_names).to_pylist() == expected.to_pylist()
        )
    assert "input_w" in pq.read_table(tmp_path / "out").column_names  # Spark would confuse it with W


def test_text_stays_text(cli, tmp_path):
    rows = [{"text": "It rained.", "note": note, "id": 10**17 + 1} for note in RISKY]
    command = (
        "measure",
        save(tmp_path / "in.jsonl", rows),
        "--set",
        "l2sca",
        "--keep",
        "note,id",
        *HERE,
        "--out",
    )
    cli(*command, tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        read = list(csv.DictReader(file))
    assert [row["note"] for row in read] == [f"'{note}" for note in RISKY[:4]] + RISKY[4:]
    assert (read[0]["W"], read[0]["MLS"]) == ("2", "2.0")
    cli(*command, tmp_path / "out.xlsx")
    columns = {
        cells[0].value: cells[1:] for cells in openpyxl.load_workbook(tmp_path / "out.xlsx").active.columns
    }
    assert [(cell.value, cell.data_type) for cell in columns["note"]] == [
        (note.replace("\x07", "\ufffd"), "s") for note in RISKY
    ]
    assert (columns["W"][0].value, columns["id"][0].value) == (2, str(10**17 + 1))


def test_resume_measures_only_what_is_left_and_notices_other_patterns(cli, tmp_path, monkeypatch):
    file, write, done = save(tmp_path / "in.jsonl", [{"text": TEXTS[2]}] * 6), task.TaskSetup.write, []
    (patterns := tmp_path / "own.tregex").write_text("verbs = VBD\n")

    def fail_once(setup, one):
        done.append(one[0])
        if len(done) == 2:
            raise OSError(28, "No space left on device")
        write(setup, one)

    monkeypatch.setattr(task.TaskSetup, "write", fail_once)
    command = "measure", file, "--patterns", patterns, "--out", tmp_path / "out.csv", "--partitions", 3, *HERE
    cli(*command, code=1)
    assert not (tmp_path / "out.csv").exists()
    patterns.write_text("verbs = VBZ\n")
    assert "settings changed" in cli(*command, "--resume", code=1).err
    patterns.write_text("verbs = VBD\n")
    cli(*command, "--resume")
    assert done == [0, 1, 1, 2]
    assert [line[-2:] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]] == [",1"] * 6


def test_what_cannot_work_is_refused_before_the_work(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Measurer, "totals", None)
    file, tree = save(tmp_path / "in.jsonl", [{"text": TEXTS[0]}]), "(root (nsubj (PRON It)) (VERB fell))"
    (tmp_path / "in.mrg").write_text(tree)
    (tmp_path / "own.tregex").write_text("Text = NP\n")
    for flags, message in (
        ([file, "--set", "biber", "--model", DEPENDENCIES], "dependency trees"),
        ([tmp_path / "in.mrg", "--set", "l2sca"], "dependency trees"),
        ([file, "--set", "l2sac"], "one of l2sca"),
        ([file, "--patterns", tmp_path / "own.tregex"], "rename the pattern"),
    ):
        assert message in cli("measure", *flags, "--no-spark", "--out", tmp_path / "out", code=1).err
    assert not (tmp_path / "out").exists()
    with pytest.raises(DtkError, match="dependency trees"):
        measure(TEXTS, "l2sca", DEPENDENCIES)


def test_a_pattern_that_runs_away_names_its_line(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(matcher, "MAX_STEPS", 1000)
    (tmp_path / "in.mrg").write_text("(NP (NN a))\n(NP" + " (NN a)" * 2000 + ")\n")
    (tmp_path / "own.tregex").write_text("far = NN=a $++ (NN $-- =a !< a)\n")
    command = "measure", tmp_path / "in.mrg", "--patterns", tmp_path / "own.tregex", "--out", tmp_path / "out"
    assert "in.mrg, line 2: the pattern" in cli(*command, *HERE, code=1).err


def test_the_commands_of_a_menu_are_no_clauses():
    pages = ["Share this\n\nLog in\n\nSign up\n\nRead more", "Close the door. Do not run!"]
    assert measure(pages, "prose", "en")["clause_share"].to_pylist() == [0, 1]
