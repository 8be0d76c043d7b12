"""``templates``, in this process."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dtkspark.drp.estimator import DRP, resolve_model
from dtkspark.errors import DtkWarning
from dtkspark.features.patterns import storable
from dtkspark.features.templating import passes
from dtkspark.features.templating.finding import TemplateSettings, find_templates
from dtkspark.features.templating.outlines import WORDS, words_in
from dtkspark.features.templating.report import Shares, table_of, templates_page
from dtkspark.features.templating.step import TemplateFinder
from dtkspark.io.location import PathLike
from dtkspark.pipeline.values import AUTO, Reading, text_of
from dtkspark.reports.drawing import in_notebook
from dtkspark.reports.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class Templates:
    """A notebook shows its report.

    Attributes:
        templates: a row for each that is listed: the ``template``, its ``kind``, ``count`` and ``documents``,
            the ``ratio`` of its count to chance, and ``examples``.
        documents: a row for each, in order: its ``words``, and the share of those that are in any template,
            in a run, and in a sentence with a recurring shape.
        cautions: what is approximate or was cut.
    """

    templates: pa.Table
    documents: pa.Table
    cautions: list[str]
    page: Page

    def save_report(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the report as one HTML file, which needs nothing else."""
        self.page.save(path, overwrite)

    def __repr__(self) -> str:
        return f"<Templates: .templates has {len(self.templates):,} rows, .documents {len(self.documents):,}>"

    def _repr_html_(self) -> str:
        return in_notebook(self.page.body())


def templates(
    documents: Iterable[Any],
    n: int | Sequence[int] = (4, 8),
    top: int = 100,
    model: DRP | PathLike | None = None,
    *,
    min_documents: int | None = None,
    commonest: bool = False,
    read_as: str = AUTO,
    raw_labels: bool = False,
) -> Templates:
    """The runs of tags and sentence shapes that recur far beyond chance, and each document's share in them.

    A document is raw text, a tree, or a list of sentences or trees.

    Args:
        n: the shortest and the longest run, or one length.
        top: how many runs to list, and how many shapes. The shares count the others too.
        model: a neural ``DRP`` or its folder. By default, the English model.
        min_documents: the fewest that a template is in. By default 5, or less among under 50 documents.
        commonest: take just the ``top`` commonest as templates, as Shaib and others (2024) do.
        read_as, raw_labels: as for ``FragmentVectorizer``.
    """
    lengths: Any = tuple(n) if isinstance(n, list | tuple | range) else (n, n)
    step = TemplateFinder(
        resolve_model(model), wanted=TemplateSettings(lengths, top, min_documents, commonest)
    )
    items = Reading(step.labels, read_as, raw_labels).documents(documents)
    blocks = list(passes.numbered(batch.result.values for batch in step.over(items, splits=True)))
    words = [count for block in blocks for count in words_in(block.documents).tolist()]
    found = find_templates(
        lambda _, work, argument: iter([work(argument, blocks)]),
        step.wanted,
        sum(map(bool, words)),
        sum(words),
    )
    for caution in found.cautions:
        warnings.warn(caution, DtkWarning, stacklevel=2)
    schema, shares = pa.schema([WORDS, *passes.SHARES]), Shares()
    table = pa.concat_tables(pa.table(passes.shares(found.index, block), schema=schema) for block in blocks)
    shares.add(
        table.append_column("text", pa.array([storable(text_of(each)) for each in items], pa.large_string()))
    )
    return Templates(table_of(found), table, found.cautions, templates_page(found, shares, step.wanted))
