"""``search``: the sentences that contain a fragment."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from dtkspark.drp.documents import read_sentence
from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.drp.model import Model
from dtkspark.drp.readings import Readings
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.features.matching import Matcher, Matches
from dtkspark.features.patterns import Pattern, spelled
from dtkspark.io.location import PathLike
from dtkspark.io.readers.records import Value
from dtkspark.messages.checks import check_number
from dtkspark.pipeline.pooling import in_parts, refuse, size_of
from dtkspark.pipeline.steps import Step, Tally, text_of
from dtkspark.syntax.items import convert_all
from dtkspark.syntax.tree import Tree

MIN_PROBABILITY = 0.4
HIT_FIELDS = (
    pa.field("probability", pa.float64()),
    pa.field("match", pa.string()),
    pa.field("marked", pa.string()),
)
SENTENCES_A_BATCH = 4096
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
) -> pa.Table:
    """The sentences that contain a fragment, the likeliest first.

    Trees are matched as they are given. For anything else, the model weighs all the likely trees.

    Args:
        fragment: such as ``(VP VBN PP)``, ``(VP VBN (PP (IN by) ...))`` or ``(DT the) JJ NN``.
        model: a neural ``DRP`` or its folder. By default, the English model.
        min_probability: lower it to miss fewer sentences, and raise it to get fewer wrong ones.

    Returns:
        A table of ``row``, ``text``, ``probability``, the words of the best ``match``, and the sentence with
        its matches ``marked`` «like this».

    >>> search(["(S (NP (PRP It)) (VP (VBD fell)))"], "(VP VBD)")["marked"].to_pylist()
    ['It «fell»']
    """
    searcher = Searcher(Pattern.read(fragment), resolve_model(model), min_probability)
    items = convert_all(sentences, partial(read_sentence, model=searcher.model))
    if not all(isinstance(item, Tree) or item == "" for item in items):
        searcher.check_labels()
    found, tally = [], Tally()
    for rows, (hits, own) in in_parts(
        range(len(items)),
        lambda row: size_of(items[row]),
        lambda rows: searcher.hits([items[row] for row in rows]),
        refuse,
        SENTENCES_A_BATCH,
    ):
        found += [(rows[hit.row], text_of(items[rows[hit.row]]), *hit[1:]) for hit in hits]
        tally += own
    searcher.review(tally)
    schema = pa.schema([("row", pa.int64()), ("text", pa.string()), *HIT_FIELDS])
    found.sort(key=itemgetter(2), reverse=True)
    return pa.table([[hit[column] for hit in found] for column in range(len(schema))], schema=schema)


@dataclass(frozen=True)
class Searcher(Step):
    pattern: Pattern
    model: Model
    min_probability: float = MIN_PROBABILITY

    def __post_init__(self) -> None:
        check_number("min_probability", self.min_probability, 0, 1)

    def check_labels(self) -> None:
        """Before any text is parsed."""
        known = self.model.tags, self.model.parser.phrases
        tags, phrases = ({spelled(label, False) for label in each} for each in known)
        if fault := self.pattern.fault(tags, phrases, "the model knows no"):
            raise DtkError(fault)

    def split(self, document: str) -> list[str]:
        return self.model.split(document)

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

    def hits(self, sentences: Sequence[Value]) -> tuple[list[Hit], Tally]:
        """In the order of the sentences. Raises RecordError."""
        hits, tally = [], Tally()
        for rows, readings, own in self.model.readings(sentences):
            hits += [
                hit._replace(row=rows[hit.row])
                for hit in hits_in(readings, self.pattern, self.min_probability)
            ]
            tally += Tally(_labels_in(readings)) if isinstance(sentences[rows[0]], Tree) else own
        tally.counts["hits"] = len(hits)
        return sorted(hits), tally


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
