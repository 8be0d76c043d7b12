"""Score every system in every space. Each score is a stage, and gold vectors are encoded once for all."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from dtkspark.algebra.run import Scaled
from dtkspark.algebra.simd import aligned_floats
from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.examples import BLOCK_ROWS
from dtkspark.drp.linear.linear_map import TablePredictor
from dtkspark.drp.linear.recipe import fit_predictor
from dtkspark.drp.linear.regression import CountRegression, PaperRegression
from dtkspark.evaluation.measures import cosines, draw_pairs, pair_similarities, topology
from dtkspark.evaluation.scoring import topologies
from dtkspark.io.batching import in_batches
from dtkspark.messages.progress import note, showing_progress, step
from dtkspark.research.reproduction.corpus import Corpus
from dtkspark.research.reproduction.folder import Folder
from dtkspark.research.reproduction.grid import DRPS, LINEAR, MEAN, PAPER, Grid, Target, Trial, space_name
from dtkspark.research.reproduction.inputs import sentence_matrices
from dtkspark.research.reproduction.parses import parse_test, parsed_trees
from dtkspark.research.reproduction.threads import Task, run_tasks
from dtkspark.research.reproduction.truncation import truncated_fits
from dtkspark.syntax.sentence import Sentence

TIMING = "timing"
_FITS_AT_ONCE = 2  # each takes about 2 GB at d=8192
_TIMED_PARSES_PER_BIN = 128
_TIMED_PASSES = 3
_TREES_PER_TASK = 256


def run_missing(corpus: Corpus, grid: Grid, folder: Folder) -> None:
    for system in corpus.parsers:
        if not folder.has(system):
            folder.save(system, parse_test(corpus, system))
    timed = None if folder.has(TIMING) else Trial(LINEAR, grid.featured)
    missing = [
        trial for trial in grid.trials(corpus.parsers) if trial == timed or not folder.has(trial.stage)
    ]
    for _, group in groupby(missing, lambda trial: trial.target[:2]):
        _Group(corpus, grid, folder, list(group)).run(timed)


class _Group:
    """Trials of one dimension and one kind of tree. They share S, and their T fit in memory together."""

    def __init__(self, corpus: Corpus, grid: Grid, folder: Folder, missing: list[Trial]) -> None:
        self.corpus, self.grid, self.folder, self.missing = corpus, grid, folder, missing
        self.pairs = draw_pairs(len(corpus.test), grid.seed)
        self.golds: dict[Target, Scaled] = {}
        self.gold_pairs: dict[Target, tuple[np.ndarray, np.ndarray]] = {}
        self.timed: dict[str, TablePredictor] = {}
        self.finished = 0

    def run(self, timed: Trial | None) -> None:
        space = space_name(*self.missing[0].target[:2])
        for target in dict.fromkeys(trial.target for trial in self.missing):
            with step(f"{space}: encoding at λ={target.decay:g}"):
                self._encode_gold(target)
        with step(f"{space}: fitting and scoring", len(self.missing), lambda: self.finished):
            run_tasks(self._tasks(is_timed=timed in self.missing), _FITS_AT_ONCE)
        if timed in self.missing:
            with step("Timing"), threadpool_limits(1):
                self.folder.save(TIMING, self._timing())

    def _encode_gold(self, target: Target) -> None:
        trees, encoder = self.corpus.trees, self.grid.settings(target).kernel()
        gold = self.golds[target] = Scaled.zeros(len(trees), target.dim)

        def encode(rows: slice) -> None:
            block = encoder.encode(trees[rows])
            gold.vectors[rows], gold.exponents[rows] = block.vectors, block.exponents

        only_parsers = all(
            trial.system in self.corpus.parsers for trial in self.missing if trial.target == target
        )
        starts = range(self.corpus.rows["test"].start if only_parsers else 0, len(trees), _TREES_PER_TASK)
        run_tasks(partial(encode, slice(start, start + _TREES_PER_TASK)) for start in starts)
        self.gold_pairs[target] = pair_similarities(gold[self.corpus.rows["test"]], self.pairs)

    def _tasks(self, is_timed: bool) -> Iterator[Task]:
        """The long ones first."""
        papers = [trial for trial in self.missing if trial.system == PAPER]
        if papers:
            longest = max(trial.max_ngram or 0 for trial in papers)
            encoder = self.grid.settings(papers[0].target, PAPER, max_ngram=longest).sentence_encoder()
            for j, inputs in enumerate(sentence_matrices(self.corpus.sentences, encoder), 1):
                if of_j := [trial for trial in papers if trial.max_ngram == j]:
                    yield partial(self._paper, inputs, of_j)
        if is_timed:
            yield self._fit_paper_to_time
        for trial in sorted(self.missing, key=lambda trial: trial.system != LINEAR):
            if trial.system != PAPER:
                yield partial({LINEAR: self._linear, MEAN: self._mean}.get(trial.system, self._dsp), trial)

    def _paper(self, inputs: Floats, of_j: Sequence[Trial]) -> None:
        fits = truncated_fits(inputs, [self.golds[trial.target] for trial in of_j], self.corpus.rows)
        for trial, fit in zip(of_j, fits, strict=True):
            tuning = {"dev_cosine": fit.dev_scores[fit.rank], "dev_scores": list(fit.dev_scores.items())}
            self._score(trial, Scaled.of(fit.predicted), {"rank": fit.rank} | tuning)

    def _linear(self, trial: Trial) -> None:
        train, dev = (self.corpus.treebank(split, self.golds[trial.target]) for split in ("train", "dev"))
        settings = self.grid.settings(trial.target)
        with showing_progress(False):
            predictor, record, _ = fit_predictor(CountRegression, settings, train, dev)
        if trial.target == self.grid.featured:
            self.timed[LINEAR] = predictor
        predicted = Scaled.of(_predict(predictor, self.corpus.test_sentences))
        self._score(trial, predicted, {key: record[key] for key in ("ridge", "dev_cosine", "dev_scores")})

    def _dsp(self, trial: Trial) -> None:
        parses = parsed_trees(self.folder.load(trial.system))
        wrong = [row for row, tree in enumerate(self.corpus.test) if parses[row] != tree]
        encoded = self.grid.settings(trial.target).kernel().encode([parses[row] for row in wrong])
        gold = self.golds[trial.target][self.corpus.rows["test"]]
        predicted = Scaled(gold.vectors.copy(), gold.exponents.copy())
        predicted.vectors[wrong], predicted.exponents[wrong] = encoded.vectors, encoded.exponents
        self._score(trial, predicted, {})

    def _mean(self, trial: Trial) -> None:
        """The mean of the unit vectors: of all constant guesses, it has the best cosine on train.

        A constant has no topology. In its place stands that of the product of a pair's numbers of words.
        """
        train = self.golds[trial.target][self.corpus.rows["train"]]
        blocks = (train[start : start + BLOCK_ROWS] for start in range(0, len(train.vectors), BLOCK_ROWS))
        total = sum(block.directions()[0].sum(axis=0, dtype=np.float64) for block in blocks)
        predicted = Scaled.of(np.tile(np.asarray(total, np.float32), (len(self.corpus.test), 1)))
        words = np.array([len(sentence.words) for sentence in self.corpus.test_sentences], float)
        alone = topology(words[self.pairs].prod(axis=0), self.gold_pairs[trial.target][0])
        self._score(
            trial, predicted, {"spearman_of_lengths": alone.mean, "spearman_of_lengths_std": alone.std}
        )

    def _score(self, trial: Trial, predicted: Scaled, details: dict[str, Any]) -> None:
        values = cosines(predicted, self.golds[trial.target][self.corpus.rows["test"]])
        ranks = topologies(pair_similarities(predicted, self.pairs), self.gold_pairs[trial.target])
        rounded = [None if np.isnan(value) else round(value, 8) for value in values.tolist()]
        self.folder.save(trial.stage, {**ranks, "cosines": rounded, **details})
        self.finished += 1
        note(f"  λ={trial.target.decay:<4g} {trial.name:<20} cosine {np.nanmean(values):.4f}")

    def _fit_paper_to_time(self) -> None:
        """The grid never builds the table that ``apply`` uses. Its speed depends on neither λ nor k."""
        settings = self.grid.settings(self.grid.featured._replace(decay=0.0), PAPER, rank=1)
        train = self.corpus.treebank("train")
        with showing_progress(False):
            self.timed[PAPER], *_ = fit_predictor(PaperRegression, settings, train, None)

    def _timing(self) -> dict[str, list[float]]:
        """Seconds from a tagged sentence to its vector, for each bin of lengths."""
        sentences, bins = self.corpus.test_sentences, self.corpus.length_bins
        encoder = self.grid.settings(self.grid.featured).kernel()
        timing = {drp: _seconds_an_item(partial(_predict, self.timed[drp]), sentences, bins) for drp in DRPS}
        samples = [rows[:: -(-len(rows) // _TIMED_PARSES_PER_BIN)] for rows in bins]
        for system in self.corpus.parsers:
            if (stage := self.folder.load(system))["seconds"]:  # an outside parser has no times
                parsing = [np.take(stage["seconds"], rows).mean() for rows in bins]
                encoding = _seconds_an_item(encoder.encode, parsed_trees(stage), samples)
                timing[system] = np.add(parsing, encoding).tolist()
        return timing


def _seconds_an_item(work: Callable[[Any], Any], items: Sequence[Any], bins: list[np.ndarray]) -> list[float]:
    """One thread's CPU time for each bin: the least of a few passes, since the first compiles code."""

    def one_pass(rows: np.ndarray) -> float:
        batches = list(in_batches((items[row] for row in rows), BLOCK_ROWS))
        started = time.thread_time()
        for batch in batches:
            work(batch)
        return (time.thread_time() - started) / len(rows)

    return [min(one_pass(rows) for _ in range(_TIMED_PASSES)) for rows in bins]


def _predict(predictor: TablePredictor, sentences: Sequence[Sentence]) -> Floats:
    out = aligned_floats(len(sentences), predictor.width)
    for start in range(0, len(sentences), BLOCK_ROWS):
        predictor.predict(sentences[start : start + BLOCK_ROWS], out[start : start + BLOCK_ROWS])
    return out
