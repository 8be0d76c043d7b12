from collections import Counter

from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_records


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
