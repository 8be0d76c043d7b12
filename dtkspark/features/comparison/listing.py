"""The rows of one group against the reference: ordered, folded, and with examples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csc_matrix, vstack

from dtkspark.caching import cached_property
from dtkspark.features.comparison.contrast import Contrast
from dtkspark.features.comparison.evidence import FRAGMENT, Features
from dtkspark.features.comparison.folding import leaders
from dtkspark.features.comparison.groups import Groups
from dtkspark.features.comparison.sample import TreeSample
from dtkspark.features.glossary import describe
from dtkspark.features.quotes import Quote
from dtkspark.pipeline.groups import Ints
from dtkspark.tregex.matcher import TregexMatcher

LEVEL = 0.05
FEWEST_LISTED = 2500
"""Over all groups. The table goes on past the last finding until it has so many fragments."""
_TEXTS = pa.list_(pa.string())
_SCHEMA = pa.schema(
    [
        ("fragment", pa.string()),
        *((name, pa.float64()) for name in ("rate_a", "rate_b", "log_ratio", "q")),
        *((name, _TEXTS) for name in ("examples", "similar")),
        *((name, pa.string()) for name in ("group", "kind", "description")),
        *((name, pa.float64()) for name in ("low", "high", "p")),
        *((name, pa.int64()) for name in ("count_a", "count_b", "documents_a", "documents_b")),
    ]
)
_ALL_OF_A_SENTENCE = "W", "S"  # L2SCA's words and sentences, of which an example would show nothing
_OF_FOLDED_ROWS = "examples", "similar", "description"


@dataclass(frozen=True)
class Row:
    """The fields are the table's columns. A number is None where it is not known."""

    fragment: str
    rate_a: Any
    rate_b: Any
    log_ratio: Any
    q: Any
    group: str
    kind: str
    low: Any
    high: Any
    p: Any
    count_a: Any
    count_b: Any
    documents_a: int
    documents_b: int
    examples: Sequence[Quote] = ()
    similar: Sequence[str] = ()

    @property
    def description(self) -> str | None:
        return describe(self.fragment) if self.kind == FRAGMENT else None

    @property
    def is_found(self) -> bool:
        return self.q is not None and self.q < LEVEL

    @property
    def side(self) -> int:
        """0 if it is commoner in the group, and 1 if in the reference."""
        return int((self.log_ratio or 0) < 0)

    @property
    def sure_size(self) -> float:
        """How far the interval keeps from a ratio of 1."""
        return 0.0 if self.low is None else max(self.low, -self.high, 0.0)

    @staticmethod
    def table(rows: Sequence[Row]) -> pa.Table:
        columns = {name: [getattr(row, name) for row in rows] for name in _SCHEMA.names}
        columns["examples"] = [list(map(str, row.examples)) for row in rows]
        return pa.table(columns, schema=_SCHEMA)


def by_sure_size(rows: Sequence[Row]) -> list[Row]:
    """Findings first. By evidence alone, slight changes in very common features would lead."""
    return sorted(rows, key=lambda row: (not row.is_found, -row.sure_size))


class Listing:
    def __init__(
        self,
        contrast: Contrast,
        statistics: np.ndarray,
        groups: Groups,
        features: Features,
        samples: Sequence[TreeSample],
    ) -> None:
        self.contrast, self.name, self._features = contrast, groups.names[contrast.group], features
        self._samples = samples[contrast.group], samples[groups.reference]
        self._statistics = _ordered(statistics, features)
        n_findings = int((self._statistics["q"][features.n_asked :] < LEVEL).sum())
        n_listed = max(n_findings, FEWEST_LISTED // len(groups.others))
        self._listed = self._statistics[features.n_asked :][:n_listed]

    @property
    def n_tested(self) -> int:
        """Of the fragments that the user did not name."""
        return len(self._statistics) - self._features.n_asked

    @property
    def n_fragments_found(self) -> int:
        """Before folding."""
        return int((self._listed["q"] < LEVEL).sum())

    @property
    def rows(self) -> list[Row]:
        return [*self.asked, *self.folded]

    @cached_property
    def asked(self) -> list[Row]:
        """The measures, the patterns and the fragments that were looked up."""
        above, rows = {each.name: each.above for each in self._features.columns}, []
        for values in self._plain.slice(0, self._features.n_asked).to_pylist():
            if (row := Row(**values)).kind == FRAGMENT:
                examples = self._samples[row.side].examples(row.fragment)
            else:
                examples = self._examples_of_patterns[row.side].get(above[row.fragment], [])
            rows.append(replace(row, examples=examples))
        return rows

    @cached_property
    def folded(self) -> list[Row]:
        plain = self._plain.slice(self._features.n_asked, len(self._listed))
        names, similar, rows = plain["fragment"].to_pylist(), defaultdict(list), []
        for name, leader in zip(names, self._leaders.tolist(), strict=True):
            similar[leader].append(name)
        for place, values in zip(similar, plain.take(pa.array(similar, pa.int64())).to_pylist(), strict=True):
            row = Row(**values)
            counts = self._counts[row.side]
            sentences = counts.indices[counts.indptr[place] : counts.indptr[place + 1]]
            examples = self._samples[row.side].examples(row.fragment, sentences)
            rows.append(replace(row, examples=examples, similar=similar[place][1:]))
        return rows

    @property
    def leading(self) -> list[Row]:
        """The folded rows that are findings, or all of them if there is no test."""
        return [row for row in self.folded if row.is_found or not self.contrast.is_tested]

    def row_like(self, other: Row) -> Row | None:
        """This group's row for the feature of another's, folded or not."""
        is_same = (pc.field("fragment") == other.fragment) & (pc.field("kind") == other.kind)
        return next((Row(**values) for values in self._plain.filter(is_same).to_pylist()), None)

    @property
    def labels(self) -> list[Row]:
        """Every tag and phrase label, folded or not."""
        names = enumerate(self._plain["fragment"].to_pylist())
        places = [place for place, name in names if place >= self._features.n_asked and " " not in name]
        return [Row(**values) for values in self._plain.take(pa.array(places, pa.int64())).to_pylist()]

    @property
    def unfolded(self) -> pa.Table:
        """Every feature that was compared, with the row of the folded table that stands for it."""
        first, places = self._features.n_asked, np.full(len(self._plain), -1)
        places[first : first + len(self._leaders)] = self._leaders + first
        has_none = (places < 0) | (places == np.arange(len(places)))
        return self._plain.append_column(
            "folded_into", self._plain["fragment"].take(pa.array(places, mask=has_none))
        )

    @cached_property
    def _plain(self) -> pa.Table:
        """With the columns that need no sample."""
        own, features = self._statistics, self._features
        columns = {
            "fragment": features.names.take(own["feature"]),
            "kind": features.kinds.take(own["feature"]),
        }
        columns["group"] = pa.repeat(self.name, len(own))
        schema = pa.schema(field for field in _SCHEMA if field.name not in _OF_FOLDED_ROWS)
        for field in schema:
            if field.name not in columns:
                values = own[field.name] * (features.scales[own["feature"]] if "rate_" in field.name else 1)
                # Some measures, such as the parser's confidence, add up something other than occurrences.
                is_unknown = values != (values.round() if field.type == pa.int64() else values)
                columns[field.name] = pa.array(values, mask=is_unknown).cast(field.type)
        return pa.table(columns, schema=schema)

    @cached_property
    def _counts(self) -> list[csc_matrix]:
        names = self._features.names.take(self._listed["feature"])
        return [sample.counts(names).tocsc() for sample in self._samples]

    @cached_property
    def _leaders(self) -> Ints:
        lengths = np.concatenate([sample.lengths for sample in self._samples])
        return leaders(vstack(self._counts, "csr"), lengths, np.sign(self._listed["log_ratio"]))

    @cached_property
    def _examples_of_patterns(self) -> list[dict[str, list[Quote]]]:
        patterns = self._features.measures.patterns if self._features.measures else []
        patterns = [each for each in patterns if each.name not in _ALL_OF_A_SENTENCE]
        if not patterns:
            return [{}, {}]
        matcher, names = TregexMatcher([each.text for each in patterns]), [each.name for each in patterns]
        return [sample.examples_of_patterns(matcher, names) for sample in self._samples]


def _ordered(statistics: np.ndarray, features: Features) -> np.ndarray:
    """What the user named comes first. Then the least p leads, or with no test the largest deviance."""
    names = features.names.take(statistics["feature"]).to_pylist()
    # Of fragments that always occur together, the one that says most comes first.
    detail = np.array([name.count(" ") - 2 * name.count("...") for name in names], np.int64)
    is_untested = np.isnan(statistics["p"])
    # Rounding must not decide between them.
    strength = np.where(is_untested, -statistics["deviance"], np.log(statistics["p"] + 1e-300)).round(6)
    keys = statistics["feature"], -detail, strength, is_untested, statistics["feature"] >= features.n_asked
    return statistics[np.lexsort(keys)]
