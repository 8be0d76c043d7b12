"""What `apply` makes of two cores, in each input format, and what a run costs before its first row."""

from __future__ import annotations

import csv
import gzip
import io
import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from threadpoolctl import threadpool_limits

from benchmarks.common import craft, data_folder, print_table
from benchmarks.jobs import ROOT, WORK, default_model
from dtkspark import DRP
from dtkspark.drp.saving import open_model
from dtkspark.drp.steps import DocumentVectors, SentenceVectors
from dtkspark.features.counts import FragmentCounter
from dtkspark.io.folders import commit, vector_folder
from dtkspark.io.folders.vector_folder import VECTOR, VectorFolder, part_writer, vector_column
from dtkspark.io.readers.options import ReadOptions
from dtkspark.io.stores import local, page_cache
from dtkspark.pipeline.groups import Grouping
from dtkspark.pipeline.job import Job, Output
from dtkspark.pipeline.reading import Input
from dtkspark.spark.launcher import Launcher
from dtkspark.spark.session import SparkOptions, spark_executor
from dtkspark.syntax.tree import Tree

TWO_CORES = SparkOptions("local[2]")
OUT = WORK / "vectors"
FEW, SOME, MANY = 10_240, 112_640, 215_040
_STARTS = 2
_ROUNDS = 5
_RAW = "Raw text, which the model tags"


def _tagged(tree: Tree) -> str:
    return " ".join(f"{word}/{tag}" for word, tag in tree.pos())


def _csv_row(tree: Tree) -> str:
    csv.writer(row := io.StringIO(), lineterminator="").writerow([len(tree.labels), _tagged(tree)])
    return row.getvalue()


def _conllu(tree: Tree) -> str:
    rows = (f"{at}\t{word}\t_\t_\t{tag}\t_\t_\t_\t_\t_\n" for at, (word, tag) in enumerate(tree.pos(), 1))
    return "".join(rows)


FORMATS: dict[str, tuple[str, Callable[[Tree], str], int]] = {
    "word/TAG lines": ("tagged", _tagged, MANY),
    "CoNLL, two columns": ("conll", lambda tree: "".join(f"{w}\t{t}\n" for w, t in tree.pos()), MANY),
    "CoNLL-U, ten columns": ("conllu", _conllu, SOME),
    "word/TAG lines, one gzip file": ("tagged.gz", _tagged, SOME),
    "word/TAG in CSV": ("csv", _csv_row, SOME),
    "word/TAG in JSON Lines": ("jsonl", lambda tree: json.dumps({"text": _tagged(tree)}), SOME),
    "word/TAG in Parquet": ("parquet", _tagged, SOME),
    "Trees": ("trees", str, SOME),
    _RAW: ("txt", lambda tree: " ".join(tree.leaves()), SOME),
}
"""Each with its extension, the record of a tree, and the number of sentences in the long run."""


def corpus(name: str, rows: int) -> Path:
    """CRAFT's test sentences, repeated to this length and kept between runs. No job caches by sentence."""
    extension, record, _ = FORMATS[name]
    if (path := WORK / "formats" / f"{rows}.{extension}").exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    records, draft = list(islice(cycle(map(record, craft("test"))), rows)), path.with_name("draft")
    if extension == "parquet":
        pq.write_table(pa.table({"text": records}), draft, use_dictionary=False)
    else:
        text = "\n".join(["nodes,text"] * (extension == "csv") + records + [""]).encode()
        draft.write_bytes(gzip.compress(text, 6) if extension.endswith(".gz") else text)
    return draft.replace(path)


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    """Of this process and all below it, Spark's included."""

    @classmethod
    def so_far(cls) -> Cost:
        total = 0.0
        for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return cls(time.perf_counter(), total)

    def __sub__(self, other: Cost) -> Cost:
        return Cost(self.seconds - other.seconds, self.processor_seconds - other.processor_seconds)


def cost_of(work: Callable[[], object]) -> Cost:
    before = Cost.so_far()
    work()
    return Cost.so_far() - before


def cost_of_writing(write: Callable[[], object]) -> Cost:
    """Into ``OUT``, with nothing of an earlier run left for the disk to do."""
    shutil.rmtree(OUT, ignore_errors=True)
    os.sync()
    cost = cost_of(write)
    shutil.rmtree(OUT)
    return cost


def apply(model: tuple, source: Input) -> None:
    with Launcher(TWO_CORES) as launcher:
        Job(source, SentenceVectors(*model), Output(str(OUT))).run(launcher.launch)


def cost_of_job(model: tuple, path: Path) -> Cost:
    """In the Spark that is running."""
    return cost_of_writing(lambda: apply(model, Input.find([str(path)], ReadOptions())))


def _by_pyarrow(batch: pa.RecordBatch, rows: int) -> None:
    OUT.mkdir()
    with pa.OSFile(str(OUT / "part.parquet"), "wb") as file, part_writer(file, batch.schema) as writer:
        for _ in range(rows // len(batch)):
            writer.write_batch(batch)


def run_formats(names: tuple[str, ...] = tuple(FORMATS)) -> None:
    """A marginal rate is the extra rows of a long run over its extra time, so fixed costs cancel."""
    model = open_model(default_model())
    vectors = model[0].vectors(craft("test")[:1024])[0]
    by_pyarrow = partial(_by_pyarrow, pa.record_batch([vector_column(vectors)], schema=pa.schema([VECTOR])))
    inputs = {name: [corpus(name, rows) for rows in (FEW, FORMATS[name][2])] for name in names}
    short, long = (cost_of_writing(partial(by_pyarrow, rows)) for rows in (FEW, MANY))
    costs = {"pyarrow alone, one core": (MANY - FEW, long - short)}
    with spark_executor(TWO_CORES, model[1].broadcast_megabytes):
        cost_of_job(model, corpus(_RAW, FEW))  # starts the workers, and loads all the compiled code
        for name, paths in inputs.items():
            short, long = (cost_of_job(model, path) for path in paths)
            costs[name] = FORMATS[name][2] - FEW, long - short
    _print_rates("`apply` with a `linear` model on two cores", "Input", costs)


def _print_rates(title: str, subject: str, costs: dict[str, tuple[int, Cost]]) -> None:
    """From each one's sentences and their cost. The first is the baseline."""
    rates = [rows / cost.seconds for rows, cost in costs.values()]
    lines = [
        [name, f"{rate:,.0f}", f"{rate / rates[0]:.2f}×", f"{1e6 * cost.processor_seconds / rows:.0f}"]
        for rate, (name, (rows, cost)) in zip(rates, costs.items(), strict=True)
    ]
    print_table(title, [subject, "Sentences per second", "Speed", "Processor µs a sentence"], lines)


def run_main_formats() -> None:
    run_formats(tuple(FORMATS)[:2])


def run_english() -> None:
    drp, model = DRP.pretrained("en"), open_model("en")
    passages = gzip.decompress((data_folder("tasks") / "novels.jsonl.gz").read_bytes()).splitlines()
    texts = [" ".join(each.split()) for line in passages for each in drp.split(json.loads(line)["text"])]
    few = len(texts) // 10
    WORK.mkdir(parents=True, exist_ok=True)
    for name, lines in (("few", texts[:few]), ("all", texts)):
        (WORK / f"novels-{name}.txt").write_text("\n".join(lines), "utf-8")

    def in_python(some: list[str]) -> None:
        for start in range(0, len(some), 4096):
            drp.transform(some[start : start + 4096])

    def one_round() -> tuple[Cost, ...]:
        with threadpool_limits(1):
            plain = cost_of(partial(in_python, texts[few:]))
        return plain, *(cost_of_job(model, WORK / f"novels-{name}.txt") for name in ("few", "all"))

    with spark_executor(TWO_CORES, model[1].broadcast_megabytes):
        in_python(texts[:few])
        cost_of_job(model, WORK / "novels-few.txt")
        # A machine's speed drifts, so the routes take turns.
        rounds = np.array([one_round() for _ in range(_ROUNDS)])
    plain, short, long = map(Cost._make, rounds.mean(axis=0))
    costs = {
        "`DRP.transform`, one core": (len(texts) - few, plain),
        "`apply`, marginal": (len(texts) - few, long - short),
        "`apply`, the whole job on running workers": (len(texts), long),
    }
    _print_rates(f"The English model on {len(texts):,} raw sentences", "Route", costs)


def run_safety() -> None:
    """What syncing and checksums add to `apply` with the default model.

    A cost is processor time and waits for the disk, so other programs on the machine add little to it.
    """
    model, texts, lines = open_model(None), [" ".join(tree.leaves()) for tree in craft("test")], []
    model[0].vectors(texts[:2000])
    WORK.mkdir(parents=True, exist_ok=True)
    for copies in 1, 10:
        (path := WORK / "prose.txt").write_text("\n".join(texts * copies), "utf-8")
        job = Job(Input.find([str(path)], ReadOptions()), SentenceVectors(*model), Output(str(OUT)))
        whole, *parts = _safety_round(job)
        bare = whole - sum(parts)
        shares = [f"{each / bare:.1%}" for each in (*parts, sum(parts))]
        lines.append([f"{copies * len(texts):,}", f"{bare:.1f}", *shares])
    header = ["Sentences", "Seconds without them", "Syncing", "Checksums", "Both"]
    print_table("What safety adds to `apply`, on one core", header, lines)


def _safety_round(job: Job) -> tuple[float, float, float]:
    """The seconds of the whole job, of its syncs and of its checksums. Waits that overlap all count."""
    spent = Counter[str]()

    def timed(name: str, function: Callable) -> Callable:
        def call(*arguments: object) -> object:
            waited, started, own = _waited_for_a_core(), time.perf_counter(), time.thread_time()
            result = function(*arguments)
            seconds = time.perf_counter() - started - (_waited_for_a_core() - waited)
            spent.update({name: seconds, "idle": seconds - (time.thread_time() - own)})
            return result

        return call

    def sync_in_background(path: str, sync: Callable[[str], None] = local.sync) -> None:
        started = time.thread_time()
        sync(path)
        spent.update(sync=time.thread_time() - started)

    shutil.rmtree(OUT, ignore_errors=True)
    os.sync()
    with (
        mock.patch.object(local, "sync", timed("sync", local.sync)),
        mock.patch.object(page_cache, "sync", sync_in_background),
        mock.patch.object(page_cache, "wait_for", timed("sync", page_cache.wait_for)),
        mock.patch.object(commit, "footer_checksum", timed("footers", commit.footer_checksum)),
    ):
        seconds = _processor_seconds(job.run) + spent["idle"]
    folder = VectorFolder.open(OUT)
    tables = list(islice(folder.tables(), 8))

    def write(has_checksums: bool) -> None:
        checked = partial(pq.ParquetWriter, write_page_checksum=has_checksums)
        with (
            mock.patch.object(vector_folder, "parquet_writer", checked),
            part_writer(pa.MockOutputStream(), tables[0].schema) as writer,
        ):
            for table in tables:
                writer.write_table(table)

    with_them, without = (
        min(_processor_seconds(partial(write, each)) for _ in range(3)) for each in (True, False)
    )
    shutil.rmtree(OUT)
    pages = (with_them - without) * folder.rows / sum(map(len, tables))
    return seconds, spent["sync"], pages + spent["footers"]


def _processor_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _waited_for_a_core() -> float:
    """The seconds for which this thread has been ready to run, but has had no core. It needs Linux."""
    return int(Path("/proc/thread-self/schedstat").read_text().split()[1]) / 1e9


def run_groups() -> None:
    """How --group-by scales when each group's rows are scattered over the whole input."""
    model, grouping, lines = open_model(None), Grouping(by_kept=(0,)), []
    short = [tree for tree in craft("test") if len(tree.leaves()) <= 15]  # so that merging weighs more
    commands = {
        "`apply`, on text": (DocumentVectors, [" ".join(tree.leaves()) for tree in short]),
        "`count`, on trees": (FragmentCounter, list(map(str, short))),
    }
    WORK.mkdir(parents=True, exist_ok=True)

    def seconds(kind: type, texts: list[str], rows: int) -> float:
        keys = np.random.default_rng(0).integers(rows // 4, size=rows).tolist()
        records = (json.dumps({"text": text, "key": key}) for text, key in zip(cycle(texts), keys))
        (path := WORK / "groups.jsonl").write_text("\n".join(records))
        source = Input.find([str(path)], ReadOptions(keep=("key",), documents=True))
        job = Job(source, kind(*model, grouping=grouping), Output(str(OUT)))
        return cost_of_writing(job.run).processor_seconds

    for name, (kind, texts) in commands.items():
        _, few, many = (seconds(kind, texts, rows) for rows in (200, 4_000, 40_000))  # the first compiles
        lines.append([name, f"{few:.1f}", f"{many:.1f}", f"{many / few:.1f}×"])
    header = ["Command", "4,000 rows", "40,000 rows", "Growth"]
    print_table("Processor seconds, with groups of about four rows", header, lines)


def run_start() -> None:
    story = ROOT / "dtkspark" / "data" / "story.txt"
    job = [sys.executable, "-m", "dtkspark", "apply", story, "--split-sentences", "--out", OUT]
    commands = {
        "Python: `DRP.transform` of one sentence": [
            sys.executable,
            "-c",
            "from dtkspark import DRP; DRP.pretrained('en').transform(['It rained.'])",
        ],
        "`apply`, which needs no Spark here": job,
        "`apply --master local[2]`": [*job, "--master", "local[2]"],
    }
    # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}

    def run(command: list) -> None:
        OUT.mkdir(parents=True)
        subprocess.run(command, env=environment, check=True, capture_output=True)

    best = {
        name: min(cost_of_writing(partial(run, command)).seconds for _ in range(_STARTS))
        for name, command in commands.items()
    }
    python = next(iter(best.values()))
    print_table(
        "From a new process to its end, on the bundled story",
        ["Command", "Seconds", "Against Python"],
        [[name, f"{seconds:.1f}", f"{seconds / python:.1f}×"] for name, seconds in best.items()],
    )
