"""``compare``, in this process."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any

import pyarrow as pa

from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.errors import DtkError, RecordError, Setting
from dtkspark.features.comparison.findings import Block
from dtkspark.features.comparison.groups import Groups, key_of, listed, reference_among, shown
from dtkspark.features.comparison.page import comparison_page
from dtkspark.features.comparison.plot import plot_file
from dtkspark.features.comparison.step import Comparer
from dtkspark.features.patterns import storable
from dtkspark.io.folders.ownership import check_new_file
from dtkspark.io.location import PathLike, locate
from dtkspark.io.readers.records import Document, Value
from dtkspark.io.writers.tables import as_csv
from dtkspark.measures.measuring import Measures
from dtkspark.measures.pattern_files import Patterns
from dtkspark.messages.checks import check_flag
from dtkspark.pipeline.values import AUTO, Reading, text_of
from dtkspark.syntax.items import evenly_spaced
from dtkspark.syntax.tree import Tree

_REMEDY = "Give more documents, or cut long ones into parts, such as chapters, that can stand alone."
_NO_DOCUMENTS = (
    "the items are single sentences, and those of one text are not independent. Give each document as a list "
    "of its sentences, or if each does stand alone, as a list of one"
)
_DOCUMENTS_JUDGED = 16

Corpora = Mapping[Any, Iterable[Any]]


def compare(
    documents_a: Corpora | Iterable[Any],
    documents_b: Iterable[Any] | None = None,
    model: DRP | PathLike | None = None,
    *,
    reference: object = None,
    pair_by: Corpora | Iterable[Any] | None = None,
    measures: str | Sequence[str] = (),
    patterns: Patterns | None = None,
    fragments: bool = True,
    look_up: str | Sequence[str] = (),
    fold: bool = True,
    names: Sequence[str] = ("A", "B"),
    page: PathLike | None = None,
    csv: PathLike | None = None,
    svg: PathLike | None = None,
    overwrite: bool = False,
    read_as: str = AUTO,
    raw_labels: bool = False,
) -> pa.Table:
    """The constructions and measures whose rates differ between groups of documents.

    Give a dict from each group's name to its documents, or two lists and their ``names``. A document is raw
    text, or a list of sentences or trees, and each is one observation of the test.

    Args:
        model: a neural ``DRP`` or its folder, which parses all but trees. By default, the English model.
        reference: the group that each of the others is set against. By default, the last.
        pair_by: each document's prompt or article, as a dict like the first, or as one list for all groups.
        measures, patterns: the sets and the named Tregex patterns to test, as ``measure`` takes them.
        fragments: whether to test all common fragments too.
        look_up: fragments, as ``search`` takes them, that get a row whether or not they differ.
        fold: whether near-duplicates share a row. If not, every tested fragment has one, with no examples.
        page, csv, svg: files to write: a report, the table, and a plot of the ratios with their intervals.
        read_as, raw_labels: as for ``FragmentVectorizer``.

    Returns:
        For each ``group`` and ``fragment``, measure or pattern: ``rate_a`` in the group and ``rate_b`` in the
        reference; their ``log_ratio`` in base 2, with its 95% interval from ``low`` to ``high``; the false
        discovery rate ``q``; counts, documents and ``examples``. Keep the rows with ``q < 0.05``.
    """
    check_flag("fold", fold)
    corpora = _corpora(documents_a, documents_b, names)
    groups = Groups(list(corpora), reference_among(list(corpora), reference), pair_by is not None)
    files = [locate(path) for path in (page, csv, svg) if path]
    if len({file.name for file in files}) < len(files):
        raise DtkError("page, csv and svg are three files; give each a path of its own")
    for file in files:
        check_new_file(file, overwrite)
    step = Comparer(
        resolve_model(model),
        measures=Measures(measures, patterns) if measures or patterns else None,
        fragments=fragments,
        look_up=[look_up] if isinstance(look_up, str | Tree) else list(look_up),
    )
    reading = Reading(step.labels, read_as, raw_labels)
    documents = {name: _read(reading, name, items) for name, items in corpora.items()}
    pairs = _pairs(pair_by, documents)
    step = replace(step, groups=_checked(groups, step, documents, pairs))
    blocks = [
        Block(
            [name] * len(batch.records),
            [pairs[name][each.offset] for each in batch.records],
            batch.result.values,
        )
        for name, own in documents.items()
        for batch in step.over(own, splits=True)
    ]
    frequencies = [(block.evidence.counts.names, block.evidence.counts.frequencies) for block in blocks]
    findings = step.findings(lambda: frequencies, blocks, sum(map(len, documents.values())))
    table = findings.table if fold else findings.unfolded
    for file in files:
        file.parent.make_folder()
    if page:
        locate(page).write_bytes(comparison_page(findings).to_bytes())
    if csv:
        locate(csv).write_bytes(as_csv(table))
    if svg:
        locate(svg).write_bytes(plot_file(findings))
    return table


def _corpora(first: Any, second: Any, names: Sequence[str]) -> dict[str, Iterable[Any]]:
    if isinstance(first, Mapping) == (second is not None):
        raise DtkError(
            "give a dict from each group's name to its documents, or else two lists of documents; "
            "after a dict, name the other arguments, as in reference='student'"
        )
    if second is not None and (isinstance(names, str) or len(names := list(names)) != 2):
        raise DtkError(f"names must be a pair, such as ('before', 'after'), not {names!r}")
    given = list(first.items() if second is None else zip(names, (first, second), strict=True))
    reference_among([_name(name) for name, _ in given], None)  # which refuses names that are alike
    return {_name(name): items for name, items in given}


def _name(key: object) -> str:
    return str(key) and storable(str(key))


def _read(reading: Reading, name: str, items: Iterable[Any]) -> list[Value]:
    try:
        return reading.documents(items)
    except RecordError as error:
        raise error.at(f"{shown(name)}, {error.place}") from None


def _pairs(pair_by: Any, documents: Mapping[str, list[Value]]) -> dict[str, list[str | None]]:
    if pair_by is None:
        return {name: [None] * len(own) for name, own in documents.items()}
    if isinstance(pair_by, Mapping):
        pairs = {_name(name): _keys(own) for name, own in pair_by.items()}
    else:
        pairs = dict.fromkeys(documents, _keys(pair_by))
    for name, own in documents.items():
        if len(given := pairs.get(name, [])) != len(own):
            message = f"{listed([name])} has {len(own):,} documents, but {len(given):,} values in {{setting}}"
            raise DtkError(f"{message}; give one for each", Setting("pair_by"))
    return pairs


def _keys(values: Any) -> list[str | None]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise DtkError(
            "{setting} must list each document's prompt or article: one list that suits all groups, such as "
            "range(90), or a dict with a list for each",
            Setting("pair_by"),
        )
    return list(map(key_of, values))


def _checked(
    groups: Groups,
    step: Comparer,
    documents: Mapping[str, list[Value]],
    pairs: Mapping[str, list[str | None]],
) -> Groups:
    """With its doubts. Raises DtkError if nothing could be compared."""
    sizes, keys, doubts = [], [], {}
    for number, (name, own) in enumerate(documents.items()):
        has_words = [step.has_words(text_of(each)) for each in own]
        sizes.append(sum(has_words))
        keys.append(set(compress(pairs[name], has_words)) - {None})
        are_sentences = not any(isinstance(each, str | Document) for each in compress(own, has_words))
        if are_sentences and sizes[-1] and not groups.are_paired:
            doubts[number] = _NO_DOCUMENTS
    groups = replace(groups, doubts=doubts)
    groups.check_sizes(
        [len(own & keys[groups.reference]) for own in keys] if groups.are_paired else sizes, _REMEDY
    )
    sample = list(chain.from_iterable(evenly_spaced(own, _DOCUMENTS_JUDGED) for own in documents.values()))
    sentences = (each for value in sample for each in (value if isinstance(value, Document) else [value]))
    step.check_request(sample, parses=not all(isinstance(each, Tree) or each == "" for each in sentences))
    return groups
