"""The network that ships. It learns from the treebanks and from the teacher's labels together."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch

from dtkspark.drp.neural.training.shards import Lesson, shuffled_batches
from dtkspark.drp.neural.vocabulary import Vocabulary
from pretraining.corpora import Treebanks
from pretraining.course import follow
from pretraining.networks import Student
from pretraining.teacher import BIOMEDICAL_TREES, Labelled, shard_of

_RATE, _DROPOUT = 6e-3, 0.15
_BATCH_TOKENS = 2500
_RAW_SHARE = 0.65


def train_student(
    treebanks: Treebanks,
    labelled: Labelled | None,
    vocabulary: Vocabulary,
    priors: torch.Tensor,
    sizes: Mapping[str, int],
    epochs: int,
    checkpoint: Path,
) -> tuple[dict[str, np.ndarray], int]:
    """The weights and the number of steps. Each epoch draws its biomedical trees and raw sentences anew."""
    n_tags, random = len(vocabulary.tags), np.random.default_rng(0)
    general, biomedical = shard_of(treebanks.general, vocabulary), shard_of(treebanks.biomedical, vocabulary)
    shares = [(general, 1.0), (biomedical, BIOMEDICAL_TREES / len(treebanks.biomedical))]
    plan: list[Callable[[], Lesson]] = []
    for _ in range(epochs):
        lessons = []
        for source, share in [*shares, (labelled, _RAW_SHARE)] if labelled else shares:
            batches = shuffled_batches(source.tokens.lengths, _BATCH_TOKENS, random)
            lessons += [
                partial(source.lesson, items, n_tags) for items in batches[: round(share * len(batches))]
            ]
        plan += [lessons[i] for i in random.permutation(len(lessons))]
    torch.manual_seed(0)
    dev = shard_of(treebanks.dev, vocabulary).lessons(n_tags)
    student = follow(Student(vocabulary, priors, sizes), plan, dev, checkpoint, _RATE, _DROPOUT)
    assert isinstance(student, Student)
    return student.folded(), len(plan)
