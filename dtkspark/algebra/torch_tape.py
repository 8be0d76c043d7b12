"""A tape on a PyTorch device: the batches of ``batched.py``, each as a few tensor operations."""

from __future__ import annotations

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dtkspark.algebra.batched import HEADROOM_BITS, Program
from dtkspark.algebra.schedule import LEFT, RIGHT
from dtkspark.algebra.space import Space
from dtkspark.algebra.tape import COLLECT, COMPOSE, MIX, Circuit


def run_on_device(
    circuit: Circuit, space: Space, device: torch.device
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Vectors and exponents: row i of the result is ``vectors[i]·2^exponents[i]``."""
    program = Program.of(circuit)
    machine = _Machine(circuit, space, program.n_registers, device)
    targets, operands, weights = map(machine.tensor, (program.targets, program.operands, program.weights))
    for verb, batch in program.batches:
        first, second = operands[batch].T
        if verb in (LEFT, RIGHT):
            machine.prepare(targets[batch], first, verb - LEFT)
        elif verb == COMPOSE:
            machine.compose(targets[batch], first, second)
        elif verb == MIX:
            machine.mix(targets[batch], first, second, weights[batch])
        elif verb == COLLECT:
            machine.collect(second, first, weights[batch, 0])
        else:
            machine.load_given(targets[batch], second)
    return machine.out.cpu().numpy(), machine.out_exponents.cpu().numpy()


class _Machine:
    """Rows of memory hold values times √d: first the symbols, then the registers."""

    def __init__(self, circuit: Circuit, space: Space, n_registers: int, device: torch.device) -> None:
        self.device, self.dim, self.convolves = device, space.dim, space.composition == "convolution"
        self.permutations = self.tensor(np.array(space.permutations, np.int64))
        self.signs = self.tensor(space.signs)
        self.given = self.tensor(np.empty(0) if circuit.given is None else circuit.given)
        width, n_symbols = 2 * (self.dim // 2 + 1) if self.convolves else self.dim, len(circuit.symbols)
        self.memory = torch.empty(n_symbols + n_registers, width, dtype=torch.float32, device=device)
        self.values = self.memory[:, : self.dim]
        bits = self.tensor(space.bits(circuit.symbols))[..., None] >> torch.arange(8, device=device) & 1
        self.values[:n_symbols] = 1 - 2 * bits.flatten(1)[:, : self.dim]
        self.exponents = torch.zeros(len(self.memory), dtype=torch.int64, device=device)
        self.out = self.memory.new_zeros(circuit.rows, self.dim)
        self.out_exponents = self.exponents.new_zeros(circuit.rows)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def prepare(self, targets: Tensor, sources: Tensor, side: int) -> None:
        values = self.values[sources][:, self.permutations[side]]
        if self.convolves:
            values = torch.view_as_real(torch.fft.rfft(values * self.signs[side])).flatten(1)
        self.memory[targets], self.exponents[targets] = values, self.exponents[sources]

    def compose(self, targets: Tensor, left: Tensor, right: Tensor) -> None:
        if self.convolves:
            spectra = self.memory.view(torch.complex64)
            values = torch.fft.irfft(spectra[left] * spectra[right], self.dim) / math.sqrt(self.dim)
        else:
            values = self.memory[left] * self.memory[right]
        held, magnitudes = self.exponents[left] + self.exponents[right], values.abs().sum(1)
        exponents = (held + torch.frexp(magnitudes).exponent - HEADROOM_BITS).clamp(min=0) * (magnitudes > 0)
        self.values[targets] = values * _factors(1.0, (held - exponents).clamp(max=120))
        self.exponents[targets] = exponents

    def mix(self, targets: Tensor, a: Tensor, b: Tensor, weights: Tensor) -> None:
        exponents = torch.maximum(self.exponents[a], self.exponents[b])
        values = self.values[a] * _factors(weights[:, 0], self.exponents[a] - exponents)
        values += self.values[b] * _factors(weights[:, 1], self.exponents[b] - exponents)
        self.values[targets], self.exponents[targets] = values, exponents

    def collect(self, rows: Tensor, sources: Tensor, weights: Tensor) -> None:
        exponents = self.out_exponents.scatter_reduce(0, rows, self.exponents[sources], "amax")
        self.out *= _factors(1.0, self.out_exponents - exponents)
        factors = _factors(weights / math.sqrt(self.dim), self.exponents[sources] - exponents[rows])
        self.out.index_add_(0, rows, self.values[sources] * factors)
        self.out_exponents = exponents

    def load_given(self, targets: Tensor, rows: Tensor) -> None:
        self.values[targets], self.exponents[targets] = self.given[rows] * math.sqrt(self.dim), 0


def _factors(weights: Tensor | float, exponents: Tensor) -> Tensor:
    """``weight·2^exponent``, as a column."""
    return (weights * torch.exp2(exponents.double())).float()[:, None]
