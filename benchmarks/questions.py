"""TREC question classification: a linear SVM on distributed trees beside an SVM on the exact kernel."""

from __future__ import annotations

import csv
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, print_table
from dtkspark import TreeEncoder, read_trees
from dtkspark.reports.page import new_figure
from dtkspark.syntax.tree import Tree


class Setup(NamedTuple):
    encoder: TreeEncoder
    penalty: float
    """The SVM's C."""

    def __str__(self) -> str:
        return f"λ={self.encoder.decay}, C={self.penalty}"


PLOT = Path(__file__).resolve().parents[1] / "docs" / "images" / "questions.png"
KELP = TreeEncoder(decay=0.4, lexical=True, include_leaves=True, normalize=True)
CANDIDATES = (
    replace(KELP, include_leaves=False),
    KELP,
    replace(KELP, max_height=2),
    replace(KELP, decay=0.2),
    replace(KELP, decay=0.05),
)
PENALTIES = (1, 3, 10)
CHOOSING_DIM = 8192
MARGIN = 1.0
"""Points by which the chosen d may trail the exact kernel in cross-validation."""

# What `choose` picks, from train alone.
CHOSEN = Setup(replace(KELP, decay=0.05, dim=32768), penalty=3)
BEST_EXACT = Setup(replace(KELP, decay=0.2), penalty=10)
PUBLISHED = Setup(KELP, penalty=10)

DIMS = (1024, 2048, 4096, 8192, 16384, 32768)
SEEDS = range(1, 6)  # not the seed that the settings were chosen with
SIZES = (682, 1363, 2726, 5452)
LINEAR_DIM = 8192  # liblinear keeps 16 bytes a number
Matrix = NDArray[Any]
Classifier = Callable[[Sequence[Tree]], NDArray[np.str_]]


class Questions(NamedTuple):
    trees: list[Tree]
    labels: NDArray[np.str_]


@cache
def questions(split: str) -> Questions:
    file = data_folder("trec") / f"{split}.tsv"
    with file.open(encoding="utf-8", newline="") as rows:
        labels = [row["label"] for row in csv.DictReader(rows, delimiter="\t", quoting=csv.QUOTE_NONE)]
    return Questions(read_trees(file, raw_labels=True, column="tree"), np.array(labels))


def dot_products(encoder: TreeEncoder, trees: Sequence[Tree]) -> Matrix:
    """An SVM on this matrix is the linear SVM on the vectors, and is much quicker to fit at large d."""
    vectors = encoder.transform(trees)
    return (vectors @ vectors.T).astype(np.float64)


def cross_validate(gram: Matrix, penalty: float) -> float:
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    learner = SVC(C=penalty, kernel="precomputed")
    return 100 * float(cross_val_score(learner, gram, questions("train").labels, cv=folds).mean())


def accuracy_on_test(gram: Matrix, penalty: float) -> float:
    """``gram`` holds the training questions first."""
    train, test, n = questions("train"), questions("test"), len(questions("train").labels)
    learner = SVC(C=penalty, kernel="precomputed").fit(gram[:n, :n], train.labels)
    return 100 * float(learner.score(gram[n:, :n], test.labels))


@threadpool_limits.wrap(limits=1)
def choose() -> None:
    """Pick each side's kernel and C, and then d, by cross-validation. It never opens the test file."""
    trees = questions("train").trees
    exact, distributed = [], []
    for encoder in CANDIDATES:
        for scores, gram in (
            (exact, encoder.exact(trees)),
            (distributed, dot_products(replace(encoder, dim=CHOOSING_DIM), trees)),
        ):
            scores.append([cross_validate(gram, penalty) for penalty in PENALTIES])
    print_table(
        f"Accuracy (%) in 3-fold cross-validation on train, with C = {' / '.join(map(str, PENALTIES))}",
        ["λ", "Leaves", "Cap", "Exact", f"d={CHOOSING_DIM}"],
        [
            [each.decay, each.include_leaves, each.max_height, *(_slashed(row) for row in rows)]
            for each, *rows in zip(CANDIDATES, exact, distributed, strict=True)
        ],
    )
    row, column = np.unravel_index(np.argmax(exact), np.shape(exact))
    print(f"\nExact: {CANDIDATES[row]}, C={PENALTIES[column]}")
    row = np.argmax(np.max(distributed, axis=1))
    encoder, best = replace(CANDIDATES[row], dim=CHOOSING_DIM), distributed[row]
    while max(best) < np.max(exact) - MARGIN:
        encoder = replace(encoder, dim=2 * encoder.dim)
        gram = dot_products(encoder, trees)
        best = [cross_validate(gram, penalty) for penalty in PENALTIES]
        print(f"d={encoder.dim}: {_slashed(best)}", flush=True)
    print(f"Distributed: {encoder}, C={PENALTIES[np.argmax(best)]}")


def _slashed(scores: Sequence[float]) -> str:
    return " / ".join(f"{score:.1f}" for score in scores)


def all_trees() -> list[Tree]:
    return questions("train").trees + questions("test").trees


def accuracy_of_vectors(dim: int, seed: int) -> float:
    encoder = replace(CHOSEN.encoder, dim=dim, seed=seed)
    return accuracy_on_test(dot_products(encoder, all_trees()), CHOSEN.penalty)


def fit_exact(train: Questions) -> Classifier:
    encoder = CHOSEN.encoder
    learner = SVC(C=CHOSEN.penalty, kernel="precomputed").fit(encoder.exact(train.trees), train.labels)

    def predict(trees: Sequence[Tree]) -> NDArray[np.str_]:
        kernel = np.zeros((len(trees), len(train.trees)))
        kernel[:, learner.support_] = encoder.exact(trees, [train.trees[row] for row in learner.support_])
        return learner.predict(kernel)

    return predict


def fit_dot_products(train: Questions) -> Classifier:
    vectors = CHOSEN.encoder.transform(train.trees)
    learner = SVC(C=CHOSEN.penalty, kernel="precomputed").fit(vectors @ vectors.T, train.labels)
    return lambda trees: learner.predict(CHOSEN.encoder.transform(trees) @ vectors.T)


def fit_linear(train: Questions) -> Classifier:
    pipeline = make_pipeline(replace(CHOSEN.encoder, dim=LINEAR_DIM), LinearSVC(random_state=0))
    return pipeline.fit(train.trees, train.labels).predict


LEARNERS = {
    "Exact kernel, SVC": fit_exact,
    f"d={CHOSEN.encoder.dim}, SVC": fit_dot_products,
    f"d={LINEAR_DIM}, LinearSVC": fit_linear,
}


class Cost(NamedTuple):
    training: list[float]
    """CPU seconds from trees to a classifier, for each of SIZES."""
    milliseconds_a_question: float
    accuracy: float


def measure_cost(fit: Callable[[Questions], Classifier]) -> Cost:
    (trees, labels), test = questions("train"), questions("test")
    fit(Questions(trees[:50], labels[:50]))(trees[:2])  # compiles
    seconds = []
    for size in SIZES:
        started = time.process_time()
        predict = fit(Questions(trees[:size], labels[:size]))
        seconds.append(time.process_time() - started)
    started = time.process_time()
    is_right = predict(test.trees) == test.labels
    return Cost(seconds, 1000 * (time.process_time() - started) / len(is_right), 100 * is_right.mean())


def draw(runs: Matrix, exact: dict[str, float], costs: dict[str, Cost], path: Path) -> None:
    figure = new_figure(10, 3.8)
    left, right = figure.subplots(1, 2)
    left.plot(DIMS, runs.mean(axis=1), "o-", label=f"Distributed, {CHOSEN}: mean and range")
    left.fill_between(DIMS, runs.min(axis=1), runs.max(axis=1), alpha=0.15)
    for (name, accuracy), style in zip(exact.items(), ("-", "--", ":"), strict=True):
        left.axhline(accuracy, linestyle=style, color="black", linewidth=1, label=f"Exact, {name}")
    for (name, cost), color in zip(costs.items(), ("black", "C0", "C1"), strict=True):
        right.plot(SIZES, cost.training, "o-", color=color, label=name)
    left.set(xscale="log", xlabel="d", ylabel="Test accuracy (%)")
    right.set(xscale="log", yscale="log", xlabel="Training questions", ylabel="CPU seconds to train")
    right.yaxis.set_major_formatter("{x:g}")
    for axes, ticks in (left, DIMS), (right, SIZES):
        axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        axes.minorticks_off()
        axes.legend()
    figure.savefig(path, dpi=90)


@threadpool_limits.wrap(limits=1)
def run(plot: Path = PLOT) -> None:
    costs = {name: measure_cost(fit) for name, fit in LEARNERS.items()}
    print_table(
        f"CPU seconds to train, by number of questions, at λ={CHOSEN.encoder.decay}",
        ["Learner", *(f"{size:,}" for size in SIZES), "ms to classify one", "Accuracy"],
        [
            [name, *(f"{each:.1f}" for each in training), f"{classifying:.2f}", f"{accuracy:.1f}"]
            for name, (training, classifying, accuracy) in costs.items()
        ],
    )
    exact = {
        str(setup): accuracy_on_test(setup.encoder.exact(all_trees()), setup.penalty)
        for setup in (CHOSEN, BEST_EXACT, PUBLISHED)
    }
    print_table("Test accuracy (%) of the exact kernel", list(exact), [[f"{x:.1f}" for x in exact.values()]])
    runs = np.array([[accuracy_of_vectors(dim, seed) for seed in SEEDS] for dim in DIMS])
    print_table(
        f"Test accuracy (%) of distributed trees over {len(SEEDS)} seeds, at {CHOSEN}",
        ["d", "Mean", "Lowest", "Highest"],
        [
            [f"{dim:,}", *(f"{each:.1f}" for each in (row.mean(), row.min(), row.max()))]
            for dim, row in zip(DIMS, runs, strict=True)
        ],
    )
    draw(runs, exact, costs, plot)
