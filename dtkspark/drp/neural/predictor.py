"""A trained network between tagged sentences and their expected distributed trees."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from dtkspark.algebra.devices import import_torch, network_device
from dtkspark.algebra.table_sum import Floats
from dtkspark.drp.expected import expected_trees
from dtkspark.drp.neural.batches import MAX_LENGTH, Ragged, by_length, spread
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.settings import Settings
from dtkspark.drp.spans import Spans
from dtkspark.encoders.kernels.subset_tree import TreeEncoder
from dtkspark.syntax.sentence import Sentence

if TYPE_CHECKING:
    from dtkspark.drp.neural.network import Network

_BATCH_TOKENS = {"cpu": 2000, "cuda": 16_000}
_NO_SPANS = Spans(*np.empty((4, 0), np.int64), np.empty(0))  # type: ignore[call-arg]


@dataclass(frozen=True)
class NeuralPredictor:
    settings: Settings
    vocabulary: Vocabulary
    sizes: dict[str, int]
    weights: dict[str, np.ndarray]
    basis: Floats | None = None
    reads_words = True
    _networks: dict[Any, Network] = field(default_factory=dict, init=False, repr=False)
    """One for each device, so that a worker builds it once."""

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return NeuralPredictor, (self.settings, self.vocabulary, self.sizes, self.weights, self.basis)

    @property
    def tags(self) -> list[str]:
        return self.vocabulary.tags

    @property
    def width(self) -> int:
        return self.settings.dim if self.basis is None else self.basis.shape[1]

    @property
    def floats_a_row(self) -> int:
        """Rows are composed a few at a time, and a larger batch has less padding."""
        return 1

    def predict(self, sentences: Sequence[Sentence], out: Floats) -> Counter[str]:
        """Fill ``out``, and count the tags that training never saw."""
        spans, unknown = self.spans(sentences)
        encoder, chains = self.settings.tree_encoder(), self.vocabulary.chains
        assert isinstance(encoder, TreeEncoder)
        uncapped = expected_trees(replace(encoder, max_height=None), sentences, spans, chains)
        for rows, block in expected_trees(encoder, sentences, spans, chains):
            if encoder.normalize:
                # With no tree there is no exact √K(t, t). The uncapped vector's length stands for it.
                whole = block if encoder.max_height is None else next(uncapped)[1]
                vectors = (block.as_float64() * whole.directions()[1][:, None]).astype(np.float32)
            else:
                vectors = block.into_float32()[0]
            out[rows] = vectors if self.basis is None else vectors @ self.basis
        return unknown

    def spans(self, sentences: Sequence[Sentence]) -> tuple[Spans, Counter[str]]:
        device = network_device()
        import torch

        numbers, lengths, unknown = self.vocabulary.numbers(sentences)
        owners, places = spread(-(-lengths // MAX_LENGTH))
        offsets = places * MAX_LENGTH
        pieces = Ragged.of(numbers, np.minimum(lengths[owners] - offsets, MAX_LENGTH))
        network, found = self._network(device), [_NO_SPANS]
        order = np.argsort(pieces.lengths, kind="stable")
        for items in by_length(order, pieces.lengths, _BATCH_TOKENS[device.type]):
            inputs = (
                torch.from_numpy(each).to(device) for each in (pieces.padded(items), pieces.lengths[items])
            )
            with torch.inference_mode():
                rows, starts, ends, chains, weights = (
                    each.cpu().numpy() for each in network.likely_spans(*inputs)
                )
            shifts = offsets[items[rows]]
            found.append(Spans(owners[items[rows]], starts + shifts, ends + shifts, chains, weights))
        return Spans(*map(np.concatenate, zip(*found, strict=True))), unknown

    def reduced(self, basis: Floats) -> NeuralPredictor:
        """The predictor of ``vectors @ basis``."""
        return replace(self, basis=basis)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self.vocabulary.to_json() | {"sizes": self.sizes}, self.weights

    @classmethod
    def from_parts(cls, settings: Settings, meta: dict[str, Any], arrays: dict[str, Any]) -> NeuralPredictor:
        """Raises ValueError, KeyError or TypeError for parts that do not fit together."""
        import_torch("a model of the neural recipe")
        predictor = cls(settings, Vocabulary.from_json(meta), dict(meta["sizes"]), arrays)
        predictor._network("cpu")
        return predictor

    def _network(self, device: Any) -> Network:
        from dtkspark.drp.neural.network import seeded_network

        if str(device) not in self._networks:
            network = seeded_network(self.vocabulary.size, len(self.vocabulary.chains), self.sizes, 0)
            network.load_arrays(self.weights)
            self._networks[str(device)] = network.to(device).eval()
        return self._networks[str(device)]
