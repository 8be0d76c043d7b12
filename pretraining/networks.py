"""The package's network, with RoBERTa's knowledge added to what it reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dtkspark.drp.neural.training.network import PhraseNetwork
from dtkspark.drp.neural.vocabulary import Vocabulary


class Student(PhraseNetwork):
    """A word's row is its own part plus a projection of its prior, so a word needs no tree to be known.

    Above the lowest layer, a unit forgets as much as it takes in, which saves the engine one gate in four.
    """

    PRIOR_GAIN = 0.5

    def __init__(self, vocabulary: Vocabulary, priors: Tensor, sizes: Mapping[str, int]) -> None:
        super().__init__(vocabulary, sizes)
        self.vocabulary = vocabulary
        self.priors: Tensor
        self.register_buffer("priors", priors, persistent=False)
        self.of_priors = nn.Linear(priors.shape[1], sizes["embedding"], bias=False)
        self.couple()
        for each in self._upper_weights():
            each.register_hook(_coupled)

    @torch.no_grad()
    def couple(self) -> None:
        """Make each forget gate mirror its input gate. The gradients keep it so, but for rounding."""
        for each in self._upper_weights():
            each.copy_(_coupled(each))

    def _upper_weights(self) -> list[nn.Parameter]:
        return [each for lstms in (self.onwards, self.backwards) for each in lstms[1:].parameters()]

    def table(self, rows: Tensor) -> Tensor:
        return self.embedding(rows) + self.PRIOR_GAIN * self.of_priors(self.priors[rows])

    @torch.no_grad()
    def folded(self) -> dict[str, np.ndarray]:
        """The weights of a plain network that gives the same results."""
        self.couple()
        arrays = self.arrays() | {"embedding.weight": self.table(torch.arange(len(self.priors))).numpy()}
        del arrays["of_priors.weight"]
        return arrays


def _coupled(gates: Tensor) -> Tensor:
    opening, forgetting, *others = gates.chunk(4)
    mean = (opening - forgetting) / 2
    return torch.cat([mean, -mean, *others])


class Context:
    """RoBERTa's rows, standardised as they are read. Copies of a network share them."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        sample = rows[:50_000].astype(np.float32)
        self._mean, self._deviation = sample.mean(0), sample.std(0)

    def __deepcopy__(self, _: Any) -> Context:
        return self

    def __getitem__(self, numbers: Tensor) -> Tensor:
        rows = torch.from_numpy(self.rows[numbers.numpy()]).float()
        return (rows - torch.from_numpy(self._mean)) / torch.from_numpy(self._deviation)


class Teacher(PhraseNetwork):
    """A token's last column is its row in the context, counted from ``FIRST_ROW``."""

    FIRST_ROW = 3

    def __init__(self, vocabulary: Vocabulary, context: Context, sizes: Mapping[str, int]) -> None:
        super().__init__(vocabulary, sizes)
        self.context, self.of_context = (
            context,
            nn.Linear(context.rows.shape[1], sizes["embedding"], bias=False),
        )

    def embed(self, tokens: Tensor) -> Tensor:
        rows = tokens[:, -1] - self.FIRST_ROW
        context = self.context[rows.clamp(min=0)] * (rows >= 0)[:, None]
        return super().embed(tokens[:, :-1]) + 0.5 * self.of_context(context)
