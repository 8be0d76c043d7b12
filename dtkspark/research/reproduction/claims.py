"""What the paper's figures show, each as a check that any run's figures can pass or fail."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from dtkspark.research.reproduction.grid import DSP_TAGS, DSP_WORDS, PAPER, Target, Trial
from dtkspark.research.reproduction.published import DECAYS, RANKS
from dtkspark.research.reproduction.results import Results

HOLDS, IN_PART, FAILS = "holds", "holds in part", "fails"
_PAPERS_NGRAM = 3


class _Case(NamedTuple):
    label: str
    holds: bool
    figures: str


_Cases = list[_Case | None]
"""None stands for a case that the run did not measure."""


def check_claims(results: Results, rates: dict[str, float]) -> list[dict[str, str]]:
    """The claims that the run bears on. ``rates`` are sentences a second."""
    checked = []
    for claim, cases in _claims(results, rates):
        if measured := [case for case in cases if case]:
            passed = sum(case.holds for case in measured)
            verdict = HOLDS if passed == len(measured) else IN_PART if passed else FAILS
            figures = "; ".join(f"{case.label}: {case.figures}" for case in measured)
            checked.append({"claim": claim, "verdict": verdict, "figures": figures})
    return checked


def _claims(results: Results, rates: dict[str, float]) -> Iterator[tuple[str, _Cases]]:
    def figure(
        system: str,
        decay: float,
        measure: str = "cosine",
        lexical: bool = False,
        j: int = _PAPERS_NGRAM,
        dim: int = 0,
    ) -> Any:
        target = Target(dim or results.dims[0], lexical, decay)
        return results.get(measure, Trial(system, target, j if system == PAPER else None))

    def beats(winner: str, loser: str, decays: Sequence[float] = DECAYS, **where: Any) -> _Cases:
        return [_above(f"λ={d:g}", figure(winner, d, **where), figure(loser, d, **where)) for d in decays]

    def by_ngram(measure: str, check: Callable[[list[Any]], tuple[bool, str]]) -> _Cases:
        rows = {decay: [figure(PAPER, decay, measure, j=j) for j in RANKS] for decay in DECAYS}
        return [_Case(f"λ={decay:g}", *check(row)) for decay, row in rows.items() if None not in row]

    def keeps_half(lexical: bool, expected: bool) -> _Cases:
        low, high = (figure(PAPER, decay, lexical=lexical) for decay in (0.0, 0.4))
        if low is None or high is None:
            return []
        return [_Case("λ=0.4", (high > low / 2) == expected, f"{high:.3f}, from {low:.3f} at λ=0")]

    yield "The DRP beats a parser that sees only tags", beats(PAPER, DSP_TAGS)
    yield "At λ=0 the DRP also beats a parser that sees words", beats(PAPER, DSP_WORDS, DECAYS[:1])
    yield "Above λ=0 the parser that sees words beats the DRP", beats(DSP_WORDS, PAPER, DECAYS[1:])
    yield "The best cosine is at j=3", by_ngram("cosine", _peaks_at_trigrams)
    yield "The best k grows with j", by_ngram("rank", _grows)
    yield (
        "The DRP's cosine falls as λ rises",
        [_above(f"λ={a:g} and {b:g}", figure(PAPER, a), figure(PAPER, b)) for a, b in pairwise(DECAYS)],
    )
    yield (
        "A larger d raises the DRP's cosine",
        [
            _above(f"λ={decay:g}", figure(PAPER, decay, dim=larger), figure(PAPER, decay, dim=smaller))
            for smaller, larger in pairwise(results.dims)
            for decay in DECAYS
        ],
    )
    yield "Without words the DRP keeps over half its cosine at λ=0.4", keeps_half(False, True)
    yield "On lexical trees the DRP loses over half its cosine at λ=0.4", keeps_half(True, False)
    yield "On lexical trees the parser that sees words beats the DRP", beats(DSP_WORDS, PAPER, lexical=True)
    topology = {decay: figure(PAPER, decay, "spearman") for decay in DECAYS}
    yield (
        "The DRP's topology is above 0.94",
        [
            _Case(f"λ={d:g}", value > 0.94, f"{value:.3f}")
            for d, value in topology.items()
            if value is not None
        ],
    )
    yield "The DRP keeps topology better than the tag-only parser", beats(PAPER, DSP_TAGS, measure="spearman")
    yield (
        "The DRP is faster than parsing",
        [
            _Case(label, rates[PAPER] > rates[parser], f"{rates[PAPER] / rates[parser]:,.1f}×")
            for label, parser in (("tags only", DSP_TAGS), ("with words", DSP_WORDS))
            if parser in rates
        ],
    )


def _above(label: str, higher: float | None, lower: float | None) -> _Case | None:
    if higher is None or lower is None:
        return None
    return _Case(label, higher > lower, f"{higher:.3f} against {lower:.3f}")


def _peaks_at_trigrams(cosines: list[float]) -> tuple[bool, str]:
    best = cosines.index(max(cosines)) + 1
    return best == _PAPERS_NGRAM, f"j={best}"


def _grows(ranks: list[int]) -> tuple[bool, str]:
    return ranks == sorted(ranks) and ranks[0] < ranks[-1], ", ".join(map(str, ranks))
