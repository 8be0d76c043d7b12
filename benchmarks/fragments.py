"""How well ``search`` does its job, and what ``count`` and ``search`` cost."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, print_table
from benchmarks.documents import task_rows
from dtkspark import read_trees, search
from dtkspark.drp.saving import open_model
from dtkspark.drp.steps import SentenceVectors
from dtkspark.features.counts import FragmentCounter
from dtkspark.features.searching import Searcher
from dtkspark.io.readers.options import ReadOptions
from dtkspark.pipeline.job import Job, Output
from dtkspark.pipeline.reading import Input

_FRAGMENTS = "(VP VBN PP)", "(NP NP SBAR)", "(VP VB NP NP)", "(VP ... VBN (PP (IN by) ...) ...)"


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


def run_speed() -> None:
    """Whole jobs, from the file to the commit, in this process, so that processor time can be taken."""
    model, passages = open_model(None)[0], task_rows("novels")
    jobs = {
        "apply": SentenceVectors(model),
        "count": FragmentCounter(model),
        "search": Searcher(model, fragment=_FRAGMENTS[0]),
    }
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        for rows in passages[:4], passages[::20], passages[::2]:
            file = Path(folder, "in.jsonl")
            file.write_text("".join(json.dumps({"text": row["text"]}) + "\n" for row in rows))
            source = Input.find([str(file)], ReadOptions(documents=True))
            for name, step in jobs.items():
                started = time.process_time()
                Job(source, step, Output(str(Path(folder, "out")), overwrite=True)).run()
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
