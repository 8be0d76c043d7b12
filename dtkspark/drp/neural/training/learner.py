"""One step of training, and one score on dev."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dtkspark.algebra.space import hashed
from dtkspark.drp.neural.design import END, MIN_PROBABILITY, UNKNOWN
from dtkspark.drp.neural.training.network import Network, Reading, candidate_cuts
from dtkspark.drp.neural.training.optimizer import Optimizer
from dtkspark.drp.neural.training.shards import TrainingBatch
from dtkspark.drp.neural.vocabulary import WORD_COLUMNS

_WARM_UP_STEPS = 30
_TAGGED_SHARE = 0.1
"""These sentences are shown with their tags, so that the network can take a user's."""
_TAG_WEIGHT = 2.0
_AVERAGED_STEPS = 200
_STEPS_PER_AVERAGING = 8


class Score(NamedTuple):
    spans: float
    """The mean cosine between predicted and gold labelled spans. It does not depend on the encoder."""
    tags: float
    """The share of right tags."""


class Regularisation(NamedTuple):
    dropout: float
    word_dropout: float = 0.15
    """The share of words that are shown only by their endings and shape."""
    table_decay: float = 0.4
    """Lazy Adam has no weight decay, and without one the rows of rare words learn their trees by heart."""


class Learner:
    """It keeps a moving average of the weights, so that stopping at any moment gives a settled network."""

    def __init__(
        self, network: Network, device: torch.device, seed: int, regularisation: Regularisation
    ) -> None:
        self.averaged = copy.deepcopy(network).to(device).requires_grad_(False).eval()
        self._network, self._device, self._seed = network.to(device), device, seed
        self._dropped, self._word_dropout, self._table_decay = regularisation
        self._random = torch.Generator(device)
        self._optimizer = Optimizer(network)

    def step(self, batch: TrainingBatch, number: int, rate: float) -> None:
        """All randomness comes from the seed and the step's number, so a resumed run repeats a whole one."""
        self._random.manual_seed(int.from_bytes(hashed(self._seed, "step", str(number), 7)))
        self._loss(*self._tensors(batch)).backward()
        self._optimizer.step(rate * min(1, (number + 1) / _WARM_UP_STEPS))
        # A pass over the whole table is slow, but a very short run must not lose its last steps.
        steps = 1 if number < _AVERAGED_STEPS else _STEPS_PER_AVERAGING
        if number % steps == 0:
            self._network.embedding.weight.data.mul_(1 - steps * rate * self._table_decay)
            share = steps * max(1 / _AVERAGED_STEPS, 5 / (number + 5))
            for average, latest in zip(self.averaged.parameters(), self._network.parameters(), strict=True):
                average.lerp_(latest.detach(), share)

    @torch.no_grad()
    def score(self, dev: Iterable[TrainingBatch]) -> Score:
        """From the words alone."""
        cosines, right = [], []
        for batch in dev:
            tokens, lengths, tags, *spans, chains, _ = self._tensors(batch)
            tokens[..., 0].masked_fill_(tokens[..., 0] > END, UNKNOWN)
            reading = self.averaged(tokens, lengths)
            gold = torch.full_like(reading.scores, -1, dtype=torch.int64).index_put_(tuple(spans), chains)
            rows, starts, ends, chains, weights, _ = self.averaged.likely_spans(
                reading, lengths, MIN_PROBABILITY
            )
            terms = torch.stack([weights * (gold[rows, starts, ends] == chains), weights**2], 1)
            dots, squares = terms.new_zeros(len(lengths), 2).index_add_(0, rows, terms).T
            cosines.append(dots / (squares * (gold >= 0).sum((1, 2))).sqrt().clamp(min=1e-9))
            right.append((reading.tags.argmax(2) == tags.argmax(2))[tags.any(2)])
        return Score(float(torch.cat(cosines).mean()), float(torch.cat(right).float().mean()))

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a later run needs to go on from here."""
        parts = {
            "averaged": self.averaged.arrays(),
            "latest": self._network.arrays(),
            "optimizer": self._optimizer.arrays(),
        }
        return {f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.averaged.load_arrays(under("averaged/", arrays))
        self._network.load_arrays(under("latest/", arrays))
        self._optimizer.load_arrays(under("optimizer/", arrays))

    def _tensors(self, batch: TrainingBatch) -> list[Tensor]:
        arrays = (batch.tokens, batch.lengths, batch.tags, *batch.spans)
        return [torch.tensor(each, device=self._device) for each in arrays]

    def _loss(self, tokens: Tensor, lengths: Tensor, tags: Tensor, *spans: Tensor) -> Tensor:
        is_word = tokens[..., 0] > END
        is_untagged = self._uniform(lengths.shape) >= _TAGGED_SHARE
        tokens[..., 0].masked_fill_(is_word & is_untagged[:, None], UNKNOWN)
        is_dropped = is_word & (self._uniform(is_word.shape) < self._word_dropout)
        tokens[..., WORD_COLUMNS].masked_fill_(is_dropped[..., None], UNKNOWN)
        if self._network.subword_dropout:
            pieces = tokens[..., WORD_COLUMNS.stop :]
            pieces.masked_fill_(
                is_word[..., None] & (self._uniform(pieces.shape) < self._network.subword_dropout), UNKNOWN
            )
        reading = self._network(tokens, lengths, self._dropout)
        of_tags = -(reading.tags.log_softmax(2) * tags).sum()
        return (_TAG_WEIGHT * of_tags + self._span_loss(reading, lengths, *spans)) / lengths.sum()

    def _span_loss(self, reading: Reading, lengths: Tensor, *known: Tensor) -> Tensor:
        (edges, scores, _), spans, chains, probabilities = reading, known[:3], known[3], known[4].float()
        targets = torch.zeros_like(scores).index_put_(spans, probabilities, accumulate=True).clamp(max=1)
        of_spans = functional.binary_cross_entropy_with_logits(
            scores.clamp(min=-30), targets, (scores > -torch.inf).float(), reduction="sum"
        )
        is_candidate = (targets > 0) | (scores > candidate_cuts(scores, lengths)[:, None, None])
        candidates = is_candidate.nonzero(as_tuple=True)
        logs = self._network.chain_logits(edges, scores, candidates).log_softmax(1)
        numbers = is_candidate.flatten().cumsum(0).view_as(scores)[spans] - 1
        return of_spans - logs[:, 0] @ (1 - targets[candidates]) - logs[numbers, chains + 1] @ probabilities

    def _dropout(self, states: Tensor) -> Tensor:
        shape = states.shape if self._network.drops_by_token else states.shape[1:]
        return states * ((self._uniform(shape) >= self._dropped) / (1 - self._dropped))

    def _uniform(self, shape: torch.Size) -> Tensor:
        return torch.rand(shape, generator=self._random, device=self._device)


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
