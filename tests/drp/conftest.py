import pytest

from dtkspark import read_trees


@pytest.fixture(scope="session")
def train(demo_data):
    return read_trees(demo_data / "train.trees")


@pytest.fixture(scope="session")
def dev(demo_data):
    return read_trees(demo_data / "dev.trees")


@pytest.fixture(scope="session")
def unseen(demo_data):
    return read_trees(demo_data / "test.trees")
