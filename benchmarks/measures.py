"""How far the measures of raw text can be trusted: against true trees, and against pybiber."""

from __future__ import annotations

import json
import lzma
import os
import subprocess
import time
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.stats import pearsonr, spearmanr
from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, print_table
from benchmarks.detokenize import detokenize
from benchmarks.documents import task_rows
from dtkspark import DRP, DtkError, measure, read_trees
from dtkspark.evaluation.brackets import bracket_scores
from dtkspark.io.batching import in_batches
from dtkspark.measures.definitions import SETS, columns_of
from dtkspark.pretrained import DEFAULT
from dtkspark.syntax.items import evenly_spaced
from dtkspark.syntax.tree import Tree

_MODEL = os.environ.get("DTKSPARK_MODEL", DEFAULT)
_SENTENCES_PER_PASSAGE = 20
_TEXTS_PER_CORPUS, _WORDS_PER_TEXT = 90, 500
_LOW = 0.7
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


def _passages(split: str, size: int) -> list[list[Tree]]:
    """Each of MASC's documents, cut into runs of so many sentences. A shorter rest is dropped."""
    documents = map(read_trees, sorted((data_folder("masc") / split).iterdir()))
    return [passage for trees in documents for passage in in_batches(trees, size) if len(passage) == size]


def _correlation(first: Sequence[float], second: Sequence[float], by_rank: bool = False) -> float:
    """Over the texts that have both values. It is NaN if either side never varies."""
    pairs = np.array([first, second], float)
    pairs = pairs[:, ~np.isnan(pairs).any(axis=0)]
    if not pairs.size or np.ptp(pairs, axis=1).min() == 0:
        return np.nan
    return float((spearmanr if by_rank else pearsonr)(*pairs)[0])


def _shown(number: float) -> str:
    return "" if np.isnan(number) else f"{number:.2f}"


def _values(table: pa.Table, name: str) -> np.ndarray:
    return np.array(table[name].to_pylist(), float)


def run_true_trees() -> None:
    """DTKSPARK_SPLIT=dev is for tuning."""
    drp, split = DRP.load(_MODEL), os.environ.get("DTKSPARK_SPLIT", "test")
    passages = _passages(split, _SENTENCES_PER_PASSAGE)
    sentences = [[detokenize(tree.leaves()) for tree in passage] for passage in passages]
    true, of_sentences = (measure(each, SETS, drp) for each in (passages, sentences))
    unsplit = measure([" ".join(each) for each in sentences], SETS, drp)
    summary = []
    for name in SETS:
        rows, found = [], []
        for column in columns_of(name):
            wanted, ours, of_text = (_values(each, column.name) for each in (true, of_sentences, unsplit))
            if np.isnan(wanted).all():  # true trees have no confidence
                continue
            own = _correlation(wanted, ours), _correlation(wanted, of_text)
            ratio = np.nanmean(ours) / np.nanmean(wanted) if np.nanmean(wanted) else np.nan
            rows.append([column.name, *map(_shown, (*own, ratio))])
            found += [own] if column.below else []
        header = ["Measure", "From sentences", "From unsplit text", "Mean over the true mean"]
        print_table(f"{name}: correlation with true trees", header, rows)
        summary.append([name, len(found), *map(_shown, np.nanmean(found, axis=0))])
    title = f"{_MODEL} on {len(passages)} passages of MASC {split}: mean correlation with true trees"
    print_table(title, ["Set", "Ratios and rates", "From sentences", "From unsplit text"], summary)
    _print_hyphens(drp, sentences)
    _print_confidence(drp, [tree for passage in passages for tree in passage])


def _print_hyphens(drp: DRP, documents: list[list[str]]) -> None:
    hyphen = "(HYPH < /^-$/)"
    patterns = {"hyphens": hyphen, "parts": f"/^[A-Z]+$/ <: (!/-/ !< __) [. {hyphen} | , {hyphen}]"}
    table = measure(documents, "l2sca", drp, patterns=patterns)
    words, *fewer = (_values(table, name).sum() for name in ("W", *patterns))
    header = ["Over W with each compound as one word", "Over W with no compounds"]
    print_table("What split hyphens add to W", header, [[f"{each / (words - each):.1%}" for each in fewer]])


def _print_confidence(drp: DRP, trees: list[Tree]) -> None:
    words = [tree.leaves() for tree in trees]
    confidence, parses = (
        _values(measure([[each] for each in words], "prose", drp), "confidence"),
        drp.parse(words),
    )
    rows = []
    for low, high in (0, 0.7), (0.7, 0.8), (0.8, 0.9), (0.9, 1):
        own = np.flatnonzero(((confidence > low) | (low == 0)) & (confidence <= high))
        scores = bracket_scores([trees[row] for row in own], [parses[row] for row in own])
        rows.append([f"{low} to {high}", f"{len(own) / len(trees):.0%}", f"{100 * scores['f1']:.0f}"])
    print_table("Sentences by confidence", ["Confidence", "Share of sentences", "Bracket F1"], rows)


def _cut(paragraphs: Iterator[str]) -> Iterator[str]:
    """Texts of whole paragraphs, each with at least ``_WORDS_PER_TEXT`` words."""
    held: list[str] = []
    for paragraph in paragraphs:
        held.append(paragraph.strip())
        if sum(len(each.split()) for each in held) >= _WORDS_PER_TEXT:
            yield "\n\n".join(held)
            held = []


def _tuning_texts() -> list[str]:
    """The patterns were adjusted on these, and on no others."""
    texts = []
    for file in sorted(data_folder("raw").glob("*.txt.xz")):
        with lzma.open(file, "rt", encoding="utf-8") as lines:
            texts += islice(_cut(lines), 10, 11)
    return texts


def _corpora() -> dict[str, list[str]]:
    files = sorted((data_folder("masc") / "test").iterdir())
    masc = (" ".join(text.split()) for file in files for text in _cut(_sentences_of(file)))
    corpora = {"Raw text, tuned on": _tuning_texts(), "MASC test": list(masc)}
    for name, task in ("Essays", "essays"), ("News", "onestop"), ("Novels", "novels"):
        corpora[name] = list(evenly_spaced([row["text"] for row in task_rows(task)], _TEXTS_PER_CORPUS))
    return corpora


def _sentences_of(file: Path) -> Iterator[str]:
    return (detokenize(tree.leaves()) for tree in read_trees(file))


def _pybiber(texts: list[str]) -> tuple[dict[str, list[float]], float]:
    """Its columns, and the processor seconds that they took."""
    if not (python := os.environ.get("SPACY_PYTHON")):
        raise DtkError("set SPACY_PYTHON to an interpreter that has pybiber and en_core_web_sm")
    command, environment = [python, Path(__file__).with_name("pybiber_peer.py")], os.environ | _ONE_THREAD
    run = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True, env=environment)
    if run.returncode:
        raise DtkError(f"pybiber failed:\n{run.stderr}")
    answer = json.loads(run.stdout)
    return answer["columns"], answer["seconds"]


def run_pybiber() -> None:
    """Each side is timed from raw text to the table, on one core, after a warm-up on other text."""
    drp, corpora, names = DRP.load(_MODEL), _corpora(), [column.name for column in columns_of("biber")]
    measure(["It was seen. So we left."], SETS, drp)
    correlations, rows = [], []
    for corpus, texts in corpora.items():
        theirs, their_seconds = _pybiber(texts)
        with threadpool_limits(1):
            started = time.process_time()
            ours = measure(texts, SETS, drp)
            seconds = time.process_time() - started
        own = np.array([_correlation(_values(ours, name), theirs[name], by_rank=True) for name in names])
        correlations.append(own)
        words = sum(len(text.split()) for text in texts)
        rates = f"{words / seconds:,.0f}", f"{words / their_seconds:,.0f}", f"{their_seconds / seconds:.1f}"
        rows.append([corpus, len(texts), _shown(np.nanmedian(own)), (own < _LOW).sum(), *rates])
    with warnings.catch_warnings(action="ignore"):  # a rare feature may be in no text
        held_out = np.nanmedian(correlations[1:], axis=0)
    table = [[name, *map(_shown, own)] for name, *own in zip(names, *correlations, held_out, strict=True)]
    print_table("Rank correlation with pybiber", ["Feature", *corpora, "Median, not tuned on"], table)
    header = ["Texts", "Number", "Median", f"Under {_LOW}", "Words a second", "pybiber's", "Ratio"]
    print_table(f"{_MODEL}, with all four sets, beside pybiber", header, rows)
