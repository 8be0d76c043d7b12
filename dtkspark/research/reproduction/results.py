"""Look up the figures of a run, or the published ones."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from dtkspark.research.reproduction.grid import PAPER, Target, Trial


def target_of(row: dict[str, Any]) -> Target:
    return Target(row["dim"], row["lexical"], row["decay"])


class Results:
    def __init__(self, rows: Iterable[dict[str, Any]]) -> None:
        self.rows = {Trial(row["system"], target_of(row), row["max_ngram"]): row for row in rows}
        self.systems = list(dict.fromkeys(trial.system for trial in self.rows))
        self.targets = list(dict.fromkeys(trial.target for trial in self.rows))
        self.spaces = list(dict.fromkeys((target.dim, target.lexical) for target in self.targets))
        self.dims = sorted({target.dim for target in self.targets})
        self.decays = sorted({target.decay for target in self.targets})
        self.ngrams = sorted({trial.max_ngram for trial in self.rows if trial.max_ngram})

    def get(self, measure: str, trial: Trial) -> Any:
        """None for a figure that was not measured."""
        return self.rows.get(trial, {}).get(measure)

    def best(self, system: str, target: Target) -> Trial:
        """The trial that stands for a system. The paper's DRP takes the j with the best cosine on dev."""
        if system != PAPER:
            return Trial(system, target)
        papers = [Trial(PAPER, target, j) for j in self.ngrams]
        return max(papers, key=lambda trial: self.rows[trial]["dev_cosine"])
