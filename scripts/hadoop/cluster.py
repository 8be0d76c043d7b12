"""Usage: cluster.py JARS COMMAND [ARGUMENT...]

Run a command beside a one-machine Hadoop: a NameNode, a DataNode, a ResourceManager and a NodeManager, all on
loopback. The command gets HADOOP_CONF_DIR and SPARK_CONF_DIR. When it ends, the cluster and its files go.

Where Linux allows a mount namespace, the NodeManager and its containers see neither the checkout, nor this
Python, nor the home folder.
"""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from xml.sax.saxutils import escape

import psutil

CHECKOUT = Path(__file__).resolve().parents[2]
HOST = "127.0.0.1"
# These JVMs spend their short lives loading classes.
SMALL_JVM = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Xverify:none",
    "-Djava.net.preferIPv4Stack=true",
]
PATIENCE_SECONDS = 900  # the machine may be busy
DAEMONS = {
    "namenode": "org.apache.hadoop.hdfs.server.namenode.NameNode",
    "datanode": "org.apache.hadoop.hdfs.server.datanode.DataNode",
    "resourcemanager": "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager",
    "nodemanager": "org.apache.hadoop.yarn.server.nodemanager.NodeManager",
}
LOG4J = """log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d %p %c{1}: %m%n
"""


def hadoop_settings(top: Path, address: Callable[[], str]) -> dict[str, dict[str, object]]:
    """Whatever is not named keeps Hadoop's default, such as the limit of 8 GB on a container."""
    manager = ["address", "scheduler.address", "resource-tracker.address", "admin.address", "webapp.address"]
    node = ["address", "localizer.address", "webapp.address"]
    return {
        "core-site": {"fs.defaultFS": f"hdfs://{address()}", "hadoop.tmp.dir": top / "data"},
        "hdfs-site": {
            "dfs.replication": 1,
            "dfs.namenode.http-address": address(),
            "dfs.datanode.hostname": HOST,
            **{f"dfs.datanode.{name}": address() for name in ("address", "ipc.address", "http.address")},
        },
        "yarn-site": {
            **{f"yarn.resourcemanager.{name}": address() for name in manager},
            **{f"yarn.nodemanager.{name}": address() for name in node},
            "yarn.nodemanager.hostname": HOST,
            "yarn.nodemanager.log-dirs": top / "logs" / "containers",
            # Room for a driver and one executor. It is only booked: they use far less.
            "yarn.nodemanager.resource.memory-mb": 16384,
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
            "yarn.nodemanager.user-home-dir": os.devnull,  # as on most clusters, it cannot be written
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,LANG,PATH,SPARK_LOCAL_IP",
        },
        "capacity-scheduler": {
            "yarn.scheduler.capacity.root.queues": "default",
            "yarn.scheduler.capacity.root.default.capacity": 100,
        },
    }


def spark_settings(top: Path) -> dict[str, object]:
    roles = ("driver", "executor", "yarn.am")
    return {
        "spark.yarn.jars": f"local:{top}/spark-jars/*",
        "spark.ui.enabled": "false",
        "spark.network.timeout": f"{PATIENCE_SECONDS}s",
        "spark.python.authenticate.socketTimeout": f"{PATIENCE_SECONDS}s",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "1s",  # only one executor will ever come
        **{f"spark.{role}.extraJavaOptions": " ".join(SMALL_JVM) for role in roles},
    }


def configure(top: Path) -> None:
    conf = top / "conf"
    for page in ("hdfs", "datanode", "static"):  # the daemons want these, and Maven's jars lack them
        (conf / "webapps" / page).mkdir(parents=True)
    with ExitStack() as held:

        def address() -> str:
            return f"{HOST}:{held.enter_context(socket.create_server((HOST, 0))).getsockname()[1]}"

        for file, settings in hadoop_settings(top, address).items():
            rows = [
                f"<property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
                for name, value in settings.items()
            ]
            (conf / f"{file}.xml").write_text(f"<configuration>\n{''.join(rows)}</configuration>\n")
    (conf / "log4j.properties").write_text(LOG4J)
    (top / "spark-conf").mkdir()
    defaults = "".join(f"{name} {value}\n" for name, value in spark_settings(top).items())
    (top / "spark-conf" / "spark-defaults.conf").write_text(defaults)


def isolation(top: Path, java_home: Path) -> list[str]:
    """A prefix for a command, which hides the driver's files from it. Empty where that is not allowed."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        print("Mount namespaces are not allowed here, so containers will see all files.", file=sys.stderr)
        return []
    (top / "isolated").touch()
    python = [sys.prefix, sys.base_prefix, sysconfig.get_path("stdlib")]
    folders = {Path(each).resolve() for each in (CHECKOUT, Path.home(), *python)} - {Path("/usr")}
    hidden = [each for each in sorted(folders, reverse=True) if not top.is_relative_to(each)]
    steps = [["mount", "-t", "tmpfs", "-o", "ro", "none", str(each)] for each in hidden]
    if any(map(java_home.is_relative_to, hidden)):
        (top / "java").unlink()
        shutil.copytree(java_home, top / "java", ignore_dangling_symlinks=True)
    # Without its capabilities, root too must respect permissions, and cannot undo the mounts.
    script = " && ".join([*map(shlex.join, steps), 'exec setpriv --bounding-set=-all --inh-caps=-all "$@"'])
    return [*unshare, "sh", "-c", script, "sh"]


def link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def end(daemon: subprocess.Popen[bytes]) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in [*psutil.Process(daemon.pid).children(recursive=True), daemon]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    daemon.wait()


def start(top: Path, jars: Path, running: ExitStack) -> None:
    spark_jars = Path(find_spec("pyspark").origin).parent / "jars"
    shutil.copytree(jars, top / "hadoop-jars", copy_function=link_or_copy)
    shutil.copytree(spark_jars, top / "spark-jars", copy_function=link_or_copy)
    java_home = Path(os.environ["JAVA_HOME"]).resolve()
    (top / "java").symlink_to(java_home)
    (top / "logs").mkdir()
    java = [f"{top}/java/bin/java", *SMALL_JVM, "-Xmx512m", "--add-opens=java.base/java.lang=ALL-UNNAMED"]
    # Without Hadoop's native library, the NodeManager runs chmod once for each file of an archive.
    java += ["-Djdk.lang.Process.launchMechanism=VFORK"] * (sys.platform == "linux")
    java += ["-cp", f"{top}/conf:{top}/hadoop-jars/*"]
    variables = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "JAVA_HOME": f"{top}/java", "LANG": "C.UTF-8"}
    variables["SPARK_LOCAL_IP"] = HOST
    daemons = {}

    def launch(name: str, *arguments: str) -> subprocess.Popen[bytes]:
        prefix = isolation(top, java_home) if name == "nodemanager" else []
        with (top / "logs" / f"{name}.log").open("w") as log:
            command = [*prefix, *java, DAEMONS[name], *arguments]
            daemons[name] = subprocess.Popen(
                command, cwd=top, env=variables, stdout=log, stderr=log, start_new_session=True
            )
        running.callback(end, daemons[name])
        return daemons[name]

    def wait_for(name: str, line: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while line not in (top / "logs" / f"{name}.log").read_text():
            for each, daemon in daemons.items():
                if daemon.poll() is not None or time.monotonic() > deadline:
                    log = (top / "logs" / f"{each}.log").read_text()
                    sys.exit(f"{log[-4000:]}\nHadoop did not start. The above ends the {each}'s log.")
            time.sleep(0.5)

    launch("nodemanager")
    launch("resourcemanager")
    launch("namenode", "-format", "-nonInteractive").wait()
    launch("namenode")
    launch("datanode")
    wait_for("datanode", "Successfully sent block report")
    wait_for("nodemanager", "Registered with ResourceManager")


def main(jars: str, *command: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="dtkspark-hadoop-") as folder, ExitStack() as running:
        top = Path(folder).resolve()
        configure(top)
        (top / "pid").write_text(str(os.getpid()))
        start(top, Path(jars), running)
        print(f"Hadoop is up. Its logs are in {top}/logs.", file=sys.stderr)
        variables = {
            "DTKSPARK_TEST_CLUSTER": str(top),
            "HADOOP_CONF_DIR": f"{top}/conf",
            "SPARK_CONF_DIR": f"{top}/spark-conf",
            "SPARK_LOCAL_IP": HOST,
            "SPARK_SUBMIT_OPTS": " ".join(SMALL_JVM),
        }
        return subprocess.run(command, env=os.environ | variables).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
