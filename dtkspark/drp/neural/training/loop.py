"""The training loop: it stops when dev stops improving or the budget is spent, and it can be resumed."""

from __future__ import annotations

import hashlib
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np

from dtkspark.algebra.devices import network_device
from dtkspark.drp.contract import Checkpoint
from dtkspark.drp.examples import Treebank
from dtkspark.drp.neural import checkpoint as checkpoints
from dtkspark.drp.neural.checkpoint import Progress
from dtkspark.drp.neural.design import SIZES
from dtkspark.drp.neural.predictor import NeuralPredictor
from dtkspark.drp.neural.training.finishing import finished_parser
from dtkspark.drp.neural.training.learner import Learner, Regularisation, under
from dtkspark.drp.neural.training.network import seeded_network
from dtkspark.drp.neural.training.shards import Shard, Shards
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.sampling import Survey
from dtkspark.drp.settings import Settings
from dtkspark.drp.spans import Ints
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.io.digests import digest
from dtkspark.messages.plurals import counted
from dtkspark.messages.progress import note, step

_MOST_TOKENS_PER_CHECK = 500_000
_RATE = 8e-3
_MIN_GAIN = 1e-3
_MAX_STALLS = 4
_POOR_SCORE = 0.5


def train_network(
    settings: Settings, treebank: Treebank, survey: Survey, checkpoint: Checkpoint | None
) -> tuple[NeuralPredictor, dict[str, Any]]:
    seed, sample = settings.seed, survey.sample
    words = Counter(word for sentence in sample.sentences for word in sentence.words)
    vocabulary = Vocabulary.learn(words, sample.trees, survey.census.tags)
    structure = vocabulary.structure
    sizes = SIZES | {"n_tags": len(vocabulary.tags)} | structure.sizes(words.total())
    with closing(Shards(treebank, survey.census.rows, vocabulary, seed, survey.held_out)) as shards:
        first, dev = shards[0], Shard.of(survey.dev, vocabulary, seed)
        if not len(first.spans.values):
            raise DtkError("the trees have no phrases to learn; give trees with phrases above their tags")
        if not len(dev.spans.values):
            message = "too few trees to tell when to stop, so the training trees decide; give dev trees"
            warnings.warn(message, DtkWarning, stacklevel=5)
            dev = first
        network = seeded_network(vocabulary, sizes, seed)
        identity = digest(
            [_digest(first), _digest(dev), survey.census.rows, vocabulary.to_json(), sizes, seed]
        )
        learner = Learner(network, network_device(), seed, Regularisation(structure.dropout))
        run = _Run(learner, dev, sizes["n_tags"], checkpoint, identity)
        tokens_per_check = structure.epochs_per_check * len(shards) * len(first.tokens.values)
        tokens_per_check = min(
            max(tokens_per_check, structure.least_tokens_per_check), _MOST_TOKENS_PER_CHECK
        )
        batches, progress = _batches(shards, run.progress, seed), run.progress
        with step(f"Training, for at most {settings.max_minutes:g} min"):
            while not (reason := _reason_to_stop(progress, settings)):
                run.step(*next(batches))
                if progress.unchecked_tokens >= tokens_per_check:
                    run.check()
    weights, score = run.finish()
    if score < _POOR_SCORE:
        remedy = "give more trees" if reason == "dev" else f"raise {reason}"
        message = (
            f"the network is barely trained (dev span cosine {score:.2f}) and may give zero vectors; {remedy}"
        )
        warnings.warn(message, DtkWarning, stacklevel=5)
    record = {"dev_span_cosine": score, "dev_scores": progress.scores, "stopped_by": reason}
    record |= {"epochs": progress.epoch, "steps": progress.steps, "seconds": round(progress.seconds, 1)}
    with step("Learning the grammar"):
        held_out = [example.sentence for example in survey.dev] or sample.sentences
        parser = finished_parser(vocabulary, sizes, weights, first, held_out, seed)
    return NeuralPredictor(settings, parser), record


class _Run:
    def __init__(
        self, learner: Learner, dev: Shard, n_tags: int, checkpoint: Checkpoint | None, identity: str
    ) -> None:
        self._learner, self._dev, self._n_tags, self._checkpoint = (
            learner,
            dev.all_batches(n_tags),
            n_tags,
            checkpoint,
        )
        self.progress, self._best = Progress(identity), dict[str, np.ndarray]()
        is_there = checkpoint and checkpoint.file.exists()
        if checkpoint and checkpoint.resumes and is_there:
            self.progress, arrays = checkpoints.load(checkpoint.file, identity)
            learner.load_arrays(arrays)
            self._best = under("best/", arrays)
            epochs, minutes = counted(self.progress.epoch, "epoch"), self.progress.seconds / 60
            note(f"Resuming after {epochs} and {minutes:.1f} min")
        self._started = time.monotonic() - self.progress.seconds
        if not is_there:
            self._save()  # a folder that cannot be written shows now

    def step(self, shard: Shard, items: Ints) -> None:
        progress = self.progress
        self._learner.step(shard.batch(items, self._n_tags), progress.steps, _RATE / 2**progress.stalls)
        progress.steps += 1
        progress.unchecked_tokens += int(shard.tokens.lengths[items].sum())
        progress.seconds = time.monotonic() - self._started

    def check(self) -> None:
        progress, score = self.progress, self._learner.score(self._dev).spans
        best = max(progress.scores, default=-1.0)
        if score > best:
            self._best = self._learner.averaged.arrays()
        progress.stalls += not score >= best + _MIN_GAIN
        progress.scores.append(score)
        progress.unchecked_tokens = 0
        self._save()
        note(f"  Epoch {progress.epoch}, {progress.seconds / 60:.1f} min, dev span cosine {score:.4f}")

    def finish(self) -> tuple[dict[str, np.ndarray], float]:
        """The best weights and their score. It is no check, so a run that goes on later is not affected."""
        best = max(self.progress.scores, default=-1.0)
        if self.progress.unchecked_tokens:
            self._save()
            if (score := self._learner.score(self._dev).spans) > best:
                return self._learner.averaged.arrays(), score
        return self._best, best

    def _save(self) -> None:
        if self._checkpoint:
            best = {f"best/{name}": array for name, array in self._best.items()}
            checkpoints.save(self._checkpoint.file, self.progress, self._learner.arrays() | best)


def _batches(shards: Shards, progress: Progress, seed: int) -> Iterator[tuple[Shard, Ints]]:
    """Without end, from where ``progress`` stands. It is moved past each batch before that is given."""
    while True:
        shard = shards[progress.shard]
        remaining = shard.shuffled(seed, progress.epoch, progress.shard)[progress.batch :]
        for items in remaining[:-1]:
            progress.batch += 1
            yield shard, items
        finished, progress.shard = divmod(progress.shard + 1, len(shards))
        progress.epoch, progress.batch = progress.epoch + finished, 0
        yield from ((shard, items) for items in remaining[-1:])


def _reason_to_stop(progress: Progress, settings: Settings) -> str | None:
    if progress.stalls >= _MAX_STALLS:
        return "dev"
    if settings.max_epochs is not None and progress.epoch >= settings.max_epochs:
        return "max_epochs"
    return "max_minutes" if progress.steps and progress.seconds >= 60 * settings.max_minutes else None


def _digest(shard: Shard) -> str:
    return hashlib.sha256(shard.tokens.values.tobytes() + shard.spans.values.tobytes()).hexdigest()
