"""Linear layers that multiply in bytes, so that RoBERTa labels text on a processor three times as fast."""

from __future__ import annotations

from collections.abc import Callable

import numba
import numpy as np
import torch
from torch import Tensor, nn

from dtkspark.algebra.dense import ROWS, Dense, Floats, product
from dtkspark.algebra.integers import TOP, UNIT, ZERO

_ROWS_IN_CACHE = 10 * ROWS


class ByteLinear(nn.Module):
    """Stands for a linear layer on inputs like ``sample``. Each row of the input gets a scale of its own."""

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        super().__init__()
        weights, inputs = layer.weight.detach().numpy(), sample.flatten(0, -2).numpy()
        # A few inputs are far larger than the rest. Centring them, and moving half their size into the
        # weights, leaves more of the byte's range for the others.
        self._centres = np.median(inputs, axis=0)
        spreads = np.abs(inputs - self._centres).mean(0)
        sizes = np.sqrt(np.maximum(spreads, np.median(spreads)) / weights.std(0))
        self._shrinks, self._bytes = 1 / sizes, Dense.in_bytes(weights * sizes * UNIT)
        self._sums = self._bytes.bias / -ZERO  # of each output's weights, as they were rounded
        self._bias = layer.bias.detach().numpy() + weights @ self._centres

    def forward(self, x: Tensor) -> Tensor:
        rows = x.contiguous().flatten(0, -2).numpy()
        out = np.empty((len(rows), len(self._bias)), np.float32)
        _apply(self._bytes, self._centres, self._shrinks, self._sums, self._bias, rows, out)
        return torch.from_numpy(out).view(*x.shape[:-1], -1)


def use_bytes(model: nn.Module, run_sample: Callable[[], object]) -> None:
    """Replace the model's linear layers, given a function that runs it once on typical input."""
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, nn.Linear)}
    samples: dict[nn.Module, Tensor] = {}
    for layer in layers.values():
        layer.register_forward_pre_hook(lambda module, args: samples.update({module: args[0]}))
    run_sample()
    for name, layer in layers.items():
        model.set_submodule(name, ByteLinear(layer, samples[layer]))


@numba.njit(fastmath=True)
def _apply(
    layer: Dense, centres: Floats, shrinks: Floats, sums: Floats, bias: Floats, x: Floats, out: Floats
) -> None:
    width, n_outputs = x.shape[1], len(layer.bias)
    whole, shrunk = np.zeros(_ROWS_IN_CACHE * width, np.uint8), np.empty(width, np.float32)
    products, ranges = (
        np.empty(_ROWS_IN_CACHE * n_outputs, np.float32),
        np.empty((_ROWS_IN_CACHE, 2), np.float32),
    )
    for first in range(0, len(x), _ROWS_IN_CACHE):
        count = min(_ROWS_IN_CACHE, len(x) - first)
        for row in range(count):
            # The extremes are found in whole numbers, since a loop over floats would not be vectorised.
            least = most = np.int32(0)
            for i in range(width):
                shrunk[i] = (x[first + row, i] - centres[i]) * shrinks[i]
                coarse = np.int32(shrunk[i] * np.float32(256))
                least, most = min(least, coarse), max(most, coarse)
            step = np.float32((most - least + 2) / 256 / (TOP - 1))
            low = np.floor(np.float32((least - 1) / 256) / step) * step  # so that 0 is not rounded
            own = whole[row * width :]
            for i in range(width):
                own[i] = np.int32((shrunk[i] - low) / step + np.float32(0.5))
            ranges[row, 0], ranges[row, 1] = step, low + ZERO * step
        product(layer, whole, 0, products, 0, width, count)
        for row in range(count):
            step, middle, found = ranges[row, 0], ranges[row, 1], products[row * n_outputs :]
            for i in range(len(bias)):
                out[first + row, i] = step * found[i] + middle * sums[i] + bias[i]
