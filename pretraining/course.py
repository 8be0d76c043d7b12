"""Training on a fixed plan of batches, which can be stopped and resumed."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar, cast

import numpy as np
import torch

from dtkspark.drp.neural.training.learner import Learner, Regularisation
from dtkspark.drp.neural.training.network import Network
from dtkspark.drp.neural.training.shards import TrainingBatch

N = TypeVar("N", bound=Network)
_STEPS_PER_CHECK = 800
_LAST_RATE = 0.02


def save_arrays(file: Path, arrays: dict[str, np.ndarray]) -> None:
    """Whole or not at all."""
    np.savez(unfinished := file.with_suffix(".unfinished.npz"), **arrays)  # type: ignore[arg-type]
    unfinished.replace(file)


def follow(
    network: N,
    plan: Sequence[Callable[[], TrainingBatch]],
    dev: Sequence[TrainingBatch],
    checkpoint: Path,
    rate: float,
    regularisation: Regularisation,
) -> N:
    """The rate falls in a straight line, so the last weights are the ones to keep."""
    learner, first, started = Learner(network, torch.device("cpu"), 0, regularisation), 0, time.process_time()
    if checkpoint.exists():
        learner.load_arrays(stored := dict(np.load(checkpoint)))
        first = int(stored["steps"])
    for number in range(first, len(plan)):
        learner.step(plan[number](), number, rate * max(1 - number / len(plan), _LAST_RATE))
        if (steps := number + 1) % _STEPS_PER_CHECK == 0 or steps == len(plan):
            save_arrays(checkpoint, learner.arrays() | {"steps": np.array(steps)})
            score, minutes = learner.score(dev), (time.process_time() - started) / 60
            print(
                f"{checkpoint.stem}: step {steps:,} of {len(plan):,}, {minutes:.1f} core-minutes, "
                f"dev span cosine {score.spans:.4f}, tags {score.tags:.4f}",
                flush=True,
            )
    return cast(N, learner.averaged)
