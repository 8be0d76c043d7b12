"""A trained network on a GPU. It gives what ``engine/run.py`` gives on the processor."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch

from dtkspark.drp.neural.batches import Numbered, Ragged, by_length
from dtkspark.drp.neural.design import Predictions
from dtkspark.drp.neural.training.network import Network, seeded_network
from dtkspark.drp.neural.vocabulary import Vocabulary
from dtkspark.drp.spans import Spans

_BATCH_TOKENS = 16_000


def network_on(
    device: torch.device, vocabulary: Vocabulary, sizes: Mapping[str, int], weights: Mapping[str, np.ndarray]
) -> Network:
    network = seeded_network(vocabulary, sizes, 0)
    network.load_arrays(weights)
    return network.to(device).eval()


@torch.inference_mode()
def predict_on(device: torch.device, network: Network, batch: Numbered, least: float) -> Predictions:
    tokens = Ragged.of(batch.rows[batch.tokens], batch.lengths)
    tags, shares = np.zeros((len(batch.tokens), 2), np.int64), np.zeros(len(batch.tokens))
    found = [(*np.empty((4, 0), np.int64), *np.empty((2, 0)))]
    for items in by_length(np.argsort(batch.lengths, kind="stable"), batch.lengths, _BATCH_TOKENS):
        padded, lengths = (
            torch.from_numpy(each).to(device) for each in (tokens.padded(items), batch.lengths[items])
        )
        reading = network(padded, lengths)
        rows, *spans = (each.cpu().numpy() for each in network.likely_spans(reading, lengths, least))
        found.append((items[rows], *spans))
        if reading.tags.shape[2] > 1:
            (logits, best), (rows, places, _) = reading.tags.topk(2), tokens.rows(items)
            own = tokens.starts[items][rows] + places
            tags[own], shares[own] = (
                each.cpu().numpy()[rows, places] for each in (best, logits.softmax(2)[..., 1])
            )
    rows, starts, ends, chains, *numbers = map(np.concatenate, zip(*found, strict=True))
    order = np.lexsort((chains, -starts, ends, rows))
    return Predictions(
        tags, shares, Spans(rows, starts, ends, chains, numbers[0]).take(order), numbers[1][order]
    )
