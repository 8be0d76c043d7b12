"""A cluster's own Spark, in SPARK_HOME, beside pip's."""

import os
import subprocess
import sys
import zipfile

import pyspark
import pytest

from dtkspark.errors import DtkError
from dtkspark.spark.release import follow_spark_home


def spark_home(folder, version):
    for name in ("jars", "python/lib"):
        (folder / name).mkdir(parents=True)
    (folder / "jars" / f"spark-core_2.12-{version}.jar").touch()
    with zipfile.ZipFile(folder / "python/lib/pyspark.zip", "w") as archive:
        archive.writestr("pyspark/__init__.py", f"__version__ = {version!r}")
    return str(folder)


def test_another_release_brings_its_own_pyspark(tmp_path):
    code = "from dtkspark.spark.release import spark_release; print(spark_release())"
    variables = os.environ | {"SPARK_HOME": spark_home(tmp_path, "4.99.1-amzn-0")}
    assert subprocess.check_output([sys.executable, "-c", code], env=variables, text=True) == "(4, 99)\n"


def test_the_same_release_changes_nothing_and_an_old_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "pyspark")
    monkeypatch.setattr(sys, "path", list(before := sys.path))
    monkeypatch.setenv("SPARK_HOME", spark_home(tmp_path / "same", pyspark.__version__))
    follow_spark_home()
    assert sys.path == before
    monkeypatch.setenv("SPARK_HOME", spark_home(tmp_path / "old", "3.3.2"))
    with pytest.raises(DtkError, match=r"needs Spark 3\.5 or later, but SPARK_HOME \(.*old\) holds 3\.3"):
        follow_spark_home()
