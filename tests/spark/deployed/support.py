"""Processes that the tests start, and ways to wait for them that do not depend on speed."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from dtkspark import read_vectors

REPOSITORY = Path(__file__).resolve().parents[3]
LOOPBACK = "127.0.0.1"
DTKSPARK = [sys.executable, "-m", "dtkspark"]
GATED = {"spark.python.daemon.module": "tests.spark.deployed.gated_daemon"}
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # short jobs gain nothing from more
S3_SERVER = [sys.executable, "-m", "moto.server", "--host", LOOPBACK, "--port", 0]
S3_SETTINGS = {
    "AWS_REGION": "us-east-1",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
PATIENCE_SECONDS = 300  # only so that a hang ends
_EXPECTED = re.compile(
    r"|[A-Z][\w ,-]+( \.\.\.|(: +\d+% .*)? \[[\d:<?]+\])|(Resuming:|Warning:|Interrupted\.) .*|Aborted!"
)


@dataclass
class Result:
    code: int
    out: str
    err: str

    def succeeded(self):
        assert self.code == 0, self.err
        return self

    def error(self):
        """The message of a failure, which must be one line at the end of the output."""
        assert self.code == 1, self.out + self.err
        *before, last = self.err.splitlines()
        assert last.startswith("Error: "), self.err
        assert not noise("\n".join(before)), self.err
        return last


def noise(output):
    """The lines that are not dtkspark's progress."""
    return [line for line in output.splitlines() if not _EXPECTED.fullmatch(line)]


def wait_for(condition, process=None):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def listening(root):
    """The (address, port) pairs on which a process and its descendants accept connections."""
    found = set()
    for process in [psutil.Process(root.pid), *descendants(root)]:
        with suppress(psutil.NoSuchProcess):
            found |= {each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN}
    return {(address.removeprefix("::ffff:"), port) for address, port in found}


@contextmanager
def unused_port():
    """A loopback port that is ours for now, and refuses connections."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        yield holder.getsockname()[1]


@contextmanager
def started(command, **options):
    """A process that is ended, with its descendants, on leaving the block."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, command)), text=True, **pipes | options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for each in [*descendants(process), process]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


def result_of(process):
    out, err = process.communicate(timeout=PATIENCE_SECONDS)
    return Result(process.returncode, out, err)


def conf_flags(conf):
    return [part for key, value in conf.items() for part in ("--conf", f"{key}={value}")]


class Driver:
    """The other end of driver.py."""

    def __init__(self, process):
        self.process, self._reader = process, ThreadPoolExecutor(1)

    def start(self, *arguments):
        print(json.dumps(list(map(str, arguments))), file=self.process.stdin, flush=True)
        self._answer = self._reader.submit(self.process.stdout.readline)

    def result(self):
        line = self._answer.result(PATIENCE_SECONDS)
        assert line, "the driver has died"
        return Result(*json.loads(line))

    def __call__(self, *arguments):
        self.start(*arguments)
        return self.result()


@dataclass
class Gates:
    """A gate's place in a task is "start", "before-receipt" or "after-receipt"."""

    folder: Path

    def hold(self, place, task):
        """Stop the first attempt that gets there."""
        (self.folder / f"hold-{place}-{task}").touch()

    def fail(self, place, task):
        """Fail every attempt that gets there."""
        (self.folder / f"fail-{place}-{task}").touch()

    def limit_file_size(self, task):
        """Have the system refuse this task's writes after the first kilobytes of a file."""
        (self.folder / f"limit-{task}").touch()

    def held_worker(self, process):
        [marker] = wait_for(lambda: list(self.folder.glob("held-*")), process)
        return psutil.Process(int(marker.name.removeprefix("held-")))

    def open(self):
        for gate in self.folder.iterdir():
            gate.unlink()


def assert_vectors(folder, texts, vectors):
    table, matrix = read_vectors(folder)
    assert table["text"].to_pylist() == texts
    assert len(set(zip(table["source"].to_pylist(), table["offset"].to_pylist(), strict=True))) == len(texts)
    np.testing.assert_allclose(matrix, vectors, rtol=1e-5, atol=1e-5)


def assert_only_output(folder):
    """Readers that know nothing of the manifest take every part that they find."""
    parts = {part["name"] for part in json.loads((folder / "_manifest.json").read_text())["parts"]}
    visible = {file.name for file in folder.iterdir() if not file.name.startswith(".")}
    assert visible - {"_rejects.jsonl"} == parts | {"_manifest.json", "_SUCCESS"}
