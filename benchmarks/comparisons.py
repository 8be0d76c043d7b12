"""Whether ``compare`` finds nothing where there is nothing, and enough where there is something."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.common import data_folder, print_table
from benchmarks.documents import task_rows
from dtkspark import compare, read_trees
from dtkspark.caching import cached_property
from dtkspark.encoders.forest import FlatTrees
from dtkspark.features.comparison.findings import TESTED
from dtkspark.features.comparison.listing import LEVEL
from dtkspark.features.comparison.significance import Side, intervals, p_values, paired_p_values, q_values
from dtkspark.features.counts import count_fragments
from dtkspark.features.families import CONSTRUCTIONS
from dtkspark.syntax.tree import WORD

_DRAWS = 100
_DRAWS_WITH_INTERVALS = 3

Documents = list[np.ndarray]
"""The numbers of each document's sentences."""
Dealer = Callable[[np.random.Generator], tuple[Documents, Documents]]


class Corpus:
    """A treebank whose sentences are counted once, to be dealt into documents in many ways."""

    def __init__(self, split: str) -> None:
        files = [read_trees(file) for file in sorted((data_folder("masc") / split).iterdir())]
        trees = list(chain.from_iterable(files))
        self.files = np.split(np.arange(len(trees)), np.cumsum(list(map(len, files)))[:-1])
        self.words = np.array([tree.arities.count(WORD) for tree in trees], float)
        counts = count_fragments(FlatTrees.of(trees), np.arange(len(trees)), len(trees), CONSTRUCTIONS)[0]
        self.counts = counts[:, np.bincount(counts.indices) >= TESTED.min_df].astype(float)

    def sentences(
        self, a: Sequence[int], b: Sequence[int], rng: np.random.Generator
    ) -> tuple[Documents, Documents]:
        """Documents of these lengths, of sentences from anywhere."""
        documents = np.split(rng.permutation(len(self.words)), np.cumsum([*a, *b]))[:-1]
        return documents[: len(a)], documents[len(a) :]

    def passages(
        self, a: Sequence[int], b: Sequence[int], rng: np.random.Generator
    ) -> tuple[Documents, Documents]:
        """Runs of sentences from random places, so that each document has habits of its own."""
        documents = [(rng.integers(len(self.words)) + np.arange(size)) % len(self.words) for size in [*a, *b]]
        return documents[: len(a)], documents[len(a) :]

    def whole_files(self, n_a: int, rng: np.random.Generator) -> tuple[Documents, Documents]:
        documents = [self.files[each] for each in rng.permutation(len(self.files))]
        return documents[:n_a], documents[n_a:]

    def pairs(self, n: int, a: int, b: int, rng: np.random.Generator) -> tuple[Documents, Documents]:
        """The sentences of a passage, dealt into two documents."""
        passages = [rng.permutation(each) for each in self.passages([a + b] * n, [], rng)[0]]
        return [each[:a] for each in passages], [each[a:] for each in passages]

    def sides(self, a: Documents, b: Documents) -> tuple[Side, Side]:
        """With the fragments that ``compare`` would test."""
        members, bounds = np.concatenate([*a, *b]), np.cumsum([0, *map(len, [*a, *b])])
        adder = csr_matrix((np.ones(len(members)), members, bounds), (len(bounds) - 1, len(self.words)))
        counts, words = adder @ self.counts, adder @ self.words
        counts = counts[:, np.bincount(counts.indices, minlength=counts.shape[1]) >= TESTED.min_df]
        return Side(counts[: len(a)].tocsc(), words[: len(a)]), Side(
            counts[len(a) :].tocsc(), words[len(a) :]
        )

    @cached_property
    def shapes(self) -> dict[str, Dealer]:
        lengths = {
            "20 of 20 | 20 of 20": ([20] * 20, [20] * 20),
            "5 of 40 | 5 of 40": ([40] * 5, [40] * 5),
            "500 of 1 | 500 of 1": ([1] * 500, [1] * 500),
            "20 of 20 | 2,000 of 2": ([20] * 20, [2] * 2000),
            "20 of 2 | 100 of 30": ([2] * 20, [30] * 100),
            "20 of 10 | 300 of 10": ([10] * 20, [10] * 300),
            "20 of 10 and 1 of 1,000 | 300 of 10": ([10] * 20 + [1000], [10] * 300),
            "20 of 2 and 5 of 200 | 300 of 5": ([2] * 20 + [200] * 5, [5] * 300),
            "10 of 200 | 1,000 of 1": ([200] * 10, [1] * 1000),
            "100 of 30 | 100 of 2": ([30] * 100, [2] * 100),
        }
        shapes: dict[str, Dealer] = {}
        for kind, deal in {"Sentences": self.sentences, "Passages": self.passages}.items():
            shapes |= {f"{kind}: {name}": partial(deal, *each) for name, each in lengths.items()}
        for n_a in 10, len(self.files) // 2:
            shapes[f"Whole files: {n_a} | {len(self.files) - n_a}"] = partial(self.whole_files, n_a)
        for n, a, b in (60, 10, 10), (100, 2, 20):
            shapes[f"Pairs: {n} of {a} | {n} of {b}"] = partial(self.pairs, n, a, b)
        return shapes


def run_null(split: str = "train", draws: int = _DRAWS) -> None:
    """It runs the tests of ``compare`` on counts that are made once."""
    corpus, rows, total = Corpus(split), [], 0
    for seed, (name, deal) in enumerate(corpus.shapes.items()):
        rng, are_paired = np.random.default_rng(seed), name.startswith("Pairs")
        with_findings, covered = 0, []
        for draw in range(draws):
            a, b = corpus.sides(*deal(rng))
            with_findings += q_values((paired_p_values if are_paired else p_values)(a, b)).min() < LEVEL
            if draw < _DRAWS_WITH_INTERVALS:
                low, high = intervals(a, b, are_paired)
                covered.append(np.mean((low <= 0) & (high >= 0)))
        total += with_findings
        rows.append([name.replace("|", "against"), with_findings, f"{np.mean(covered):.1%}"])
    rows.append(["All", f"{total} of {draws * len(rows):,}", ""])
    header = ["Documents, and the sentences in each", "Draws with a finding", "Intervals that hold 1"]
    print_table(f"MASC {split}, dealt at random {draws} times", header, rows)


def run_power() -> None:
    rows, results = task_rows("onestop"), []
    groups = {level: [row for row in rows if row["label"] == level] for level in ("ele", "adv")}
    texts = {level: [row["text"] for row in own] for level, own in groups.items()}
    articles = {level: [row["article"] for row in own] for level, own in groups.items()}
    for name, pair_by in ("Unpaired", None), ("Paired by article", articles):
        started = time.process_time()
        found = [row for row in compare(texts, pair_by=pair_by).to_pylist() if row["q"] < LEVEL]
        fragments = sum(1 + len(row["similar"]) for row in found)
        results.append([name, len(found), fragments, f"{time.process_time() - started:.1f}"])
    header = ["Test", f"Rows at q < {LEVEL}", "Fragments in them", "Processor seconds"]
    print_table("OneStopEnglish, elementary against advanced", header, results)

    essays: dict[str, list[str]] = {}
    for row in task_rows("essays"):
        essays.setdefault(row["label"], []).append(row["text"])
    table = compare(essays, reference="student", measures="biber", fragments=False).to_pylist()
    results = [
        [row["group"], *(f"{row[name]:.1f}" for name in ("rate_a", "rate_b")), f"{row['q']:.1g}"]
        for row in table
        if row["fragment"] == "f_14_nominalizations"
    ]
    print_table("Nominalisations per 1,000 words in the essays", ["Model", "Model", "Students", "q"], results)
