import json
from collections import Counter

from dtkspark.errors import DtkError
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records, read_sentences, read_trees


def outcome(path, case, format):
    encoding = case["flags"][1] if case["flags"] else None
    try:
        if case["format"] == "trees":
            return [str(tree) for tree in read_trees(path, format=format, encoding=encoding)]
        return [list(map(list, pairs)) for pairs in read_sentences(path, format=format, encoding=encoding)]
    except DtkError as error:
        expected = case["expect"]["error"] if isinstance(case["expect"], dict) else "no error"
        named = expected.lower() in str(error).lower() and path.name in str(error)
        return {"error": expected if named else str(error)}


def test_every_input_form_gives_its_result_with_and_without_a_format(shared, tmp_path):
    for case in json.loads((shared / "cases/input_forms.json").read_text()):
        path = tmp_path / case["name"]
        path.write_bytes(case["text"].encode(case["encoding"]))
        for format in (case["format"], "auto"):
            assert outcome(path, case, format) == case["expect"], (case["name"], format)


def test_all_craft_trees_are_read(shared):
    records = read_records(shared / "data/craft", ReadOptions())
    counts = Counter(source.name.split("/")[-2] for source, _ in records)
    assert counts == {"train": 18_951, "dev": 2_780, "test": 9_099}


def test_trec_trees_keep_their_labels(shared):
    options = ReadOptions(column=("tree",), keep=("label",), raw_labels=True)
    records = [record for _, record in read_records(shared / "data/trec/t*.tsv", options)]
    assert len(records) == 5_952
    assert {record.kept for record in records} == {
        ("ABBR",),
        ("DESC",),
        ("ENTY",),
        ("HUM",),
        ("LOC",),
        ("NUM",),
    }
