"""Three optimisers as one: Muon for the matrices, lazy Adam for the table, and Adam for the rest."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

_BETAS = 0.9, 0.98
_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.05
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315


class Optimizer:
    def __init__(self, network: nn.Module) -> None:
        table, matrices, others = (list[Tensor]() for _ in range(3))
        for name, value in network.named_parameters():
            is_hidden = value.ndim == 2 and not name.startswith(("chains", "tags", "length"))
            (table if name == "embedding.weight" else matrices if is_hidden else others).append(value)
        self._dense = matrices + others
        self._parts: list[torch.optim.Optimizer] = [
            torch.optim.SparseAdam(table, betas=_BETAS),
            _Muon(matrices, {"lr": 0.0}),
            torch.optim.AdamW(others, betas=_BETAS, weight_decay=_WEIGHT_DECAY, fused=True),
        ]

    def step(self, rate: float) -> None:
        """Follow the gradients, and clear them."""
        torch.nn.utils.clip_grad_norm_(self._dense, 1.0, foreach=True)
        for part in self._parts:
            part.param_groups[0]["lr"] = rate
            part.step()
            part.zero_grad()

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"{place}/{number}/{name}": torch.as_tensor(value).cpu().numpy()
            for place, part in enumerate(self._parts)
            for number, state in part.state_dict()["state"].items()
            for name, value in state.items()
        }

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        states = [part.state_dict() for part in self._parts]
        for key, array in arrays.items():
            place, number, name = key.split("/")
            value = array.item() if array.dtype.kind == "i" else torch.tensor(array)
            states[int(place)]["state"].setdefault(int(number), {})[name] = value
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


class _Muon(torch.optim.Optimizer):
    """Momentum with its singular values evened out. PyTorch's own works in bfloat16, slow on a CPU."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        group = self.param_groups[0]
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonal(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            # This scale gives a step the size of Adam's, so that one rate serves all three.
            matrix.sub_(direction, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def _orthogonal(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
