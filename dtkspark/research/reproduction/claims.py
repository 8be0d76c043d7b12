"""The paper's figures, and what they show, each as a check that any run's figures can pass or fail."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, product
from typing import Any, NamedTuple

from dtkspark.research.reproduction.grid import (
    DRPS,
    DSP_TAGS,
    DSP_WORDS,
    NAMES,
    PAPER,
    Results,
    Target,
    Trial,
)

HOLDS, IN_PART, FAILS = "holds", "holds in part", "fails"
PAPERS_NGRAM = 3
_SIGNIFICANT = 0.05
SOURCE = (
    "Zanzotto and Dell'Arciprete, Transducing Sentences to Syntactic Feature Vectors: "
    'an Alternative Way to "Parse"?'
)
CORPUS = "Penn Treebank, Wall Street Journal: sections 2–21, 24 and 23"
DECAYS = (0.0, 0.2, 0.4)
RANKS = {1: 47, 2: 1300, 3: 3000, 4: 4000, 5: 4000}
"""The best k for each j. The paper gives one for all λ."""

_NOT_GIVEN = (None, None, None)
# d, lexical, system, j, the cosines and the topology.
_ROWS = (
    (4096, False, PAPER, 1, (0.6285, 0.5697, 0.542), _NOT_GIVEN),
    (4096, False, PAPER, 2, (0.8011, 0.7311, 0.631), _NOT_GIVEN),
    (4096, False, PAPER, 3, (0.8276, 0.7552, 0.6506), (0.9490, 0.9465, 0.9408)),
    (4096, False, PAPER, 4, (0.8171, 0.744, 0.6419), _NOT_GIVEN),
    (4096, False, PAPER, 5, (0.8045, 0.7342, 0.631), _NOT_GIVEN),
    (4096, False, DSP_TAGS, None, (0.654, 0.5884, 0.4835), (0.9033, 0.9001, 0.8932)),
    (4096, False, DSP_WORDS, None, (0.815, 0.7813, 0.7121), (0.9627, 0.9610, 0.9566)),
    (8192, False, PAPER, 3, (0.8335, 0.7605, 0.6558), _NOT_GIVEN),
    (8192, False, DSP_TAGS, None, (0.6584, 0.5924, 0.4873), _NOT_GIVEN),
    (8192, False, DSP_WORDS, None, (0.8157, 0.7815, 0.7123), _NOT_GIVEN),
    (4096, True, PAPER, 3, (0.7192, 0.6406, 0.0646), (0.9642, 0.9599, 0.0025)),
    (4096, True, DSP_WORDS, None, (0.9073, 0.8564, 0.6459), (0.9845, 0.9817, 0.9451)),
)


class _Case(NamedTuple):
    label: str
    holds: bool
    figures: str


_Cases = list[_Case | None]
"""None stands for a case that the run did not measure."""


def published() -> dict[str, Any]:
    """The paper's figures, in the form of this package's own results."""
    results = [
        {"system": system, "dim": dim, "lexical": lexical, "decay": decay, "max_ngram": j}
        | {
            "cosine": cosine,
            "spearman": spearman,
            "rank": RANKS[j] if j and (dim, lexical) == (4096, False) else None,
        }
        for dim, lexical, system, j, cosines, topology in _ROWS
        for decay, cosine, spearman in zip(DECAYS, cosines, topology, strict=True)
    ]
    return {"source": SOURCE, "corpus": CORPUS, "results": results}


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


def parser_wins(metrics: dict[str, Any]) -> list[str]:
    """Sentences that say where a DSP's cosine is significantly above a DRP's."""
    lines, level = [], f"(p < {_SIGNIFICANT})"
    for dsp, drp in product(metrics["parsers"], DRPS):
        tests = [test for test in metrics["t_tests"] if (test["first"], test["second"]) == (drp, dsp)]
        leads = [-test["difference"] for test in tests if test["p"] is not None and test["p"] < _SIGNIFICANT]
        if won := [lead for lead in leads if lead > 0]:
            spaces = f"{len(won)} of {len(tests)} spaces" if len(tests) > 1 else "this space"
            lines.append(f"{NAMES[dsp]} beats {NAMES[drp]} in {spaces}, by up to {max(won):.3f} {level}.")
    return lines or [f"No DSP has a significantly higher cosine than a DRP {level}."]


def _claims(results: Results, rates: dict[str, float]) -> Iterator[tuple[str, _Cases]]:
    def figure(system: str, decay: float, measure: str = "cosine", j: int = PAPERS_NGRAM, **at: Any) -> Any:
        target = Target(results.dims[0], False, decay)._replace(**at)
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
    topology = {d: value for d in DECAYS if (value := figure(PAPER, d, "spearman")) is not None}
    is_high: _Cases = [_Case(f"λ={d:g}", value > 0.94, f"{value:.3f}") for d, value in topology.items()]
    yield "The DRP's topology is above 0.94", is_high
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
    return best == PAPERS_NGRAM, f"j={best}"


def _grows(ranks: list[int]) -> tuple[bool, str]:
    return ranks == sorted(ranks) and ranks[0] < ranks[-1], ", ".join(map(str, ranks))
