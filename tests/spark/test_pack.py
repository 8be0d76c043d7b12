"""What goes into the archive. tests/cluster runs jobs from it."""

import pytest

from dtkspark.spark.packing.contents import package_files, required


def test_it_holds_the_model_and_what_is_required_but_not_spark_or_torch():
    files = package_files([])
    assert {"packages/dtkspark/__init__.py", "packages/llvmlite/__init__.py"} <= files.keys()
    assert any(name.startswith("packages/dtkspark/pretrained/") and name.endswith(".npy") for name in files)
    assert not {"pyspark", "py4j", "torch"} & {name.split("/")[1] for name in files}


def test_a_package_brings_its_requirements_and_those_of_its_extras():
    assert "pluggy" in required(["pytest"])
    assert "flask" in required(["moto[server]"]).keys() - required(["moto"]).keys()


@pytest.mark.parametrize(
    ("name", "flags", "cause"),
    [
        ("env.zip", [], "end it in .tar.gz"),
        ("env.tar.gz", ["--with", "no-such-package"], "no-such-package is not installed"),
        ("env.tar.gz", ["--with", "a, b"], "is not a package's name"),
        ("old.tar.gz", [], "--overwrite"),
    ],
)
def test_a_refusal_comes_before_the_work(cli, tmp_path, name, flags, cause):
    (tmp_path / "old.tar.gz").write_text("old")
    message = cli("pack", "--out", tmp_path / name, *flags, code=1).err
    assert cause in message and "Compiling" not in message
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
