"""What needs no name node. tests/cluster has a real HDFS."""

import pytest

from dtkspark import DtkError
from dtkspark.io.stores import hdfs


def test_with_no_client_the_extra_is_named(monkeypatch):
    monkeypatch.setattr(hdfs, "find_spec", lambda name: None)
    with pytest.raises(DtkError, match=r'pip install "\.\[hdfs\]"'):
        hdfs.root.__wrapped__("hdfs", "")
