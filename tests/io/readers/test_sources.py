import pickle

import pytest

from dtkspark.errors import DtkError, DtkWarning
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
    assert names(folder, "sub/a [1].txt", "README.md") == ["sub/a [1].txt", "README.md"]


@pytest.mark.parametrize(
    ("name", "message"), [("nope", "no such file"), ("*.mrg", "no file matches"), ("empty.txt", "no records")]
)
def test_nothing_to_read(folder, name, message):
    with pytest.raises(DtkError, match=message):
        names(folder, name)


@pytest.mark.parametrize("name", ["deep", "deep/*.txt"])
def test_unfinished_output_is_skipped_in_a_folder_and_refused_by_name(folder, name):
    (folder / "sub/deep/_staging").mkdir()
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


@pytest.mark.parametrize("flags", [{"format": "xml"}, {"encoding": "hex"}, {"column": ("a", "b", "c")}])
def test_bad_options(flags):
    with pytest.raises(DtkError, match=f"--{next(iter(flags))}"):
        ReadOptions(**flags)
