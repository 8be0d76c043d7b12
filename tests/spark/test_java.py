"""Java discovery, on fake installations."""

import os
import sys

import pytest

from dtkspark.errors import DtkError
from dtkspark.spark.startup import java
from dtkspark.spark.startup.java import find_java_home, install_command


def program(path, body="exit 1"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def jdk(home, version, modules="java.base jdk.incubator.vector"):
    """Its `java` always fails, so finding it proves that the release file was enough."""
    program(home / "bin" / "java")
    (home / "release").write_text(f'JAVA_VERSION="{version}"\nMODULES="{modules}"\n')
    return str(home)


def reporting(home, version):
    return f"echo '    java.home = {home}' >&2; echo '    java.version = {version}' >&2"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """A Linux machine with no Java and no package manager."""
    root = tmp_path.resolve() / "a machine"
    (root / "bin").mkdir(parents=True)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(root / "bin"))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(sys, "prefix", str(root / "project" / ".venv"))
    monkeypatch.setattr(java, "USUAL_FOLDERS", (str(root / "jvm" / "*"),))
    monkeypatch.setattr(java, "MACOS_LOCATOR", str(root / "java_home"))
    monkeypatch.setattr(java, "spark_release", lambda: (4, 2))
    return root


def test_search_order(root, monkeypatch):
    located = jdk(root / "located", "17")
    program(root / "java_home", f"echo '{located}'")
    assert find_java_home() == located
    usual = jdk(root / "jvm" / "java-17", "17.0.2")
    assert find_java_home() == usual
    local = jdk(root / "project" / ".jdk", "21.0.1")
    assert find_java_home() == local
    on_path = jdk(root / "linked", "17.0.9")
    (root / "bin" / "java").symlink_to(root / "linked" / "bin" / "java")
    assert find_java_home() == on_path
    assert "JAVA_HOME" not in os.environ
    chosen = jdk(root / "chosen", "25.0.3")
    monkeypatch.setenv("JAVA_HOME", chosen)
    assert find_java_home() == chosen


def test_a_newer_java_serves_only_when_17_and_21_are_absent(root):
    newer = jdk(root / "project" / ".jdk", "26-ea")
    assert find_java_home() == newer
    supported = jdk(root / "jvm" / "java-21", "21")
    assert find_java_home() == supported


@pytest.mark.parametrize(
    ("release", "taken"),
    [((3, 5), [8, 11, 17]), ((4, 0), [17, 21]), ((4, 1), [17, 21]), ((4, 2), [17, 21, 25])],
)
def test_each_spark_takes_its_own_versions(root, monkeypatch, release, taken):
    monkeypatch.setattr(java, "spark_release", lambda: release)
    for version, name in {8: "1.8.0_412", 11: "11.0.22", 17: "17", 21: "21.0.1", 25: "25.0.3"}.items():
        modules = "java.base" + " jdk.incubator.vector" * (version >= 17)
        monkeypatch.setenv("JAVA_HOME", home := jdk(root / name, name, modules))
        if version in taken:
            assert find_java_home() == home
        else:
            with pytest.raises(DtkError, match=f"needs Java {taken[0]} .* is Java {version}") as error:
                find_java_home()
            assert str(error.value).endswith(f"openjdk={min(taken[-1], 21)}")


def test_a_conda_prefix_leads_to_the_runtime_inside_it(root):
    prefix = root / "project" / ".jdk"
    home = jdk(prefix / "lib" / "jvm", "21.0.6-internal")
    (prefix / "bin").mkdir()
    (prefix / "bin" / "java").symlink_to("../lib/jvm/bin/java")
    assert find_java_home() == home


def test_a_shim_is_asked_for_its_home(root):
    program(root / "bin" / "java", reporting(root / "managed", "17.0.1"))
    assert find_java_home() == str(root / "managed")
    jdk(root / "managed", "17.0.1", modules="java.base")
    with pytest.raises(DtkError, match="lacks the module"):
        find_java_home()


def test_a_garbled_release_file_falls_back_to_running_java(root):
    home = root / "jvm" / "odd"
    program(home / "bin" / "java", reporting(home, "21"))
    (home / "release").write_bytes(b"\xff\xfeJAVA_VERSION=\n")
    assert find_java_home() == str(home)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda home: jdk(home, "1.8.0_412"), "is Java 8"),
        (lambda home: jdk(home, "11.0.22"), "is Java 11"),
        (lambda home: jdk(home, "25.0.1", modules="java.base"), "lacks the module jdk.incubator.vector"),
        (lambda home: program(home / "bin" / "java"), "has no working bin/java"),
        (lambda home: None, "has no working bin/java"),
    ],
)
def test_an_unusable_java_home_is_explained_or_passed_over(root, monkeypatch, make, reason):
    make(root / "bad")
    monkeypatch.setenv("JAVA_HOME", str(root / "bad"))
    with pytest.raises(DtkError) as error:
        find_java_home()
    assert f"JAVA_HOME ({root / 'bad'}) {reason}" in str(error.value)
    good = jdk(root / "jvm" / "good", "17")
    assert find_java_home() == good


def test_without_java_the_error_ends_with_the_install_line(root):
    (root / "jvm" / "empty").mkdir(parents=True)
    with pytest.raises(DtkError, match="none was found") as error:
        find_java_home()
    assert str(error.value).splitlines()[-1].strip() == install_command()


@pytest.mark.parametrize(
    ("manager", "system", "ending"),
    [
        ("apt-get", {"ID": "debian", "VERSION_ID": "12"}, "sudo apt-get install -y openjdk-17-jre-headless"),
        ("apt-get", {"ID": "debian", "VERSION_ID": "13"}, "sudo apt-get install -y openjdk-21-jre-headless"),
        ("apt-get", {"ID": "ubuntu"}, "sudo apt-get install -y openjdk-17-jre-headless"),
        ("dnf", {"ID": "rocky"}, "sudo dnf install -y java-21-openjdk-headless"),
        ("dnf", {"ID": "amzn"}, "sudo dnf install -y java-21-amazon-corretto-headless"),
        ("apk", {"ID": "alpine"}, "sudo apk add openjdk21-jre-headless"),
        ("other", {}, "conda install -c conda-forge openjdk=21"),
    ],
)
def test_install_line_on_linux(root, monkeypatch, manager, system, ending):
    program(root / "bin" / manager)
    monkeypatch.setattr(java.platform, "freedesktop_os_release", lambda: system)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert install_command().endswith(ending)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert "sudo" not in install_command()


def test_install_line_on_macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert install_command() == "brew install openjdk@21"
