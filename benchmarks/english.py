"""The shipped English model: its quality by genre, its speed beside its peers, and the main job."""

from __future__ import annotations

import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.common import data_folder, print_table
from benchmarks.detokenize import detokenize
from benchmarks.jobs import WORK, run_job
from dtkspark import DRP, DtkError, read_trees
from dtkspark.algebra.run import Scaled
from dtkspark.evaluation.brackets import bracket_scores
from dtkspark.evaluation.measures import cosines
from dtkspark.pretrained import DEFAULT
from dtkspark.syntax.tree import Tree
from pretraining.style import restyled

_TURNS = 9
_STARTS = 3
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_FIRST = "The old bridge was rebuilt by the council."


def _model() -> DRP:
    """DTKSPARK_MODEL names another build of the model, to compare sizes."""
    return DRP.load(os.environ.get("DTKSPARK_MODEL", DEFAULT))


def _peers() -> dict[str, tuple[list[str], dict[str, str]]]:
    """The command and the environment of each system to time. All speak as ``spacy_peer.py`` describes."""
    here, environment = Path(__file__).parent, os.environ | _ONE_THREAD
    ours = [sys.executable, str(here / "dtkspark_peer.py")]
    peers = {"dtkspark": (ours, environment | {"PYTHONPATH": str(here.parent)})}
    if earlier := os.environ.get("DTKSPARK_EARLIER"):
        peers["The earlier release"] = ours, environment | {"PYTHONPATH": earlier, "DTKSPARK_MODEL": ""}
    if python := os.environ.get("SPACY_PYTHON"):
        peers["spaCy"] = [python, str(here / "spacy_peer.py")], environment
    if len(peers) == 1:
        raise DtkError("set SPACY_PYTHON or DTKSPARK_EARLIER, as docs/benchmarks.md describes")
    return peers


def _scores(drp: DRP, given: list[Tree]) -> list[str]:
    trees = list(map(restyled, given))
    predicted = Scaled.of(drp.transform([" ".join(tree.leaves()) for tree in given]))
    gold, as_given = (Scaled.of(drp.tree_encoder_.transform(each)) for each in (trees, given))
    parses = drp.parse([tree.leaves() for tree in given])
    found = [tag for tree in parses for _, tag in tree.pos()]
    accuracies = (
        np.mean(np.array(found) == [tag for tree in each for _, tag in tree.pos()]) for each in (trees, given)
    )
    from_words = (np.nanmean(cosines(predicted, each)) for each in (gold, as_given))
    return [
        f"{len(trees):,}",
        f"{100 * bracket_scores(trees, parses)['f1']:.1f}",
        *(f"{each:.3f}" for each in (*from_words, drp.score(trees))),
        *(f"{each:.2%}" for each in accuracies),
    ]


def run_quality(split: str = "test") -> None:
    drp, genres = _model(), defaultdict[str, list[Tree]](list)
    for path in sorted((data_folder("masc") / split).iterdir()):
        genres[f"MASC {path.stem.split('__')[0]}"] += read_trees(path)
    for path in sorted((data_folder("gum") / split).iterdir()):
        genres[f"GUM {path.stem.split('_')[1]}"] += read_trees(path)
    corpora = {name.upper(): read_trees(data_folder(name) / split) for name in ("masc", "gum", "craft")}
    rows = [[name, *_scores(drp, trees)] for name, trees in [*corpora.items(), *sorted(genres.items())]]
    header = [
        "Text",
        "Trees",
        "Bracket F1",
        "Cosine",
        "With the trees as published",
        "From gold tags",
        "Right tags",
        "As published",
    ]
    print_table(f"The English model on the {split} splits, from words joined by spaces", header, rows)


def run_dev() -> None:
    print("MASC dev:", *_scores(_model(), read_trees(data_folder("masc") / "dev")))


def run_speed() -> None:
    """All start with empty caches, see each sentence once, and take turns, so a slow minute hits each."""
    folders = [data_folder(name) / split for name in ("masc", "gum") for split in ("dev", "test")]
    texts = list(
        dict.fromkeys(detokenize(tree.leaves()) for folder in folders for tree in read_trees(folder))
    )
    seconds = defaultdict[str, float](float)
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        running = {
            name: stack.enter_context(subprocess.Popen(command, env=environment, **pipes))
            for name, (command, environment) in _peers().items()
        }
        for turn, batch in enumerate([[_FIRST], *map(list, np.array_split(np.array(texts, object), _TURNS))]):
            for name, peer in running.items():
                print(json.dumps(batch), file=peer.stdin, flush=True)
                taken = float(peer.stdout.readline())
                seconds[name] += taken if turn else 0
    words = sum(len(text.split()) for text in texts)
    rows = [
        [name, f"{len(texts) / taken:,.0f}", f"{words / taken:,.0f}", f"{taken / seconds['dtkspark']:.2f}×"]
        for name, taken in seconds.items()
    ]
    header = ["System", "Sentences per second", "Words per second", "Time against dtkspark's"]
    print_table(f"{len(texts):,} raw sentences on one core", header, rows)


def run_start() -> None:
    def seconds(command: list[str], environment: dict[str, str]) -> float:
        started = time.perf_counter()
        subprocess.run(
            command, input=json.dumps([_FIRST]), text=True, check=True, capture_output=True, env=environment
        )
        return time.perf_counter() - started

    rows = []
    for name, (command, environment) in _peers().items():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (
                seconds(command, environment | {"NUMBA_CACHE_DIR": cache}) for _ in range(_STARTS)
            )
        rows.append([name, f"{first:.1f}", f"{min(later):.1f}"])
    print_table("Seconds from a new process to its first result", ["System", "First run", "Later runs"], rows)


def run_job_on_prose() -> None:
    files, out = sorted(data_folder("raw").glob("*.txt.xz")), WORK / "prose-vectors"
    words = sum(len(lzma.decompress(file.read_bytes()).split()) for file in files)
    _model().transform([_FIRST])  # so that the workers find the compiled code
    run = run_job("apply", *files, "--split-sentences", "--out", out, submit=True)
    sentences = json.loads((out / "_manifest.json").read_text())["counts"]["rows"]
    gigabytes = sum(file.stat().st_size for file in out.glob("*.parquet")) / 1e9
    shutil.rmtree(out)
    peaks = f"{run.peak_worker_bytes / 1e6:,.0f} and {run.peak_bytes / 1e6:,.0f}"
    rows = [
        ["Words, sentences, and GB written", f"{words:,}, {sentences:,} and {gigabytes:.1f}"],
        ["Seconds, and once Spark is up", f"{run.seconds:.1f} and {run.net_seconds:.1f}"],
        ["Words per second once Spark is up", f"{words / run.net_seconds:,.0f}"],
        ["Peak MB of one worker, and of all processes", peaks],
    ]
    print_table("`jobs/apply.py --split-sentences` on `local[2]`", ["Measure", "Value"], rows)
