"""One reproduction from end to end: its stages, and from them the figures of metrics.json."""

from __future__ import annotations

from dataclasses import asdict
from statistics import fmean
from typing import Any

import numpy as np

from dtkspark._version import __version__
from dtkspark.evaluation.breakdown import MIN_BEST_TOKENS
from dtkspark.evaluation.measures import Doubles, paired_t_test
from dtkspark.io.digests import code_version
from dtkspark.messages.progress import step
from dtkspark.research.reproduction.claims import check_claims, published
from dtkspark.research.reproduction.corpus import Corpus
from dtkspark.research.reproduction.experiments import TIMING, run_missing
from dtkspark.research.reproduction.folder import Folder
from dtkspark.research.reproduction.grid import DRPS, DSPS, LINEAR, PAPER, Grid, Results, Target, Trial
from dtkspark.research.reproduction.report import report
from dtkspark.research.reproduction.threads import thread_count

_SENTENCES_SHOWN = 10


def run(corpus: Corpus, grid: Grid, folder: Folder) -> dict[str, Any]:
    """Do the stages that ``folder`` lacks, and write the report. Returns its figures."""
    flags = {f"--{name.replace('_', '-')}": value for name, value in asdict(grid).items()}
    identity = corpus.digests() | flags | {"the version of dtkspark": code_version()}
    corpus = corpus.sampled() if grid.quick else corpus
    corpus.check()
    folder.begin(identity, thread_count())
    run_missing(corpus, grid, folder)
    with step("Writing the report"):
        metrics = _gather(corpus, grid, folder)
        folder.finish(metrics, report(metrics), corpus.rejects)
    return metrics


def _gather(corpus: Corpus, grid: Grid, folder: Folder) -> dict[str, Any]:
    rows, cosines = [], {}
    for trial in grid.trials(corpus.parsers):
        stage = folder.load(trial.stage)
        values = cosines[trial] = np.array(stage.pop("cosines"), float)
        row = {"system": trial.system, **trial.target._asdict(), "max_ngram": trial.max_ngram}
        rows.append(row | {"cosine": _mean(values), "cosine_std": float(np.nanstd(values))} | stage)
    results = Results(rows)
    featured = {system: cosines[results.best(system, grid.featured)] for system in results.systems}
    bins, seconds = corpus.length_bins, folder.load(TIMING)
    lengths = [np.take([len(each.tags) for each in corpus.test_sentences], rows).tolist() for rows in bins]
    speed = _speed(seconds, list(map(len, bins)))
    return {
        "dtkspark": __version__,
        "settings": asdict(grid),
        "trees": {split: rows.stop - rows.start for split, rows in corpus.rows.items()},
        "rejects": len(corpus.rejects),
        "test_trees_without_fragments": max(int(np.isnan(values).sum()) for values in cosines.values()),
        "cost": folder.cost,
        "claims": check_claims(results, speed["sentences_a_second"]),
        "parsers": {system: folder.load(system)["brackets"] for system in corpus.parsers},
        "featured": grid.featured._asdict(),
        "speed": speed,
        "by_length": {
            "bins": [
                {"shortest": min(each), "longest": max(each), "mean": fmean(each), "sentences": len(each)}
                for each in lengths
            ],
            "seconds": seconds,
            "cosine": {system: [_mean(values[rows]) for rows in bins] for system, values in featured.items()},
        },
        "sentences": _extremes(corpus, featured),
        "t_tests": [test for target in grid.targets for test in _t_tests(results, cosines, target)],
        "results": rows,
        "published": published(),
    }


def _mean(cosines: Doubles) -> float | None:
    """NaN marks a gold tree with no fragment, which no vector can be compared with."""
    return None if np.isnan(cosines).all() else float(np.nanmean(cosines))


def _speed(seconds: dict[str, list[float]], bin_sizes: list[int]) -> dict[str, Any]:
    # The floor is for a clock too coarse to see a few sentences.
    rates = {
        system: 1 / max(float(np.average(each, weights=bin_sizes)), 1e-9) for system, each in seconds.items()
    }
    ratios = {drp: {dsp: rates[drp] / rates[dsp] for dsp in DSPS if dsp in rates} for drp in DRPS}
    return {"sentences_a_second": rates, "drp_to_dsp": ratios}


def _t_tests(results: Results, cosines: dict[Trial, Doubles], target: Target) -> list[dict[str, Any]]:
    pairs = [(drp, dsp) for drp in DRPS for dsp in DSPS if dsp in results.systems] + [(LINEAR, PAPER)]
    return [
        {"first": first, "second": second, **target._asdict()}
        | asdict(paired_t_test(cosines[results.best(first, target)], cosines[results.best(second, target)]))
        for first, second in pairs
    ]


def _extremes(corpus: Corpus, cosines: dict[str, Doubles]) -> dict[str, list[dict[str, Any]]]:
    """The linear DRP's best and worst test sentences. One that the treebank repeats is shown once."""
    sentences = corpus.test_sentences
    texts = [" ".join(sentence.words) for sentence in sentences]
    scored = np.flatnonzero(~np.isnan(cosines[LINEAR]))
    worst_first = scored[np.argsort(cosines[LINEAR][scored], kind="stable")].tolist()

    def first_few(rows: list[int]) -> list[dict[str, Any]]:
        distinct: dict[str, int] = {}
        for row in rows:
            distinct.setdefault(texts[row], row)
        return [
            {"text": text, "tree": str(corpus.test[row]), "words": len(sentences[row].words)}
            | {"cosine": {system: float(values[row]) for system, values in cosines.items()}}
            for text, row in list(distinct.items())[:_SENTENCES_SHOWN]
        ]

    best_first = [row for row in worst_first[::-1] if len(sentences[row].words) >= MIN_BEST_TOKENS]
    return {"best": first_few(best_first), "worst": first_few(worst_first)}
