"""Training on a fixed plan of lessons, which can be stopped and resumed."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from dtkspark.drp.neural.training.learner import Learner
from dtkspark.drp.neural.training.network import Network
from dtkspark.drp.neural.training.shards import Lesson

_STEPS_A_CHECK = 400
_LAST_RATE = 0.02


def save_arrays(file: Path, arrays: dict[str, np.ndarray]) -> None:
    """Whole or not at all."""
    np.savez(unfinished := file.with_suffix(".unfinished.npz"), **arrays)  # type: ignore[arg-type]
    unfinished.replace(file)


def follow(
    network: Network,
    plan: Sequence[Callable[[], Lesson]],
    dev: Sequence[Lesson],
    checkpoint: Path,
    rate: float,
    dropout: float,
) -> Network:
    """The rate falls in a straight line, so the last weights are the ones to keep."""
    learner, first, started = Learner(network, torch.device("cpu"), 0, dropout), 0, time.process_time()
    if checkpoint.exists():
        learner.load_arrays(stored := dict(np.load(checkpoint)))
        first = int(stored["steps"])
    for number in range(first, len(plan)):
        learner.step(plan[number](), number, rate * max(1 - number / len(plan), _LAST_RATE))
        if (steps := number + 1) % _STEPS_A_CHECK == 0 or steps == len(plan):
            save_arrays(checkpoint, learner.arrays() | {"steps": np.array(steps)})
            score, minutes = learner.score(dev), (time.process_time() - started) / 60
            print(
                f"{checkpoint.stem}: step {steps:,} of {len(plan):,}, {minutes:.1f} core-minutes, "
                f"dev span cosine {score.spans:.4f}, tags {score.tags:.4f}",
                flush=True,
            )
    return learner.averaged
