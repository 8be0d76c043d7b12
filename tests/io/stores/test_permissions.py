import os
import stat

import pytest

from dtkspark import DtkError
from dtkspark.io.location import locate
from dtkspark.io.stores import hadoop_settings


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(params=[0o077, 0o002], ids=oct)
def umask(request):
    earlier = os.umask(request.param)
    yield request.param
    os.umask(earlier)


def test_local_output_follows_the_umask(cli, demo_data, tmp_path, umask):
    for command, out in (
        (["encode", "--dim", 8], "a/vectors"),
        (["count"], "counts"),
        (["parse"], "b/all.mrg"),
    ):
        cli(*command, demo_data / "dev.trees", "--no-spark", "--out", tmp_path / out)
    assert {mode_of(path) for path in tmp_path.rglob("*") if path.is_file()} == {0o666 & ~umask}
    assert {mode_of(path) for path in tmp_path.rglob("*") if path.is_dir()} == {0o777 & ~umask}


def test_a_file_that_was_made_private_stays_so_when_it_is_replaced(tmp_path):
    (file := tmp_path / "report.html").touch(0o600)
    locate(file).write_bytes(b"new")
    assert (file.read_bytes(), mode_of(file)) == (b"new", 0o600)


def setting(value, more=""):
    return f"<property><name> fs.permissions.umask-mode </name><value>{value}</value>{more}</property>"


INCLUDE = '<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="more.xml"/>'


@pytest.fixture
def umask_under(tmp_path, monkeypatch):
    def read(files, folder="conf"):
        (tmp_path / folder).mkdir(parents=True)
        for name, content in files.items():
            (tmp_path / folder / f"{name}.xml").write_text(f"<configuration>{content}</configuration>")
        monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path / "conf"))
        monkeypatch.chdir(tmp_path)
        return hadoop_settings.umask()

    return read


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 0o022),
        ({"core-site": setting("077")}, 0o077),
        ({"core-site": setting("0027")}, 0o027),
        ({"core-site": setting("u=rwx,g=,o=")}, 0o077),
        ({"core-site": setting("a+rx,u+w,o-rx")}, 0o027),
        ({"core-site": setting("077"), "hdfs-site": setting("002")}, 0o002),
        ({"core-site": setting("077", "<final>true</final>"), "hdfs-site": setting("002")}, 0o077),
        ({"core-site": INCLUDE, "more": setting("007")}, 0o007),
    ],
)
def test_hadoops_umask_is_read_as_hadoop_reads_it(umask_under, files, expected):
    assert umask_under(files) == expected


def test_a_yarn_container_has_the_submitters_umask(umask_under):
    files = {"core-site": setting("027"), "../__spark_hadoop_conf__": setting("077")}
    assert umask_under(files, "__spark_conf__/__hadoop_conf__") == 0o077


def test_sparks_own_setting_wins_while_it_runs(umask_under):
    with hadoop_settings.using_umask("077"):
        assert umask_under({"core-site": setting("002")}) == 0o077
    assert hadoop_settings.umask() == 0o002


def test_a_umask_that_cannot_be_read_is_not_taken_for_the_default(umask_under):
    with pytest.raises(DtkError, match=r"umask-mode is '\$\{strict\}'"):
        umask_under({"core-site": setting("${strict}")})
