"""The list of templates as a table, and the page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from markupsafe import Markup

from dtkspark.features.templating.finding import MIN_RATIO, RUN, SHAPE, Found, Template, TemplateSettings
from dtkspark.messages.plurals import counted
from dtkspark.reports.page import Page, table, with_notes

_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("template", "kind")),
        *((name, pa.int64()) for name in ("count", "documents")),
        ("ratio", pa.float64()),
        ("examples", pa.list_(pa.string())),
    ]
)
_DOCUMENTS_SHOWN = 10
_TEMPLATES_SHOWN = 15
_CHARACTERS_SHOWN = 240
_MOST_VALUES = 30
_BINS = 10
_SHORT_DOCUMENT = 50  # words, at which a share counts for half
_BAR = Markup('<div style="height:1em;width:{:.1f}rem;background:#2a6fbb"></div>')


def table_of(found: Found) -> pa.Table:
    rows = [each._asdict() | {"examples": list(map(str, each.examples))} for each in found.listed]
    return pa.Table.from_pylist(rows, _SCHEMA)


class _Document(NamedTuple):
    weight: float
    """A short document is covered by chance, so its share counts for less."""
    share: float
    words: int
    text: str


@dataclass
class _Total:
    documents: int = 0
    share: float = 0.0


class Shares:
    """What the page needs to know of the documents. Its size does not grow with their number."""

    def __init__(self, kept: Sequence[str] = ()) -> None:
        self.words, self.covered, self.histogram = 0, 0.0, np.zeros(_BINS, np.int64)
        self.highest: list[_Document] = []
        self.by_value = {name: defaultdict[str, _Total](_Total) for name in kept}
        """The totals for each value of each kept column that has few values."""

    def add(self, documents: pa.Table) -> None:
        documents = documents.filter(documents["template_share"].is_valid())
        words, shares = documents["words"].to_numpy(), documents["template_share"].to_numpy()
        self.words += int(words.sum())
        self.covered += float(words @ shares)
        self.histogram += np.histogram(shares, _BINS, (0, 1))[0]
        weights = shares * words / (words + _SHORT_DOCUMENT)
        for row in np.argsort(-weights, kind="stable")[:_DOCUMENTS_SHOWN].tolist():
            text = documents["text"][row].as_py() or ""
            text = text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"
            self.highest.append(_Document(weights[row], shares[row], words[row], text))
        self.highest = sorted(self.highest, key=lambda each: -each.weight)[:_DOCUMENTS_SHOWN]
        for name, totals in list(self.by_value.items()):
            for value, share in zip(documents[name].to_pylist(), shares.tolist(), strict=True):
                own = totals["" if value is None else str(value)[:_CHARACTERS_SHOWN]]
                own.documents += 1
                own.share += share
            if len(totals) > _MOST_VALUES:
                del self.by_value[name]


def templates_page(found: Found, shares: Shares, settings: TemplateSettings) -> Page:
    page = Page(f"The templates of {counted(int(shares.histogram.sum()), 'document')}")
    page.cautions(found.cautions)
    page.tiles(
        [
            (f"of the {shares.words:,} words are in a template", f"{shares.covered / shares.words:.1%}"),
            ("runs of tags recur", f"{found.totals[RUN]:,}"),
            ("sentence shapes recur", f"{found.totals[SHAPE]:,}"),
        ]
    )
    _add_documents(page, shares)
    for kind, title in (SHAPE, "Sentence shapes"), (RUN, "Runs of tags"):
        page.heading(title)
        _add_templates(page, [each for each in found.listed if each.kind == kind])
    page.heading("How to read this")
    page.text(
        f"A run is {settings.n[0]} to {settings.n[1]} tags within a sentence. A shape is a whole sentence's "
        "tags, with each simple noun, adjective or adverb phrase as one symbol. Punctuation marks count as "
        f"words. A template is a run or a shape that is in {found.fewest_documents:,} or more documents."
    )
    if settings.commonest:
        page.text(f"Only the {settings.top:,} commonest of each kind are taken.")
    else:
        page.text(
            f"It is also at least {MIN_RATIO} times as common as it would be if each tag depended only on "
            f"the one before it. The lists have up to {settings.top:,} of each kind, less the runs that "
            "overlap a stronger one, but a document's share counts all templates."
        )
    return page


def _add_documents(page: Page, shares: Shares) -> None:
    page.heading("Documents")
    bins = [
        [
            f"{100 * step // _BINS} to {100 * (step + 1) // _BINS}",
            f"{size:,}",
            _BAR.format(6 * size / shares.histogram.max()),
        ]
        for step, size in enumerate(shares.histogram.tolist())
    ]
    page.table(
        ["Share, %", "Documents", ""], bins, "The share of each document's words that are in a template"
    )
    for name, totals in shares.by_value.items():
        rows = [
            [value, f"{own.documents:,}", f"{own.share / own.documents:.1%}"]
            for value, own in sorted(totals.items())
        ]
        page.table([name, "Documents", "Mean share"], rows)
    rows = [[each.text, f"{each.share:.0%}", f"{each.words:,}"] for each in shares.highest]
    caption = "The documents that are most surely made of templates"
    page.table(["Start", "Share", "Words"], rows, caption, stacks=True)


def _add_templates(page: Page, templates: Sequence[Template]) -> None:
    def table_for(some: Sequence[Template]) -> Markup:
        rows = [
            [with_notes(each.template, each.examples), f"{each.count:,}", f"{each.documents:,}"]
            for each in some
        ]
        return table(["Template", "Count", "Documents"], rows, stacks=True)

    page.add(table_for(templates[:_TEMPLATES_SHOWN]) if templates else Markup("<p>None.</p>"))
    if rest := templates[_TEMPLATES_SHOWN:]:
        page.details(f"The next {len(rest):,}", table_for(rest))
