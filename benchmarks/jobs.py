"""Run the product's commands as a user would, and watch their time and memory."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.common import craft, data_folder
from dtkspark import DtkError

ROOT = Path(__file__).resolve().parents[1]
WORK = Path(os.environ.get("DTKSPARK_WORK", ROOT / "out" / "benchmarks"))
_SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Run:
    seconds: float
    net_seconds: float
    """As the job's summary gives them: without the start of Python and Spark."""
    peak_bytes: int
    """The largest sum of resident memory over all its processes."""
    peak_worker_bytes: int


def run_job(command: str, *flags: object, submit: bool = False) -> Run:
    """On ``local[2]``, through ``dtkspark`` or through spark-submit."""
    scripts = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    start = [sys.executable, "-m", "dtkspark", command, "--master", "local[2]"]
    if submit:
        properties = ["--properties-file", ROOT / "conf" / "laptop.properties"]
        start = ["spark-submit", *properties, "--master", "local[2]", ROOT / "jobs" / f"{command}.py"]
    peak = peak_worker = 0
    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        arguments = [str(each) for each in (*start, *flags, "--overwrite", "--quiet")]
        job = psutil.Popen(arguments, stdout=log, stderr=log, env=environment)
        while job.poll() is None:
            in_all, of_worker = _resident_bytes(job)
            peak, peak_worker = max(peak, in_all), max(peak_worker, of_worker)
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                job.wait(_SAMPLE_SECONDS)
        seconds = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    summary = re.search(r"rejects?, in ([\d.]+) s", output)
    if not summary:
        raise DtkError(f"{command} failed:\n{output}")
    return Run(seconds, float(summary[1]), peak, peak_worker)


def _resident_bytes(job: psutil.Process) -> tuple[int, int]:
    """Those of all its processes, and of its largest worker. A child that has ended spoils no sample."""
    total, largest, processes = 0, 0, [job]
    with suppress(psutil.Error):
        processes += job.children(recursive=True)
    for process in processes:
        with suppress(psutil.Error):
            total += (size := process.memory_info().rss)
            largest = max(largest, size if "pyspark.daemon" in process.cmdline() else 0)
    return total, largest


def fit_on_craft(name: str, *flags: object, submit: bool = False) -> tuple[Path, Run]:
    corpus = data_folder("craft")
    return WORK / name, run_job(
        "fit", corpus / "train", "--dev", corpus / "dev", "--out", WORK / name, *flags, submit=submit
    )


def default_model() -> Path:
    """Fitted once, and kept between runs."""
    return WORK / "default" if (WORK / "default" / "model.json").exists() else fit_on_craft("default")[0]


def evaluate_on_craft(model: Path, *flags: object, submit: bool = False) -> dict:
    out = WORK / "evaluation"
    run_job("evaluate", data_folder("craft") / "test", "--model", model, "--out", out, *flags, submit=submit)
    return json.loads((out / "metrics.json").read_text())


def tagged_corpus(rows: int) -> Path:
    """CRAFT's sentences as word/TAG lines, repeated to this length. Nothing is cached by sentence."""
    trees = [tree for split in ("test", "dev", "train") for tree in craft(split)]
    lines = [" ".join(f"{word}/{tag}" for word, tag in tree.pos()) + "\n" for tree in trees]
    WORK.mkdir(parents=True, exist_ok=True)
    with open(path := WORK / f"tagged-{rows}.txt", "w", encoding="utf-8") as file:
        file.writelines(islice(cycle(lines), rows))
    return path
