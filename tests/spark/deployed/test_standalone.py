"""spark-submit to a standalone master. Its workers have two addresses, as Spark speculates across hosts."""

import socket
from contextlib import ExitStack

import pytest

from tests.spark.deployed.support import (
    GATED,
    LOOPBACK,
    QUICK_JVM,
    REPOSITORY,
    assert_only_output,
    conf_flags,
    listening,
    result_of,
    started,
    unused_port,
    wait_for,
)

OTHER_LOOPBACK = "127.0.0.2"


@pytest.fixture
def master(environment, scratch):
    try:
        socket.create_server((OTHER_LOOPBACK, 0)).close()
    except OSError:
        pytest.skip("needs a second loopback address")
    with ExitStack() as servers:
        log = servers.enter_context((scratch / "standalone.log").open("w"))

        def start(role, host, *flags):
            command = [scratch / "spark" / "bin" / "spark-class", f"org.apache.spark.deploy.{role}"]
            variables = {
                "SPARK_LOCAL_IP": host,
                "SPARK_LOCAL_HOSTNAME": host,
                "SPARK_DAEMON_JAVA_OPTS": f"-Dspark.master.rest.enabled=false {QUICK_JVM}",
            }
            command += ["--host", host, "--webui-port", 0, *flags]
            return servers.enter_context(
                started(command, env=environment | variables, stdout=log, stderr=log)
            )

        with unused_port() as port:
            url = f"spark://{LOOPBACK}:{port}"
        process = start("master.Master", LOOPBACK, "--port", port)
        wait_for(lambda: (LOOPBACK, port) in listening(process), process)
        for number, host in enumerate((LOOPBACK, OTHER_LOOPBACK)):
            start(
                "worker.Worker",
                host,
                "--cores",
                1,
                "--memory",
                "1g",
                "--work-dir",
                scratch / f"w{number}",
                url,
            )
        yield url


def test_a_speculative_attempt_repeats_no_row(master, submit, apply, corpus, gates, tmp_path):
    small = {"spark.executor.cores": 1, "spark.executor.memory": "512m", "spark.driver.memory": "1g"}
    small["spark.executor.extraJavaOptions"] = QUICK_JVM
    private = {"spark.driver.host": LOOPBACK, "spark.ui.enabled": "false"}
    flags = ["--master", master, "--properties-file", REPOSITORY / "conf" / "cluster.properties"]
    eager = {"spark.speculation.quantile": 0.5, "spark.speculation.multiplier": 1}
    gates.hold("after-receipt", 3)  # and never let go, so only a second attempt can finish the job
    with submit([*flags, *conf_flags(small | private | eager | GATED)], apply(tmp_path, "--verbose")) as job:
        result = result_of(job).succeeded()
    assert "as speculatable" in result.err
    corpus.check(tmp_path)
    assert_only_output(tmp_path)
