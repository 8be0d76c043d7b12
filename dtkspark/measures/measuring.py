"""From trees to sums that add up over a document, and from a document's sums to its columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, vstack

from dtkspark.drp.contract import ParserFacts
from dtkspark.encoders.forest import FlatTrees, Ints
from dtkspark.errors import DtkError
from dtkspark.io.digests import digest
from dtkspark.measures import depth, words
from dtkspark.measures.definitions import NEED_PHRASES, SETS, Column, columns_of, patterns_of
from dtkspark.measures.pattern_files import NamedPattern, Patterns, read_patterns
from dtkspark.messages.checks import check_choice
from dtkspark.pipeline.groups import SENTENCES, Doubles, Sums, Totals, adder_of
from dtkspark.tregex.matcher import matcher_of

# Multiples of this add up exactly, so that a result does not depend on how the work was divided.
_CONFIDENCE_STEP = 2.0**-20
_OWN = "pattern "  # keeps the user's names apart from those of the built-in sums
_TEXT_SUMS = ("trees", "words", "letters")
_PARSER_SUMS = ("characters", "unfamiliar characters", "confidence", "parsed trees")


class Subtotals(NamedTuple):
    """A row for each tree or document. The rows of a document's parts add up to its own."""

    numbers: Doubles
    vocabulary: csr_matrix
    """How often each word occurs, for the type-token ratio. It is empty without ``biber``."""


class Measures(Sums[Subtotals]):
    """Some of the built-in sets, and the user's named patterns. Keep one from batch to batch.

    >>> from dtkspark.syntax.brackets import parse_tree
    >>> measures, trees = Measures("l2sca"), FlatTrees.of([parse_tree("(S (NP (PRP It)) (VP (VBD rained)))")])
    >>> measures.table(measures.of_trees(trees))["MLC"].to_pylist()
    [2.0]
    """

    staged_fields = (
        pa.field("_sums", pa.large_list(pa.float64())),
        pa.field("_words", pa.large_list(pa.int64())),
        pa.field("_word_counts", pa.large_list(pa.int64())),
    )

    def __init__(self, sets: str | Sequence[str] | None = (), patterns: Patterns | None = None) -> None:
        """``sets`` is a list of names, or one string with commas between them."""
        self.sets = _set_names(sets)
        own = [] if patterns is None else read_patterns(patterns)
        if not self.sets and not own:
            raise DtkError(f"there is nothing to measure; name some of {', '.join(SETS)}, or give patterns")
        self._columns = [column for name in self.sets for column in columns_of(name)]
        self._columns += _own_columns(own, {SENTENCES.name, *(column.name for column in self._columns)})
        self._patterns = [pattern for name in self.sets for pattern in patterns_of(name)]
        self._patterns += [pattern._replace(name=_OWN + pattern.name) for pattern in own]
        self._matcher = matcher_of(tuple(pattern.text for pattern in self._patterns))
        self._sums = list(dict.fromkeys(pattern.name for pattern in self._patterns))
        self._sums += [*_TEXT_SUMS, *_PARSER_SUMS, *depth.SUMS]
        self.finished_fields = [
            pa.field(each.name, pa.float64() if each.below else pa.int64()) for each in self._columns
        ]

    @property
    def names(self) -> list[str]:
        """Those of the columns."""
        return [column.name for column in self._columns]

    def settings(self) -> dict[str, Any]:
        """What decides the results, in values that JSON can hold."""
        return {"sets": self.sets, "patterns": digest([pattern[:2] for pattern in self._patterns])}

    def check_kind(self, is_dependency: bool) -> None:
        """Refuse a set that does not suit the kind of tree. A job can ask before it parses anything."""
        if is_dependency and (unsuited := [name for name in self.sets if name in NEED_PHRASES]):
            raise DtkError(
                f"{unsuited[0]} is defined on English phrases, and these are dependency trees; "
                "give the English model their text or words, or measure depth, prose or patterns of your own"
            )

    def of_trees(self, trees: FlatTrees, facts: ParserFacts | None = None) -> Subtotals:
        """A row for each tree."""
        sums: dict[str, Any] = defaultdict(int, trees=1)
        if self._patterns:
            counts, is_dependency = self._matcher.count(trees)
            self.check_kind(bool(is_dependency.any()))
            for pattern, column in zip(self._patterns, counts.T, strict=True):
                sums[pattern.name] = sums[pattern.name] + column
            sums["clauses"] = np.where(is_dependency, sums["dependency_clauses"], sums["clauses"]) > 0
        vocabulary = csr_matrix((len(trees.ends), words.N_HASHES), dtype=np.int64)
        if "biber" in self.sets:
            vocabulary, sums["letters"] = words.words_of(trees)
            sums["words"] = np.diff(vocabulary.indptr)
        if "depth" in self.sets:
            sums.update(zip(depth.SUMS, depth.depth_sums(trees).T, strict=True))
        if facts is not None:
            confidence = np.round(np.nan_to_num(np.asarray(facts.confidence, float)) / _CONFIDENCE_STEP)
            sums["characters"], sums["unfamiliar characters"] = facts.characters, facts.unfamiliar_characters
            sums["confidence"] = confidence * _CONFIDENCE_STEP
            sums["parsed trees"] = ~np.isnan(facts.confidence)
        numbers = np.empty((len(self._sums), len(trees.ends)))
        for row, name in zip(numbers, self._sums, strict=True):
            row[:] = sums[name]
        return Subtotals(numbers.T, vocabulary)

    def of_documents(
        self, trees: FlatTrees, rows: Ints, n_rows: int, facts: ParserFacts | None = None
    ) -> Subtotals:
        """A row for each document. Tree t belongs to document ``rows[t]``."""
        return self.merged([self.of_trees(trees, facts)], adder_of(rows, n_rows))

    def merged(self, blocks: Sequence[Subtotals], adder: csr_matrix) -> Subtotals:
        vocabulary = vstack([block.vocabulary for block in blocks], "csr")
        return Subtotals(
            adder @ np.vstack([block.numbers for block in blocks]), words.added(adder, vocabulary)
        )

    @property
    def columns(self) -> list[Column]:
        return self._columns

    @property
    def patterns(self) -> list[NamedPattern]:
        """Each is named after the sum that it adds to."""
        return self._patterns

    def named_sums(self, subtotals: Subtotals) -> dict[str, Doubles]:
        """What the ``columns`` of whole documents have above and below the line."""
        sums = dict(zip(self._sums, subtotals.numbers.T, strict=True))
        sums["distinct in sample"] = words.distinct_in_sample(subtotals.vocabulary)
        sums["sample"] = np.minimum(sums["words"], words.SAMPLE)
        return sums

    def table(self, subtotals: Subtotals) -> pa.Table:
        """The columns of whole documents. A ratio with nothing below the line is null."""
        sums, columns = self.named_sums(subtotals), []
        for _, above, below, scale in self._columns:
            if below is None:
                columns.append(pa.array(sums[above].astype(np.int64)))
            else:
                columns.append(
                    pa.array(scale * sums[above] / np.maximum(sums[below], 1), mask=sums[below] == 0)
                )
        return pa.table(columns, schema=pa.schema(self.finished_fields))

    def finished(self, totals: Totals[Subtotals]) -> list[pa.Array]:
        return [totals.sentences, *(column.combine_chunks() for column in self.table(totals.values).columns)]

    def staged(self, values: Subtotals) -> list[pa.Array]:
        numbers, vocabulary = values
        rows = np.arange(len(numbers) + 1) * numbers.shape[1]
        lists = [(vocabulary.indptr, each.astype(np.int64)) for each in (vocabulary.indices, vocabulary.data)]
        return [pa.LargeListArray.from_arrays(*each) for each in [(rows, numbers.ravel()), *lists]]

    def restored(self, table: pa.Table) -> Subtotals:
        lists = [table[field.name].combine_chunks() for field in self.staged_fields]
        numbers, hashes, counts = (each.flatten().to_numpy() for each in lists)
        bounds = lists[1].offsets.to_numpy()
        vocabulary = csr_matrix((counts, hashes, bounds - bounds[0]), (len(table), words.N_HASHES))
        return Subtotals(numbers.reshape(len(table), len(self._sums)), vocabulary)


def _set_names(sets: str | Sequence[str] | None) -> list[str]:
    if isinstance(sets, str):
        sets = sets.replace(",", " ").split()
    names = [] if sets is None else list(sets) if isinstance(sets, list | tuple) else [sets]
    for name in names:
        check_choice("a set of measures", name, SETS)
    return list(dict.fromkeys(names))  # type: ignore[arg-type]


def _own_columns(patterns: list[NamedPattern], taken: set[str]) -> list[Column]:
    for name, _, place in patterns:
        if name in taken:
            raise DtkError(f"another column is named {name!r}; rename the pattern", place=place)
    return [Column(name, _OWN + name) for name in dict.fromkeys(pattern.name for pattern in patterns)]
