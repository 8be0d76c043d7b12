"""The shipped English model: its quality by genre, its speed beside spaCy, and the main job on real prose."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, print_table
from benchmarks.detokenize import detokenize
from benchmarks.jobs import WORK, run_job
from dtkspark import DRP, DtkError, read_trees
from dtkspark.algebra.run import Scaled
from dtkspark.evaluation.measures import cosines
from dtkspark.syntax.tree import Tree
from pretraining.corpora import BOOKS
from pretraining.style import restyled

_TURNS = 9
_STARTS = 3
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
_FIRST = "The old bridge was rebuilt by the council."


def _model() -> DRP:
    """DTKSPARK_MODEL names another build of the model, to compare sizes."""
    return DRP.load(os.environ.get("DTKSPARK_MODEL", "en"))


def _setting(name: str, meaning: str) -> str:
    if name not in os.environ:
        raise DtkError(f"set {name} to {meaning}")
    return os.environ[name]


def _spacy_command() -> list[str]:
    python = _setting("SPACY_PYTHON", "a Python that has spaCy and en_core_web_sm")
    return [python, str(Path(__file__).with_name("spacy_peer.py"))]


def _scores(drp: DRP, given: list[Tree]) -> list[str]:
    trees = list(map(restyled, given))
    predicted = Scaled.of(drp.transform([" ".join(tree.leaves()) for tree in given]))
    gold, as_given = (Scaled.of(drp.tree_encoder_.transform(each)) for each in (trees, given))
    found = [tag for pairs in drp.tag([tree.leaves() for tree in given]) for _, tag in pairs]
    accuracies = (
        np.mean(np.array(found) == [tag for tree in each for _, tag in tree.pos()]) for each in (trees, given)
    )
    from_words = (np.nanmean(cosines(predicted, each)) for each in (gold, as_given))
    return [
        f"{len(trees):,}",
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
    """Both start with empty caches, see each sentence once, and take turns, so a slow minute hits both."""
    peer = _spacy_command()
    trees = [
        tree
        for name in ("masc", "gum")
        for split in ("dev", "test")
        for tree in read_trees(data_folder(name) / split)
    ]
    texts = list(dict.fromkeys(detokenize(tree.leaves()) for tree in trees))
    drp, ours, theirs = _model(), 0.0, 0.0
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "env": os.environ | _ONE_THREAD,
    }
    with threadpool_limits(1), subprocess.Popen(peer, **pipes) as spacy:

        def spacy_seconds(batch: list[str]) -> float:
            print(json.dumps(batch), file=spacy.stdin, flush=True)
            return float(spacy.stdout.readline())

        drp.transform([_FIRST]), spacy_seconds([_FIRST])
        for batch in map(list, np.array_split(np.array(texts, object), _TURNS)):
            started = time.process_time()
            drp.transform(batch)
            ours += time.process_time() - started
            theirs += spacy_seconds(batch)
    words = sum(len(text.split()) for text in texts)
    rows = [
        [name, f"{len(texts) / seconds:,.0f}", f"{words / seconds:,.0f}", f"{theirs / seconds:.1f}×"]
        for name, seconds in [
            ("dtkspark: text to vectors", ours),
            ("spaCy: tok2vec, tagger and parser", theirs),
        ]
    ]
    print_table(
        f"{len(texts):,} raw sentences on one core",
        ["System", "Sentences per second", "Words per second", "Speed"],
        rows,
    )


def run_start() -> None:
    peer = _spacy_command()
    ours = [sys.executable, "-c", f"from dtkspark import DRP; DRP.pretrained('en').transform([{_FIRST!r}])"]

    def seconds(command: list[str], **environment: str) -> float:
        started = time.perf_counter()
        subprocess.run(
            command,
            input=json.dumps([_FIRST]),
            text=True,
            check=True,
            capture_output=True,
            env=os.environ | environment,
        )
        return time.perf_counter() - started

    with tempfile.TemporaryDirectory() as cache:
        cold = seconds(ours, NUMBA_CACHE_DIR=cache)
        warm, spacy = np.min(
            [[seconds(ours, NUMBA_CACHE_DIR=cache), seconds(peer)] for _ in range(_STARTS)], axis=0
        )
    rows = [
        [name, f"{each:.1f}", f"{each / spacy:.2f}×"]
        for name, each in [("dtkspark, first run", cold), ("dtkspark", warm), ("spaCy", spacy)]
    ]
    print_table("From a new process to the first result", ["System", "Seconds", "Of spaCy's"], rows)


def run_job_on_prose() -> None:
    corpora = Path(_setting("NLTK_CORPORA", "nltk_data/corpora, with gutenberg and state_union unzipped"))
    prose, out = WORK / "prose", WORK / "prose-vectors"
    prose.mkdir(parents=True, exist_ok=True)
    files = [file for pattern in BOOKS for file in corpora.glob(f"gutenberg/{pattern}")]
    words = 0
    for file in [*files, *corpora.glob("state_union/*.txt")]:
        (prose / file.name).write_text(text := file.read_text("latin-1"))
        words += len(text.split())
    _model().transform([_FIRST])  # so that the workers find the compiled code
    run = run_job("apply", prose, "--split-sentences", "--out", out, submit=True)
    sentences = json.loads((out / "_manifest.json").read_text())["counts"]["rows"]
    shutil.rmtree(out)
    rows = [
        ["Words, and sentences", f"{words:,} and {sentences:,}"],
        ["Seconds, and once Spark is up", f"{run.seconds:.1f} and {run.net_seconds:.1f}"],
        ["Words per second once Spark is up", f"{words / run.net_seconds:,.0f}"],
        [
            "Peak MB of one worker, and of all processes",
            f"{run.peak_worker_bytes / 1e6:,.0f} and {run.peak_bytes / 1e6:,.0f}",
        ],
    ]
    print_table("`jobs/apply.py --split-sentences` on `local[2]`", ["Measure", "Value"], rows)
