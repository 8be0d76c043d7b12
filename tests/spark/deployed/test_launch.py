"""How Spark starts, speaks and stops: embedded, and under spark-submit."""

import json
import os
import signal

import psutil
import pytest

from tests.spark.deployed.support import (
    DTKSPARK,
    GATED,
    LOOPBACK,
    REPOSITORY,
    conf_flags,
    descendants,
    has_ended,
    listening,
    noise,
    result_of,
    started,
    unused_port,
    wait_for,
)

LAPTOP = ("--properties-file", REPOSITORY / "conf" / "laptop.properties")


@pytest.fixture
def in_terminal(environment, tmp_path):
    """Start a command as a shell does: in a process group of its own, which takes Ctrl-C."""

    def become_foreground():
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    return lambda *command: started(command, env=environment, cwd=tmp_path, preexec_fn=become_foreground)


def java_of(process):
    """Spark's own JVM, not the launcher that builds its command line."""
    for each in descendants(process):
        try:
            arguments = each.cmdline()
        except psutil.NoSuchProcess:
            continue
        if "org.apache.spark.deploy.SparkSubmit" in arguments and any("--add-opens" in a for a in arguments):
            return each
    return None


def submitted_noise(result):
    """Python's output is on stdout. spark-submit has printed some lines before it runs any of our code."""
    early = ("incubator modules", "default log4j profile", "Your hostname", "Set SPARK_LOCAL_IP")
    assert result.err.count("default log4j profile") <= 1
    return noise(result.out) + [line for line in noise(result.err) if not any(each in line for each in early)]


def test_embedded_spark_is_private_and_quiet_and_ends_on_ctrl_c(in_terminal, apply, gates, tmp_path):
    gates.hold("start", 5)
    with in_terminal(*DTKSPARK, *apply("out"), *conf_flags(GATED)) as job:
        gates.held_worker(job)
        assert {address for address, _ in listening(job)} <= {LOOPBACK, "::1"}
        assert listening(job)
        children = descendants(job)
        os.killpg(job.pid, signal.SIGINT)
        result = result_of(job)
    assert result.code == 1
    assert "kept for --resume" in result.err
    assert not noise(result.out + result.err)
    wait_for(lambda: all(map(has_ended, children)))
    assert os.listdir(tmp_path) == ["out"]
    assert os.listdir(tmp_path / "out") == ["_staging"]


def test_ctrl_c_while_the_jvm_starts(in_terminal, apply):
    with in_terminal(*DTKSPARK, *apply("out")) as job:
        java = wait_for(lambda: java_of(job), job)
        os.killpg(job.pid, signal.SIGINT)
        result = result_of(job)
    assert result.code == 1
    assert not noise(result.err)
    wait_for(lambda: has_ended(java))


def test_a_killed_jvm_is_one_clear_error(in_terminal, apply, gates):
    gates.hold("start", 5)
    with in_terminal(*DTKSPARK, *apply("out", "--master", "local[1]"), *conf_flags(GATED)) as job:
        gates.held_worker(job)
        java_of(job).kill()
        message = result_of(job).error()
    assert "its JVM has gone" in message
    assert "add --resume" in message


def test_verbose_shows_sparks_log(command, apply, tmp_path):
    result = command(*apply(tmp_path, "--verbose", "--master", "local[0]"))
    assert "ERROR SparkContext" in result.err
    assert result.err.splitlines()[-1].startswith("Error: Spark did not start: Asked to run locally with 0")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--master", "nonsense"), "Master must either be yarn or start with"),
        (("--conf", "spark.driver.memory=lots"), "Invalid maximum heap size"),
    ],
)
def test_a_bad_setting_is_named(command, apply, tmp_path, flags, cause):
    assert cause in command(*apply(tmp_path, *flags)).error()


def test_a_master_that_is_not_there(command, apply, tmp_path):
    with unused_port() as port:
        master = f"spark://{LOOPBACK}:{port}"
        assert f"no Spark master answers at {master}" in command(*apply(tmp_path, "--master", master)).error()


def test_spark_submit_keeps_its_settings_and_is_quiet(submit, apply, corpus, gates, tmp_path):
    (events := tmp_path / "events").mkdir()
    logged = {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "true",
        "spark.eventLog.dir": events,
    }
    ours = ("--master", "local[1]", *conf_flags({"spark.driver.memory": "9g", "spark.task.maxFailures": 5}))
    gates.hold("start", 0)
    with submit([*LAPTOP, *conf_flags(logged | GATED)], apply(tmp_path / "out", *ours)) as job:
        gates.held_worker(job)
        assert {address for address, _ in listening(job)} <= {LOOPBACK, "::1"}
        gates.open()
        result = result_of(job).succeeded()
    corpus.check(tmp_path / "out")

    assert "Warning: spark.master=local[1] is ignored" in result.out
    assert [line[:14] for line in submitted_noise(result)] == ["Wrote 300 rows"]
    [log] = events.rglob("events_*")
    update = next(line for line in log.read_text().splitlines() if "SparkListenerEnvironmentUpdate" in line)
    used = json.loads(update)["Spark Properties"]
    assert (used["spark.master"], used["spark.driver.memory"]) == ("local[*,3]", "3g")
    assert used["spark.task.maxFailures"] == "5"


def test_spark_submit_fails_with_one_line(submit, tmp_path):
    (tmp_path / "in.trees").write_text("(S (NN rain))\n(S (NN snow)\n")
    with submit(LAPTOP, ["encode", tmp_path / "in.trees", "--out", tmp_path / "out"]) as job:
        result = result_of(job)
    assert result.code == 1
    [line] = submitted_noise(result)
    assert line.startswith(f"Error: {tmp_path}/in.trees, line 2")
