"""``search``: the sentences that match a fragment or a Tregex pattern, or a row for each match."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
import pyarrow as pa

from dtkspark.caching import cached_property
from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.drp.places import places_of
from dtkspark.drp.readings import Readings
from dtkspark.drp.steps import ParsingStep, PlacingStep
from dtkspark.errors import DtkError, DtkWarning
from dtkspark.features.hits import MIN_PROBABILITY, Hit, hits_in, tregex_hits
from dtkspark.features.patterns import Pattern, spelled, storable
from dtkspark.io.folders.vector_folder import CONCORDANCE_FORMAT, MATCHES_FORMAT
from dtkspark.io.location import PathLike
from dtkspark.io.readers.records import Document, Value
from dtkspark.messages.checks import check_flag, check_number
from dtkspark.pipeline.reading import Input
from dtkspark.pipeline.steps import Batch, Columns, Tally
from dtkspark.pipeline.values import AUTO, Reading, are_documents, text_of
from dtkspark.syntax.tree import Tree
from dtkspark.tregex.query import Tregex

_PROBABILITY = pa.field("probability", pa.float64())
_ABSENT_NAMED = 5
Line = tuple[Any, ...]
"""The place of a sentence in its batch, and then the values of the step's fields."""


def search(
    sentences: Iterable[Any],
    fragment: str | Tregex,
    model: DRP | PathLike | None = None,
    *,
    each_match: bool = False,
    min_probability: float = MIN_PROBABILITY,
    split_sentences: bool | None = None,
    read_as: str = AUTO,
    raw_labels: bool = False,
) -> pa.Table:
    """The sentences that contain a fragment or match a Tregex pattern, the likeliest first.

    Trees are matched as they are given. In anything else, a fragment is weighed in all the likely trees, and
    a Tregex pattern is matched in the likeliest. An item may also be the list of a document's trees.

    Args:
        fragment: such as ``(VP VBN PP)``, ``(DT the) JJ NN`` or ``Tregex("VP !<< NP")``.
        model: a neural ``DRP`` or its folder. By default, the English model.
        each_match: give a concordance, which has a row for each match, in input order.
        min_probability: lower it to miss fewer sentences, and raise it to get fewer wrong ones.
        split_sentences: whether the items are documents. By default they are if most hold several sentences.
        read_as, raw_labels: as for ``FragmentVectorizer``.

    Returns:
        A table of the item's ``row``, the sentence's ``text``, its ``probability``, the words of the best
        ``match``, the sentence with its matches ``marked`` «like this», and their ``count``. A concordance
        has ``left``, ``match`` and ``right`` as the text spells them, and ``start`` and ``end`` in the item.

    >>> search(["(S (NP (PRP It)) (VP (VBD fell)))"], "(VP VBD)")["marked"].to_pylist()
    ['It «fell»']
    """
    check_flag("each_match", each_match)
    kind = Concordancer if each_match else Searcher
    step = kind(resolve_model(model), fragment=fragment, min_probability=min_probability)
    items = _SentencesOrTrees(step.labels, read_as, raw_labels).sentences(sentences)
    if not all(isinstance(item, Tree | Document) or item == "" for item in items):
        step.check_labels()
    splits = are_documents(items, step.split) if split_sentences is None else split_sentences
    splits = splits or any(isinstance(item, Document) for item in items)
    lines = [
        (batch.records[row].offset, text_of(batch.records[row].value), *values)
        for batch in step.over(items, splits)
        for row, *values in batch.result
    ]
    schema = pa.schema([("row", pa.int64()), ("text", pa.string()), *step.fields])
    table = pa.table(
        [[_valid(line[column]) for line in lines] for column in range(len(schema))], schema=schema
    )
    return table if each_match else table.sort_by([("probability", "descending")])


class _SentencesOrTrees(Reading):
    """A list of trees is a document, as ``read_documents`` gives it. Any other list is one sentence."""

    def sentence(self, item: Any) -> Value:
        is_document = isinstance(item, list) and item and all(isinstance(each, Tree) for each in item)
        return Document(item) if is_document else super().sentence(item)


@dataclass(frozen=True, kw_only=True)
class Searcher(ParsingStep[list[Line]]):
    """The step of ``search``: a row for each sentence that has a match."""

    activity = "Searching"
    format = MATCHES_FORMAT

    fragment: str | Tregex
    min_probability: float = MIN_PROBABILITY

    def __post_init__(self) -> None:
        _ = self.pattern  # which refuses a malformed fragment
        check_number("min_probability", self.min_probability, 0, 1)

    @cached_property
    def pattern(self) -> Pattern | Tregex:
        return self.fragment if isinstance(self.fragment, Tregex) else Pattern.read(self.fragment)

    @property
    def fields(self) -> Sequence[pa.Field]:
        texts = (pa.field(name, pa.string()) for name in ("match", "marked"))
        return [_PROBABILITY, *texts, pa.field("count", pa.int64())]

    def compute(self, items: Sequence[Value]) -> tuple[list[Line], Tally]:
        hits, tally = self.hits(items)
        return [(hit.row, hit.probability, hit.match, hit.marked, len(hit.spans)) for hit in hits], tally

    def hits(self, items: Sequence[Value]) -> tuple[list[Hit], Tally]:
        """In the order of the sentences."""
        hits, tally = list[Hit](), Tally()
        if isinstance(self.pattern, Tregex):
            trees, owners, _, tally = self.model.parsed(items)
            hits += [hit._replace(row=int(owners[hit.row])) for hit in tregex_hits(trees, self.pattern)]
            tally.counts.update(
                f"label {each}" for each in set(self.pattern.labels).intersection(trees.labels)
            )
        else:
            for rows, readings, own in self.model.readings(items):
                found = hits_in(readings, self.pattern, self.min_probability)
                hits += [hit._replace(row=rows[hit.row]) for hit in found]
                tally += Tally(_labels_in(readings)) if isinstance(items[rows[0]], Tree) else own
        tally.counts["hits"] = len(hits)
        return sorted(hits, key=attrgetter("row")), tally

    def check_labels(self) -> None:
        """Before any text is parsed."""
        known = self.model.tags, self.model.parser.phrases
        tags, phrases = ({spelled(label, False) for label in each} for each in known)
        if isinstance(self.pattern, Pattern) and (
            fault := self.pattern.fault(tags, phrases, "the model knows no")
        ):
            raise DtkError(fault)

    def check(self, source: Input) -> None:
        super().check(source)
        if source.other_than_trees:
            self.check_labels()

    def settings(self) -> dict[str, Any]:
        if isinstance(self.fragment, Tregex):
            return {"tregex": str(self.fragment)}
        return {"fragment": self.fragment, "min_probability": self.min_probability}

    def rows(self, heads: pa.RecordBatch, batch: Batch[list[Line]]) -> Iterator[Columns]:
        if batch.result:
            rows, *results = zip(*batch.result, strict=True)
            yield [*heads.take(list(rows)).columns, *results]

    def review(self, tally: Tally) -> str:
        if tally.counts["hits"]:
            return self.model.review(tally)
        if isinstance(self.pattern, Pattern):
            self._warn_why_nothing_matches(self.pattern, tally)
        elif absent := [each for each in self.pattern.labels if not tally.counts[f"label {each}"]]:
            named = " or ".join(map(repr, absent[:_ABSENT_NAMED]))
            message = f"nothing matches, and no tree has the label or word {named} in this letter case"
            warnings.warn(message, DtkWarning, stacklevel=3)
        return self.model.review(tally)

    def _warn_why_nothing_matches(self, pattern: Pattern, tally: Tally) -> None:
        """Trees may lack a label by chance, so that is only a warning."""
        tags, phrases = (
            {key.removeprefix(kind) for key in tally.counts if key.startswith(kind)}
            for kind in ("tag ", "phrase ")
        )
        if tags and (fault := pattern.fault(tags, phrases, "the trees have no")):
            warnings.warn(fault, DtkWarning, stacklevel=4)
            return
        for word in pattern.words(self.model.tags) if tally.counts["characters"] else ():
            tokens = self.model.text.tokenize(word)
            if [spelled(token, True) for token in tokens] != [spelled(word, True)]:
                message = f"nothing matches, perhaps since the model reads {word} as {' '.join(tokens)}"
                warnings.warn(storable(f"{message}; search for that"), DtkWarning, stacklevel=4)


@dataclass(frozen=True, kw_only=True)
class Concordancer(Searcher, PlacingStep[list[Line]]):
    """The step of ``search --each-match``. Left, match and right add up to the sentence as it was written."""

    format = CONCORDANCE_FORMAT

    @property
    def fields(self) -> Sequence[pa.Field]:
        texts = (pa.field(name, pa.string()) for name in ("left", "match", "right"))
        return [*texts, pa.field("start", pa.int64()), pa.field("end", pa.int64()), _PROBABILITY]

    def compute(self, items: Sequence[Value]) -> tuple[list[Line], Tally]:
        hits, tally = self.hits(items)
        sentences = [items[hit.row] for hit in hits]
        places, lines = places_of(sentences, self.placed_tokens(sentences)), []
        starts, ends = places.starts.tolist(), places.ends.tolist()
        text_starts, first_words = places.text_starts.tolist(), places.bounds[:-1].tolist()
        for hit, text, at, word in zip(hits, places.written, text_starts, first_words, strict=True):
            for first, last, probability in hit.spans:
                end = ends[word + last - 1] if last else at
                start = starts[word + first] if first < last else end  # a bracket may hold no word
                pieces = text[: start - at], text[start - at : end - at], text[end - at :]
                lines.append((hit.row, *pieces, start, end, probability))
        return lines, tally


def _valid(value: Any) -> Any:
    """Half of a surrogate pair cannot be stored, so it becomes a question mark."""
    return storable(value) if isinstance(value, str) and not value.isascii() else value


def _labels_in(trees: Readings) -> Counter[str]:
    seen = Counter[str]()
    for kind, nodes in ("tag", trees.is_tag), ("phrase", ~trees.is_tag & ~trees.is_word):
        numbers = np.unique(trees.labels[nodes]).tolist()
        seen.update(f"{kind} {spelled(trees.symbols[number][1], False)}" for number in numbers)
    return seen
