"""The route through libhdfs, which no registry offers, on a stand-in. tests/cluster has a real HDFS."""

import pytest
from pyarrow import fs as arrow_fs

from dtkspark import DtkError
from dtkspark.io.stores import hdfs


@pytest.fixture
def root(monkeypatch, tmp_path):
    monkeypatch.setenv("ARROW_LIBHDFS_DIR", str(tmp_path))
    return hdfs.root.__wrapped__


def test_a_uri_without_a_host_means_the_default_file_system(root, monkeypatch):
    monkeypatch.setattr(arrow_fs, "HadoopFileSystem", lambda *address: address)
    assert root("hdfs", "").fs == ("default", 0)


def test_a_dead_name_node_is_not_a_missing_file(root, monkeypatch):
    class Dead:
        def get_file_info(self, path):
            return arrow_fs.FileInfo(path, arrow_fs.FileType.NotFound)

    monkeypatch.setattr(arrow_fs, "HadoopFileSystem", lambda *_: Dead())
    with pytest.raises(OSError, match="HDFS does not answer"):
        (root("hdfs", "") / "corpus").entries()


def test_with_no_client_the_extra_is_named(root, monkeypatch):
    def missing(*_):
        raise OSError("Unable to load libhdfs")

    monkeypatch.setattr(arrow_fs, "HadoopFileSystem", missing)
    with pytest.raises(DtkError, match=r'pip install "\.\[hdfs\]"'):
        root("hdfs", "")
