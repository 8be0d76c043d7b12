import json

import pytest

from dtkspark import read_trees
from dtkspark.reports.page import Page


@pytest.fixture(scope="session")
def splits(demo_data):
    """The bundled trees, as bracket strings."""
    return {
        split: [str(tree) for tree in read_trees(demo_data / f"{split}.trees")]
        for split in ("train", "dev", "test")
    }


@pytest.fixture
def tiny(splits, tmp_path):
    """A folder with train, dev and test files of a few trees."""
    for split, step in (("train", 12), ("dev", 5), ("test", 6)):
        (tmp_path / split).write_text("\n".join(splits[split][::step]) + "\n")
    return tmp_path


@pytest.fixture
def with_plots():
    """Makes ``reproduce`` render the plots of its report."""


@pytest.fixture
def reproduce(cli, tiny, request, monkeypatch):
    """Run a small grid on ``tiny``. Gives the figures, or the message of a run that is meant to fail."""
    if "with_plots" not in request.fixturenames:  # rendering them takes longer than the run
        monkeypatch.setattr(Page, "figure", lambda *_: None)

    def run(*flags, out="out", code=0, grid=("--dim", 64, "--decay", 0.2, "--no-lexical", "--max-ngram", 2)):
        inputs = tiny / "train", "--dev", tiny / "dev", "--test", tiny / "test"
        output = cli("reproduce", *inputs, "--out", tiny / out, *grid, *flags, code=code)
        return output.err if code else json.loads((tiny / out / "metrics.json").read_text())

    return run
