"""The step of ``compare``: tasks count and measure, and the driver streams their sums through the tests."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_matrix, hstack

from dtkspark.caching import cached_property
from dtkspark.drp.places import places_of
from dtkspark.drp.readings import Readings
from dtkspark.drp.steps import PlacingStep
from dtkspark.encoders.forest import FlatTrees
from dtkspark.errors import DtkError, Setting
from dtkspark.features.comparison.evidence import Evidence, EvidenceSums, Features
from dtkspark.features.comparison.findings import TESTED, Block, Findings, find_differences
from dtkspark.features.comparison.groups import Groups
from dtkspark.features.comparison.page import comparison_page
from dtkspark.features.comparison.plot import plot_file
from dtkspark.features.comparison.sample import as_sampled, first_drawn
from dtkspark.features.comparison.survey import Keys
from dtkspark.features.counts import Counts, count_fragments, staged_frequencies
from dtkspark.features.families import CONSTRUCTIONS, labels
from dtkspark.features.matching import Matcher
from dtkspark.features.measuring import Measurer
from dtkspark.features.patterns import Pattern, storable
from dtkspark.features.quotes import spellings
from dtkspark.features.searching import Searcher
from dtkspark.features.vocabulary import Choice, Frequencies
from dtkspark.io.folders import vector_folder as folders
from dtkspark.io.folders.checksums import write_parquet
from dtkspark.io.readers.records import Value
from dtkspark.io.writers.tables import as_csv
from dtkspark.measures.measuring import Measures
from dtkspark.messages.checks import check_flag
from dtkspark.messages.progress import step
from dtkspark.pipeline.groups import Ints, Totals, kept_column
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.staged import Staged
from dtkspark.pipeline.steps import DocumentStep, Tally
from dtkspark.syntax.flat_brackets import flat_brackets

_FEW_DOCUMENTS = 10


@dataclass(frozen=True, kw_only=True)
class Comparer(PlacingStep[Totals[Evidence]], DocumentStep[Evidence]):
    activity = "Counting"
    format = folders.COMPARISON_FORMAT
    rows_per_batch = 2**15

    measures: Measures | None = None
    fragments: bool = True
    look_up: Sequence[str] = ()
    groups: Groups = field(default_factory=lambda: Groups((), 0))
    keys: Keys = field(default_factory=Keys)

    def __post_init__(self) -> None:
        check_flag("fragments", self.fragments)
        looked_up = self._looked_up  # which refuses a malformed fragment
        if not (self.fragments or self.measures or looked_up):
            message = "without fragments there is nothing to compare; name measures, patterns or {setting}"
            raise DtkError(message, Setting("look_up"))

    @cached_property
    def sums(self) -> EvidenceSums:
        return EvidenceSums(self.measures)

    def totals(self, sentences: Sequence[Value], rows: Ints, n_rows: int) -> tuple[Evidence, Tally]:
        tokens = self.placed_tokens(sentences)
        trees, owners, facts, tally = self.model.parsed(sentences, tokens)
        rows, lengths = rows[owners], trees.lengths
        written = flat_brackets(*trees._replace(labels=list(map(storable, trees.labels)))).to_pylist()
        sampled = map(as_sampled, written, spellings(places_of(sentences, tokens), owners))
        samples: list[list[str]] = [[] for _ in range(n_rows)]
        for row, sentence in compress(zip(rows.tolist(), sampled, strict=True), lengths):
            samples[row].append(sentence)
        words = np.bincount(rows, lengths, n_rows).astype(np.int64)
        counts = Counts(*self._count(trees, rows, n_rows), words)
        subtotals = self.measures.of_documents(trees, rows, n_rows, facts) if self.measures else None
        return Evidence(counts, list(map(first_drawn, samples)), subtotals), tally

    def check_request(self, sample: Sequence[Value], parses: bool) -> None:
        """Refuse measures and fragments that do not suit the trees that these documents have or get."""
        if self.measures:
            Measurer(self.model, measures=self.measures).check_kind(sample)
        for fragment in self._looked_up if parses else ():
            Searcher(self.model, fragment=fragment).check_labels()

    def check(self, source: Input) -> None:
        super().check(source)
        self.check_request(source.sample(), bool(source.other_than_trees))

    def settings(self) -> dict[str, Any]:
        own = {"reference": self.groups.names[self.groups.reference], "untested": sorted(self.groups.doubts)}
        asked = {"fragments": self.fragments, "look_up": list(self._looked_up)}
        of_measures = self.measures.settings() if self.measures else {}
        return super().settings() | self.keys.settings() | own | asked | of_measures

    def findings(
        self, frequencies: Callable[[], Iterable[Frequencies]], blocks: Iterable[Block], n_documents: int
    ) -> Findings:
        limits = replace(TESTED, min_df=1) if n_documents < _FEW_DOCUMENTS else TESTED
        choice = limits.choice(frequencies() if self.fragments else (), n_documents)
        names = choice.names.filter(pc.invert(pc.is_in(choice.names, pa.array(self._looked_up, pa.string()))))
        features = Features(self.measures, list(self._looked_up), names)
        entries = sum(int(each.sum()) for _, each in frequencies()) + n_documents * features.n_asked
        return find_differences(blocks, self.groups, features, entries, _cautions(choice))

    def finish(self, staged: Staged) -> None:
        super().finish(staged)
        with step("Testing the differences"):
            findings = self.findings(lambda: staged_frequencies(staged), self._blocks(staged), staged.rows)
            for name, table in (folders.COMPARISON, findings.table), (folders.UNFOLDED, findings.unfolded):
                write_parquet(staged.new_file(name), table)
            staged.new_file(folders.COMPARISON_CSV).write_bytes(as_csv(findings.table))
            staged.new_file(folders.COMPARISON_SVG).write_bytes(plot_file(findings))
            staged.new_file(folders.REPORT).write_bytes(comparison_page(findings).to_bytes())
        staged.files, names = [], self.groups.names
        staged.cautions += findings.cautions
        staged.manifest["corpora"] = [
            {"name": name, "documents": size.documents, "words": size.words, "diversity": diversity}
            for name, size, diversity in zip_longest(names, findings.sizes, findings.diversity or ())
        ]

    @cached_property
    def _looked_up(self) -> dict[str, Pattern]:
        """By their names in the table."""
        return {" ".join(storable(str(each)).split()): Pattern.read(each) for each in self.look_up}

    def _count(self, trees: FlatTrees, rows: Ints, n_rows: int) -> tuple[csr_matrix, pa.Array]:
        """A fragment that is looked up need not be in any family, so it is counted as ``search`` finds it."""
        matrix, names = count_fragments(trees, rows, n_rows, CONSTRUCTIONS if self.fragments else [labels])
        if not (self._looked_up and len(rows)):
            return matrix, names
        matcher, columns = Matcher(Readings.of_trees(trees)), []  # type: ignore[arg-type]
        for pattern in self._looked_up.values():
            found = np.searchsorted(matcher.readings.bounds[:-1], matcher.find(pattern).starts, "right") - 1
            columns.append(np.bincount(rows[found], minlength=n_rows).astype(np.int32))
        own = pa.array(self._looked_up, pa.string())
        others = np.flatnonzero(pc.invert(pc.is_in(names, own)))
        matrix = hstack([matrix[:, others], csr_matrix(np.column_stack(columns))], "csr")
        return matrix, pa.concat_arrays([names.take(others), own])

    def _blocks(self, staged: Staged) -> Iterator[Block]:
        names = {place: kept_column(staged.schema, place) for place in self.keys.columns}
        for table in staged.tables():
            columns = {place: table[name].to_pylist() for place, name in names.items()}
            records = [
                (source, {place: values[row] for place, values in columns.items()})
                for row, source in enumerate(table["source"].to_pylist())
            ]
            groups, pairs = ([key(*each) for each in records] for key in (self.keys.group, self.keys.pair))
            yield Block(groups, pairs, self.sums.restored(table))


def _cautions(choice: Choice) -> list[str]:
    cautions = []
    if choice.is_cut:
        cautions.append(
            f"only the {len(choice.names):,} commonest fragments are tested; "
            "to test another, look it up by name"
        )
    if choice.is_approximate:
        cautions.append("the choice of rare fragments to test is approximate, but every count is exact")
    return cautions
