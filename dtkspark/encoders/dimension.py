"""The dimension that a wanted error takes, measured on the user's own items."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import copy
from typing import Any

import numpy as np

from dtkspark.encoders.base import Encoder, Kernel
from dtkspark.errors import DtkError
from dtkspark.messages.checks import check_number
from dtkspark.messages.limits import MAX_DIM
from dtkspark.syntax.items import convert_all, evenly_spaced

_MEASURED_ITEMS = 256
_PROBE_DIM = 2048
# Frequent features collide alike in every pair, so the error of one space says little of the next.
_PROBE_SEEDS = 24
_DIM_STEP = 512


def choose_dim(encoder: Encoder[Any], sample: Iterable[Any], error: float = 0.1) -> int:
    """The smallest ``dim``, in steps of 512, at which the encoder has at most this relative error.

    The error is the root mean square of ``dot product − exact kernel``, over that of the kernel, for
    pairs of different items. It is measured on up to 256 items, averaged over seeds, and falls as
    ``1/√dim``. All the encoder's settings count, but for ``dim`` and ``seed``.
    """
    if not isinstance(encoder, Encoder):
        raise DtkError(f"expected an encoder, such as TreeEncoder(), not {str(encoder)[:60]}")
    check_number("error", error, 1e-6, 1)
    kernel = Kernel(encoder.fit())
    structures = list(evenly_spaced(convert_all(sample, kernel.convert), _MEASURED_ITEMS))
    needed = _PROBE_DIM * _squared_error(encoder, structures) / error**2
    if not needed <= MAX_DIM:
        raise DtkError(
            f"an error of {error:g} takes about {needed:.2g} dimensions, over the limit of {MAX_DIM:,}; "
            f"allow a larger error, or {kernel.remedy}"
        )
    return _DIM_STEP * max(1, math.ceil(needed / _DIM_STEP))


def _squared_error(encoder: Encoder[Any], structures: list[Any]) -> float:
    pairs = np.triu_indices(len(structures), 1)
    exact = Kernel(encoder).matrix(structures, structures)[pairs]
    if not exact.any():
        raise DtkError("no two items of the sample share a feature; give more items, such as 200")
    largest = np.abs(exact).max()
    squares, probe = [], copy(encoder)
    for seed in range(_PROBE_SEEDS):
        probe.dim, probe.seed = _PROBE_DIM, seed
        vectors = Kernel(probe).encode(structures).as_float64()
        with np.errstate(over="ignore"):
            squares.append(np.sum((((vectors @ vectors.T)[pairs] - exact) / largest) ** 2))
    return float(np.mean(squares) / np.sum((exact / largest) ** 2))
