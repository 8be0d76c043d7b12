"""Whether clusters of documents match their genres and authors, and those of sentences ignore length."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import adjusted_mutual_info_score

from benchmarks.common import data_folder, print_table
from benchmarks.detokenize import detokenize
from benchmarks.documents import task_rows
from dtkspark import DRP, cluster, read_trees
from dtkspark.syntax.tree import Tree

_SENTENCES, _PASSAGES = 20, 8


def _as_text(trees: Sequence[Tree]) -> str:
    return " ".join(detokenize(tree.leaves()) for tree in trees)


def _masc(keeps_short: bool) -> tuple[list[list[Tree]], list[str]]:
    """The first passages of each document, and their genres."""
    passages, genres = [], []
    for file in sorted((data_folder("masc") / "train").iterdir()):
        trees = read_trees(file)[: _SENTENCES * _PASSAGES]
        own = [trees[start : start + _SENTENCES] for start in range(0, len(trees), _SENTENCES)]
        own = [each for each in own if keeps_short or len(each) == _SENTENCES]
        passages += own
        genres += [file.name.partition("__")[0]] * len(own)
    return passages, genres


def _scored(name: str, items: Any, truth: Sequence[str], **settings: Any) -> list[object]:
    k = len(set(truth))
    labels = cluster(items, k=k, **settings).labels
    return [name, f"{len(truth):,}", k, f"{adjusted_mutual_info_score(truth, labels):.3f}"]


def run() -> None:
    (passages, genres), (with_short, their_genres), drp = _masc(False), _masc(True), DRP.pretrained()
    texts, novels, essays = list(map(_as_text, passages)), task_rows("novels")[::3], task_rows("essays")
    rows = [
        _scored("Genres of MASC train, from text", texts, genres),
        _scored("The same, with another seed", texts, genres, seed=1),
        _scored("From the true trees", passages, genres),
        _scored("From text, with the shorter last passages", list(map(_as_text, with_short)), their_genres),
        _scored("From text, as pooled vectors", drp.transform_documents(texts), genres, model=drp),
    ]
    for name, task in ("Authors of the novels", novels), ("Writers of the essays", essays):
        rows.append(_scored(name, [row["text"] for row in task], [row["label"] for row in task]))
    print_table("Clusters of documents", ["Classes", "Documents", "k", "Adjusted mutual information"], rows)

    trees, rows = read_trees(data_folder("masc") / "dev"), []
    lengths = np.log([len(tree.leaves()) for tree in trees])
    for name, keep_length in ("Default", False), ("keep_length=True", True):
        labels = cluster([_as_text([tree]) for tree in trees], k=12, keep_length=keep_length).labels
        labels = np.unique(labels, return_inverse=True)[1]  # a row of zeros has −1
        means = np.bincount(labels, lengths) / np.bincount(labels)
        rows.append([name, f"{means[labels].var() / lengths.var():.0%}"])
    print_table(
        "Twelve clusters of the sentences of MASC dev", ["Setting", "Variance of log length explained"], rows
    )
