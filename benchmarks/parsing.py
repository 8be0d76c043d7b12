"""What ``parse`` and ``measure`` cost: beside ``transform`` on one core, and as jobs on ten million words."""

from __future__ import annotations

import io
import json
import lzma
import os
import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

from benchmarks.common import data_folder, print_table, rates_in_turn
from benchmarks.jobs import WORK, run_job
from dtkspark import DRP, DtkWarning, measure
from dtkspark.cli import dtkspark as commands
from dtkspark.io.batching import in_batches
from dtkspark.measures.definitions import SETS
from dtkspark.pretrained import DEFAULT

_MODEL = os.environ.get("DTKSPARK_MODEL", DEFAULT)
_TURNS = 4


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


def _save(paragraphs: list[str], file: Path) -> Path:
    """A document is 16 paragraphs."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with open(file, "w", encoding="utf-8") as lines:
        for number, some in enumerate(in_batches(paragraphs, 16)):
            print(json.dumps({"id": number, "text": "\n\n".join(some)}, ensure_ascii=False), file=lines)
    return file


def _command(name: str, *flags: str) -> Callable[[Sequence[Path]], None]:
    """Runs in this process, on the first of some files. Each output stands beside its input."""

    def run(files: Sequence[Path]) -> None:
        own = str(files[0]), "--out", f"{files[0]}-{name}", "--model", _MODEL, "--no-spark", "--overwrite"
        with redirect_stdout(io.StringIO()):
            commands.main([name, *own, *flags, "--quiet"], standalone_mode=False)

    return run


def run_speed() -> None:
    """DTKSPARK_WORDS sets the size. The model first sees all the text, since the works share its caches."""
    warnings.simplefilter("ignore", DtkWarning)
    drp, paragraphs = DRP.load(_MODEL), _paragraphs(int(os.environ.get("DTKSPARK_WORDS", 400_000)))
    turns, work = list(in_batches(paragraphs, len(paragraphs) // _TURNS + 1)), WORK / "parsing-speed"
    documents = [["\n\n".join(some) for some in in_batches(turn, 16)] for turn in turns]
    sentences = [[each for document in batch for each in drp.split(document)] for batch in documents]
    files = [[_save(turn, work / f"{number}.jsonl")] for number, turn in enumerate(turns)]
    folders, measuring = (
        [[Path(f"{file}-parse")] for [file] in files],
        _command("measure", "--set", ",".join(SETS)),
    )
    drp.tag([each for batch in sentences for each in batch])
    works: dict[str, tuple[Callable[[Any], object], Sequence[Sequence[Any]]]] = {
        "`DRP.transform`": (drp.transform, sentences),
        "`DRP.parse`": (drp.parse, sentences),
        "`measure`, all sets, with splitting": (partial(measure, sets=SETS, model=drp), documents),
        "`dtkspark apply`": (_command("apply", "--split-sentences"), files),
        "`dtkspark parse`": (_command("parse"), files),
        "`dtkspark measure`, all sets": (measuring, files),
        "The same, on the tree folder": (measuring, folders),
    }
    seconds = {name: sum(map(len, works[name][1])) / rate for name, rate in rates_in_turn(works).items()}
    shutil.rmtree(work)
    words, names, rows = sum(len(each.split()) for each in paragraphs), list(works), []
    for transform, parse, *others in names[:3], names[3:]:
        against = {
            transform: "",
            parse: f"{seconds[transform] / seconds[parse]:.2f} times as fast as vectors",
        }
        against |= {name: f"{seconds[name] / seconds[parse]:.2f} times as long as parsing" for name in others}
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
    words, work = sum(len(each.split()) for each in paragraphs), WORK / "parsing"
    for command, source, flags in (
        ("parse", _save(paragraphs, work / "corpus.jsonl"), ["--keep", "id", "--model", _MODEL]),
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
