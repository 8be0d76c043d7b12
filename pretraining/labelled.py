"""Sentences with probabilities of tags and phrases. A true tree's are all 1, and the teacher's are soft."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from dtkspark.drp.neural.batches import Ragged
from dtkspark.drp.neural.design import FIRST_TAG
from dtkspark.drp.neural.training.shards import TrainingBatch
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Ints, Spans
from dtkspark.syntax.tree import Tree
from dtkspark.text.tokens import Tokens
from pretraining.noise import Spellings

WHOLE = 10_000
"""Probabilities are stored in these parts."""
N_TAG_CHOICES = 3
Labels = Mapping[str, np.ndarray]
"""``tags`` has each token's likeliest tags and then their probabilities. ``spans`` has a start, an end, a
chain and a probability in each row, and ``counts`` says how many rows each sentence has."""


def labels_of(trees: Sequence[Tree], vocabulary: Vocabulary) -> Labels:
    rows = np.array([vocabulary.tag_rows.get(tag, -1) for tree in trees for _, tag in tree.pos()])
    tags = np.zeros((len(rows), 2 * N_TAG_CHOICES), np.int16)
    tags[rows >= 0, 0], tags[rows >= 0, N_TAG_CHOICES] = rows[rows >= 0] - FIRST_TAG, WHOLE
    spans = [vocabulary.spans_of(tree) for tree in trees]
    table = np.array([(*span, WHOLE) for own in spans for span in own], np.int16).reshape(-1, 4)
    return {"tags": tags, "spans": table, "counts": np.array(list(map(len, spans)))}


class Labelled:
    def __init__(
        self, sentences: Sequence[list[str]], parts: Sequence[Labels], vocabulary: Vocabulary
    ) -> None:
        """The ``parts`` label the sentences in turn."""
        tokens = Tokens.of(sentences)
        tags, spans, counts = (
            np.concatenate([part[name] for part in parts]) for name in ("tags", "spans", "counts")
        )
        self.lengths, self._n_tags = tokens.lengths, len(vocabulary.tags)
        self._words, self._spellings = (
            Ragged.of(tokens.numbers, tokens.lengths),
            Spellings(tokens.words, vocabulary),
        )
        self._tags, self._spans = Ragged.of(tags, tokens.lengths), Ragged.of(spans, counts)

    def batch(self, items: Ints, seed: int) -> TrainingBatch:
        """These sentences, with noise in their spelling."""
        (rows, places, words), lengths = self._words.rows(items), self.lengths[items]
        choices, probabilities = np.hsplit(self._tags.rows(items)[2], 2)
        forms = self._spellings.noisy_rows(words, rows, np.random.default_rng(seed))
        tokens = Ragged.of(np.column_stack([FIRST_TAG + choices[:, 0], forms]), lengths)
        tags = np.zeros((len(items), lengths.max(), self._n_tags), np.float32)
        for choice, parts in zip(choices.T, probabilities.T, strict=True):
            tags[rows, places, choice] += parts / WHOLE
        owners, _, spans = self._spans.rows(items)
        starts, ends, chains, parts = spans.T.astype(np.int64)
        padded = tokens.padded(np.arange(len(items)))
        return TrainingBatch(padded, lengths, tags, Spans(owners, starts, ends, chains, parts / WHOLE))
