"""One step of training, and one score on dev."""

from __future__ import annotations

import copy
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from dtkspark.algebra.space import hashed
from dtkspark.drp.neural.batches import by_length
from dtkspark.drp.neural.network import Network, candidate_cuts
from dtkspark.drp.neural.shards import Shard
from dtkspark.drp.neural.vocabulary import END, UNKNOWN, WORD_COLUMN
from dtkspark.drp.spans import Ints

_RATE = 6e-3
_WARM_UP_STEPS = 30
_WEIGHT_DECAY = 0.03
_DROPOUT = 0.2
_WORD_DROPOUT = 0.15
_AVERAGED_STEPS = 200
_DEV_BATCH_TOKENS = 4000


class Learner:
    """It keeps a moving average of the weights, so that stopping at any moment gives a settled network."""

    def __init__(self, network: Network, device: torch.device, seed: int) -> None:
        self.averaged = copy.deepcopy(network).to(device).requires_grad_(False).eval()
        self._network, self._device, self._seed = network.to(device), device, seed
        self._random = torch.Generator(device)
        self._optimizer = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True
        )

    def step(self, shard: Shard, items: Ints, number: int, halvings: int) -> None:
        """All randomness comes from the seed and the step's number, so a resumed run repeats a whole one."""
        self._random.manual_seed(int.from_bytes(hashed(self._seed, "step", str(number), 7)))
        self._optimizer.param_groups[0]["lr"] = _RATE * min(1, (number + 1) / _WARM_UP_STEPS) / 2**halvings
        self._optimizer.zero_grad()
        self._loss(*self._tensors(shard, items)).backward()
        torch.nn.utils.clip_grad_norm_(self._network.parameters(), 1.0, foreach=True)
        self._optimizer.step()
        share = max(1 / _AVERAGED_STEPS, 5 / (number + 5))
        for average, latest in zip(self.averaged.parameters(), self._network.parameters(), strict=True):
            average.lerp_(latest.detach(), share)

    @torch.no_grad()
    def score(self, dev: Shard) -> float:
        """The mean cosine between predicted and gold labelled spans. It does not depend on the encoder."""
        lengths, cosines = dev.tokens.lengths, []
        for items in by_length(np.argsort(lengths, kind="stable"), lengths, _DEV_BATCH_TOKENS):
            tokens, sizes, gold = self._tensors(dev, items)
            rows, starts, ends, chains, weights = self.averaged.likely_spans(tokens, sizes)
            terms = torch.stack([weights * (gold[rows, starts, ends] == chains + 1), weights**2], 1)
            dots, squares = terms.new_zeros(len(items), 2).index_add_(0, rows, terms).T
            cosines.append(dots / (squares * (gold > 0).sum((1, 2))).sqrt().clamp(min=1e-9))
        return float(torch.cat(cosines).mean())

    def arrays(self) -> dict[str, np.ndarray]:
        """All that a later run needs to go on from here."""
        arrays = {f"averaged/{name}": array for name, array in self.averaged.arrays().items()}
        arrays |= {f"latest/{name}": array for name, array in self._network.arrays().items()}
        for number, state in self._optimizer.state_dict()["state"].items():
            arrays |= {f"adam/{number}/{name}": value.cpu().numpy() for name, value in state.items()}
        return arrays

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.averaged.load_arrays(under("averaged/", arrays))
        self._network.load_arrays(under("latest/", arrays))
        state = self._optimizer.state_dict()
        for key, array in under("adam/", arrays).items():
            number, name = key.split("/")
            state["state"].setdefault(int(number), {})[name] = torch.tensor(array)
        self._optimizer.load_state_dict(state)

    def _tensors(self, shard: Shard, items: Ints) -> tuple[Tensor, Tensor, Tensor]:
        """Tokens, lengths, and for each (sentence, start, end) its chain's number plus 1, or 0."""
        tokens = shard.tokens.padded(items)
        gold = np.zeros((len(items), tokens.shape[1] - 1, tokens.shape[1] - 1), np.int64)
        rows, _, spans = shard.spans.rows(items)
        gold[rows, spans[:, 0], spans[:, 1]] = spans[:, 2] + 1
        first, second, third = (
            torch.from_numpy(each).to(self._device) for each in (tokens, shard.tokens.lengths[items], gold)
        )
        return first, second, third

    def _loss(self, tokens: Tensor, lengths: Tensor, gold: Tensor) -> Tensor:
        words = tokens[..., WORD_COLUMN]
        words.masked_fill_((self._uniform(words.shape) < _WORD_DROPOUT) & (words > END), UNKNOWN)
        edges, scores = self._network(tokens, lengths, self._dropout)
        exists, is_phrase = scores > -torch.inf, gold > 0
        of_spans = functional.binary_cross_entropy_with_logits(
            scores.clamp(min=-30), is_phrase.float(), exists.float(), reduction="sum"
        )
        spans = (is_phrase | (scores > candidate_cuts(scores, lengths)[:, None, None])).nonzero(as_tuple=True)
        logits = self._network.chain_logits(edges, scores, spans)
        return (of_spans + functional.cross_entropy(logits, gold[spans], reduction="sum")) / lengths.sum()

    def _dropout(self, states: Tensor) -> Tensor:
        """One mask a sentence, for all its tokens."""
        return states * ((self._uniform(states.shape[1:]) >= _DROPOUT) / (1 - _DROPOUT))

    def _uniform(self, shape: torch.Size) -> Tensor:
        return torch.rand(shape, generator=self._random, device=self._device)


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
