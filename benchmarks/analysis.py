"""How well `explain` recovers productions, and what `cluster` and `neighbors` cost. It writes 3.3 GB."""

from __future__ import annotations

import json
import shutil
import time
import tracemalloc
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.common import craft, print_table
from benchmarks.jobs import WORK, default_model, fit_on_craft, run_job, tagged_corpus
from dtkspark import DRP, cluster, explain, neighbors
from dtkspark.analysis.fragments import spell
from dtkspark.drp.recipes import RECIPES
from dtkspark.syntax.tree import WORD, Tree

_TOP = 100


def productions(tree: Tree) -> Counter[str]:
    """Those of phrases, since the vectors hold no words."""
    children: dict[int, list[str]] = {}
    for node, parent in enumerate(tree.parents()[:-1]):
        if tree.arities[node] != WORD:
            children.setdefault(parent, []).append(tree.labels[node])
    return Counter(
        spell(Tree([*below, tree.labels[node]], [0] * len(below) + [len(below)]))
        for node, below in children.items()
    )


def scores(explanations: Sequence[dict[str, float]], trees: Sequence[Tree]) -> list[str]:
    """Precision, recall and F1 over all occurrences. A weight, rounded, is the count that was found."""
    right = found = gold = 0
    for weights, tree in zip(explanations, trees, strict=True):
        counts = +Counter({name: round(weight) for name, weight in weights.items() if name.count("(") == 1})
        wanted = productions(tree)
        right, found, gold = right + (counts & wanted).total(), found + counts.total(), gold + wanted.total()
    return [f"{value:.3f}" for value in (right / found, right / gold, 2 * right / (found + gold))]


def _model_without_decay(recipe: str) -> DRP:
    folder = WORK / f"{recipe}-0"
    if not (folder / "model.json").exists():
        fit_on_craft(folder.name, "--recipe", recipe, "--decay", 0)
    return DRP.load(folder)


def recovery(drp: DRP, trees: Sequence[Tree], is_true: bool) -> list[str]:
    vectors = drp.tree_encoder_.transform(trees) if is_true else drp.transform([t.pos() for t in trees])
    return scores(explain(vectors, drp, top=_TOP), trees)


def run_explain() -> None:
    test, linear = craft("test"), _model_without_decay("linear")
    known = set(map(spell, linear.model_.inventory.fragments()))
    perfect = [{name: n for name, n in productions(tree).items() if name in known} for tree in test]
    rows = [
        ["The most that the inventory allows", *scores(perfect, test)],
        ["True distributed trees", *recovery(linear, test, True)],
    ]
    rows += [
        [f"Predicted by `{name}`", *recovery(_model_without_decay(name), test, False)] for name in RECIPES
    ]
    print_table(
        f"Productions of CRAFT test, {len(test):,} trees, λ=0", ["Vectors", "Precision", "Recall", "F1"], rows
    )
    default = DRP.load(default_model())
    rows = [["True distributed trees", *recovery(default, test, True)]]
    rows += [["Predicted by the default model", *recovery(default, test, False)]]
    print_table("The same at λ=0.4", ["Vectors", "Precision", "Recall", "F1"], rows)


def _vectors(rows: int, *flags: object) -> Path:
    out = WORK / "vectors-to-cluster"
    run_job("apply", tagged_corpus(rows), "--model", default_model(), "--out", out, *flags)
    return out


def _cluster(name: str, vectors: Path) -> list[object]:
    out = WORK / "clusters"
    run = run_job("cluster", vectors, "--model", default_model(), "--out", out)
    settings = json.loads((out / "clusters.json").read_text())["settings"]
    return [
        name,
        settings["k"],
        f"{settings['sample']:,}",
        f"{run.seconds:.0f}",
        f"{run.peak_bytes / 1e6:,.0f}",
    ]


def search_cost(vectors: Path) -> None:
    started = time.process_time()
    neighbors(vectors, "(VP VBN PP)")
    seconds = time.process_time() - started
    tracemalloc.start()
    neighbors(vectors, "(VP VBN PP)")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print_table(
        "`neighbors`", ["CPU seconds", "Peak MB of arrays"], [[f"{seconds:.1f}", f"{peak / 1e6:.0f}"]]
    )


def reduction_cost() -> None:
    drp, rows = DRP.load(default_model()), []
    vectors = drp.transform(craft("dev"))
    for width in (32, 128, 0):
        found = cluster(vectors, drp, k=10, reduce=width)
        cohesion = np.average(np.linalg.norm(found.centroids, axis=1), weights=found.sizes)
        rows.append([width or "All", f"{cohesion:.3f}"])
    print_table("Ten clusters of CRAFT dev", ["Reduced to", "Mean cosine with the centroid"], rows)


def run_clusters(wide_rows: int = 200_000, narrow_rows: int = 1_000_000) -> None:
    vectors = _vectors(wide_rows)
    rows = [_cluster(f"{wide_rows:,} of 4,096 numbers", vectors)]
    search_cost(vectors)
    rows.append(_cluster(f"{narrow_rows:,} of 256 numbers", _vectors(narrow_rows, "--components", 256)))
    shutil.rmtree(vectors)
    header = ["Sentences", "k", "Fitted on", "Seconds", "Peak MB, all processes"]
    print_table("`cluster` on `local[2]`", header, rows)
    reduction_cost()
