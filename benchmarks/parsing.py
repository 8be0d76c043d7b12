"""What ``parse`` and ``measure`` cost: beside ``transform`` on one core, and as jobs on ten million words."""

from __future__ import annotations

import json
import lzma
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from benchmarks.common import data_folder, print_table, rates_in_turn
from benchmarks.jobs import WORK, run_job
from dtkspark import DRP, measure
from dtkspark.drp.saving import open_model
from dtkspark.drp.steps import SentenceVectors
from dtkspark.features.measuring import Measurer
from dtkspark.features.parsing import TreeWriter
from dtkspark.io.batching import in_batches
from dtkspark.measures.definitions import SETS
from dtkspark.measures.measuring import Measures
from dtkspark.pipeline.steps import Step
from dtkspark.pretrained import DEFAULT

_MODEL = os.environ.get("DTKSPARK_MODEL", DEFAULT)
_TURNS = 6


def _paragraphs(n_words: int) -> list[str]:
    """Those of all the raw files, a few from each in turn, up to so many words."""
    files = sorted(data_folder("raw").glob("*.txt.xz"))
    share = 4 * n_words // len(files)  # a long file makes up for a short one

    def read(file: os.PathLike[str]) -> Iterator[list[str]]:
        with lzma.open(file, "rt", encoding="utf-8") as text:
            return in_batches([line for line in text.read(8 * share).split("\n")[:-1] if line.strip()], 16)

    paragraphs, size = [], 0
    for some in (some for turn in zip_longest(*map(read, files), fillvalue=[]) for some in turn):
        paragraphs += some
        if (size := size + sum(len(each.split()) for each in some)) >= n_words:
            break
    return paragraphs


def _all_of(step: Step[Any], documents: Sequence[str]) -> None:
    """As far as the columns that a job would write."""
    for batch in step.over(documents, splits=True):
        _ = batch.result if isinstance(step, TreeWriter) else step.columns(batch)


def run_speed() -> None:
    """DTKSPARK_WORDS sets the size. Each work first sees all the text once, since they share their caches."""
    drp, (model, _) = DRP.load(_MODEL), open_model(_MODEL)
    paragraphs = _paragraphs(int(os.environ.get("DTKSPARK_WORDS", 300_000)))
    documents = list(
        in_batches(
            ["\n\n".join(some) for some in in_batches(paragraphs, 8)], len(paragraphs) // (8 * _TURNS) + 1
        )
    )
    sentences = [[each for document in batch for each in drp.split(document)] for batch in documents]
    drp.tag([each for batch in sentences for each in batch])
    works: dict[str, tuple[Callable[[Any], object], Sequence[Sequence[Any]]]] = {
        "`DRP.transform`": (drp.transform, sentences),
        "`DRP.parse`": (drp.parse, sentences),
        "`measure`, all sets, with splitting": (partial(measure, sets=SETS, model=drp), documents),
        "The step of `apply`": (partial(_all_of, SentenceVectors(model)), documents),
        "The step of `parse`": (partial(_all_of, TreeWriter(model)), documents),
        "The step of `measure`, all sets": (
            partial(_all_of, Measurer(model, measures=Measures(SETS))),
            documents,
        ),
    }
    seconds = {name: sum(map(len, works[name][1])) / rate for name, rate in rates_in_turn(works).items()}
    words, names, rows = sum(len(each.split()) for each in paragraphs), list(works), []
    for transform, parse, measuring in names[:3], names[3:]:
        against = {
            transform: "",
            parse: f"{seconds[transform] / seconds[parse]:.2f} times as fast as vectors",
            measuring: f"{seconds[measuring] / seconds[parse]:.2f} times as long as parsing",
        }
        rows += [[name, f"{words / seconds[name]:,.0f}", ratio] for name, ratio in against.items()]
    print_table(f"{_MODEL} on {words:,} words, on one core", ["Work", "Words per second", "Ratio"], rows)


def run_jobs() -> None:
    """DTKSPARK_WORDS sets the size. A tenth of it runs first, to show whether memory grows."""
    most = int(os.environ.get("DTKSPARK_WORDS", 10_000_000))
    measure(["It rained."], SETS, _MODEL)  # so that the workers find the compiled code
    rows = [row for size in (most // 10, most) for row in _jobs_on(_paragraphs(size))]
    header = ["Job", "Words", "Rows", "Seconds", "Words per second once Spark is up", "MB written"]
    print_table(f"{_MODEL} on `local[2]`", [*header, "Peak MB of a worker", "Of all processes"], rows)


def _jobs_on(paragraphs: list[str]) -> Iterator[list[str]]:
    """A document is 16 paragraphs."""
    words, work = sum(len(each.split()) for each in paragraphs), WORK / "parsing"
    work.mkdir(parents=True, exist_ok=True)
    with open(work / "corpus.jsonl", "w", encoding="utf-8") as file:
        for number, some in enumerate(in_batches(paragraphs, 16)):
            print(json.dumps({"id": number, "text": "\n\n".join(some)}, ensure_ascii=False), file=file)
    for command, source, flags in (
        ("parse", work / "corpus.jsonl", ["--keep", "id", "--model", _MODEL]),
        ("measure", work / "parse", ["--set", ",".join(SETS)]),
    ):
        run = run_job(command, source, *flags, "--out", work / command, submit=True)
        manifest = json.loads((work / command / "_manifest.json").read_text())
        sizes = sum(part["bytes"] for part in manifest["parts"]), run.peak_worker_bytes, run.peak_bytes
        figures = words, manifest["counts"]["rows"], run.seconds, words / run.net_seconds
        yield [
            f"`jobs/{command}.py`",
            *(f"{each:,.0f}" for each in (*figures, *(size / 1e6 for size in sizes))),
        ]
