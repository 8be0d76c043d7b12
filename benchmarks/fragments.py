"""How well ``search`` and ``compare`` do their jobs, and what ``count`` and ``search`` cost."""

from __future__ import annotations

import json
import random
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, print_table
from benchmarks.documents import task_rows
from dtkspark import DRP, compare, read_trees, search
from dtkspark.drp.saving import open_model
from dtkspark.features.count_job import CountJob
from dtkspark.features.counts import FragmentCounter
from dtkspark.features.patterns import Pattern
from dtkspark.features.search_job import SearchJob
from dtkspark.features.searching import Searcher
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline.job import Output, VectorJob
from dtkspark.pipeline.reading import Input

_FRAGMENTS = "(VP VBN PP)", "(NP NP SBAR)", "(VP VB NP NP)", "(VP ... VBN (PP (IN by) ...) ...)"
_HALVINGS = 10


def run_search() -> None:
    trees, rows = read_trees(data_folder("masc") / "test"), []
    texts = [" ".join(tree.leaves()) for tree in trees]
    for fragment in _FRAGMENTS:
        gold, found = (set(search(each, fragment)["row"].to_pylist()) for each in (trees, texts))
        right = len(gold & found)
        scores = right / len(found), right / len(gold), 2 * right / (len(gold) + len(found))
        rows.append([fragment, len(gold), *(f"{each:.3f}" for each in scores)])
    print_table(
        "Sentences of MASC test, from their words", ["Fragment", "Gold", "Precision", "Recall", "F1"], rows
    )


def run_compare() -> None:
    def n_found(first: list, second: list) -> int:
        return sum(q < 0.05 for q in compare(first, second)["q"].to_pylist())

    drp, rows = DRP.pretrained(), task_rows("onestop")
    easy, hard = (
        [drp.parse(drp.split(row["text"])) for row in rows if row["label"] == each] for each in ("ele", "adv")
    )
    results = [["ele against adv", n_found(easy, hard)]]
    for seed in range(_HALVINGS):
        shuffled = random.Random(seed).sample(hard, len(hard))
        results.append([f"Random halves of adv, seed {seed}", n_found(shuffled[::2], shuffled[1::2])])
    print_table("Constructions at q < 0.05 in onestop", ["Corpora", "Found"], results)


def run_speed() -> None:
    """Whole jobs, from the file to the commit, in this process, so that processor time can be taken."""
    model, passages = open_model(None)[0], task_rows("novels")
    jobs = {
        "apply": (VectorJob, model),
        "count": (CountJob, FragmentCounter(model)),
        "search": (SearchJob, Searcher(Pattern.read(_FRAGMENTS[0]), model)),
    }
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for rows in passages[:4], passages[::20], passages[::2]:
            file = Path(folder, "in.jsonl")
            file.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in rows))
            source = Input.find([str(file)], ReadOptions(documents=True))
            for name, (kind, step) in jobs.items():
                started = time.process_time()
                kind(source, Output(str(Path(folder, "out")), overwrite=True), step, "", {}).run_here()
                seconds[name].append(time.process_time() - started)
    print_table(
        "Processor seconds for passages of novels",
        ["Job", "45,000 words", "450,000 words", "Growth", "Against apply"],
        [
            [
                name,
                f"{small:.2f}",
                f"{large:.2f}",
                f"{large / small:.1f}×",
                f"{large / seconds['apply'][2]:.2f}×",
            ]
            for name, (_, small, large) in seconds.items()
        ],
    )
