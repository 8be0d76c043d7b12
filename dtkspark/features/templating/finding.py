"""Find a corpus's templates: candidates from a bounded sample, and then their exact counts in all of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dtkspark.errors import DtkError, Setting
from dtkspark.features.quotes import Quote
from dtkspark.features.templating import passes
from dtkspark.features.templating.passes import Block, Example, Index
from dtkspark.features.templating.sequences import Sequences, count_keys
from dtkspark.messages.checks import check_flag, check_whole
from dtkspark.messages.plurals import counted

RUN, SHAPE = "run", "shape"
MIN_RATIO = 30
"""How many times commoner than chance a template is, at the least."""
MAX_LENGTH, MAX_TOP = 20, 5000
WORDS_SAMPLED = 2_000_000
MAX_CANDIDATES = 250_000
_USUAL_DOCUMENTS = 5
_SURELY_SEEN = 5  # what a sample should hold so often is seldom in it less than twice
_LOOKED_AT_PER_LISTED = 20
_LARGEST_LOG = 700  # of a float64
_CANDIDATE = np.dtype(
    [("key", "u8"), ("is_shape", "?"), ("count", "f8"), ("documents", "f8"), ("log_expected", "f8")]
)

Sweep = Callable[[str, Callable[[Any, Iterable[Block]], Any], Any], Iterator[Any]]
"""Given a label, a pass and its first argument, it gives the pass's result for each task, in order."""


@dataclass(frozen=True)
class TemplateSettings:
    n: tuple[int, int] = (4, 8)
    top: int = 100
    min_documents: int | None = None
    commonest: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.n, tuple) and len(self.n) == 2):
            message = f"{{setting}} must be a length, or a pair such as (4, 8), not {self.n!r}"
            raise DtkError(message, Setting("n"))
        for length in self.n:
            check_whole("n", length, 2, MAX_LENGTH)
        if self.n[0] > self.n[1]:
            raise DtkError(
                "{setting} must have the shortest length first, and then the longest", Setting("n")
            )
        check_whole("top", self.top, 1, MAX_TOP)
        check_flag("commonest", self.commonest)
        if self.min_documents is not None:
            check_whole("min_documents", self.min_documents, 1)

    def fewest_documents(self, n_documents: int) -> int:
        return self.min_documents or min(max(n_documents // 10, 2), _USUAL_DOCUMENTS, n_documents)


class Template(NamedTuple):
    template: str
    kind: str
    count: int  # type: ignore[assignment]
    documents: int
    ratio: float
    examples: list[Quote]


@dataclass(frozen=True, eq=False)
class Found:
    index: Index
    """Of all the templates, listed or not."""
    listed: list[Template]
    totals: dict[str, int]
    """How many there are of each kind."""
    fewest_documents: int
    cautions: list[str]


def find_templates(sweep: Sweep, settings: TemplateSettings, n_documents: int, n_words: int) -> Found:
    """``n_documents`` leaves out the empty ones."""
    if not n_words:
        raise DtkError("every document is empty, so there are no templates to find; check the input")
    share, fewest = min(WORDS_SAMPLED / n_words, 1), settings.fewest_documents(n_documents)
    sample = pa.concat_tables(sweep("Sampling", passes.sampled, share))
    candidates, cautions = _candidates(sample, share, fewest, settings), []
    if share < 1:
        rare = max(round(_SURELY_SEEN / share), fewest)
        cautions.append(
            f"the templates were chosen in a sample of {WORDS_SAMPLED:,} of the {n_words:,} words, so one "
            f"that is in fewer than about {rare:,} documents may be missed; every count is exact"
        )
    if len(candidates) > MAX_CANDIDATES:
        candidates = _ranked(candidates, settings)[:MAX_CANDIDATES]
        if not settings.commonest:
            cautions.append(f"only the {MAX_CANDIDATES:,} strongest candidates were counted as templates")
    candidates = np.sort(candidates, order="key")
    of_tasks = sweep("Counting", passes.counted, _index(candidates, settings))
    candidates["count"], candidates["documents"] = reduce(np.add, of_tasks)
    ranked = _ranked(candidates[_qualify(candidates, fewest, settings)], settings)
    runs, shapes = ranked[~ranked["is_shape"]], ranked[ranked["is_shape"]]
    if settings.commonest:
        runs, shapes = runs[: settings.top], shapes[: settings.top]
    if n_documents < max(fewest, 2):
        cautions.append(
            f"templates are what documents share, and the input has {counted(n_documents, 'document')}"
        )
    index, listed = _index(np.append(runs, shapes), settings), _listed(sweep, runs, shapes, settings)
    return Found(index, listed, {RUN: len(runs), SHAPE: len(shapes)}, fewest, cautions)


def _candidates(sample: pa.Table, share: float, fewest: int, settings: TemplateSettings) -> np.ndarray:
    """With their counts in the sample, scaled up to the corpus."""
    if not len(sample):
        return np.zeros(0, _CANDIDATE)
    tags, shapes = (Sequences.of(sample[name].combine_chunks()) for name in ("tags", "shape"))
    parts, documents = [], sample["document"].to_numpy()
    for own, occurrences in (tags, tags.runs(*settings.n)), (shapes, [shapes.wholes()]):
        for found in occurrences:
            firsts, counts, spread = count_keys(found, documents)
            kept = spread >= (fewest if share == 1 else min(max(share * fewest / 2, 2), fewest))
            found = found.at(firsts[kept])
            part = np.zeros(len(found.keys), _CANDIDATE)
            part["key"], part["is_shape"] = found.keys, own is shapes
            part["count"], part["documents"] = counts[kept] / share, spread[kept] / share
            part["log_expected"] = own.log_expected(found, own is shapes) - np.log(share)
            # In a sample, a template may fall short by chance.
            parts.append(part[settings.commonest | (_log_ratios(part) >= np.log(MIN_RATIO / 2))])
    return np.concatenate(parts)


def _log_ratios(candidates: np.ndarray) -> np.ndarray:
    return np.log(candidates["count"]) - candidates["log_expected"]


def _qualify(candidates: np.ndarray, fewest: int, settings: TemplateSettings) -> np.ndarray:
    is_striking = settings.commonest | (_log_ratios(candidates) >= np.log(MIN_RATIO))
    return is_striking & (candidates["documents"] >= fewest)


def _ranked(candidates: np.ndarray, settings: TemplateSettings) -> np.ndarray:
    strength = (
        candidates["count"] if settings.commonest else candidates["documents"] * _log_ratios(candidates)
    )
    return candidates[np.lexsort((candidates["key"], -strength))]


def _index(candidates: np.ndarray, settings: TemplateSettings) -> Index:
    return Index(np.sort(candidates["key"]), settings.n)


def _listed(sweep: Sweep, runs: np.ndarray, shapes: np.ndarray, settings: TemplateSettings) -> list[Template]:
    """The strongest of each kind, less each run whose examples mostly overlap those of stronger ones."""
    runs, shapes = runs[: _LOOKED_AT_PER_LISTED * settings.top], shapes[: settings.top]
    index, examples = _index(np.append(runs, shapes), settings), defaultdict[int, list[Example]](list)
    for found in sweep("Finding examples", passes.examples, index):
        for place, own in found.items():
            examples[place] = passes.lowest_of([*examples[place], *own])

    def examples_of(candidate: np.void) -> list[Example]:
        return examples[int(np.searchsorted(index.keys, candidate["key"]))]

    chosen, taken = list[np.void](), defaultdict[int, set[int]](set)
    for run in runs:
        own = examples_of(run)
        overlaps = sum(not taken[example.draw].isdisjoint(range(*example.span)) for example in own)
        if len(chosen) < settings.top and (settings.commonest or 2 * overlaps <= len(own)):
            chosen.append(run)
            for example in own:
                taken[example.draw].update(range(*example.span))
    return [_template(each, examples_of(each)) for each in (*chosen, *shapes)]


def _template(candidate: Any, examples: list[Example]) -> Template:
    return Template(
        examples[0].template,
        SHAPE if candidate["is_shape"] else RUN,
        int(candidate["count"]),
        int(candidate["documents"]),
        float(np.exp(np.minimum(_log_ratios(candidate), _LARGEST_LOG))),
        list({str(each.quote): each.quote for each in examples}.values()),
    )
