from pathlib import Path

import pytest

from dtkspark import DtkError, DtkWarning, read_trees
from dtkspark.cli.treebank_folder import to_fit, to_score

RELEASE = ["pt-ud-train.conllu", "pt-ud-dev.conllu", "pt-ud-test.conllu", "pt-ud-train.txt", "stats.xml"]


@pytest.fixture
def folder(tmp_path):
    def with_files(names):
        for name in names:
            (tmp_path / name).write_text("")
        return str(tmp_path)

    return with_files


def names(files):
    return [Path(file).name for file in files]


@pytest.mark.parametrize(
    ("files", "training", "dev"),
    [
        (RELEASE, RELEASE[:1], RELEASE[1:2]),
        (["dev.conllu.gz", "test.conllu.gz", "CREDIT.txt"], ["dev.conllu.gz"], []),
        (["TRAIN.CONLLU", "Test.conllu", "._x.conllu"], ["TRAIN.CONLLU"], []),
        (["ru-train-b.conllu", "ru-train-a.conllu"], ["ru-train-a.conllu", "ru-train-b.conllu"], []),
    ],
)
def test_fit_takes_the_training_and_dev_files_and_never_test(folder, files, training, dev):
    assert list(map(names, to_fit([folder(files)], []))) == [training, dev]


def test_the_users_own_dev_wins(folder):
    training, dev = to_fit([folder(RELEASE)], ["mine"])
    assert (names(training), dev) == (RELEASE[:1], ["mine"])


@pytest.mark.parametrize("files", [["train.mrg", "test.mrg"], ["train.conllu", "latest.conllu"], []])
def test_any_other_folder_is_read_whole(folder, files):
    inputs = [folder(files), "missing/*.conllu"]
    assert (to_fit(inputs, []), to_score(inputs)) == ((inputs, []), inputs)


def test_a_test_split_alone_is_scored_but_not_fitted(folder):
    path = folder(["pud-ud-test.conllu", "README.md"])
    assert names(to_score([path])) == ["pud-ud-test.conllu"]
    with pytest.raises(DtkError, match="only a test split"):
        to_fit([path], [])


def test_a_clone_is_read_as_its_splits_alone(tmp_path):
    (tmp_path / "not-to-release").mkdir()
    for name in "pt-ud-dev.conllu", "pt-ud-test.conllu", "not-to-release/source.conllu":
        (tmp_path / name).write_text("1\tSim\t_\tINTJ\t_\t_\t0\troot\t_\t_\n")
    for name, text in ("stats.xml", "<?xml?>"), ("eval.log", "Fine"), ("pt-ud-dev.txt", "Sim"):
        (tmp_path / name).write_text(text)
    with pytest.warns(DtkWarning, match=r"eval.log \(no part of the treebank\)"):
        assert list(map(str, read_trees(tmp_path))) == ["(root (INTJ Sim))"] * 2
