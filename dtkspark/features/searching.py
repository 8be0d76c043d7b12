"""``search``: the sentences that contain a fragment."""

from __future__ import annotations

import heapq
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.drp.readings import Readings
from dtkspark.drp.steps import ParsingStep
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.features.matching import Matcher, Matches
from dtkspark.features.patterns import Pattern, spelled
from dtkspark.io.folders.vector_folder import MATCHES_FORMAT, VectorFolder
from dtkspark.io.location import PathLike
from dtkspark.io.readers.records import Value
from dtkspark.messages.checks import check_number
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.steps import Batch, Columns, Tally
from dtkspark.pipeline.values import AUTO, Reading, are_documents, text_of
from dtkspark.syntax.tree import Tree

MIN_PROBABILITY = 0.4
HIT_FIELDS = (
    pa.field("probability", pa.float64()),
    pa.field("match", pa.string()),
    pa.field("marked", pa.string()),
)
OPEN, CLOSE = "«", "»"
_AS_TYPED = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


class Hit(NamedTuple):
    row: int
    probability: float
    match: str
    marked: str


def search(
    sentences: Iterable[Any],
    fragment: str,
    model: DRP | PathLike | None = None,
    *,
    min_probability: float = MIN_PROBABILITY,
    split_sentences: bool | None = None,
    read_as: str = AUTO,
    raw_labels: bool = False,
) -> pa.Table:
    """The sentences that contain a fragment, the likeliest first.

    Trees are matched as they are given. For anything else, the model weighs all the likely trees.

    Args:
        fragment: such as ``(VP VBN PP)``, ``(VP VBN (PP (IN by) ...))`` or ``(DT the) JJ NN``.
        model: a neural ``DRP`` or its folder. By default, the English model.
        min_probability: lower it to miss fewer sentences, and raise it to get fewer wrong ones.
        split_sentences: whether the items are documents. By default they are if most hold several sentences.
        read_as, raw_labels: as for ``FragmentVectorizer``.

    Returns:
        A table of the item's ``row``, the sentence's ``text``, its ``probability``, the words of the best
        ``match``, and the sentence with its matches ``marked`` «like this».

    >>> search(["(S (NP (PRP It)) (VP (VBD fell)))"], "(VP VBD)")["marked"].to_pylist()
    ['It «fell»']
    """
    step = Searcher(resolve_model(model), fragment=fragment, min_probability=min_probability)
    items = Reading(step.labels, read_as, raw_labels).sentences(sentences)
    if not all(isinstance(item, Tree) or item == "" for item in items):
        step.check_labels()
    found = []
    for batch in step.over(
        items, are_documents(items, step.split) if split_sentences is None else split_sentences
    ):
        for hit in batch.result:
            record = batch.records[hit.row]
            found.append((record.offset, text_of(record.value), *hit[1:]))
    schema = pa.schema([("row", pa.int64()), ("text", pa.string()), *HIT_FIELDS])
    found.sort(key=itemgetter(2), reverse=True)
    return pa.table([[hit[column] for hit in found] for column in range(len(schema))], schema=schema)


@dataclass(frozen=True, kw_only=True)
class Searcher(ParsingStep[list[Hit]]):
    """The step of ``search``: a row for each sentence that has the fragment."""

    activity = "Searching"
    format = MATCHES_FORMAT
    fields = HIT_FIELDS

    fragment: str
    min_probability: float = MIN_PROBABILITY

    def __post_init__(self) -> None:
        _ = self.pattern  # which refuses a malformed fragment
        check_number("min_probability", self.min_probability, 0, 1)

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern.read(self.fragment)

    def check_labels(self) -> None:
        """Before any text is parsed."""
        known = self.model.tags, self.model.parser.phrases
        tags, phrases = ({spelled(label, False) for label in each} for each in known)
        if fault := self.pattern.fault(tags, phrases, "the model knows no"):
            raise DtkError(fault)

    def check(self, source: Input) -> None:
        super().check(source)
        if source.other_than_trees:
            self.check_labels()

    def settings(self) -> dict[str, Any]:
        return {"fragment": self.fragment, "min_probability": self.min_probability}

    def rows(self, heads: pa.RecordBatch, batch: Batch[list[Hit]]) -> Iterator[Columns]:
        if batch.result:
            rows, *results = zip(*batch.result, strict=True)
            yield [*heads.take(list(rows)).columns, *results]

    def review(self, tally: Tally) -> str:
        """Trees may lack a label by chance, so that is only a warning."""
        tags, phrases = (
            {key.removeprefix(kind) for key in tally.counts if key.startswith(kind)}
            for kind in ("tag ", "phrase ")
        )
        if (
            tags
            and not tally.counts["hits"]
            and (fault := self.pattern.fault(tags, phrases, "the trees have no"))
        ):
            warnings.warn(fault, DtkWarning, stacklevel=3)
        elif tally.counts["characters"] and not tally.counts["hits"]:
            self._warn_of_respelled_words()
        return self.model.review(tally)

    def _warn_of_respelled_words(self) -> None:
        for word in self.pattern.words(self.model.tags):
            tokens = self.model.text.tokenize(word)
            if [spelled(token, True) for token in tokens] != [spelled(word, True)]:
                message = f"nothing matches, perhaps since the model reads {word} as {' '.join(tokens)}"
                warnings.warn(f"{message}; search for that", DtkWarning, stacklevel=4)

    def compute(self, items: Sequence[Value]) -> tuple[list[Hit], Tally]:
        """The hits, in the order of the sentences."""
        hits, tally = [], Tally()
        for rows, readings, own in self.model.readings(items):
            hits += [
                hit._replace(row=rows[hit.row])
                for hit in hits_in(readings, self.pattern, self.min_probability)
            ]
            tally += Tally(_labels_in(readings)) if isinstance(items[rows[0]], Tree) else own
        tally.counts["hits"] = len(hits)
        return sorted(hits), tally


def best_matches(folder: VectorFolder, most: int) -> list[dict[str, Any]]:
    """The likeliest first, and otherwise in input order. If ``most`` is 0, all of them."""

    def rows() -> Iterator[dict[str, Any]]:
        for name in folder.parts:
            with folder.open_part(name) as part:
                for batch in part.iter_batches(columns=["source", "probability", "marked"]):
                    yield from batch.to_pylist()

    return heapq.nlargest(most or folder.rows, rows(), key=itemgetter("probability"))


def _labels_in(trees: Readings) -> Counter[str]:
    seen = Counter[str]()
    for kind, nodes in ("tag", trees.is_tag), ("phrase", ~trees.is_tag & ~trees.is_word):
        numbers = np.unique(trees.labels[nodes]).tolist()
        seen.update(f"{kind} {spelled(trees.symbols[number][1], False)}" for number in numbers)
    return seen


def hits_in(readings: Readings, pattern: Pattern, least: float) -> Iterator[Hit]:
    matches, bounds = _by_first_word(Matcher(readings).find(pattern)), readings.bounds
    rows = np.minimum(np.searchsorted(bounds, matches.starts, "right"), len(bounds) - 1) - 1
    absent = np.ones(len(bounds) - 1)
    np.multiply.at(absent, rows, 1 - matches.expected)
    probabilities = (1 - absent).round(6)
    kept = np.flatnonzero(probabilities[rows] >= max(least, 1e-6))
    for row, own in groupby(
        zip(rows[kept].tolist(), *(each[kept].tolist() for each in matches), strict=True), itemgetter(0)
    ):
        first, spans = int(bounds[row]), [each[1:] for each in own]
        words = readings.words[first : bounds[row + 1]]
        words = list(map(_AS_TYPED.get, words, words))
        start, end, best = max(spans, key=itemgetter(2))
        shown = [
            (a - first, b - first) for a, b, each in spans if each >= min(best, max(least, MIN_PROBABILITY))
        ]
        yield Hit(
            row,
            float(probabilities[row]),
            " ".join(words[start - first : end - first]),
            _marked(words, shown),
        )


def _by_first_word(matches: Matches) -> Matches:
    """Matches that start together are mostly rival readings, so their chances add. The best gives the end."""
    order = np.lexsort((-matches.ends, -matches.expected, matches.starts))
    starts, firsts, places = np.unique(matches.starts[order], return_index=True, return_inverse=True)
    chances = np.minimum(np.bincount(places, matches.expected[order]), 1.0)
    return Matches(starts, matches.ends[order][firsts], chances)


def _marked(words: list[str], spans: list[tuple[int, int]]) -> str:
    """The spans are in order of their starts. Those that overlap share one pair of marks."""
    merged: list[tuple[int, int]] = []
    for start, end in spans:
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        elif start < end:
            merged.append((start, end))
    words = list(words)
    for start, end in merged:
        words[start] = OPEN + words[start]
        words[end - 1] += CLOSE
    return " ".join(words)
