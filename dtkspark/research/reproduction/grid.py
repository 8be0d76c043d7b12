"""What is compared: the systems, the spaces in which they are scored, and a look-up of their figures."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product, starmap
from typing import Any, NamedTuple

from dtkspark.drp.settings import Settings
from dtkspark.encoders.kernels.sentence import MAX_NGRAM

PAPER, LINEAR = DRPS = ("paper", "linear")
MEAN = "mean"
DSP_TAGS, DSP_WORDS, DSP_OUTSIDE = DSPS = ("dsp-tags", "dsp-words", "dsp-outside")
NAMES = {
    PAPER: "DRP (paper)",
    LINEAR: "DRP (linear)",
    DSP_TAGS: "DSP (tags only)",
    DSP_WORDS: "DSP (with words)",
    DSP_OUTSIDE: "DSP (outside parser)",
    MEAN: "Mean vector",
}
_DIMS, _QUICK_DIMS, _DECAYS = (4096, 8192), (512,), (0.0, 0.2, 0.4)
QUICK_TREES = {"train": 500, "dev": 100, "test": 100}


class Target(NamedTuple):
    """One space of gold vectors."""

    dim: int
    lexical: bool
    decay: float

    @classmethod
    def of(cls, row: dict[str, Any]) -> Target:
        return cls(row["dim"], row["lexical"], row["decay"])


class Trial(NamedTuple):
    """One system in one space."""

    system: str
    target: Target
    max_ngram: int | None = None
    """j, for the paper's DRP."""

    @property
    def name(self) -> str:
        return NAMES[self.system] + (f", j={self.max_ngram}" if self.max_ngram else "")

    @property
    def stage(self) -> str:
        dim, lexical, decay = self.target
        return f"{self.system}{self.max_ngram or ''}-{dim}-{'words' if lexical else 'tags'}-{decay!r}"


def space_name(dim: int, lexical: bool) -> str:
    return f"{'Lexical' if lexical else 'Non-lexical'} trees, d={dim}"


@dataclass(frozen=True)
class Grid:
    """Each field has the name of its flag. The first three hold every value to try."""

    dim: tuple[int, ...]
    lexical: tuple[bool, ...]
    decay: tuple[float, ...]
    max_ngram: int
    seed: int
    quick: bool

    @classmethod
    def of(
        cls,
        dim: Sequence[int] = (),
        lexical: bool | None = None,
        decay: Sequence[float] = (),
        max_ngram: int | None = None,
        seed: int | None = None,
        quick: bool = False,
    ) -> Grid:
        """What is left out is as in the paper. Raises DtkError for a bad setting."""
        grid = cls(
            tuple(sorted(set(dim))) or (_QUICK_DIMS if quick else _DIMS),
            (False, True) if lexical is None else (lexical,),
            tuple(sorted(set(decay))) or _DECAYS,
            MAX_NGRAM if max_ngram is None else max_ngram,
            seed or 0,
            quick,
        )
        for target in grid.targets:
            grid.settings(target, PAPER, max_ngram=grid.max_ngram).check()
        return grid

    @property
    def targets(self) -> list[Target]:
        return list(starmap(Target, product(self.dim, self.lexical, self.decay)))

    @property
    def featured(self) -> Target:
        """The space in which systems are timed and sentences are looked at. By default it has λ=0.2."""
        return Target(self.dim[0], self.lexical[0], self.decay[len(self.decay) // 2])

    def trials(self, parsers: Sequence[str]) -> list[Trial]:
        systems = [(PAPER, j) for j in range(1, self.max_ngram + 1)]
        others = [(system, None) for system in (LINEAR, *parsers, MEAN)]
        return [Trial(system, target, j) for target in self.targets for system, j in (*systems, *others)]

    def settings(self, target: Target, recipe: str = LINEAR, **others: Any) -> Settings:
        return Settings(recipe, **target._asdict(), composition="convolution", seed=self.seed, **others)


class Results:
    """The figures of a run, or the published ones, by trial."""

    def __init__(self, rows: Iterable[dict[str, Any]]) -> None:
        self.rows = {Trial(row["system"], Target.of(row), row["max_ngram"]): row for row in rows}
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

    def by_decay(self, system: str, space: tuple[int, bool], max_ngram: int | None = None) -> list[Trial]:
        return [Trial(system, Target(*space, decay), max_ngram) for decay in self.decays]
