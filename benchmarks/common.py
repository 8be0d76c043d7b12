"""Corpora, timing and tables for the benchmarks."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from dtkspark import DtkError, read_trees
from dtkspark.syntax.tree import Tree


def data_folder(corpus: str) -> Path:
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    folder = Path(os.environ.get("DTKSPARK_DATA", default), corpus)
    if not folder.is_dir():
        raise DtkError(f"{folder} does not exist; set DTKSPARK_DATA as docs/benchmarks.md describes")
    return folder


@cache
def craft(split: str) -> list[Tree]:
    return read_trees(data_folder("craft") / split)


def rate(work: Callable[[Sequence[Any]], object], items: Sequence[Any], repeats: int = 3) -> float:
    """Items a second on one core: the best of some runs, after a warm-up that compiles."""
    seconds = []
    with threadpool_limits(1):
        work(items[:8])
        for _ in range(repeats):
            started = time.perf_counter()
            work(items)
            seconds.append(time.perf_counter() - started)
    return len(items) / min(seconds)


def rates_in_turn(
    works: Mapping[str, tuple[Callable[[Any], object], Sequence[Sequence[Any]]]],
) -> dict[str, float]:
    """Items a second of processor time. The works take turns, so that a slow minute hits all alike."""
    seconds = dict.fromkeys(works, 0.0)
    with threadpool_limits(1):
        for work, batches in works.values():
            work(batches[0][:8])
        for turn in zip(*(batches for _, batches in works.values()), strict=True):
            for name, batch in zip(works, turn, strict=True):
                started = time.process_time()
                works[name][0](batch)
                seconds[name] += time.process_time() - started
    return {name: sum(map(len, batches)) / seconds[name] for name, (_, batches) in works.items()}


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    cells = [[str(cell) for cell in row] for row in (header, ["---"] * len(header), *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    print(f"\n{title}\n")
    for row in cells:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |", flush=True)
