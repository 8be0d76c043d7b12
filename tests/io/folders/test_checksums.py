"""One flipped bit is refused by the name of its file, whoever reads it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from dtkspark import DRP, DtkError, FragmentVectorizer, read_counts, read_trees, read_vectors
from dtkspark.io.folders.checksums import read_parquet, write_parquet
from dtkspark.io.location import locate

TREES = [f"(S (NP (NNS {noun})) (VP (VBP swim)))" for noun in ("Otters", "Gulls", "Seals")]
MODEL = Path(__file__).parents[2] / "fixtures" / "v2" / "linear"


@pytest.fixture
def corpus(tmp_path):
    rows = [{"tree": tree, "id": number} for number, tree in enumerate(TREES)]
    (path := tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def flipped(file, places):
    """Flips one bit at each place in turn, and puts it back."""
    whole = file.read_bytes()
    with file.open("r+b", buffering=0) as stream:
        for place, bit in places:
            for byte in whole[place] ^ 1 << bit, whole[place]:
                stream.seek(place)
                stream.write(bytes([byte]))
                if byte != whole[place]:
                    yield place


def place_of(file, value):
    assert value in file.read_bytes()
    return [(file.read_bytes().index(value), 0)]


def test_no_flipped_bit_in_a_part_changes_what_is_read(cli, corpus, tmp_path):
    cli("encode", corpus, "--dim", 4, "--keep", "id", "--out", tmp_path / "out")
    [part], (table, vectors) = (tmp_path / "out").glob("*.parquet"), read_vectors(tmp_path / "out")
    start = part.read_bytes().index(vectors.tobytes())
    values = range(start, start + vectors.nbytes)
    places = [(place, place % 8) for place in sorted({*values, *range(0, part.stat().st_size, 5)})]
    for place in flipped(part, places):
        try:
            found = read_vectors(tmp_path / "out")
        except DtkError as error:
            assert part.name in str(error)
        else:  # such as a page's statistics, which nothing reads
            assert place not in values and found[0] == table and np.array_equal(found[1], vectors)


@pytest.mark.parametrize("column", [["a", "bb", "ccc"], [[1], [], [2, 3]]])
def test_a_flipped_bit_in_a_pages_header_loses_no_value(tmp_path, column):
    table, file = pa.table({"column": column}), tmp_path / "file.parquet"
    write_parquet(locate(file), table, use_dictionary=False, write_statistics=False)
    for _ in flipped(file, [(place, bit) for place in range(4, 28) for bit in range(8)]):
        try:
            assert read_parquet(locate(file)) == table
        except DtkError as error:
            assert file.name in str(error)


def test_each_reader_of_vectors_refuses_a_damaged_part(cli, corpus, tmp_path):
    trees, sentences = tmp_path / "trees", tmp_path / "sentences"
    cli("encode", corpus, "--dim", 8, "--out", trees)
    cli("encode", corpus, "--dim", 8, "--encoder", "sentence", "--out", sentences)
    [part] = trees.glob("*.parquet")
    for _ in flipped(part, place_of(part, b"Gulls")):
        for command in (
            ["neighbors", trees, "--row", 0],
            ["explain", "--vectors", trees, "--treebank", corpus],
            ["cluster", trees, "--k", 2, "--no-spark", "--out", tmp_path / "groups"],
            ["fit", "--sentences", sentences, "--trees", trees, "--no-spark", "--out", tmp_path / "model"],
            ["preview", trees, "--column", "text"],
        ):
            assert part.name in cli(*command, code=1).err


def test_counts_and_their_vocabulary_are_refused_when_damaged(cli, corpus, tmp_path):
    cli("count", corpus, "--no-spark", "--out", tmp_path / "out")
    [part], vocabulary = (tmp_path / "out").glob("part-*"), tmp_path / "out" / "_vocabulary.parquet"
    for _ in flipped(part, place_of(part, b"Gulls")):
        with pytest.raises(DtkError, match=part.name):
            read_counts(tmp_path / "out")
    for _ in flipped(vocabulary, place_of(vocabulary, b"(NP") + place_of(vocabulary, b"fragment")):
        with pytest.raises(DtkError, match=vocabulary.name):
            FragmentVectorizer(vocabulary=tmp_path / "out").transform(TREES)


def test_a_tree_folder_is_refused_when_damaged(cli, corpus, tmp_path):
    cli("parse", corpus, "--no-spark", "--out", tmp_path / "out")
    [part] = (tmp_path / "out").glob("part-*")
    for _ in flipped(part, place_of(part, b"Gulls") + place_of(part, b"(NP") + place_of(part, b"ends")):
        with pytest.raises(DtkError, match=part.name):
            read_trees(tmp_path / "out")


def test_a_flipped_bit_in_any_array_of_a_model_is_refused(tmp_path):
    model = shutil.copytree(MODEL, tmp_path / "model")
    for array in model.glob("*.npy"):
        for _ in flipped(array, [(place, 3) for place in (0, 20, 130, array.stat().st_size - 1)]):
            with pytest.raises(DtkError, match=array.name):
                DRP.load(model)
