# ruff: noqa: E402
import gc
import os
import sys
from pathlib import Path

# Before NumPy loads. The tests' matrices are small, and spare threads would spin on the other worker's core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Many images turn this off, and then every process that a test starts compiles the package's source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

import pytest
from hypothesis import settings

import dtkspark
from dtkspark.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# These start Spark, use PyTorch or run whole experiments.
SLOW = (
    "tests/algebra/test_devices",
    "tests/drp/neural/test_neural.py",
    "tests/drp/neural/test_engine",
    "tests/research/reproduction",
    "tests/spark",
    "tests/test_notebooks",
)
# In parallel, the longest folders start first, so that the short ones can even out the end.
LONGEST = ("deployed", "spark", "encoders", "ml", "tests", "neural", "reproduction", "readers")


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would start with the folders that have the most tests


def pytest_ignore_collect(collection_path, config):
    """``make quick`` need not import PyTorch, Spark and the rest only to leave their tests out."""
    if config.option.markexpr == "not slow" and collection_path.is_relative_to(config.rootpath):
        return collection_path.relative_to(config.rootpath).as_posix().startswith(SLOW) or None
    return None


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through all that the tests have imported


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Marks the slow tests. In parallel, a folder stays in one process, so that its servers start once."""
    for item in items:
        if {"spark", "shared"} & set(item.fixturenames) or item.nodeid.startswith(SLOW):
            item.add_marker(pytest.mark.slow)
        if config.pluginmanager.hasplugin("xdist"):
            item.add_marker(pytest.mark.xdist_group(item.path.parent.name))
    if hasattr(config, "workerinput"):
        places = {folder: place for place, folder in enumerate(LONGEST)}
        items.sort(key=lambda item: places.get(item.path.parent.name, len(places)))


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and parallel processes must agree on each test's name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and input cases beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real corpora in ../shared")
    return folder


@pytest.fixture(scope="session")
def demo_data():
    """The folder of the bundled train.trees, dev.trees and test.trees."""
    return Path(dtkspark.__file__).parent / "data"


@pytest.fixture(scope="session")
def small_model(demo_data, tmp_path_factory):
    """The folder of a linear model with 512 dimensions."""
    folder = tmp_path_factory.mktemp("small") / "model"
    train, dev = (dtkspark.read_trees(demo_data / f"{split}.trees") for split in ("train", "dev"))
    dtkspark.DRP(dim=512).fit(train, dev=dev).save(folder)
    return folder


@pytest.fixture(scope="session")
def spark():
    from dtkspark.spark.session import SparkOptions, spark_session

    with spark_session(SparkOptions("local[2]")) as session:
        yield session


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Ask for `spark` too, and it uses that session."""

    def run(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        output = capsys.readouterr()
        assert stopped.value.code == code, output.err
        assert "Traceback" not in output.err
        return output

    return run
