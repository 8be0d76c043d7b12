"""The network that ships. It learns from the treebanks and from the teacher's labels together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from dtkspark.drp.neural.parser import Parser
from dtkspark.drp.neural.training.learner import Regularisation
from dtkspark.drp.neural.training.shards import shuffled_batches
from dtkspark.drp.neural.vocabulary import Vocabulary, common_forms
from dtkspark.drp.spans import Ints
from pretraining.corpora import Treebanks
from pretraining.course import follow
from pretraining.labelled import Labelled, labels_of
from pretraining.networks import Student
from pretraining.noise import tree_without_stop
from pretraining.roberta import Roberta
from pretraining.scaling import scaled_for_training
from pretraining.teacher import shard_of

_MOST_FORMS = 52_000, 16_000, 1_000, 4_000, 6_000, 4_000, 300
_BATCH_TOKENS = 4000
_STOPLESS_SHARE, _BIOMEDICAL_SHARE = 0.06, 0.3
"""The share of those trees that each pass over the teacher's labels draws, beside all the general trees."""


class Stage(NamedTuple):
    rate: float
    regularisation: Regularisation


DISTILLING = Stage(4e-3, Regularisation(dropout=0.02, word_dropout=0.06, table_decay=0.2))
FINE_TUNING = Stage(7e-4, Regularisation(dropout=0.1, word_dropout=0.15, table_decay=0.0))
"""A short last stage on the treebanks alone, whose trees are better than the teacher's."""


def student_vocabulary(
    treebanks: Treebanks, raw: Sequence[list[str]], roberta: Roberta, labels: Vocabulary
) -> Vocabulary:
    """The commonest words of all the text and of RoBERTa, with the tags and chains of ``labels``."""
    sentences = [*(tree.leaves() for tree in treebanks.general + treebanks.biomedical), *raw]
    words = Counter(word for each in sentences for word in each) + roberta.whole_words()
    return replace(labels, forms=common_forms(words, _MOST_FORMS))


def train_student(
    student: Student,
    treebanks: Treebanks,
    raw: Mapping[Path, Sequence[list[str]]],
    n_words: int,
    stage: Stage,
    checkpoint: Path,
) -> int:
    """Train on about ``n_words`` tokens. ``raw`` has each file of labels with its sentences.

    Gives the number of steps.
    """
    vocabulary, stopless = student.vocabulary, list(map(tree_without_stop, treebanks.general))
    trees = treebanks.general + stopless + treebanks.biomedical
    sentences = [*(tree.leaves() for tree in trees), *(words for own in raw.values() for words in own)]
    labelled = Labelled(sentences, [labels_of(trees, vocabulary), *map(np.load, raw)], vocabulary)
    shares = np.repeat(
        [1, _STOPLESS_SHARE, _BIOMEDICAL_SHARE, 1],
        [len(stopless), len(stopless), len(treebanks.biomedical), len(sentences) - len(trees)],
    )
    batches = _batches(labelled.lengths, shares, n_words)
    plan = [partial(labelled.batch, items, step) for step, items in enumerate(batches)]
    dev = shard_of(treebanks.dev, vocabulary).all_batches(len(vocabulary.tags))
    student.load_arrays(follow(student, plan, dev, checkpoint, *stage).arrays())
    return len(plan)


def _batches(lengths: Ints, shares: np.ndarray, n_words: int) -> list[Ints]:
    """Passes over the sentences, each of which a pass draws with its share as the probability."""
    dice, batches = np.random.default_rng(0), []
    while n_words > 0:
        drawn = np.flatnonzero(dice.random(len(lengths)) < shares)
        for items in shuffled_batches(lengths[drawn], _BATCH_TOKENS, dice):
            if n_words > 0:
                batches.append(drawn[items])
                n_words -= lengths[drawn[items]].sum()
    return batches


@torch.no_grad()
def grown_from(
    parser: Parser, vocabulary: Vocabulary, priors: torch.Tensor, sizes: Mapping[str, int]
) -> Student:
    """A student that starts with what a parser has learned. Any further weights start at random."""
    torch.manual_seed(0)
    student, weights = Student(vocabulary, priors, sizes), scaled_for_training(parser)
    _copy_table(student, parser.vocabulary, torch.from_numpy(weights.pop("embedding.weight")))
    state, units = sizes["state"], torch.arange(parser.sizes["state"])
    gates, states = (torch.cat([units + i * state for i in range(count)]) for count in (4, 2))
    for name, new in student.named_parameters():
        if name not in weights:
            continue
        old, is_lstm = torch.tensor(weights[name]), name.startswith(("onwards", "backwards"))
        rows = gates if is_lstm else torch.arange(len(old))
        if new.shape[1:] == old.shape[1:]:
            new[rows] = old
        else:
            words = torch.arange(2 * state, new.shape[1]) if name == "tags.weight" else units[:0]
            new[rows] = 0
            new[rows[:, None], units if "_hh_" in name else torch.cat([states, words])] = old
    student.couple()
    return student


def _copy_table(student: Student, known: Vocabulary, table: torch.Tensor) -> None:
    """The priors' projection is fitted to the known words, so that new words start in the right place."""
    old_rows, own_rows = _rows(known), _rows(student.vocabulary)
    shared = [key for key in own_rows if key in old_rows]
    rows, vectors = torch.tensor([own_rows[key] for key in shared]), table[[old_rows[key] for key in shared]]
    priors = student.priors[rows]
    projection = torch.linalg.solve(priors.T @ priors + torch.eye(priors.shape[1]), priors.T @ vectors)
    student.of_priors.weight[:] = projection.T / Student.PRIOR_GAIN
    student.embedding.weight[:] = 0
    student.embedding.weight[rows] = vectors - priors @ projection


def _rows(vocabulary: Vocabulary) -> dict[tuple[int, str], int]:
    """The row of each value of each form. The marks and tags, which come first, stand as form -1."""
    forms = [(column, value) for column, values in enumerate(vocabulary.forms) for value in values]
    marks_and_tags = [(-1, str(row)) for row in range(vocabulary.size - len(forms))]
    return {key: row for row, key in enumerate(marks_and_tags + forms)}
