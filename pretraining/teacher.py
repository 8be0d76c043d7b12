"""A network too slow to ship, which reads RoBERTa's states, and its soft labels for raw text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dtkspark.drp.examples import Example
from dtkspark.drp.neural.batches import Ragged, by_length
from dtkspark.drp.neural.training.shards import Lesson, Shard, shuffled_batches
from dtkspark.drp.neural.vocabulary import FIRST_TAG, Vocabulary
from dtkspark.drp.spans import Ints, Spans
from dtkspark.io.digests import digest
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree
from pretraining.corpora import Treebanks
from pretraining.course import follow, save_arrays
from pretraining.networks import Context, Teacher
from pretraining.roberta import Roberta

SIZES = {"embedding": 256, "state": 192, "layers": 2, "edge": 128}
_BATCH_TOKENS = 1500
BIOMEDICAL_TREES = 2000
"""Beside the general trees in each epoch, so that about a tenth of the words are biomedical."""
_EPOCHS = 4
_RATE, _DROPOUT = 4e-3, 0.25
_CHUNK = 4000
_LEAST_PROBABILITY = 0.01
_WHOLE = 10_000


@dataclass(frozen=True)
class Labelled:
    """Raw sentences with the teacher's probabilities, in parts of ``_WHOLE``."""

    tokens: Ragged
    tags: Ragged
    """The three likeliest tags of each token, and then their probabilities."""
    spans: Ragged
    """Start, end, chain and probability."""

    def lesson(self, items: Ints, n_tags: int) -> Lesson:
        tokens = self.tokens.padded(items)
        tags = np.zeros((len(items), tokens.shape[1] - 2, n_tags), np.float32)
        rows, places, likeliest = self.tags.rows(items)
        tags[rows[:, None], places[:, None], likeliest[:, :3]] = likeliest[:, 3:] / _WHOLE
        tokens[rows, places + 1, 0] = FIRST_TAG + likeliest[:, 0]
        rows, _, spans = self.spans.rows(items)
        starts, ends, chains, parts = spans.T.astype(np.int64)
        return Lesson(
            tokens, self.tokens.lengths[items], tags, Spans(rows, starts, ends, chains, parts / _WHOLE)
        )


def shard_of(trees: Sequence[Tree], vocabulary: Vocabulary) -> Shard:
    return Shard.of(map(Example.of, trees), vocabulary, 0)


def train_teacher(treebanks: Treebanks, vocabulary: Vocabulary, roberta: Roberta, work: Path) -> Teacher:
    trees = treebanks.general + treebanks.biomedical[:BIOMEDICAL_TREES]
    sentences, parts = [tree.leaves() for tree in trees + treebanks.dev], []
    for first in range(0, len(sentences), _CHUNK):
        if not (file := work / f"context-{first}.npz").exists():
            save_arrays(file, {"rows": roberta.in_context(sentences[first : first + _CHUNK])})
        parts.append(np.load(file)["rows"])
    train, dev, n_tags = (
        shard_of(trees, vocabulary),
        shard_of(treebanks.dev, vocabulary),
        len(vocabulary.tags),
    )
    train = replace(train, tokens=_with_context(train.tokens))
    dev = replace(dev, tokens=_with_context(dev.tokens, len(train.tokens.values)))
    random = np.random.default_rng(0)
    epochs = (shuffled_batches(train.tokens.lengths, _BATCH_TOKENS, random) for _ in range(_EPOCHS))
    plan = [partial(train.lesson, items, n_tags) for epoch in epochs for items in epoch]
    torch.manual_seed(0)
    teacher = Teacher(vocabulary, Context(np.concatenate(parts)), SIZES)
    return follow(teacher, plan, dev.lessons(n_tags), work / "teacher.npz", _RATE, _DROPOUT)  # type: ignore[return-value]


def label_files(sentences: Sequence[list[str]], work: Path) -> dict[Path, Sequence[list[str]]]:
    """Each file is named after its sentences, so that labels are never read for other words."""
    chunks = (sentences[first : first + _CHUNK] for first in range(0, len(sentences), _CHUNK))
    return {work / f"labels-{digest(chunk)[:16]}.npz": chunk for chunk in chunks}


@torch.inference_mode()
def label(
    sentences: Sequence[list[str]], teacher: Teacher, vocabulary: Vocabulary, roberta: Roberta, file: Path
) -> None:
    teacher.context.rows = roberta.in_context(sentences)
    tokens = _with_context(_untagged(sentences, vocabulary))
    tags, spans = np.zeros((len(tokens.values), 6), np.int32), []
    for items in _by_length(tokens):
        lengths = torch.from_numpy(tokens.lengths[items])
        reading = teacher(torch.from_numpy(tokens.padded(items)), lengths)
        probabilities, likeliest = reading.tags.softmax(2).topk(3)
        rows, places, _ = tokens.rows(items)
        tags[tokens.starts[items][rows] + places] = torch.cat([likeliest, probabilities * _WHOLE], 2)[
            rows, places
        ]
        owners, *found, weights, _ = (
            each.numpy() for each in teacher.likely_spans(reading, lengths, _LEAST_PROBABILITY)
        )
        spans.append(np.column_stack([items[owners], *found, weights * _WHOLE]).astype(np.int32))
    joined = np.concatenate(spans)
    joined = joined[np.argsort(joined[:, 0], kind="stable")]
    save_arrays(
        file,
        {"tags": tags, "spans": joined[:, 1:], "counts": np.bincount(joined[:, 0], minlength=len(sentences))},
    )


def read_labels(files: dict[Path, Sequence[list[str]]], vocabulary: Vocabulary) -> Labelled:
    tokens = _untagged([words for sentences in files.values() for words in sentences], vocabulary)
    tags, spans, counts = (
        np.concatenate([np.load(file)[name] for file in files]) for name in ("tags", "spans", "counts")
    )
    return Labelled(tokens, Ragged.of(tags, tokens.lengths), Ragged.of(spans, counts))


def _untagged(sentences: Sequence[list[str]], vocabulary: Vocabulary) -> Ragged:
    return Ragged.of(*vocabulary.numbers([Sentence(words, [""] * len(words)) for words in sentences]))


def _with_context(tokens: Ragged, first: int = 0) -> Ragged:
    rows = Teacher.FIRST_ROW + first + np.arange(len(tokens.values), dtype=np.int32)
    return replace(tokens, values=np.column_stack([tokens.values, rows]))


def _by_length(tokens: Ragged) -> list[Ints]:
    return list(by_length(np.argsort(tokens.lengths, kind="stable"), tokens.lengths, _BATCH_TOKENS))
