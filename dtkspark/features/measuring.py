"""``measure``: published measures of syntax, and the user's own patterns, with a row for each document."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.drp.steps import ParsingStep
from dtkspark.errors import DtkError
from dtkspark.io.folders.vector_folder import MEASURES_FORMAT
from dtkspark.io.location import PathLike
from dtkspark.io.readers.records import Value
from dtkspark.measures.measuring import Measures, Subtotals
from dtkspark.measures.pattern_files import Patterns
from dtkspark.pipeline.groups import Ints, Totals
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.steps import DocumentStep, Tally
from dtkspark.pipeline.values import AUTO, Reading
from dtkspark.syntax.items import as_tree, evenly_spaced, is_tree
from dtkspark.syntax.normalize import read_tree

_DOCUMENTS_JUDGED = 64


def measure(
    documents: Iterable[Any],
    sets: str | Sequence[str] = (),
    model: DRP | PathLike | None = None,
    *,
    patterns: Patterns | None = None,
    read_as: str = AUTO,
    raw_labels: bool = False,
) -> pa.Table:
    """A table with a row for each document, and a column for each measure.

    A document is raw text, a tree, or a list of sentences or trees. Text is measured in its likeliest trees.
    A ratio with nothing below the line is null.

    Args:
        sets: "l2sca", "biber", "depth" or "prose", or a list of them.
        model: a neural ``DRP`` or its folder. By default, the English model.
        patterns: a dict from names to Tregex patterns, or a file of them. Each gives a count.
        read_as: as for ``FragmentVectorizer``.
        raw_labels: keep the function tags and traces of NLTK's trees, and of trees in strings.

    >>> measure(["(S (NP (PRP It)) (VP (VBD rained)))"], "l2sca")["MLC"].to_pylist()
    [2.0]
    """
    step = Measurer(resolve_model(model), measures=Measures(sets, patterns))
    items = _Normalising(step.labels, read_as, raw_labels).documents(documents)
    step.check_kind(evenly_spaced(items, _DOCUMENTS_JUDGED))
    tables = [step.measures.table(batch.result.values) for batch in step.over(items, splits=True)]
    return pa.concat_tables(tables) if tables else pa.schema(step.measures.finished_fields).empty_table()


class _Normalising(Reading):
    """NLTK's treebanks have labels such as ``NP-SBJ``, which the built-in sets would miss."""

    def sentence(self, item: Any) -> Value:
        if isinstance(item, list) and is_tree(item):
            return read_tree(str(as_tree(item)), self.raw_labels)
        return super().sentence(item)


@dataclass(frozen=True, kw_only=True)
class Measurer(ParsingStep[Totals[Subtotals]], DocumentStep[Subtotals]):
    """The step of ``measure``."""

    activity = "Measuring"
    format = MEASURES_FORMAT

    measures: Measures

    @property
    def sums(self) -> Measures:
        return self.measures

    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[Subtotals, Tally]:
        trees, owners, facts, tally = self.model.parsed(sentences)
        return self.measures.of_documents(trees, rows[owners], n_rows, facts), tally

    def check_kind(self, sample: Iterable[Value]) -> None:
        """Refuse a set that does not suit the trees that these documents have, or would get."""
        self.measures.check_kind(any(self.gives_dependencies(sample)))

    def check(self, source: Input) -> None:
        super().check(source)
        self.check_kind(source.sample())
        self.measures.check_kind(bool(source.other_than_trees) and self.model.parses_dependencies)
        self.measures.check_kind(any(each.layout.arc_positions for each in source.listing.sources))
        self.check_names("source", "offset", "text", "sentences")

    def check_names(self, *others: str) -> None:
        """Spark cannot tell apart two columns whose names differ only in letter case."""
        taken = set(others)
        for name in self.measures.names:
            if name.lower() in taken:
                raise DtkError(f"another column is named {name!r}, in some letter case; rename the pattern")
            taken.add(name.lower())

    def settings(self) -> dict[str, Any]:
        return super().settings() | self.measures.settings()
