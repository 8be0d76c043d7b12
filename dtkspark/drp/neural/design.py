"""What the engine and the network in training must agree on. Stored models depend on all but ``SIZES``."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtkspark.drp.spans import Ints, Spans

SIZES = {"embedding": 96, "state": 64, "layers": 2, "edge": 64}
"""Those of a new network. A model stores its own."""
MAX_LENGTH = 400
"""A sentence has length² spans, so a longer one is read in pieces, and left out of training."""
MIN_SCORE = -3.5
CANDIDATES_PER_TOKEN = 3
MIN_PROBABILITY = 0.08
"""Where there is no chart, a less likely phrase is left out."""
LENGTHS_TOLD_APART = 16
UNKNOWN, START, END = range(3)
"""The first rows of the table of embeddings. Those of the tags follow."""
FIRST_TAG = END + 1


class Predictions(NamedTuple):
    """The tags and labelled spans that a network finds likely in a batch."""

    tags: Ints
    """The likeliest tag of each token, and the next."""
    shares: NDArray[np.float64]
    """The second tag's share of the probability of the two."""
    spans: Spans
    """Children first. Their probabilities fade to 0 at the cut between candidates and other spans.

    A network for dependency trees gives arcs in their place, from the head to the dependent.
    """
    odds: NDArray[np.float64]
    """For each of ``spans``, the log odds of its chain against no phrase."""


def turns(edge: int) -> NDArray[np.complex64]:
    """For each gap, the rotation of each pair of its features."""
    speeds = (200.0 ** -np.linspace(0, 1, edge // 2)).astype(np.float32)
    return np.exp(1j * (np.arange(MAX_LENGTH + 1, dtype=np.float32)[:, None] * speeds)).astype(np.complex64)
