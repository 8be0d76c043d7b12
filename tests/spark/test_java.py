"""Java discovery, on fake installations."""

import os

import pytest

from dtkspark.errors import DtkError
from dtkspark.spark.startup import java
from dtkspark.spark.startup.java import find_java_home


def jdk(home, version):
    program = home / "bin" / "java"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\necho '  java.home = {home}' >&2\necho '  java.version = {version}' >&2\n")
    program.chmod(0o755)
    return str(home)


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """A machine with no Java."""
    root = tmp_path / "a machine"
    (root / "bin").mkdir(parents=True)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(root / "bin"))
    monkeypatch.setattr(java, "spark_release", lambda: (4, 2))
    return root


def test_java_home_comes_before_the_path(root, monkeypatch):
    on_path = jdk(root / "linked", "17.0.9")
    (root / "bin" / "java").symlink_to(root / "linked" / "bin" / "java")
    assert find_java_home() == on_path
    assert "JAVA_HOME" not in os.environ
    monkeypatch.setenv("JAVA_HOME", chosen := jdk(root / "chosen", "26-ea"))
    assert find_java_home() == chosen
    monkeypatch.setenv("JAVA_HOME", jdk(root / "old", "11.0.22"))
    assert find_java_home() == on_path


@pytest.mark.parametrize(
    ("release", "taken"),
    [((3, 5), [8, 11, 17]), ((4, 0), [17, 21]), ((4, 1), [17, 21]), ((4, 2), [17, 21, 25])],
)
def test_each_spark_takes_its_own_versions(root, monkeypatch, release, taken):
    monkeypatch.setattr(java, "spark_release", lambda: release)
    for version, name in {8: "1.8.0_412", 11: "11.0.22", 17: "17", 21: "21.0.1", 25: "25.0.3"}.items():
        monkeypatch.setenv("JAVA_HOME", home := jdk(root / name, name))
        if version in taken:
            assert find_java_home() == home
        else:
            with pytest.raises(DtkError, match=f"needs Java {taken[0]} .* is Java {version}"):
                find_java_home()


def test_without_java_the_error_names_both_places_and_ends_with_the_install_line(root, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(root / "gone"))
    with pytest.raises(DtkError, match=r"JAVA_HOME \(.*gone\) is missing .* PATH is missing") as error:
        find_java_home()
    assert str(error.value).endswith("\n  conda install -c conda-forge openjdk=17")
