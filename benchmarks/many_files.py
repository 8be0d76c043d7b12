"""What a job over very many tiny files costs the driver, and how busy it keeps the cores."""

from __future__ import annotations

import multiprocessing
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.jobs import WORK, default_model
from benchmarks.throughput import FEW, TWO_CORES, Cost, apply, corpus, cost_of_writing
from dtkspark.drp.saving import open_model
from dtkspark.io.digests import digest
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.readers.splits import plan_tasks
from dtkspark.pipeline.reading import Input
from dtkspark.spark.launcher import Launcher

_SIZES = (10_000, 100_000)


def _folder(count: int) -> Path:
    """A word/TAG sentence in each file. They are kept between runs."""
    if not (folder := WORK / f"files-{count}").exists():
        lines = corpus("word/TAG lines", FEW).read_text("utf-8").splitlines()
        (draft := WORK / "files-draft").mkdir(exist_ok=True)
        for number in range(count):
            (draft / f"{number}.tagged").write_text(lines[number % len(lines)], "utf-8")
        draft.rename(folder)
    return folder


def _peak_bytes() -> int:
    """Of this process. Linux's own ``ru_maxrss`` would start from the parent's."""
    return 1024 * int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])


def _measure(folder: Path) -> list[float]:
    """In a new process, as the command does it, but with Spark and its workers started beforehand."""
    model = open_model(default_model())

    def run(source: Input) -> Cost:
        return cost_of_writing(lambda: apply(model, source))

    with Launcher(TWO_CORES) as launcher:
        launcher.spread("", [0, 1], abs)
        run(Input.find([str(corpus("word/TAG lines", FEW))], ReadOptions()))
        Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
        before, started, on_driver = _peak_bytes(), Cost.so_far(), time.process_time()
        source = Input.find([str(folder)], ReadOptions(), spread=launcher.spread)
        digest([(each.name, each.size, each.mtime_ns) for each in source.listing.sources])
        list(map(pickle.dumps, plan_tasks(source.listing.sources, source.task_bytes(2))))
        planning, on_driver = Cost.so_far() - started, time.process_time() - on_driver
        megabytes = (_peak_bytes() - before) / 1e6
        return [*planning, on_driver, megabytes, *run(source)]


def run() -> None:
    results = []
    for folder in map(_folder, _SIZES):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            results.append(process.submit(_measure, folder).result())
    names = [
        "Planning: seconds",
        "Planning: processor seconds",
        "Planning: processor seconds of the driver alone",
        "Planning: the driver's extra MB at its peak",
        "Writing: seconds",
        "Writing: processor seconds",
    ]
    rows = [
        [name, f"{few:,.1f}", f"{many:,.1f}", f"{many / few:.1f}×"]
        for name, few, many in zip(names, *results, strict=True)
    ]
    print_table(
        "`apply` over tiny files", ["Measure", *(f"{each:,} files" for each in _SIZES), "Growth"], rows
    )
