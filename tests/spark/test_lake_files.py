"""Tables that Spark wrote go through a job whole, and the output opens in the tools that the manual names."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from pyspark.ml.clustering import KMeans
from pyspark.ml.functions import array_to_vector
from pyspark.sql import functions, types

from dtkspark import read_vectors

ROOT = Path(__file__).parents[2]
LAST = "timestamp'9999-12-31 23:59:59.999999'"
ANCIENT_DATES = "spark.sql.parquet.int96RebaseModeInWrite"  # which Spark 3.5 refuses by default
VALUES = {
    "boolean": "true",
    "byte": "-128Y",
    "short": "32767S",
    "int": "2147483647",
    "long": "9223372036854775807L",
    "float": "float('nan')",
    "double": "double('-inf')",
    "small_decimal": "cast(-1.25 as decimal(5, 2))",
    "large_decimal": "cast('1234567890123456789012345678.0123456789' as decimal(38, 10))",
    "string": "' =é\\r\\n'",
    "char": "cast('a' as char(3))",
    "varchar": "cast('a' as varchar(3))",
    "binary": "X'FF00'",
    "date": "date'+12000-01-01'",
    "first": "timestamp'0001-01-01 00:00:00'",
    "last": LAST,
    "beyond": "timestamp'+12000-01-01 00:00:00'",
    "no_zone": "timestamp_ntz'9999-12-31 00:00:00'",
    "months": "interval '1-2' year to month",
    "years": "interval '3' year",
    "seconds": "interval '1 02:03:04.5' day to second",
    "hours": "interval '5' hour",
    "array": f"array({LAST}, null)",
    "map": f"map('a', {LAST})",
    "struct": f"named_struct('at', array({LAST}), 'for', interval '2' year, 'in', interval '2' day)",
}

NEWEST = {
    "VariantType": "parse_json('{\"a\": [1, null]}')",
    "TimeType": "time'12:00:01.5'",
    "GeometryType": "st_geomfromwkb(X'0101000000000000000000F03F0000000000000040')",
}


@pytest.fixture(scope="module")
def table(spark, tmp_path_factory):
    """Every type once with a value and once with a null, in partition folders."""
    folder = tmp_path_factory.mktemp("lake") / "table"
    frame = spark.range(2, numPartitions=1).selectExpr(
        "id",
        "'(S (VB Go))' as tree",
        "if(id = 0, 'a/b: 100%', null) as lang",
        "2020 as year",
        *(f"if(id = 0, {value}, null) as `{name}`" for name, value in VALUES.items()),
    )
    frame = frame.withColumn("embedding", array_to_vector(functions.array("id")))
    spark.conf.set(ANCIENT_DATES, "CORRECTED")
    frame.write.partitionBy("lang", "year").parquet(str(folder))
    spark.conf.unset(ANCIENT_DATES)
    return folder


def as_text(frame, names):
    """Types and values as Spark shows them, since Python holds neither all types nor all years."""
    rows = (
        frame.orderBy("id").select(*(functions.col(f"`{name}`").cast("string") for name in names)).collect()
    )
    return {name: (frame.schema[name].dataType.simpleString(), [row[name] for row in rows]) for name in names}


@pytest.mark.parametrize("writer", ["arrow", "spark"])
def test_every_sql_type_and_partition_column_is_kept(cli, spark, table, tmp_path, writer):
    before = spark.read.parquet(str(table))
    names = [name for name in before.columns if name != "tree"]
    flags = ["--dim", 64, "--keep", ",".join(names), "--writer", writer]
    cli("encode", f"file:{table}", "--out", f"file:{tmp_path}/out", *flags)
    after = spark.read.option("datetimeRebaseMode", "CORRECTED").parquet(str(tmp_path / "out"))
    assert as_text(after, names) == as_text(before, names)
    assert read_vectors(tmp_path / "out")[0].column_names[3:] == names


def test_preview_shows_every_type(cli, table):
    shown = cli("preview", table, "--keep", ",".join(VALUES)).out
    assert "9999-12-31 23:59:59.999999" in shown
    assert "12000-01-01" in shown


@pytest.mark.parametrize("writer", ["arrow", "spark"])
def test_sparks_newest_types_are_kept_or_named(cli, spark, tmp_path, writer):
    names = [name for name in NEWEST if hasattr(types, name)]
    if not names:
        pytest.skip("Spark 3.5 has none of these types")
    spark.conf.set("spark.sql.timeType.enabled", "true")
    columns = ", ".join(f"{NEWEST[name]} as {name}" for name in names)
    spark.sql(f"select '(S (VB Go))' as tree, {columns}").write.parquet(str(tmp_path / "in"))
    flags = ["--dim", 64, "--keep", ",".join(names), "--writer", writer]
    messages = cli("encode", tmp_path / "in", "--out", tmp_path / "out", *flags).err
    warned = re.findall(r"stores the column '(\w+)'", messages)
    assert set(warned) <= ({"VariantType", "GeometryType"} if writer == "spark" else set())
    kept = [name for name in names if name not in warned]
    before, after = (spark.read.parquet(str(tmp_path / name)).select(kept) for name in ("in", "out"))
    assert after.dtypes == before.dtypes
    assert repr(after.collect()) == repr(before.collect())


def test_a_job_reads_a_name_that_is_not_utf8_and_resumes_only_whole_output(cli, spark, tmp_path):
    file = tmp_path / os.fsdecode(b"caf\xe9.trees")
    try:
        file.write_text("(S (VB Go))\n")
    except OSError:
        pytest.skip("this file system allows only UTF-8 names")
    job = ["encode", file, "--dim", 64, "--out", tmp_path / "out"]
    cli(*job)
    next((tmp_path / "out").glob("part-*")).unlink()
    assert "is damaged" in cli(*job, "--resume", code=1).err
    cli(*job, "--resume", "--overwrite")
    assert read_vectors(tmp_path / "out")[0]["source"].to_pylist() == [file.as_uri()]


def test_the_manuals_lines_open_a_folder_in_other_tools(spark, tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/v1/vectors", tmp_path / "vectors")
    pages = "".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    [code] = [code for code in re.findall(r"```python\n(.*?)```", pages, re.DOTALL) if "in_polars" in code]
    names = {"spark": spark}
    exec(re.sub(r"(?<=[\"'])vectors\b", str(folder), code), names)
    expected = read_vectors(folder)[1]
    np.testing.assert_array_equal([row.features.toArray() for row in names["in_spark"].collect()], expected)
    np.testing.assert_array_equal(np.stack(names["in_pandas"]["vector"]), expected)
    np.testing.assert_array_equal(names["in_polars"]["vector"].to_list(), expected)
    np.testing.assert_array_equal(
        [row[0] for row in names["in_duckdb"].select("vector").fetchall()], expected
    )
    assert sum(
        KMeans(k=2, maxIter=1, initMode="random", seed=0).fit(names["in_spark"]).summary.clusterSizes
    ) == len(expected)
