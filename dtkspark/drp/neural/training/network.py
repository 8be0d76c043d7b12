"""The network: a two-way LSTM, a cheap score for every span, and a closer look at the likely ones."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dtkspark.drp.neural.design import CANDIDATES_PER_TOKEN, LENGTHS_TOLD_APART, MIN_SCORE, turns
from dtkspark.drp.neural.structures.arcs import DOUBT, Arcs
from dtkspark.drp.neural.structures.phrases import Phrases
from dtkspark.drp.neural.vocabulary import Vocabulary

Noise = Callable[[Tensor], Tensor]


class Reading(NamedTuple):
    edges: Tensor
    """(gap, sentence, 2, edge): the features of each gap as a start and as an end."""
    scores: Tensor
    """(sentence, start, end): the log odds that the span is a phrase, or -inf where there is no such span."""
    tags: Tensor
    """(sentence, token, tag) logits."""


class Network(nn.Module, ABC):
    """The layers that phrases and arcs share. A "span" here is any pair of positions."""

    subword_dropout: ClassVar[float]
    drops_by_token: ClassVar[bool]
    """Whether dropout draws a mask for each token, or one for a whole sentence."""

    def __init__(self, vocabulary: Vocabulary, sizes: Mapping[str, int]) -> None:
        super().__init__()
        embedding, state, layers, edge = (sizes[name] for name in ("embedding", "state", "layers", "edge"))
        n_rows, n_chains, n_lengths = vocabulary.size, len(vocabulary.chains), vocabulary.structure.n_lengths
        self.embedding = nn.Embedding(n_rows, embedding, sparse=True)
        widths = [embedding] + [2 * state] * (layers - 1)
        # One LSTM a direction, since a two-way one would read the padding first.
        self.onwards = nn.ModuleList(nn.LSTM(width, state) for width in widths)
        self.backwards = nn.ModuleList(nn.LSTM(width, state) for width in widths)
        self.edges = nn.Linear(2 * state, 2 * edge)
        self.keys = nn.Linear(edge, edge, bias=False)
        self.length_scores = nn.Parameter(torch.full((n_lengths,), -3.0))
        self.pair = nn.Linear(2 * edge, edge)
        self.length_features = nn.Embedding(n_lengths, edge)
        self.chains = nn.Linear(edge, n_chains)
        self.tags = nn.Linear(2 * state + embedding, len(vocabulary.tags))
        nn.init.normal_(self.embedding.weight, std=0.1)
        nn.init.zeros_(self.length_features.weight)
        nn.init.constant_(self.chains.bias, -float(np.log(n_chains)))
        self.turns: Tensor
        self.register_buffer("turns", torch.from_numpy(turns(edge)), persistent=False)

    def embed(self, tokens: Tensor) -> Tensor:
        """The sum of each token's table rows."""
        rows, places = tokens.unique(return_inverse=True)
        return functional.embedding_bag(places, self.table(rows), mode="sum")

    def table(self, rows: Tensor) -> Tensor:
        return self.embedding(rows)

    def forward(self, tokens: Tensor, lengths: Tensor, noise: Noise = lambda x: x) -> Reading:
        count, steps, _ = tokens.shape
        states = words = noise(self.embed(tokens.transpose(0, 1).flatten(0, 1)).view(steps, count, -1))
        places = torch.arange(steps, device=tokens.device)
        mirrored = torch.where(places[:, None] <= lengths + 1, lengths + 1 - places[:, None], places[:, None])
        rows = (mirrored * count + torch.arange(count, device=tokens.device)).flatten()

        def mirror(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, rows).view(steps, count, -1)

        for layer, (onwards, backwards) in enumerate(zip(self.onwards, self.backwards, strict=True)):
            read = noise(states) if layer else states
            both = torch.cat([onwards(read)[0], mirror(backwards(mirror(read))[0])], -1)
            states = states + both if layer else both
        states = noise(states)
        tags = self.tags(torch.cat([states, words], -1)[1:-1])
        edges = functional.leaky_relu(self.edges(self._positions(states)), 0.1).view(steps - 1, count, 2, -1)
        starts, ends = self._turned(self.keys(edges[:, :, 0])), self._turned(edges[:, :, 1])
        sizes = places[:-1] - places[:-1, None]
        scores = starts.transpose(0, 1) @ ends.permute(1, 2, 0)
        scores = scores + self.length_scores[self._length(sizes)]
        is_past = places[:-1] > lengths[:, None, None]
        return Reading(edges, self._log_odds(scores, sizes, is_past), tags.transpose(0, 1))

    @abstractmethod
    def _positions(self, states: Tensor) -> Tensor:
        """The states that stand for each position."""

    @abstractmethod
    def _length(self, sizes: Tensor) -> Tensor:
        """The number of the weights for each distance from a start to an end."""

    @abstractmethod
    def _log_odds(self, scores: Tensor, sizes: Tensor, is_past: Tensor) -> Tensor:
        """``Reading.scores``, given which ends lie past their sentence."""

    def _turned(self, features: Tensor) -> Tensor:
        """Rotated by position, so that a dot product can depend on the distance between two gaps."""
        pairs = torch.view_as_complex(features.unflatten(-1, (-1, 2)))
        return torch.view_as_real(pairs * self.turns[: len(features), None]).flatten(-2)

    def chain_logits(self, edges: Tensor, scores: Tensor, spans: tuple[Tensor, ...]) -> Tensor:
        """For each of these spans: no phrase, and then each chain."""
        rows, starts, ends = spans
        flat, count = edges.flatten(0, 2), edges.shape[1]
        places = torch.stack([2 * (starts * count + rows), 2 * (ends * count + rows) + 1], 1)
        hidden = self.pair(flat.index_select(0, places.flatten()).view(len(rows), 2 * flat.shape[1]))
        hidden = hidden + self.length_features(self._length(ends - starts))
        return torch.cat([-scores[spans][:, None], self.chains(hidden.relu())], 1)

    def likely_spans(self, reading: Reading, lengths: Tensor, least: float) -> tuple[Tensor, ...]:
        """Sentence, start, end, chain, probability and odds, as ``Predictions`` holds them."""
        edges, scores, _ = reading
        cuts = candidate_cuts(scores, lengths)
        rows, starts, ends = spans = (scores > cuts[:, None, None]).nonzero(as_tuple=True)
        logits = self.chain_logits(edges, scores, spans)
        probabilities = logits.softmax(1)[:, 1:] * (scores[spans] - cuts[rows]).clamp(max=1)[:, None]
        span, chains = (probabilities > least).nonzero(as_tuple=True)
        odds = logits[span, chains + 1] - logits[span, 0]
        return rows[span], starts[span], ends[span], chains, probabilities[span, chains], odds

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: value.cpu().numpy().copy() for name, value in self.state_dict().items()}

    def load_arrays(self, arrays: Mapping[str, Any]) -> None:
        try:
            self.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        except RuntimeError:
            raise ValueError("its network's weights have the wrong shapes") from None


class PhraseNetwork(Network):
    subword_dropout, drops_by_token = 0.0, False

    def _positions(self, states: Tensor) -> Tensor:
        before, after = states.chunk(2, -1)
        return torch.cat([before[:-1], after[1:]], -1)

    def _length(self, sizes: Tensor) -> Tensor:
        return sizes.clamp(0, LENGTHS_TOLD_APART)

    def _log_odds(self, scores: Tensor, sizes: Tensor, is_past: Tensor) -> Tensor:
        return scores.masked_fill(is_past | (sizes <= 0), -torch.inf)


class ArcNetwork(Network):
    subword_dropout, drops_by_token = 0.1, True

    def _positions(self, states: Tensor) -> Tensor:
        return states[:-1]

    def _length(self, sizes: Tensor) -> Tensor:
        return sizes.clamp(-LENGTHS_TOLD_APART, LENGTHS_TOLD_APART) + LENGTHS_TOLD_APART

    def _log_odds(self, scores: Tensor, sizes: Tensor, is_past: Tensor) -> Tensor:
        """A softmax over each word's heads. The root, at position 0, has none."""
        is_no_head, is_root = (sizes == 0) | is_past.mT, sizes[0] == 0
        logs = scores.masked_fill(is_no_head, -1e4).log_softmax(1)
        return (logs - (1 + DOUBT - logs.exp()).log()).masked_fill(is_no_head | is_past | is_root, -torch.inf)


_NETWORKS: dict[type, Callable[..., Network]] = {Phrases: PhraseNetwork, Arcs: ArcNetwork}


def candidate_cuts(scores: Tensor, lengths: Tensor) -> Tensor:
    """The score above which a span of each sentence gets the closer look. It keeps the cost linear."""
    flat = scores.detach().flatten(1)
    cuts = torch.full_like(flat[:, 0], MIN_SCORE)
    crowded = ((flat > MIN_SCORE).sum(1) > CANDIDATES_PER_TOKEN * lengths).nonzero()[:, 0]
    if len(crowded):
        ranked = flat[crowded].sort(descending=True).values
        cuts[crowded] = ranked.gather(1, CANDIDATES_PER_TOKEN * lengths[crowded, None])[:, 0]
    return cuts


def seeded_network(vocabulary: Vocabulary, sizes: Mapping[str, int], seed: int) -> Network:
    """A new network of the vocabulary's structure. It leaves the caller's random state as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        return _NETWORKS[type(vocabulary.structure)](vocabulary, sizes)
