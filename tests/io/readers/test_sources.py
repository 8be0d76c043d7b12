import json
import os
import pickle
import shutil
from pathlib import Path

import pytest

from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.folders.commit import Plan, Staging
from dtkspark.io.location import locate
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.reader import read_sentences, read_trees
from dtkspark.io.readers.sources import find_sources


@pytest.fixture
def folder(tmp_path):
    data = ["part-10.txt", "part-2.txt", "sub/a [1].txt", "sub/deep/b.txt"]
    for name in [*data, "README.md", "LICENSE", ".hidden", "_SUCCESS", "_logs/c.txt", "part-2.crc"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("(S (VB Go))\n")
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    return tmp_path


def names(folder, *inputs):
    listing = find_sources([folder / name for name in inputs], ReadOptions())
    return [source.name.removeprefix(f"{folder}/") for source in listing.sources]


def test_a_folder_is_read_in_natural_order_and_says_what_it_skipped(folder):
    assert names(folder, "") == ["part-2.txt", "part-10.txt", "sub/a [1].txt", "sub/deep/b.txt"]
    assert len(find_sources([folder], ReadOptions()).skipped) == 7
    with pytest.warns(DtkWarning, match="README.md"):
        assert len(read_trees(folder)) == 4


def test_globs_and_files_named_twice(folder):
    assert names(folder, "part-10.txt", "part-*.txt") == ["part-10.txt", "part-2.txt"]
    assert names(folder, "**/b.txt") == ["sub/deep/b.txt"]
    assert names(folder, "sub/deep/**") == ["sub/deep/b.txt"]
    skipped = find_sources([folder / "**/b.txt"], ReadOptions()).skipped
    assert skipped == [(str(folder / "_logs"), "marker")]
    assert names(folder, "sub/a [1].txt", "README.md") == ["sub/a [1].txt", "README.md"]


@pytest.mark.parametrize(
    ("name", "message"), [("nope", "no such file"), ("*.mrg", "no file matches"), ("empty.txt", "no records")]
)
def test_nothing_to_read(folder, name, message):
    with pytest.raises(DtkError, match=message):
        names(folder, name)


@pytest.mark.parametrize("name", ["deep", "deep/*.txt"])
def test_unfinished_output_is_skipped_in_a_folder_and_refused_by_name(folder, name):
    Staging(locate(folder / "sub/deep")).begin(Plan({}, 1, False), resumed=False)
    assert (str(folder / "sub/deep"), "dtkspark's output") in find_sources([folder], ReadOptions()).skipped
    with pytest.raises(DtkError, match="incomplete"):
        names(folder / "sub", name)


def test_sources_can_be_shipped_and_compared(save, sample):
    path = save(sample[1])
    first, second = (find_sources([name], ReadOptions()).sources for name in (path, path.as_uri()))
    assert repr(pickle.loads(pickle.dumps(first))) == repr(second)


def test_public_readers(save):
    trees, tagged, text = save("(S (VB Go))"), save("Go/VB on/RP"), save("Go on.")
    assert read_sentences([trees, tagged, text]) == [[("Go", "VB")], [("Go", "VB"), ("on", "RP")], "Go on."]
    with pytest.raises(DtkError, match="not trees"):
        read_trees(tagged)
    with pytest.raises(DtkError, match=r"corpus, line 2: .*never closed"):
        read_trees(save("(S (VB Go))\n(S (VB Go)\n"))
    with pytest.raises(DtkError, match="no records"):
        read_trees(save("# only a comment\n"), format="trees")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("format", "xml"),
        ("format", None),
        ("read_as", "words"),
        ("encoding", "hex"),
        ("encoding", 1252),
        ("column", ("a", "b", "c")),
        ("delimiter", 9),
        ("header", True),
        ("raw_labels", "no"),
    ],
)
def test_a_bad_argument_is_named(save, name, value):
    with pytest.raises(DtkError, match=f"(?<!-){name}"):
        read_sentences(save("Go on."), **{name: value})


@pytest.mark.parametrize("reader", [read_sentences, read_trees])
@pytest.mark.parametrize("name", ["keep", "documents", "colum"])
def test_an_unknown_argument_is_refused(save, reader, name):
    with pytest.raises(TypeError, match=f"no argument '{name}'; choose from format, "):
        reader(save("id,text\n1,Go on.\n"), **{name: "id"})


def write(path, text="Go on.\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.filterwarnings("ignore:skipped")
def test_a_staging_folder_of_the_users_own_hides_no_data(tmp_path):
    write(tmp_path / "day/a.txt")
    write(tmp_path / "day/_staging/plan.json", '{"steps": []}')
    assert read_sentences(tmp_path) == read_sentences(tmp_path / "day") == ["Go on."]


@pytest.mark.parametrize("prefix", ["file:", "file://", "FILE:", "file://localhost"])
def test_file_uris_as_hadoop_and_spark_print_them(tmp_path, prefix):
    write(tmp_path / "at=12%3A30/a b.txt")
    for name in ("at=12%3A30/a b.txt", "at=12%253A30/a%20b.txt", "at=*/*.txt"):
        assert read_sentences(f"{prefix}{tmp_path}/{name}") == ["Go on."]


@pytest.mark.parametrize(("name", "message"), [("file://tmp/a", "file:///PATH"), ("s3:/b/a", "s3://BUCKET")])
def test_a_uri_that_lacks_a_slash_names_no_local_path(name, message):
    with pytest.raises(DtkError, match=message):
        locate(name)


def test_names_that_are_not_utf8_are_read_under_a_uri(tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    try:
        file = write(tmp_path / odd / f"{odd} 100%.txt")
    except OSError:
        pytest.skip("this file system allows only UTF-8 names")
    for name in (tmp_path, file.parent, file, tmp_path / "**/*.txt", tmp_path / odd / f"{odd}*"):
        [source] = find_sources([name], ReadOptions()).sources
        assert source.name == file.as_uri()
        assert read_sentences(name) == read_sentences(source.name) == ["Go on."]
    with pytest.raises(DtkError, match="caf%E9/out: its name is not UTF-8"):
        locate(tmp_path / odd / "out").check_can_write()


@pytest.mark.parametrize(
    "log", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/hoodie.properties"]
)
@pytest.mark.parametrize(
    "named", ["", "table", "table/data", "table/data/lang=en", "table/data/*/*", "**/*.txt"]
)
def test_a_table_with_a_log_is_refused_however_its_files_are_named(tmp_path, log, named):
    write(tmp_path / "table/data/lang=en/part-0.txt")
    write(tmp_path / "table" / log, '{"add":{"path":"part-0.txt"}}')
    with pytest.raises(DtkError, match=r"table: a Delta, Iceberg or Hudi table .* plain Parquet"):
        read_sentences(tmp_path / named)


def test_folders_called_data_and_metadata_are_no_table(tmp_path):
    write(tmp_path / "data/a.txt"), write(tmp_path / "metadata/b.txt")
    assert read_sentences(tmp_path) == ["Go on."] * 2


def test_an_essay_is_not_taken_for_documentation(tmp_path):
    essays = [
        "License to Kill.txt",
        "Readme first.txt",
        "authors.txt",
        "changes.txt",
        "license.txt",
        "notice.txt",
    ]
    others = ["CHANGELOG.md", "LICENSE-MIT", "LICENSE.txt", "NOTICE", "readme.txt", "~$essay.docx"]
    for name in essays + others:
        write(tmp_path / name)
    assert names(tmp_path, "") == essays
    assert [Path(name).name for name, _ in find_sources([tmp_path], ReadOptions()).skipped] == others


@pytest.mark.slow
def test_the_manifest_says_what_was_skipped(cli, tmp_path):
    write(tmp_path / "in/changes.txt"), write(tmp_path / "in/README.md")
    cli("apply", tmp_path / "in", "--out", tmp_path / "out")
    manifest = json.loads((tmp_path / "out/_manifest.json").read_text())
    assert manifest["skipped"] == {str(tmp_path / "in/README.md"): "documentation"}
    assert manifest["counts"]["rows"] == 1


def test_a_vector_folder_is_input_only_when_whole(tmp_path):
    shutil.copytree(Path(__file__).parents[2] / "fixtures/v1/vectors", tmp_path / "vectors")
    assert len(names(tmp_path, "vectors")) == 1
    next((tmp_path / "vectors").glob("part-*")).rename(tmp_path / "vectors/other.parquet")
    with pytest.raises(DtkError, match="missing"):
        names(tmp_path, "vectors")
