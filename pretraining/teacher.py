"""A network too slow to ship, which reads RoBERTa's states, and its soft labels for raw text."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dtkspark.drp.examples import Example
from dtkspark.drp.neural.batches import Ragged, by_length
from dtkspark.drp.neural.training.learner import Regularisation
from dtkspark.drp.neural.training.shards import Shard, shuffled_batches
from dtkspark.drp.neural.vocabulary import Vocabulary, common_forms
from dtkspark.io.digests import digest
from dtkspark.syntax.sentence import Sentence
from dtkspark.syntax.tree import Tree
from pretraining.corpora import Treebanks
from pretraining.course import follow
from pretraining.labelled import N_TAG_CHOICES, WHOLE
from pretraining.networks import Context, Teacher
from pretraining.noise import tree_without_stop
from pretraining.roberta import Roberta

SIZES = {"embedding": 256, "state": 160, "layers": 2, "edge": 128}
_BATCH_TOKENS = 1500
_RATE, _REGULARISATION = 4e-3, Regularisation(dropout=0.2)
_SENTENCES_PER_FILE = 2000
_STOPLESS_SHARE = 0.05
_LEAST_PROBABILITY = 0.01


def shard_of(trees: Sequence[Tree], vocabulary: Vocabulary) -> Shard:
    return Shard.of(map(Example.of, trees), vocabulary, 0)


def reader(treebanks: Treebanks, name: str) -> Roberta:
    """RoBERTa as the teacher reads it, in training and in labelling alike."""
    roberta, trees = Roberta(name), treebanks.mixture()
    long_enough = [tree.leaves() for tree in trees if len(tree.leaves()) >= 12]
    roberta.use_bytes(random.Random(0).sample(long_enough, min(len(long_enough), 100)))
    return roberta


def teacher_trees(treebanks: Treebanks) -> list[Tree]:
    dice = random.Random(0)
    return [
        tree_without_stop(tree) if dice.random() < _STOPLESS_SHARE else tree for tree in treebanks.mixture()
    ]


def files_of(sentences: Sequence[list[str]], work: Path, kind: str) -> dict[Path, Sequence[list[str]]]:
    """Each file is named after its sentences, so that it is never read for other words."""
    size = _SENTENCES_PER_FILE
    chunks = (sentences[first : first + size] for first in range(0, len(sentences), size))
    return {work / f"{kind}-{digest(chunk)[:16]}.npz": chunk for chunk in chunks}


def context_files(treebanks: Treebanks, work: Path) -> dict[Path, Sequence[list[str]]]:
    return files_of([tree.leaves() for tree in teacher_trees(treebanks) + treebanks.dev], work, "context")


def teacher_vocabulary(treebanks: Treebanks, labels: Vocabulary) -> Vocabulary:
    """The treebanks' words, with the tags and chains of ``labels``."""
    words = Counter(word for tree in treebanks.mixture() for word in tree.leaves())
    return replace(labels, forms=common_forms(words, labels.structure.most_forms))


def train_teacher(treebanks: Treebanks, vocabulary: Vocabulary, epochs: int, work: Path) -> Teacher:
    """The ``context_files`` must have been written."""
    context = Context(np.concatenate([np.load(file)["rows"] for file in context_files(treebanks, work)]))
    train, dev = shard_of(teacher_trees(treebanks), vocabulary), shard_of(treebanks.dev, vocabulary)
    train = replace(train, tokens=_with_context(train.tokens))
    dev = replace(dev, tokens=_with_context(dev.tokens, len(train.tokens.values)))
    dice, n_tags = np.random.default_rng(0), len(vocabulary.tags)
    batches = (shuffled_batches(train.tokens.lengths, _BATCH_TOKENS, dice) for _ in range(epochs))
    plan = [partial(train.batch, items, n_tags) for epoch in batches for items in epoch]
    torch.manual_seed(0)
    teacher = Teacher(vocabulary, context, SIZES)
    return follow(
        teacher, plan, dev.all_batches(n_tags), work / f"teacher-{epochs}.npz", _RATE, _REGULARISATION
    )


@torch.inference_mode()
def label(
    sentences: Sequence[list[str]], states: np.ndarray, teacher: Teacher, vocabulary: Vocabulary
) -> dict[str, np.ndarray]:
    """The teacher's ``Labels``, given RoBERTa's states of the sentences."""
    teacher.context.rows = states
    untagged = [Sentence(words, [""] * len(words)) for words in sentences]
    tokens = _with_context(Ragged.of(*vocabulary.numbers(untagged)))
    tags, spans = np.zeros((len(tokens.values), 2 * N_TAG_CHOICES), np.int16), []
    for items in by_length(np.argsort(tokens.lengths, kind="stable"), tokens.lengths, _BATCH_TOKENS):
        lengths = torch.from_numpy(tokens.lengths[items])
        reading = teacher(torch.from_numpy(tokens.padded(items)), lengths)
        probabilities, likeliest = reading.tags.softmax(2).topk(N_TAG_CHOICES)
        rows, places, _ = tokens.rows(items)
        choices = torch.cat([likeliest, probabilities * WHOLE], 2)
        tags[tokens.starts[items][rows] + places] = choices[rows, places]
        likely = teacher.likely_spans(reading, lengths, _LEAST_PROBABILITY)
        owners, *found, weights, _ = (each.numpy() for each in likely)
        spans.append(np.column_stack([items[owners], *found, weights * WHOLE]).astype(np.int16))
    joined = np.concatenate(spans)
    joined = joined[np.argsort(joined[:, 0], kind="stable")]
    return {
        "tags": tags,
        "spans": joined[:, 1:],
        "counts": np.bincount(joined[:, 0], minlength=len(sentences)),
    }


def _with_context(tokens: Ragged, first: int = 0) -> Ragged:
    rows = Teacher.FIRST_ROW + first + np.arange(len(tokens.values), dtype=np.int32)
    return replace(tokens, values=np.column_stack([tokens.values, rows]))
