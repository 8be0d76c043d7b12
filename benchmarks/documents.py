"""Features for documents on four classification tasks, beside n-grams and spaCy's dependencies."""

from __future__ import annotations

import gzip
import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import issparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, print_table
from dtkspark import DRP, FragmentVectorizer
from dtkspark.syntax.function_words import is_function_word

# Rows that share this key stay in one fold.
KEYS = {"novels": "fold", "onestop": "article", "summaries": "doc", "cefr": "text"}
_PENALTIES = 0.1, 1.0, 10.0
_FOLDS = 3


def task_rows(task: str) -> list[dict[str, Any]]:
    with gzip.open(data_folder("tasks") / f"{task}.jsonl.gz", "rt", encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    if task == "summaries":  # whose labels name each language model
        return [row | {"label": row["label"] == "human"} for row in rows]
    # The middle level of onestop has lost its apostrophes, which gives it away.
    return rows[::2] if task == "cefr" else [row for row in rows if row["label"] != "int"]


def accuracy(features: Any, labels: np.ndarray, folds: np.ndarray) -> float:
    """Of a ridge classifier, solved in the dual, at the best of three penalties."""
    right = np.zeros(len(_PENALTIES))
    for fold in range(_FOLDS):
        train = folds != fold
        gram, targets = _gram(features, train), np.eye(labels.max() + 1)[labels[train]]
        gram -= gram[train].mean(axis=0)
        gram -= gram.mean(axis=1, keepdims=True)
        for i, penalty in enumerate(_PENALTIES):
            factors = cho_factor(gram[train] + penalty * np.eye(train.sum(), dtype=gram.dtype))
            scores = gram[~train] @ cho_solve(factors, targets - targets.mean(axis=0)) + targets.mean(axis=0)
            right[i] += (scores.argmax(axis=1) == labels[~train]).sum()
    return right.max() / len(labels)


def _gram(features: Any, train: np.ndarray) -> np.ndarray:
    """Each row's products with the training rows, from which alone the weighting is learned."""
    if not issparse(features):
        units = normalize(features - features[train].mean(axis=0))
        return units @ units[train].T
    frequencies = features[train].getnnz(axis=0)
    features, frequencies = features[:, frequencies >= 2].astype(np.float32), frequencies[frequencies >= 2]
    weighted = TfidfTransformer(sublinear_tf=True).fit(features[train]).transform(features)
    is_common = frequencies > train.sum() / 25  # these are quicker as a dense matrix
    common, rare = weighted[:, is_common].toarray(), weighted[:, ~is_common]
    return common @ common[train].T + (rare @ rare[train].T).toarray()


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    started = time.process_time()
    return work(*arguments), time.process_time() - started


def _tagged(texts: list[str]) -> list[list[tuple[str, str]]]:
    drp = DRP.pretrained()
    documents = list(map(drp.split, texts))
    tagged = iter(drp.tag([sentence for each in documents for sentence in each]))
    return [[token for _ in each for token in next(tagged)] for each in documents]


def _ngrams(tagged: list[list[tuple[str, str]]], keeps_words: bool) -> Any:
    def tokens(pairs: list[tuple[str, str]]) -> list[str]:
        return [word.lower() if keeps_words and is_function_word(word, tag) else tag for word, tag in pairs]

    settings = {"lowercase": False, "token_pattern": None, "ngram_range": (1, 3)}
    return CountVectorizer(tokenizer=tokens, **settings).fit_transform(tagged)


def _dependencies(tokens: list[list[Any]]) -> list[str]:
    """Relations, alone and with their tags, directions, function words and the relation above."""
    found = []
    for word, tag, relation, head_tag, head_relation, is_before in tokens:
        found += relation, f"{head_tag} {relation} {tag} {is_before}", f"{head_relation} > {relation}"
        if is_function_word(word, tag):
            found += f"= {word}", f"{head_tag} {relation} = {word}"
    return found


def _spacy(task: str, texts: list[str]) -> tuple[Any, float] | None:
    """SPACY_PYTHON names an interpreter with spaCy, and SPACY_CACHE a folder that keeps its slow parses."""
    python, cache = os.environ.get("SPACY_PYTHON"), os.environ.get("SPACY_CACHE")
    file = Path(cache, f"spacy-{task}.json") if cache else None
    if file and file.exists():
        output = file.read_bytes()
    elif python:
        command = [python, str(Path(__file__).with_name("spacy_features.py"))]
        output = subprocess.run(
            command, input=json.dumps(texts).encode(), stdout=subprocess.PIPE, check=True
        ).stdout
        if file:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(output)
    else:
        return None
    parsed = json.loads(output)
    features, seconds = _timed(CountVectorizer(analyzer=_dependencies).fit_transform, parsed["tokens"])
    return features, seconds + parsed["seconds"]


def _features(task: str, texts: list[str]) -> Any:
    """Each kind by name, with the processor seconds that it took from raw text."""
    yield "FragmentVectorizer", _timed(FragmentVectorizer(min_df=2).fit_transform, texts)
    yield (
        'Pooled vectors, lexical="function"',
        _timed(DRP.pretrained(lexical="function").transform_documents, texts),
    )
    yield "Pooled vectors", _timed(DRP.pretrained().transform_documents, texts)
    tagged, tagging = _timed(_tagged, texts)
    for name, keeps_words in ("Tag n-grams", False), ("Tag and function-word n-grams", True):
        features, seconds = _timed(_ngrams, tagged, keeps_words)
        yield name, (features, seconds + tagging)
    if found := _spacy(task, texts):
        yield "spaCy's dependencies", found


def run() -> None:
    cells: dict[str, list[str]] = {}
    with threadpool_limits(1):
        warm = ["It compiles."] * 2
        DRP.pretrained().transform_documents(warm), FragmentVectorizer().fit(warm)
        for task, key in KEYS.items():
            rows = task_rows(task)
            labels, groups = (
                np.unique([row[each] for row in rows], return_inverse=True)[1] for each in ("label", key)
            )
            for name, (features, seconds) in _features(task, [row["text"] for row in rows]):
                cells.setdefault(name, []).append(
                    f"{accuracy(features, labels, groups % _FOLDS):.3f} ({seconds:.1f} s)"
                )
    print_table(
        "Accuracy, and processor time from raw text",
        ["Features", *KEYS],
        [[name, *row] for name, row in cells.items()],
    )
