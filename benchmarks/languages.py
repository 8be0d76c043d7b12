"""Models fitted on Universal Dependencies treebanks, from each test sentence's own text."""

from __future__ import annotations

import os
import time
from itertools import zip_longest
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import tokenisation_f1
from benchmarks.common import data_folder, print_table
from benchmarks.jobs import WORK, run_job
from dtkspark import DRP, read_trees
from dtkspark.algebra.run import Scaled
from dtkspark.evaluation.measures import cosines
from dtkspark.evaluation.scoring import mean_vector_cosines
from dtkspark.pretrained import SHIPPED
from dtkspark.syntax.tree import Tree

_WORDS_A_TURN = 5000
_ROUNDS = 9


def run() -> None:
    """DTKSPARK_LANGUAGES is a glob that chooses treebanks. A model that is already fitted is kept."""
    english, rows = _test_trees(data_folder("ud") / "English-EWT"), []
    for folder in sorted(data_folder("ud").glob(os.environ.get("DTKSPARK_LANGUAGES", "*"))):
        model, trees = WORK / "languages" / folder.name, _test_trees(folder)
        if not (model / "model.json").exists():
            seconds = run_job("fit", folder, "--recipe", "neural", "--out", model).seconds
            print(f"Fitted {folder.name} in {seconds / 60:.1f} min", flush=True)
        drp = DRP.load(model)
        gold, cuts = Scaled.of(drp.tree_encoder_.transform(trees)), tokenisation_f1.scores(drp, trees)
        found = [tag for pairs in drp.tag([tree.leaves() for tree in trees]) for _, tag in pairs]
        right = np.mean(np.array(found) == [tag for tree in trees for _, tag in tree.pos()])
        cosine = np.nan_to_num(cosines(Scaled.of(drp.transform(_texts(trees))), gold)).mean()
        constant = np.nanmean(mean_vector_cosines(gold))
        shares = [f"{each:.1%}" for each in (cuts["words"], cuts["sentences"], right)]
        speed = np.median([_speed(model, trees, english) for _ in range(_ROUNDS)])
        rows.append([folder.name, *shares, f"{cosine:.3f}", f"{constant:.3f}", f"{speed:.2f}×"])
    header = ["Treebank", "Word F1", "Sentence F1", "Right tags", "Cosine", "A constant vector", "Speed"]
    print_table("The neural recipe on each test split", header, rows)


def _test_trees(folder: Path) -> list[Tree]:
    return read_trees(folder / "*test.conllu*")


def _texts(trees: list[Tree]) -> list[str]:
    return [tree.written.text for tree in trees]


def _turns(trees: list[Tree]) -> list[list[str]]:
    """About as many words in each, whatever the treebank, so that a call's fixed cost weighs alike."""
    count = max(round(_words(trees) / _WORDS_A_TURN), 1)
    return [_texts(trees[turn::count]) for turn in range(count)]


def _words(trees: list[Tree]) -> int:
    return sum(len(tree.leaves()) for tree in trees)


def _speed(model: Path, trees: list[Tree], english: list[Tree]) -> float:
    """Words a second, over the English model's on English. Both start with empty caches, and take turns."""
    models, turns = (DRP.load(model), DRP.load(SHIPPED["en"])), (_turns(trees), _turns(english))
    seconds = [0.0, 0.0]
    with threadpool_limits(1):
        for drp, own in zip(models, turns, strict=True):
            drp.transform(own[0][:1])
        for pair in zip_longest(*turns, fillvalue=[]):
            for side, texts in enumerate(pair):
                started = time.process_time()
                models[side].transform(texts)
                seconds[side] += (time.process_time() - started) * bool(texts)
    return _words(trees) / seconds[0] / (_words(english) / seconds[1])
